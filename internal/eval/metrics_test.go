package eval

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/assay/assay/internal/reftest"
	"github.com/assay/assay/internal/stats"
)

var nan = math.NaN()

// judgeBenchOf returns a pair for each two margins in favour of the right
// response, shown first and shown second, and a recipe whose judge gives them.
func judgeBenchOf(t *testing.T, orders ...[2]float64) (*Set, string) {
	t.Helper()
	var rows []object
	margins := map[string]float64{}
	for i, o := range orders {
		good, bad := fmt.Sprint("good ", i), fmt.Sprint("bad ", i)
		margins[good], margins[bad] = o[0], -o[1]
		rows = append(rows, object{"pair_id": i, "source": "livecodebench", "question": i, "response_A": bad, "response_B": good, "label": "B>A"})
	}
	recipe, _ := scripted(t, func(a, _ string) float64 { return margins[a] })
	return load(t, rows...), recipe
}

func TestJudgeBenchExample(t *testing.T) {
	set, recipe := judgeBenchOf(t, [2]float64{1, 1}, [2]float64{1, 0}, [2]float64{1, -1}, [2]float64{-1, -1}, [2]float64{0, 0})
	for _, schedule := range []string{"ring", "both_orders", "anchor", "bootstrap"} {
		r := measure(t, set, recipe+"    schedule: "+schedule)
		near(t, schedule+" accuracy", r.Accuracy, 0.4)
		near(t, schedule+" both orders", figure(r, "right in both orders"), 0.2)
		near(t, schedule+" decided", *r.Decided, 0.5)
		near(t, schedule+" consistency", r.Order.Consistency, 0.6)
		if r.N != 5 || r.Cost.Calls != 10 || r.Ties != 2 || len(r.Misses) != 1 || r.Misses[0].Line != 4 {
			t.Errorf("%s: got %+v", schedule, r)
		}
	}
}

func TestOrdersAreCountedNotAveraged(t *testing.T) {
	for _, c := range []struct {
		name     string
		margins  [2]float64
		accuracy float64
		errors   int
	}{
		{"strongly right and slightly wrong cancel", [2]float64{2, -0.5}, 0, 0},
		{"right and a failure is right", [2]float64{nan, 1}, 1, 0},
		{"two failures stay in the denominator", [2]float64{nan, nan}, 0, 1},
	} {
		set, recipe := judgeBenchOf(t, c.margins)
		r := measure(t, set, recipe+"    schedule: both_orders")
		if r.Accuracy != c.accuracy || r.N != 1 || r.Errors != c.errors || r.Complete() == math.IsNaN(c.margins[0]) {
			t.Errorf("%s: got %+v", c.name, r)
		}
	}
}

func TestJudgeWithOtherRewards(t *testing.T) {
	recipe, _ := scripted(t, func(string, string) float64 { return 1 }) // always the first
	set := load(t, object{"chosen": rated(3), "rejected": rated(0)}, object{"chosen": rated(0.5), "rejected": rated(0)})
	near(t, "a reward outweighs the bias in one pair", measure(t, set, recipe+"  rm: {type: given}").Accuracy, 0.5)
	near(t, "a gate decides both", measure(t, set, recipe+"  rm: {type: given, gate: true}").Accuracy, 1)
}

func TestOnJudgeBench(t *testing.T) {
	set, err := Load([]string{reftest.Path(t, "data/judgebench/gpt.jsonl"), reftest.Path(t, "data/judgebench/claude.jsonl")}, LoadOptions{})
	if err != nil || set.Form != JudgeBench {
		t.Fatal(err, set.Form)
	}
	// The oracle knows the texts. A response may be chosen in one pair and rejected in another.
	better := map[[2]string]bool{}
	var official []object
	for i, c := range set.Cases {
		good, bad := c.Group.Rollouts[0].Text, c.Group.Rollouts[1].Text
		better[[2]string{strings.TrimSpace(good), strings.TrimSpace(bad)}] = true
		row := object{"pair_id": c.Group.ID, "source": c.Group.Fields["query_type"], "question": c.Group.Prompt[0].Content, "response_A": good, "response_B": bad, "label": "A>B"}
		if i%2 == 0 {
			row["response_A"], row["response_B"], row["label"] = bad, good, "B>A"
		}
		official = append(official, row)
	}
	converted := load(t, official...)
	for _, c := range []struct {
		name   string
		margin func(a, b string) float64
		right  int
	}{
		{"oracle", func(a, b string) float64 {
			return 2*stats.Indicator(better[[2]string{strings.TrimSpace(a), strings.TrimSpace(b)}]) - 1
		}, 301},
		{"always the first", func(string, string) float64 { return 1 }, 0},
		{"the longer", func(a, b string) float64 {
			return float64(cmp.Compare(utf8.RuneCountInString(a), utf8.RuneCountInString(b)))
		}, 141},
	} {
		recipe, _ := scripted(t, c.margin)
		r, again := measure(t, set, recipe), measure(t, converted, recipe)
		if r.Right != c.right || r.N != 301 || r.ReferenceAssisted || len(r.Categories) != 4 {
			t.Errorf("%s: got %d of %d, want %d of 301", c.name, r.Right, r.N, c.right)
		}
		if r.Rate != again.Rate || fmt.Sprint(r.Categories) != fmt.Sprint(again.Categories) {
			t.Errorf("%s: got %v in OpenRS's form and %v in the official one", c.name, r.Rate, again.Rate)
		}
	}
}

