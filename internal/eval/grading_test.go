package eval

import (
	"fmt"
	"math"
	"math/rand/v2"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm/mock"
)

func gradingOf(t *testing.T, labels []int, rewards ...float64) *Grading {
	t.Helper()
	return measure(t, load(t, object{"prompt": "q", "responses": rated(rewards...), "expected": labels}), givenRM).Grading
}

func TestGradingFollowsRAGMatchsExample(t *testing.T) {
	g := gradingOf(t, []int{3, 2, 1, 0}, 3, 1, 2, 2)
	r, a := g.Ranking, g.Agreement
	if r.Right != 3 || r.Wrong != 2 || r.Ties != 1 {
		t.Errorf("pairs: %+v", r)
	}
	near(t, "nPNR", *r.NPNR, 0.6)
	near(t, "pair accuracy", r.PairAccuracy, 3.5/6)
	near(t, "over", a.Over, 0.5)
	near(t, "under", a.Under, 0.25)
	near(t, "bias", a.Bias, 0.5)
	near(t, "binary accuracy", a.BinaryAccuracy, 0.25)
	near(t, "macro-F1", a.MacroF1, 0.25)
}

func TestNDCGFollowsAFRLsExample(t *testing.T) {
	g := gradingOf(t, []int{2, 4, 0}, 0.9, 0.5, 0.1)
	near(t, "NDCG@1", g.Ranking.NDCG[0].Value, 0.2)
	near(t, "NDCG@3", math.Round(1000*g.Ranking.NDCG[1].Value), 738)
	if g.Agreement != nil {
		t.Errorf("rewards on a scale of their own were taken for grades: %+v", g.Agreement)
	}
}

func TestTiesGainNothingFromTheOrderOfRows(t *testing.T) {
	for _, labels := range [][]int{{3, 0}, {0, 3}} {
		r := gradingOf(t, labels, 2, 2).Ranking
		near(t, "NDCG@1", r.NDCG[0].Value, 0.5)
		if r.NPNR != nil || r.Ties != 1 {
			t.Errorf("%v: %+v, want one tie and no nPNR", labels, r)
		}
	}
}

func TestGradingCountsAFailureAsAMiss(t *testing.T) {
	g := gradingOf(t, []int{3, 2, 0}, math.NaN(), 2, 0)
	if r := g.Ranking; r.Errors != 2 || r.Right != 1 {
		t.Errorf("pairs: %+v", r)
	}
	near(t, "NDCG@1", g.Ranking.NDCG[0].Value, 3.0/7)
	near(t, "recall of 3", g.Agreement.Recall[2].Accuracy, 0)
	near(t, "bias", g.Agreement.Bias, 0)
	near(t, "binary accuracy", g.Agreement.BinaryAccuracy, 2.0/3)
}

func TestGradingNeedsWholeGrades(t *testing.T) {
	for _, labels := range [][]float64{{1, 0}, {2.5, 0}, {100, 0}, {2, -1}} {
		if g := measure(t, load(t, object{"responses": rated(1, 0), "expected": labels}), givenRM).Grading; g != nil {
			t.Errorf("%v: got %+v", labels, g)
		}
	}
}

func TestRankingPairsWithinAPrompt(t *testing.T) {
	row := func(id int, prompt string, label int, x float64) object {
		return object{"id": id, "prompt": prompt, "responses": rated(x), "expected": []int{label}}
	}
	r := measure(t, load(t, row(1, "a", 3, 0.2), row(2, "b", 2, 0.9), row(3, "a", 0, 0.1), row(4, "b", 2, 0.8)), givenRM).Grading.Ranking
	if r.Queries != 1 || r.Right != 1 || r.Wrong+r.Ties != 0 {
		t.Errorf("got %+v", r)
	}
}

func TestPairCountsEqualThoseOfEveryPair(t *testing.T) {
	draw := rand.New(rand.NewPCG(1, 2))
	var points []point
	counts := map[string]int{}
	for range 200 {
		p := point{[]float64{0, 1, 2, 3, math.NaN()}[draw.IntN(5)], float64(draw.IntN(4))}
		for _, q := range points {
			if agree := (p.score - q.score) * (p.label - q.label); p.label != q.label {
				counts[fmt.Sprint(agree > 0, agree < 0, agree == 0)]++
			}
		}
		points = append(points, p)
	}
	r := ranking([][]point{points})
	got := [...]int{r.Right, r.Wrong, r.Ties, r.Errors}
	if want := [...]int{counts["true false false"], counts["false true false"], counts["false false true"], counts["false false false"]}; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAGradingJudgeIsHeldToItsLabel(t *testing.T) {
	server := httptest.NewServer(&mock.Server{Script: func(r *mock.Request) mock.Reply {
		data := judgetest.Data(r)
		switch {
		case data["response"] != "":
			return mock.Reply{Content: data["response"], Logprobs: map[string]float64{data["response"]: -0.2, "4": -2}}
		case data["document"] != "" && strings.Contains(data["frame"], "the fact"):
			return mock.Reply{JSON: object{"grade": data["document"], "analysis": object{"intent": "", "entities": "", "coverage": "", "density": ""}}}
		case data["passage 1"] != "":
			return mock.Reply{JSON: object{"summary": data["passage 1"]}}
		}
		return mock.Reply{JSON: object{"intent": "", "answer_type": "", "scope": "", "elements": "", "constraints": "", "knowledge": data["background"]}}
	}})
	t.Cleanup(server.Close)
	set := load(t, object{"prompt": "q", "evidence": "the fact", "responses": []string{"3", "2", "0"}, "expected": []int{3, 1, 0}})
	for _, keys := range []string{"type: grade", "type: relevance", "type: relevance, votes: 2"} {
		r := measure(t, set, fmt.Sprintf("models: {judge: {url: %q, model: m}}\nrewards: {r: {%s}}", server.URL+"/v1", keys))
		if r.Right != 2 || r.Confusion.FalsePositives != 1 || r.Grading.Agreement == nil {
			t.Fatalf("%s: got %+v", keys, r)
		}
		near(t, keys, r.Grading.Agreement.Bias, 1.0/3)
	}
	if got := statedGrade(assay.Evidence{"label": "yes"}); got != nil {
		t.Errorf("a word was read as the grade %v", *got)
	}
}

func TestWordsAreGradedByTheirPlace(t *testing.T) {
	server := httptest.NewServer(&mock.Server{Script: func(r *mock.Request) mock.Reply {
		word := judgetest.Data(r)["response"]
		return mock.Reply{Content: word, Logprobs: map[string]float64{word: -0.3, "fair": -1.5}}
	}})
	t.Cleanup(server.Close)
	recipe := fmt.Sprintf("models: {judge: {url: %q, model: m}}\nrewards: {r: {type: grade, labels: [bad, fair, good]}}", server.URL+"/v1")
	for _, c := range []struct {
		expected any
		graded   bool
	}{{[]int{2, 0}, true}, {[]int{1, 0}, false}, {[]bool{true, false}, false}} { // Right and wrong still go by the threshold.
		r := measure(t, load(t, object{"prompt": "q", "responses": []string{"good", "bad"}, "expected": c.expected}), recipe)
		if r.Right != 2 || (r.Grading != nil) != c.graded {
			t.Errorf("%v: got %+v", c.expected, r)
		}
	}
}
