package coach

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/reward/rewardtest"
)

type object = map[string]any

func yes(b bool) string { return map[bool]string{true: "yes", false: "no"}[b] }

// literal is a judge for whom a criterion is true of an action that holds its
// last word, and atomic unless it says "and". It knows no ranking.
func literal(r *mock.Request) mock.Reply {
	data := judgetest.Data(r)
	var findings, atomic []any
	for line := range strings.Lines(data["criteria"]) {
		words := strings.Fields(line)
		findings = append(findings, object{"reason": "WHY", "true": yes(strings.Contains(data["action"], words[len(words)-1]))})
		atomic = append(atomic, yes(!slices.Contains(words, "and")))
	}
	return mock.Reply{JSON: object{"criteria": findings, "atomic": atomic}}
}

// placesBy gives each lettered action the place that it has in a table.
func placesBy(r *mock.Request, table map[string]int) object {
	places := object{}
	for name, action := range judgetest.Data(r) {
		if letter, ok := strings.CutPrefix(name, "action "); ok {
			places[letter] = table[action]
		}
	}
	return places
}

func worked() Point {
	return Point{State{"Who?", "HISTORY"}, []string{"w", "x", "y", "z"}, bordaCount([][]float64{{1, 2, 4, 3}, {1, 3, 4, 2}, {1, 2, 3, 2}})}
}

const workedRubric = "1. [0.3] has w\n2. [0.4] names x\n3. [0.1] short and holds y\n4. [0.2] mentions z"

func TestWorkedExample(t *testing.T) {
	if p := worked(); fmt.Sprint(p.Borda, ranksOf(p.Borda)) != "[3 7.5 12 7.5] [1 2.5 4 2.5]" {
		t.Error(p.Borda)
	}
	for mode, script := range map[string]func(*mock.Request) mock.Reply{"criteria": literal, "ranking": func(r *mock.Request) mock.Reply {
		return mock.Reply{JSON: object{"reason": "", "places": placesBy(r, map[string]int{"w": 2, "x": 1, "y": 4, "z": 3}), "atomic": []any{"yes", "yes", "no", "yes"}}}
	}} {
		server := &mock.Server{Script: script, Record: true}
		s := rewardtest.One(t, judgetest.New(t, new(Settings), "mode: "+mode, server), worked(), "<think>PRIVATE</think>"+workedRubric)
		if s.Value == nil || fmt.Sprintf("%.4f %.4f", s.Evidence["rho"], *s.Value) != "0.6325 0.8247" {
			t.Errorf("%s: %+v", mode, s)
		}
		requests := server.Requests()
		if len(requests) != map[string]int{"criteria": 5, "ranking": 1}[mode] {
			t.Errorf("%s: %d calls", mode, len(requests))
		}
		for _, r := range requests {
			if p := r.Prompt(); strings.Contains(p, "PRIVATE") || strings.Contains(p, "7.5") || fmt.Sprint(r.Fields["temperature"]) != "0" {
				t.Errorf("%s: sent %s", mode, r.Body)
			}
		}
	}
}

func TestSpearmanIsSciPys(t *testing.T) {
	table, err := os.ReadFile("testdata/spearman.txt")
	if err != nil || strings.Count(string(table), "\n") != 1000 {
		t.Fatal("want 1,000 cases", err)
	}
	digits := func(text string) (xs []float64) {
		for _, c := range text {
			xs = append(xs, float64(c-'0'))
		}
		return xs
	}
	for line := range strings.Lines(string(table)) {
		cells := strings.Fields(line)
		want, _ := strconv.ParseFloat(strings.Replace(cells[2], "nan", "0", 1), 64)
		if got := Spearman(digits(cells[0]), digits(cells[1])); !(math.Abs(got-want) < 2e-9) {
			t.Errorf("%s: got %v", cells, got)
		}
	}
}

// The unscripted judge's verdicts depend on every byte of the prompt.
func TestTheOrderOfActionsDecidesNothing(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, mode := range []string{"criteria", "ranking"} {
		scorer, p := judgetest.New(t, new(Settings), "mode: "+mode, new(mock.Server)), worked()
		want := rewardtest.One(t, scorer, p, workedRubric)
		for range 10 {
			rng.Shuffle(4, func(i, j int) {
				p.Actions[i], p.Actions[j], p.Borda[i], p.Borda[j] = p.Actions[j], p.Actions[i], p.Borda[j], p.Borda[i]
			})
			if got := rewardtest.One(t, scorer, p, workedRubric); got.Value == nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("%s: %+v, want %+v", mode, got, want)
			}
		}
	}
}

