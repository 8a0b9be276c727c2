package cli

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
)

func searchEvalJob(t *testing.T) job {
	t.Helper()
	j := job{t, t.TempDir()}
	j.write("corpus.tsv", "1\tthe fox\n2\tthe dog\n")
	j.write("queries.tsv", "a\tfox\nb\tdog\n")
	j.write("qrels", "a 0 1 1\nb 0 2 1\n")
	return j
}

func TestSearchEvalOfAService(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); bytes.Contains(body, []byte("dog")) {
			http.Error(w, "no dogs", http.StatusBadRequest)
			return
		}
		// The passage that comes twice counts once.
		_, _ = io.WriteString(w, `{"result": [[{"id": 2, "text": "x"}, {"id": 1, "text": "y"}, {"id": 1, "text": "y"}]]}`)
	}))
	defer server.Close()
	j := searchEvalJob(t)
	eval := "eval --json --queries queries.tsv --qrels qrels --corpus " + server.URL
	j.searches(3, `"count":1,"first":"query `, eval)
	j.searches(3, `"mrr@10":0.5,"ndcg@10":0.6309`, eval)
	j.write("queries.tsv", "a\tdog\nb\tdog\n")
	j.searches(1, "no dogs", eval)
}

func TestSearchEvalGivesNoFiguresFromADamagedIndex(t *testing.T) {
	j := searchEvalJob(t)
	j.searches(0, "", "index corpus.tsv -o index")
	index, err := os.ReadFile(filepath.Join(j.dir, "index", "bm25"))
	if err != nil {
		t.Fatal(err)
	}
	j.write("index/bm25", string(bytes.Replace(index, []byte("the dog"), []byte("the cat"), 1)))
	j.searches(1, "is damaged", "eval --corpus index --queries queries.tsv --qrels qrels")
}

func TestSearchReplacesNoInput(t *testing.T) {
	j := searchEvalJob(t)
	j.write("recipe.yaml", "{}")
	j.searches(0, "", "index corpus.tsv -o index")
	for _, command := range []string{"eval", "pairs"} {
		for _, flags := range []string{"--corpus index -o index/bm25", "--corpus . -o corpus.tsv", "--corpus index -r recipe.yaml -o recipe.yaml"} {
			j.searches(2, "would overwrite", command+" --queries queries.tsv --qrels qrels "+flags)
		}
	}
}

func TestSearchEvalDoubtsARun(t *testing.T) {
	j := searchEvalJob(t)
	const eval = "eval --trec-run run --qrels qrels"
	j.write("run", "a\t1\t1\na\t2\t2\n") // ranks, as MS MARCO writes them
	j.searches(0, "worst passage comes first", eval)
	if _, errs := j.run(0, "search", "eval", "--trec-run", "run", "--qrels", "qrels", "--distances"); errs != "" {
		t.Errorf("with --distances: %s", errs)
	}
	j.write("run", "A\t1\t1\n")
	j.searches(0, "the same ids", eval)
	j.searches(0, "1 not judged", eval)
}
