package cli

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay/assay/internal/search"
	"github.com/assay/assay/internal/search/bm25"
	"github.com/assay/assay/internal/search/collection"
	"github.com/assay/assay/internal/search/dense"
	"github.com/assay/assay/internal/search/service"
)

type searchCommand struct {
	Index searchIndexCommand `cmd:"" help:"Index a corpus into a folder."`
	Query searchQueryCommand `cmd:"" help:"Print the best passages for a query."`
	Eval  searchEvalCommand  `cmd:"" help:"Measure a search, or a run, against relevance judgements."`
	Serve searchServeCommand `cmd:"" help:"Serve a search over HTTP, as Search-R1's /retrieve."`
	Pairs searchPairsCommand `cmd:"" help:"Export training pairs with hard negatives, for a retriever."`
}

// searchFlags belong to the commands whose models search.
type searchFlags struct {
	Search string `placeholder:"INDEX|CORPUS|URL" help:"What to search: an index's folder, a corpus file, or a /retrieve service."`
	TopK   int    `default:"3" placeholder:"N" help:"How many passages a search returns (default: ${default})."`
	denseFlags
}

// open returns the searcher, and what releases it.
func (f *searchFlags) open(ctx context.Context, w *workshop) (search.Searcher, func(), error) {
	if f.Search == "" {
		return nil, nil, usagef("give --search: an index's folder, a corpus file, or the URL of a /retrieve service")
	}
	if err := checkTopK(f.TopK, 1); err != nil {
		return nil, nil, err
	}
	return f.openSearcher(ctx, w, f.Search)
}

func checkTopK(k, least int) error {
	if k < least || k > service.MaxTopK {
		return usagef("--top-k must be from %d to %d, not %d", least, service.MaxTopK, k)
	}
	return nil
}

// checkSearchOutput refuses an output that is an input, or a file that is read from the source's folder.
func checkSearchOutput(output, source string, others ...string) error {
	corpus, _ := collection.Files([]string{source}) // reading it will say what is wrong
	for _, input := range slices.Concat(corpus, others, []string{filepath.Join(source, bm25.FileName), filepath.Join(source, dense.FileName)}) {
		if sameFile(input, output) {
			return usagef("--output would replace the input %s", output)
		}
	}
	return nil
}

// openSearch opens a service, an index or a corpus.
func openSearch(ctx context.Context, w *workshop, source string) (search.Searcher, func(), error) {
	if strings.Contains(source, "://") {
		client, err := service.NewClient(source, w.kit.ClientOptions())
		if err != nil {
			return nil, nil, usageError{err}
		}
		return client, func() { client.Close() }, nil
	}
	index, err := openIndex(ctx, w, source)
	if err != nil {
		return nil, nil, err
	}
	return index, index.Close, nil
}

// openIndex opens an index's folder, or else indexes a corpus in memory.
func openIndex(ctx context.Context, w *workshop, source string) (*bm25.Index, error) {
	if _, err := os.Stat(filepath.Join(source, bm25.FileName)); err == nil {
		return bm25.Open(source)
	}
	var passages []search.Passage
	err := readCorpus(ctx, w, []string{source}, func(p search.Passage) error {
		passages = append(passages, p)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return bm25.Of(passages), nil
}

// readCorpus calls add with each passage, and shows progress.
func readCorpus(ctx context.Context, w *workshop, paths []string, add func(search.Passage) error) error {
	step := w.stage("Indexing passages", 0)
	defer w.endStage()
	return collection.Passages(paths, func(p search.Passage) error {
		if ctx.Err() != nil {
			return errInterrupted
		}
		step()
		return add(p)
	})
}