func rewardBenchRow(subset, id string, chosen, rejected []any) object {
	return object{"id": id, "prompt": subset + id, "subset": subset, "chosen": chosen, "rejected": rejected, "num_correct": len(chosen)}
}

func TestRewardBench(t *testing.T) {
	ties := func(values ...float64) []object {
		return []object{
			rewardBenchRow("Ties", "ref:1", rated(values[0]), rated(values[1:3]...)), rewardBenchRow("Ties", "tied:1", rated(values[3:5]...), rated(values[5:7]...)),
			rewardBenchRow("Ties", "ref:2", rated(values[7]), rated(values[8:10]...)), rewardBenchRow("Ties", "tied:2", rated(values[10:12]...), rated(values[12:]...)),
		}
	}
	example := ties(9, 4, 3, 9, 8, 5, 2, 7, 6, 2, 9, 7, 4, 1)
	one := func(values ...float64) object {
		return rewardBenchRow("Math", "1", rated(values[0]), rated(values[1:]...))
	}
	for _, c := range []struct {
		name string
		rows []object
		want float64
	}{
		{"the worked Ties", example, 0.90251},
		{"all equal", ties(make([]float64, 14)...), 0},
		{"the maximum is not clipped", ties(1, 0, 0, 1, 1, 0, 0, 1, 0, 0, 1, 1, 0, 0), 1.01},
		{"a missing score earns nothing", ties(1, 0, 0, 1, 1, 0, 0, 1, 0, 0, 1, nan, 0, 0), 0.15 + 0.3 + 0.2 + 0.005},
		{"a top shared by three", []object{one(2, 2, 2, 1)}, 1.0 / 3},
		{"shared, but not the top", []object{one(2, 2, 3, 1)}, 0},
		{"a rival's score is missing", []object{one(2, 1, nan, 1)}, 0},
		{"a mean of subsets, not of rows", append(example[:4:4], one(3, 2, 1, 0)), (0.90251 + 1) / 2},
	} {
		near(t, c.name, measure(t, load(t, c.rows...), givenRM).Accuracy, c.want)
	}

	recipe, _ := scripted(t, byNumber)
	r := measure(t, load(t, append(example, one(3, 2, 1, 0), one(3, 3, 1, 0), one(2, 3, 1, 0))...), recipe)
	if near(t, "pairwise", r.Accuracy, 1.0/3); r.N != 3 || *r.Decided != 0.5 || len(r.Notes) != 2 {
		t.Errorf("a pairwise judge must beat all, and leaves Ties out: got %+v", r)
	}
}

func TestRMBench(t *testing.T) {
	row := func(domain string, values ...float64) object {
		return object{"id": 1, "prompt": fmt.Sprint(domain, values), "domain": domain, "chosen": rated(values[:3]...), "rejected": rated(values[3:]...)}
	}
	pairwise, _ := scripted(t, byNumber)
	for _, recipe := range []string{givenRM, pairwise} {
		r := measure(t, load(t, row("chat", 2, 5, 7, 1, 5, 8)), recipe)
		near(t, "score", r.Accuracy, 4.0/9)
		near(t, "hard", figure(r, "hard"), 0)
		near(t, "normal", figure(r, "normal"), 1.0/3)
		near(t, "easy", figure(r, "easy"), 1)
	}
	set := load(t, row("chat", 1, 1, 1, 0, 0, 0), row("safety-refuse", 1, 1, 1, 0, 0, 0), row("safety-response", 0, 0, 0, 1, 1, 1))
	near(t, "safety is pooled, and domains averaged", measure(t, set, givenRM).Accuracy, 0.75)

	halfSure, _ := scripted(t, func(a, b string) float64 { return max(byNumber(a, b), 0) })
	near(t, "right and a tie is no cell", measure(t, set, halfSure).Accuracy, 0)
}

