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
	Eval  searchEvalCommand  `cmd:"" help:"Measure a search, or a TREC run, against relevance judgements."`
	Serve searchServeCommand `cmd:"" help:"Serve a search over HTTP, as Search-R1's /retrieve."`
	Pairs searchPairsCommand `cmd:"" help:"Export training pairs with hard negatives, for a retriever."`
}

// searchesAtOnce bounds the queries whose passages are held.
const searchesAtOnce = 64

// searchFlags belong to the commands whose models search.
type searchFlags struct {
	Search string `placeholder:"PATH|URL" reads:"" help:"What to search: an index's folder, a corpus file, or a /retrieve service."`
	topKFlag
	denseFlags
}

// searcher opens --search until the workshop closes. It returns nil without that flag.
func (f *searchFlags) searcher(ctx context.Context, w *workshop) (search.Searcher, error) {
	if f.Search != "" {
		return f.openSearcher(ctx, w, f.Search)
	}
	if f.denseFlags != (denseFlags{RerankDepth: f.RerankDepth}) {
		return nil, usagef("the flags of dense search need --search")
	}
	return nil, nil
}

var errNoSearch = usagef("give --search: an index's folder, a corpus file, or a /retrieve service")

// filesOf returns the files that are read to search a source, and then some others.
func filesOf(source string, others ...string) []string {
	if source == "" {
		return others
	}
	corpus, _ := collection.Files([]string{source}) // reading it will say what is wrong
	return slices.Concat(corpus, []string{filepath.Join(source, bm25.FileName), filepath.Join(source, dense.FileName)}, others)
}

// openSearch opens a service, an index or a corpus, until the workshop closes.
func openSearch(ctx context.Context, w *workshop, source string) (search.Searcher, error) {
	if strings.Contains(source, "://") {
		client, err := service.NewClient(source, w.kit.ClientOptions())
		if err != nil {
			return nil, usageError{err}
		}
		w.releases = append(w.releases, func() { client.Close() })
		return client, nil
	}
	index, err := openIndex(ctx, w, source)
	if err != nil {
		return nil, err
	}
	w.releases = append(w.releases, index.Close)
	return index, nil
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
