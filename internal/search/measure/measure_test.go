package measure

import (
	"bytes"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os/exec"
	"strconv"
	"testing"

	"github.com/assay/assay/internal/sandbox/sandboxtest"
	"github.com/assay/assay/internal/search"
)

func TestWorkedExample(t *testing.T) {
	// The first passage is judged, and its grade of 0 is not relevant.
	ranking, grades := []string{"a", "b", "c", "d"}, Grades{"a": 0, "b": 1, "d": 1}
	for m, want := range map[Metric]float64{{"mrr", 10}: 0.5, {"recall", 3}: 0.5, {"hit", 3}: 1, {"ndcg", 10}: 0.6509, {"mrr", 1}: 0} {
		if got := m.Of(ranking, grades); math.Abs(got-want) > 5e-5 {
			t.Errorf("%v = %v, want %v", m, got, want)
		}
	}
}

func TestAQueryMissingFromTheRunCountsAsZero(t *testing.T) {
	mean, _, _ := Metric{"mrr", 10}.Mean(map[string][]string{"1": {"a"}, "unjudged": {"a"}}, map[string]Grades{"1": {"a": 1}, "2": {"a": 1}})
	if mean != 0.5 {
		t.Errorf("mean = %v", mean)
	}
}

const trecEval = `import json, sys, pytrec_eval
qrels, run = json.load(sys.stdin)
names = {"ndcg_cut.10", "recip_rank", "recall.10,100", "success.1,10"}
json.dump(pytrec_eval.RelevanceEvaluator(qrels, names).evaluate(run), sys.stdout)`

// Random runs with many ties, and with graded, negative and absent judgements.
func TestEqualToTrecEval(t *testing.T) {
	cmd := exec.Command(sandboxtest.Python(t, "pytrec_eval"), "-c", trecEval)
	random := rand.New(rand.NewPCG(3, 4))
	judged, run, rankings := map[string]Grades{}, map[string]map[string]float64{}, map[string][]string{}
	for i := range 300 {
		query, pool := strconv.Itoa(i), 5+i/2
		judged[query], run[query] = Grades{"unfound": i % 2}, map[string]float64{}
		for range random.IntN(30) {
			judged[query][strconv.Itoa(random.IntN(pool))] = random.IntN(5) - 1
		}
		var hits []search.Hit
		for _, id := range random.Perm(pool)[:1+random.IntN(pool)] {
			h := search.Hit{Passage: search.Passage{ID: strconv.Itoa(id)}, Score: float64(random.IntN(20))}
			hits, run[query][h.ID] = append(hits, h), h.Score
		}
		rankings[query] = Rank(hits)
	}
	input, _ := json.Marshal([]any{judged, run})
	cmd.Stdin = bytes.NewReader(input)
	output, err := cmd.Output()
	var theirs map[string]map[string]float64
	if err != nil || json.Unmarshal(output, &theirs) != nil || len(theirs) != len(judged) {
		t.Fatalf("trec_eval gave %d queries: %v", len(theirs), err)
	}
	for query, values := range theirs {
		if values["recip_rank"] < 0.1 { // trec_eval's has no cut-off
			values["recip_rank"] = 0
		}
		for name, m := range map[string]Metric{
			"ndcg_cut_10": {"ndcg", 10}, "recip_rank": {"mrr", 10}, "recall_10": {"recall", 10},
			"recall_100": {"recall", 100}, "success_1": {"hit", 1}, "success_10": {"hit", 10},
		} {
			if got := m.Of(rankings[query], judged[query]); math.Abs(got-values[name]) > 1e-12 {
				t.Errorf("query %s: %v = %v, trec_eval has %v", query, m, got, values[name])
			}
		}
	}
}
