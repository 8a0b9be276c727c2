package collection

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/assay/assay/internal/reftest"
	"github.com/assay/assay/internal/search"
	"github.com/assay/assay/internal/search/bm25"
	"github.com/assay/assay/internal/search/measure"
)

func file(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "f")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func corpus(path string) (all []search.Passage, err error) {
	err = Passages([]string{path}, func(p search.Passage) error { all = append(all, p); return nil })
	return all, err
}

var readers = map[string]func(string) (any, error){
	"corpus":    func(path string) (any, error) { return corpus(path) },
	"queries":   func(path string) (any, error) { return Queries(path, "") },
	"qrels":     func(path string) (any, error) { return Judgements(path) },
	"run":       func(path string) (any, error) { return Run(path, false) },
	"distances": func(path string) (any, error) { return Run(path, true) },
}

func TestForms(t *testing.T) {
	for _, c := range []struct{ reader, text, want string }{
		{"corpus", "007\t\"open, quote\n2\ttext\n", `[{007  "open, quote} {2  text}]`},
		{"corpus", `{"_id": 7, "title": "T", "text": "x"}`, "[{7 T x}]"},
		{"corpus", `{"id": "7", "contents": "\"T\"\nx"}`, "[{7 T x}]"},
		{"corpus", "ID\tText\tTitle\n7\tx\tT\n", "[{7 T x}]"},
		{"corpus", "1\ta\tb\t\t\n", "[{1  a\tb}]"},
		{"corpus", "\"1\"\t\"a\"\n", "has quotes"},
		{"corpus", "1\ta\n2\tname, id, text\n3\tb, c, d\n", "[{1  a} {2  name, id, text} {3  b, c, d}]"},
		{"corpus", "1\thead, title, body\n", "[{1  head, title, body}]"},
		{"corpus", "Passages\t\nid\ttext\n1\ta\n", "[{1  a}]"},
		{"corpus", "1\ta\n1\tb\n", `line 2: the id "1" is also on line 1`},
		{"corpus", "1\ta\n2 b\n", `line 2: found "2 b"`},
		{"corpus", "1\ta\n2\t\xff\n", "line 2: not UTF-8"},
		{"corpus", `{"pid": "1", "txet": "a"}`, "the row has pid, txet"},
		{"queries", "1\twhy\n", "[{1 why map[]}]"},
		{"queries", `{"id": "1", "query": "why", "relevant": ["a", 2]}`, "[{1 why map[2:1 a:1]}]"},
		{"queries", `{"id": "1", "query": "why", "relevant": {"a": 2}}`, "[{1 why map[a:2]}]"},
		{"queries", "id,query,relevant\n1,why,['a']\n", "[{1 why map[a:1]}]"},
		{"qrels", "1\t0\ta\t1\n1 Q0 b 0\n", "map[1:map[a:1 b:0]]"},
		{"qrels", "query-id\tcorpus-id\tscore\n1\ta\t2\n", "map[1:map[a:2]]"},
		{"qrels", "Query Id\tCorpus Id\tScore\n1\ta\t2\n", "map[1:map[a:2]]"},
		{"qrels", "1 0 a 1\n1 0 a 2\n", "line 2: passage \"a\" is graded both"},
		{"qrels", "1 0 a 0.5\n", "line 1: the grade"},
		{"run", "1\ta\t2.5\n1 Q0 b 2 1 tag\n", "map[1:[{{a  } 2.5} {{b  } 1}]]"},
		{"distances", "1\ta\t2.5\n", "map[1:[{{a  } -2.5}]]"},
		{"run", "1\ta\t2\n1\ta\t1\n", `line 2: query "1" already has passage "a"`},
		{"run", "1\ta\t2\n1\tb\n", "line 2: found 2 cells"},
		{"run", "1\ta\tNaN\n", "line 1: the score"},
	} {
		for _, text := range []string{c.text, "\uFEFF" + strings.ReplaceAll(c.text+"\n \n", "\n", "\r\n")} {
			got, err := readers[c.reader](file(t, text))
			if err != nil {
				got = err
			}
			if !strings.Contains(fmt.Sprint(got), c.want) {
				t.Errorf("%s %q: got %v, want %s", c.reader, text, got, c.want)
			}
		}
	}
}

func FuzzReaders(f *testing.F) {
	f.Add("1\t0\ta\t1\n")
	f.Add(`{"id": 1, "query": "q", "contents": "\"\n", "relevant": "[1]"}`)
	f.Fuzz(func(t *testing.T, text string) {
		path := file(t, text)
		for name, read := range readers {
			if _, err := read(path); err != nil && !strings.HasPrefix(err.Error(), path) {
				t.Errorf("%s does not name the file: %v", name, err)
			}
		}
	})
}

// The reference figures come from a tokeniser that knows only ASCII and common
// Chinese, so they are matched on Multi-CPR files of text reduced to those.
func TestReferenceFigures(t *testing.T) {
	other := regexp.MustCompile(`[^a-z0-9\x{4E00}-\x{9FFF}]+`)
	reduce := func(text string) string { return other.ReplaceAllString(strings.ToLower(text), " ") }
	metrics := []measure.Metric{{Kind: "ndcg", K: 10}, {Kind: "mrr", K: 10}, {Kind: "recall", K: 1}, {Kind: "recall", K: 10}, {Kind: "recall", K: 100}}
	for set, c := range map[string]struct {
		aim  float64
		want []float64
	}{
		"multihop-qa":    {0.64, []float64{0.6485, 0.8072, 0.3407, 0.7253, 0.9048}},
		"cmrc-retrieval": {0.98, []float64{0.9837, 0.9792, 0.9656, 0.9971, 0.9995}},
	} {
		figures := func(corpusPath, queryPath, qrels string) (means []float64, passages []search.Passage, queries []Query) {
			passages, err := corpus(corpusPath)
			queries, queryErr := Queries(queryPath, qrels)
			if err := cmp.Or(err, queryErr); err != nil {
				t.Fatal(err)
			}
			index, rankings, judged := bm25.Of(passages), map[string][]string{}, map[string]measure.Grades{}
			for _, q := range queries {
				hits, err := index.Search(t.Context(), q.Text, 100)
				if err != nil {
					t.Fatal(err)
				}
				rankings[q.ID], judged[q.ID] = measure.Rank(hits), q.Grades
			}
			for _, m := range metrics {
				mean, _, _ := m.Mean(rankings, judged)
				means = append(means, mean)
			}
			return means, passages, queries
		}
		got, passages, queries := figures(reftest.Path(t, "data/"+set+"/corpus.jsonl.gz"), reftest.Path(t, "data/"+set+"/dev.jsonl"), "")
		if got[0] < c.aim {
			t.Errorf("%s: nDCG@10 = %v, under %v", set, got[0], c.aim)
		}
		var texts, questions, qrels strings.Builder
		for _, p := range passages {
			fmt.Fprintf(&texts, "%s\t%s\n", p.ID, reduce(p.Title+" "+p.Text))
		}
		for _, q := range queries {
			fmt.Fprintf(&questions, "%s\t%s\n", q.ID, reduce(q.Text))
			for id := range q.Grades {
				fmt.Fprintf(&qrels, "%s\t0\t%s\t1\n", q.ID, id)
			}
		}
		got, _, _ = figures(file(t, texts.String()), file(t, questions.String()), file(t, qrels.String()))
		for i, want := range c.want {
			if math.Abs(got[i]-want) > 5e-5 {
				t.Errorf("%s: %v = %.4f, want %v", set, metrics[i], got[i], want)
			}
		}
	}
}