func TestRankingShufflesEachPoint(t *testing.T) {
	server := &mock.Server{Record: true}
	scorer, p, first := judgetest.New(t, new(Settings), "mode: ranking", server), worked(), map[string]bool{}
	for i := range 20 {
		p.Question = strconv.Itoa(i)
		rewardtest.One(t, scorer, p, workedRubric)
		first[judgetest.Data(server.Requests()[i])["action A"]] = true
	}
	if len(first) != 4 {
		t.Errorf("only %v were ever shown first", first)
	}
}

func TestRubricsThatFallShort(t *testing.T) {
	var many strings.Builder
	for i := range 17 {
		fmt.Fprintf(&many, "%d. [0.06] word%[1]d\n", i+1)
	}
	for _, c := range []struct {
		name, text string
		want       float64
		calls      int
	}{
		{"prose", "Search for it.", 0, 0},
		{"open thinking", "<think>\n" + workedRubric, 0, 0},
		{"a loop in the thinking", "<think>" + strings.Repeat("go on and on ", 30) + "</think>" + workedRubric, 0, 0},
		{"a loop in Chinese", workedRubric + "\n" + strings.Repeat("查询必须包含实体", 30), 0, 0},
		{"one criterion", "1. [1] has w", 0.05, 0},
		{"too many to judge", many.String(), 0.05, 0},
		{"tells no action apart", "1. [0.5] has q\r\n2) [.3] has r\r\n3. [0.2] has s", 0.375 + 0.15 + 0.1, 5},
		{"weights 0.15 short", "1. [0.5] has q\n2. [0.35] has r", 0.375 + 0.15, 5},
		{"penalties count", "1. [1] has w\n2. [-0.5] has y\n3. [-1] has q", 1, 5},
		{"the reverse", "1. [1] has y\n2. [-0.5] has w\n3. [0] has q", 0.25, 5},
	} {
		server := &mock.Server{Script: literal}
		s := rewardtest.One(t, judgetest.New(t, new(Settings), "{}", server), worked(), c.text)
		if s.Value == nil || math.Abs(*s.Value-c.want) > 1e-9 || server.Stats().Requests != c.calls {
			t.Errorf("%s: %+v after %d calls", c.name, s, server.Stats().Requests)
		}
	}
}

func TestWhatCannotBeMeasuredIsMissing(t *testing.T) {
	scorer := judgetest.New(t, new(Settings), "{}", &mock.Server{Script: func(r *mock.Request) mock.Reply {
		if judgetest.Data(r)["action"] == "y" {
			return mock.Reply{Fault: mock.Refusal}
		}
		return literal(r)
	}})
	const start = `{"question": "q", "actions": ["a", "b", "c"], "borda": `
	for want, reference := range map[string]any{
		"model refused": worked(), "no reference": nil, "as assay agent branch writes": start + "[1, null, 2]}",
		"tied every action": start + "[2, 2, 2]}", "2 Borda scores for 3": start + "[1, 2]}",
		"found 2 actions": `{"question": "q", "actions": ["a", "b"], "borda": [1, 2]}`,
	} {
		s := rewardtest.Group(t, scorer, &assay.Group{Reference: reference, Rollouts: []assay.Rollout{{Text: workedRubric}}})[0]
		if !strings.Contains(s.Error, want) {
			t.Errorf("%s: %+v", want, s)
		}
	}
}

func TestScore(t *testing.T) {
	r := parseRubric("1. [0.1] a\n2. [0.2] b\n3. [0.3] c\n4. [0.4] d\n[0.5] unnumbered\n5. [high] no number\n6. [0.5]\n7. [1e9] exponent")
	if a, b := r.Score([]bool{true, true, false, false}), r.Score([]bool{false, false, true, false}); len(r) != 4 || a != b {
		t.Errorf("%v: %v and %v should tie", r, a, b)
	}
	if got := parseRubric("1. [5] a\n2. [5] b").Score([]bool{true, false}); got != 0.5 {
		t.Errorf("inflated weights scored %v", got)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(workedRubric)
	f.Add("1、[-.5] 查询\r\n2) [ +0. ] b")
	f.Fuzz(func(t *testing.T, text string) {
		r := parseRubric(text)
		if score := r.Score(slices.Repeat([]bool{true}, len(r))); !(score <= 1) || r.Format() < 0 || r.Format() > 1 {
			t.Errorf("%v scores %v", r, score)
		}
	})
}
