package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/assay/assay/internal/search/bm25"
	"github.com/assay/assay/internal/search/collection"
)

// searchMillion indexes and queries a million generated passages, beside bm25s.
func searchMillion(s *session) error {
	const asked = 200
	in := func(name string) string { return filepath.Join(s.dir, name) }
	corpus, queries, qrels, dir := in("corpus.tsv"), in("queries.tsv"), in("search.qrels"), in("index")
	err := errors.Join(writeZipf(corpus, 1_000_000, 30, 90), writeZipf(queries, asked, 4, 10))
	var judgements []byte // only so that eval asks every query
	for i := range asked {
		judgements = fmt.Appendf(judgements, "%d 0 %d 1\n", i, i)
	}
	if err = cmp.Or(err, os.WriteFile(qrels, judgements, 0o666)); err != nil {
		return err
	}
	indexing, err := measured(s.assay, "search", "index", corpus, "-o", dir, "--quiet")
	if err != nil {
		return err
	}
	asking, err := measured(s.assay, "search", "eval", "--corpus", dir, "--queries", queries, "--qrels", qrels, "--top-k", "10", "--quiet")
	if err != nil {
		return err
	}
	times, err := queryTimes(dir, queries)
	if err != nil {
		return err
	}
	s.row("engine\tindexing\tits CPU\tpeak memory\tmedian query\t95th percentile\tCPU a query\t")
	const figures = "%s\t%.0f s\t%.0f s\t%d MB\t%.1f ms\t%.1f ms\t%.1f ms\t%s"
	s.row(figures, "assay", indexing.Wall.Seconds(), indexing.CPU.Seconds(), indexing.PeakBytes/1e6,
		median(times).Seconds()*1e3, times[asked*95/100].Seconds()*1e3, asking.CPU.Seconds()*1e3/asked,
		s.verdict(indexing.Wall < 10*time.Minute && indexing.PeakBytes < 4e9 && median(times) < 20*time.Millisecond, "10 minutes, 4 GB, 20 ms"))
	defer s.row("assay's CPU a query includes opening the index. Searching took %d MB.", asking.PeakBytes/1e6)

	report, err := execute(exec.Command(cmp.Or(os.Getenv("PYTHON"), "python3"), "bench/search_peer.py", corpus, queries))
	if err != nil {
		return fmt.Errorf("%w\ninstall the peer with: pip install -r bench/requirements.txt", err)
	}
	var peer struct {
		Version                          string
		Wall, CPU, Median, Slow, PerCall float64
		Peak                             int
	}
	if err := json.Unmarshal(report, &peer); err != nil {
		return err
	}
	s.row(figures, "bm25s "+peer.Version, peer.Wall, peer.CPU, peer.Peak/1e6, peer.Median*1e3, peer.Slow*1e3, peer.PerCall*1e3, "")
	return nil
}

// writeZipf writes rows of an id and words. Words follow Zipf's law, in queries
// too, so most queries hold one that most passages do: the costly case.
func writeZipf(path string, rows, fewest, most int) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	random, out := rand.New(rand.NewPCG(1, uint64(rows))), bufio.NewWriter(file)
	words := rand.NewZipf(random, 1.1, 2.7, 499_999)
	for i := range rows {
		line := append(strconv.AppendInt(out.AvailableBuffer(), int64(i), 10), '\t')
		for range fewest + random.IntN(most-fewest+1) {
			line = append(strconv.AppendUint(append(line, 'w'), words.Uint64(), 36), ' ')
		}
		out.Write(append(line, '\n')) //nolint:errcheck // Flush reports it
	}
	return errors.Join(out.Flush(), file.Close())
}

// queryTimes returns how long each query takes for its best 10, sorted.
func queryTimes(dir, path string) (times []time.Duration, err error) {
	queries, err := collection.Queries(path, "")
	if err != nil {
		return nil, err
	}
	index, err := bm25.Open(dir)
	if err != nil {
		return nil, err
	}
	defer index.Close()
	for _, q := range queries {
		start := time.Now()
		if _, err := index.Search(context.Background(), q.Text, 10); err != nil {
			return nil, err
		}
		times = append(times, time.Since(start))
	}
	slices.Sort(times)
	return times, nil
}