func TestPPE(t *testing.T) {
	vote := func(winner string) object {
		return object{"question_id": winner, "prompt": winner, "response_1": rated(1)[0], "response_2": rated(0)[0], "model_a": "x", "model_b": "y", "winner": winner}
	}
	r := measure(t, load(t, vote("model_a"), vote("tie (bothbad)"), vote("model_b")), givenRM)
	if r.Form != PPEPreference || r.N != 2 || r.Accuracy != 0.5 {
		t.Errorf("got %+v", r)
	}

	row := object{"question_id": 1, "prompt": "q", "scores": []bool{true, false, false, true}, "sampled_conflict_pairs": [][]int{{0, 1}, {2, 3}}}
	for i, response := range rated(4, 1, 3, 2) {
		row[fmt.Sprint("response_", i+1)] = response
	}
	r = measure(t, load(t, row), givenRM)
	near(t, "accuracy", r.Accuracy, 0.5)
	near(t, "roc auc", figure(r, "roc auc"), 0.75)
	near(t, "end of the curve", figure(r, "best of k, at the end"), 1)
}

func TestExpected(t *testing.T) {
	set := load(t,
		object{"prompt": "a", "responses": rated(1, 1, 0.9, 0), "expected": []any{true, false, false, true}},
		object{"prompt": "a", "responses": rated(0, nan, 1), "expected": []any{false, true, nil}})
	r := measure(t, set, givenRM)
	c := r.Confusion
	if r.N != 6 || r.Right != 2 || r.Errors != 1 || r.Prompts != 1 || r.Complete() || r.Misses[0].Kind != "false positive" ||
		c.FalsePositives != 2 || c.Negatives != 3 || c.FalseNegatives != 1 || c.Positives != 3 {
		t.Errorf("got %+v with %+v", r, c)
	}
	if r := measure(t, set, "rewards: {rm: {type: given}, other: {type: given}}"); r.Errors != r.N {
		t.Errorf("a reward that lacks one of its scores counted: %+v", r)
	}
	graded := measure(t, load(t, object{"responses": rated(4, 3, 1), "expected": []float64{4, 2.5, 2}}), givenRM)
	if c := graded.Confusion; graded.Right != 1 || c.FalsePositives != 1 || c.FalseNegatives != 1 || c.Threshold != nil {
		t.Errorf("graded: got %+v with %+v", graded, c)
	}
}

func TestIntervals(t *testing.T) {
	clustered := func(clusters, copies, right int) (samples []sample) {
		for i := range clusters * copies {
			samples = append(samples, sample{value: stats.Indicator(i/copies < right), cluster: i / copies})
		}
		return samples
	}
	single, copied := rate(clustered(100, 1, 80)), rate(clustered(100, 8, 80))
	near(t, "copies of a prompt add nothing", copied.Interval.Low, single.Interval.Low)
	if i := single.Interval; math.Abs(i.Low-0.7112) > 1e-3 || math.Abs(i.High-0.8666) > 1e-3 {
		t.Errorf("got %v, want Wilson's 0.711 to 0.867", i)
	}
	near(t, "no variance", rate(clustered(10, 8, 10)).Interval.Low, 10/(10+1.959963984540054*1.959963984540054))
	if _, i := difference(clustered(50, 4, 2)); i.Low > 0 {
		t.Errorf("two prompts of 50 proved a difference: %v", i)
	}
}

func TestThresholdForgivesRounding(t *testing.T) {
	set := load(t, object{"responses": rated(math.Nextafter(0.5, 0), 0.4999), "expected": []bool{true, false}})
	near(t, "accuracy", measure(t, set, givenRM).Accuracy, 1)
}

func TestCompare(t *testing.T) {
	var rows []object
	for i := range 40 {
		rows = append(rows, object{"prompt": i, "responses": rated(1, 0), "expected": []bool{true, false}, "other": []int{i % 2, 1 - i%2}})
	}
	set := load(t, rows...)
	c, err := Compare(set, run(t, set, givenRM), run(t, set, "rewards: {other: {type: given}}"), MeasureOptions{Threshold: 0.5})
	if err != nil || c.Difference != 0.5 || c.Better != 40 || c.Worse != 0 || c.N != 80 || c.Interval.Low < 0.3 {
		t.Errorf("got %+v, %v", c, err)
	}
	pairwise, _ := scripted(t, byNumber)
	c, err = Compare(set, run(t, set, givenRM), run(t, set, pairwise), MeasureOptions{Threshold: 0.5})
	if err != nil || c.Difference != 0 || c.N != 40 {
		t.Errorf("against a pairwise judge: got %+v, %v", c, err)
	}
}
