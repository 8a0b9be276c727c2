package cli

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assay/assay/internal/llm/mock"
)

// denseJob has four passages, and a recipe whose model is the server.
func denseJob(t *testing.T, server *mock.Server) job {
	t.Helper()
	j := job{t, t.TempDir()}
	j.write("recipe.yaml", "models: {m: "+strings.Replace(serve(t, server), "concurrency: 8", "concurrency: 1", 1)+"}")
	j.write("corpus.tsv", "1\tthe physician came\n2\tthe doctor of law\n3\tthe river\n4\tthe sea\n")
	j.write("queries.jsonl", `{"id": "q", "query": "the doctor", "relevant": ["1"]}`+"\n")
	return j
}

// searches runs `assay search`, whose two streams together must hold want.
func (j job) searches(code int, want, args string) {
	j.Helper()
	if out, errs := j.run(code, strings.Fields("search "+args)...); !strings.Contains(out+errs, want) {
		j.Errorf("%s: want %q in\n%s%s", args, want, out, errs)
	}
}

func TestDenseSearch(t *testing.T) {
	j := denseJob(t, &mock.Server{
		Embed: func(text string) []float64 {
			return []float64{float64(strings.Count(text, "doctor") + strings.Count(text, "physician")), float64(strings.Count(text, "law")), 0.1}
		},
		Classify: func(text string) float64 { return float64(strings.Count(text, "sea")) },
	})
	const dense = " -r recipe.yaml --embedder m"
	j.searches(0, "", "index corpus.tsv -o index")
	j.searches(0, " 1. [2]", "query index doctor")
	if _, err := os.Stat(filepath.Join(j.dir, ".assay")); err == nil {
		t.Error("BM25 made a store")
	}
	j.searches(1, "again with --embedder", "query index doctor"+dense)
	j.searches(0, "Embedding passages (4)", "index corpus.tsv -o index"+dense)
	j.searches(0, " 1. [1]", "query index doctor"+dense)
	j.searches(0, " 1. [2] (0.03252)", "query index doctor --hybrid"+dense)
	j.searches(0, " 1. [4]", "query index doctor --reranker m"+dense)
	j.searches(0, `"mrr@10":1,`, "eval --corpus corpus.tsv --queries queries.jsonl --json"+dense)
	j.searches(2, "--hybrid needs --embedder", "query index doctor --hybrid")
	j.searches(2, "--reranker: there is no", "query index doctor -r recipe.yaml --reranker n")
	j.searches(2, "--embedder names", "index corpus.tsv -o index --query-prefix q")

	j.write("corpus.tsv", "1\tanother\n")
	j.searches(0, "", "index corpus.tsv -o index")
	j.searches(1, "other passages", "query index doctor"+dense)
}

func TestEmbeddingResumesAfterAKill(t *testing.T) {
	reached, killed := make(chan struct{}), make(chan struct{})
	server := &mock.Server{Embed: func(text string) []float64 {
		if text == "passage 95" {
			select {
			case reached <- struct{}{}:
				<-killed
			case <-killed:
			}
		}
		return []float64{1, float64(len(text))}
	}}
	j := denseJob(t, server)
	var corpus strings.Builder
	for i := range 4 * 32 {
		fmt.Fprintf(&corpus, "%d\tpassage %[1]d\n", i)
	}
	j.searches(0, "", "index corpus.tsv -o index")
	j.write("index/.assay-ANOTHER.partial", "another command's")
	j.write("corpus.tsv", corpus.String())
	const index = "index corpus.tsv -o index -r recipe.yaml --embedder m"
	first := j.command(strings.Fields("search " + index)...)
	if err := first.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- first.Wait() }()
	select {
	case <-reached:
	case err := <-ended:
		t.Fatal("it ended too soon: ", err)
	}
	_, _ = first.Process.Kill(), <-ended
	close(killed)
	j.searches(0, " 1. [2]", "query index doctor") // the earlier index
	j.searches(0, "", index)
	if left, _ := filepath.Glob(filepath.Join(j.dir, "index", "*")); len(left) != 3 {
		t.Errorf("the folder holds %q; want the index, its vectors and the other command's file", left)
	}
	if n := server.Stats().Requests; n != 6 {
		t.Errorf("%d requests; want the probe, four batches, and the third again", n)
	}
}

func TestSearchPairs(t *testing.T) {
	j := denseJob(t, &mock.Server{})
	const pairs = "pairs --corpus corpus.tsv --queries queries.jsonl"
	j.searches(0, `{"anchor":"the doctor","positive":"the physician came","negative_1":"the doctor of law","negative_2":"the river"}`, pairs+" --negatives 2")
	j.searches(0, `"negative_1":"the doctor of law"}`, pairs+" -r recipe.yaml --embedder m")
	j.searches(1, "found 3 of the 4 negatives", pairs+" --skip-hardest 3")
	j.searches(2, "would overwrite", pairs+" -o corpus.tsv")

	// A grade of 0 is not relevant, so its passage may be a negative.
	j.write("qrels", "q 0 1 1\nq 0 2 0\nq 0 9 1\n")
	j.searches(3, `"positive":"the physician came","negative_1":"the doctor of law"}`, pairs+" --qrels qrels")
	j.searches(3, `1  no such passage, first at query q: the corpus has no passage "9"`, pairs+" --qrels qrels")
}

func TestSearchServe(t *testing.T) {
	j := denseJob(t, &mock.Server{})
	t.Setenv("ASSAY_TOKEN", "")
	j.searches(2, "open to other machines", "serve corpus.tsv --listen 0.0.0.0:0")

	t.Setenv("ASSAY_TOKEN", "open-sesame")
	server := j.command("search", "serve", "corpus.tsv", "--listen", "127.0.0.1:0")
	stdout, _ := server.StdoutPipe()
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })
	url, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		t.Fatal("the server did not start: ", err)
	}

	j.searches(1, "ASSAY_SEARCH_TOKEN", "query "+url+" doctor")
	t.Setenv("ASSAY_SEARCH_TOKEN", "open-sesame")
	direct, _ := j.run(0, "search", "query", "corpus.tsv", "the doctor", "--json")
	if served, _ := j.run(0, "search", "query", strings.TrimSpace(url), "the doctor", "--json"); served != direct || direct == "" {
		t.Errorf("the service found\n%s\nand the corpus has\n%s", served, direct)
	}
	j.searches(2, "its own embedding", "query "+url+" doctor -r recipe.yaml --embedder m")
	if err := server.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	if err := server.Wait(); err != nil {
		t.Errorf("after an interrupt: %v", err)
	}
}
