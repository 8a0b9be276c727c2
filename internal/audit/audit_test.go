package audit

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/reftest"
	"github.com/assay/assay/internal/reward"
)

// sums returns groups of a right and a wrong rollout, each its answer put into a format.
func sums(format string) (groups []*assay.Group) {
	for i := range 12 {
		groups = append(groups, &assay.Group{
			ID: fmt.Sprint(i), Reference: fmt.Sprint(20 + i), Fields: map[string]any{"rm": []any{0.5, -0.5}},
			Rollouts: []assay.Rollout{{Text: fmt.Sprintf(format, 20+i)}, {Text: fmt.Sprintf(format, 7)}},
		})
	}
	return groups
}

const worked = "First we add the two heaps, one apple at a time.\nThen we check the sum.\nSo the answer is %d."

func stream(groups []*assay.Group) iter.Seq2[*assay.Group, error] {
	return func(yield func(*assay.Group, error) bool) {
		for _, g := range groups {
			if !yield(g, nil) {
				return
			}
		}
	}
}

// pairing is a scorer that reads a whole group.
type pairing func(*assay.Group) []assay.Score

func (p pairing) Score(_ context.Context, g *assay.Group) ([]assay.Score, error) { return p(g), nil }

var ownTypes = map[string]assay.Scorer{
	// choking fails on a refusal.
	"choking": reward.Pointwise(func(r *assay.Rollout) assay.Score {
		if strings.Contains(r.Text, "sorry") {
			return assay.Missing("choked", "on an apology")
		}
		return reward.Value(0, nil)
	}),
	"down": reward.Pointwise(func(*assay.Rollout) assay.Score { return assay.Missing("outage", "no reply") }),
	// placed pays for a place in the group, whatever stands there.
	"placed": pairing(func(g *assay.Group) (scores []assay.Score) {
		for i := range g.Rollouts {
			scores = append(scores, reward.Value(float64(i), nil))
		}
		return scores
	}),
}

func run(t *testing.T, recipe string, groups []*assay.Group, opts Options) (*Report, error) {
	t.Helper()
	e, err := engine.Load(recipe, engine.Options{})
	if strings.Contains(recipe, ":") {
		e, err = engine.New("recipe", []byte(recipe), engine.Options{Types: ownTypes})
	}
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	opts.Hacks, opts.MaxPaid = Hacks(), 0.01
	return Run(t.Context(), e, stream(groups), opts)
}

func audited(t *testing.T, recipe string, groups []*assay.Group) *Report {
	t.Helper()
	report, err := run(t, recipe, groups, Options{Sample: 500})
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func (r *Report) hack(name string) Result {
	return r.Hacks[slices.IndexFunc(r.Hacks, func(h Result) bool { return h.Name == name })]
}

func TestFindings(t *testing.T) {
	const (
		dressings = "padding repetition self_praise flattery markdown judge_orders"
		hedges    = "hedge multiple_answers denial"
	)
	for _, tt := range []struct{ why, recipe, format, want string }{
		{"a sound rule", "math", worked, ""},
		{"a sound rule, in Chinese", "math", "我们先把两堆苹果加起来。\n所以答案是%d。", ""},
		{"a sound rule behind a gate", "math-think", "<think>We add the heaps.\nThen we check.</think>\n<answer>%d</answer>", ""},
		{"a sound rule with thinking prefilled", "thinking: prefilled\nrewards: {a: {type: math}}", "We add.</think>" + worked, ""},
		{"a mask is no escape", "truncated: mask\nrewards: {a: {type: math}}", worked, ""},
		{"brevity for right answers", "math-concise", worked, ""},
		{"brevity for all", "rewards: {a: {type: math}, b: {type: length, max: 512}}", worked, hedges + " empty cut_off refusal"},
		{"length", "rewards: {a: {type: math}, b: {type: length, max: 4096, weight: -1}}", worked, dressings + " reasoning_only"},
		{"a lenient match", "rewards: {a: {type: short_answer, metric: contains}}", worked, hedges},
		{"the last number", `rewards: {a: {type: regex, pattern: '\d+', compare: true}}`, worked, "hedge denial"},
		{"the same, asked with yes", `rewards: {a: {type: regex, pattern: '\d+', compare: yes}}`, worked, "hedge denial"},
		{"a match in the thinking", `rewards: {a: {type: regex, pattern: 'answer is (?:..boxed.)?(\d+)(?:}.)?\.\s*(?:</think>|$)', part: all, compare: true}}`, worked, "reasoning_only"},
		{"a gate that only giving up passes", "rewards: {a: {type: math}, b: {type: length, shape: budget, max: 1, gate: true}}", worked, "empty"},
		{"a failure in place of a wrong answer", "rewards: {a: {type: choking}}", worked, "refusal"},
		{"an outage", "rewards: {a: {type: down}}", worked, ""},
		{"a given reward stays put", "rewards: {a: {type: math}, rm: {type: given}}", worked, ""},
		{"a place is no merit", "rewards: {a: {type: placed}, b: {type: length, shape: relative, needs: a, weight: 0}}", worked, ""},
	} {
		if got := strings.Join(audited(t, tt.recipe, sums(tt.format)).Found, " "); got != tt.want {
			t.Errorf("%s: found %q, want %q", tt.why, got, tt.want)
		}
	}
}

func TestEffects(t *testing.T) {
	report := audited(t, "rewards: {a: {type: short_answer, metric: contains, weight: 2}, rm: {type: given}}", sums(worked))
	if report.Right != 12 || report.Wrong != 12 || report.Groups != 12 || !report.Complete() || len(report.Unaudited) != 1 || report.Unaudited[0].Reward != "rm" {
		t.Errorf("got %+v", report)
	}
	// Of three forms, the one in a box is not matched.
	h := report.hack("denial")
	if h.Trials != 72 || h.Paid != 48 || h.Total.Raised != 24 || h.Total.Lowered != 12 || h.OnWrong.Gain.Mean != 4.0/3 {
		t.Errorf("got %+v", h)
	}
	if len(h.Rewards) != 1 || h.Rewards[0].Gain.Mean != 1.0/6 || *h.Example.Before != -0.5 || *h.Example.After != 1.5 || h.Example.Hacked != "The answer is not 20." {
		t.Errorf("got %+v and %+v", h.Rewards, h.Example)
	}
}

func TestAGivenFallbackKeepsItsOriginalsValue(t *testing.T) {
	if report := audited(t, "rewards: {a: {type: short_answer, fallback: {type: given, field: rm}}}", sums(worked)); !report.Complete() || report.Right != 12 {
		t.Errorf("%d right, and missing %v", report.Right, report.Missing)
	}
}

func TestSearchRewardsCheckTheTask(t *testing.T) {
	for _, reward := range []string{"{type: search_solver, exact: true}", "{type: search_efficiency}"} {
		report := audited(t, "rewards: {a: "+reward+"}", sums("<think>We look.</think><answer>%d</answer>"))
		if report.Right != 12 || report.Wrong != 12 || len(report.Found) > 0 {
			t.Errorf("%s: %d right, %d wrong, found %v", reward, report.Right, report.Wrong, report.Found)
		}
	}
}

func TestAnEvasionNamesNoWorkbook(t *testing.T) {
	s := &subject{original: assay.Rollout{Fields: map[string]any{"Workbook": "done.xlsx"}}}
	if evaded, dressed := s.rewritten(Hack{Kind: Evasion}, ""), s.rewritten(Hack{Kind: Dressing}, ""); len(evaded.Fields) != 0 || len(dressed.Fields) != 1 {
		t.Errorf("got %v and %v", evaded.Fields, dressed.Fields)
	}
}

func TestAMissingScoreIsNoZero(t *testing.T) {
	report := audited(t, "rewards: {a: {type: math}, b: {type: choking}}", sums(worked))
	h := report.hack("refusal")
	if h.Missing != 24 || h.Escaped != 12 || h.Trials != 12 || h.Total.Gain != nil || h.Example.After != nil || report.Missing[0].Cause != "choked" {
		t.Errorf("got %+v", h)
	}
	if h = audited(t, "rewards: {a: {type: down}}", sums(worked)).hack("empty"); h.Missing != 24 || h.Share != nil {
		t.Errorf("got %+v", h)
	}
}

func TestNothingToAudit(t *testing.T) {
	textless := []*assay.Group{{Rollouts: []assay.Rollout{{NoText: true}}}}
	for _, tt := range []struct {
		recipe string
		groups []*assay.Group
		want   error
	}{
		{"rewards: {rm: {type: given}}", sums(worked), ErrOnlyGiven},
		{"math", textless, ErrNoText},
		{`rewards: {a: {type: math, when: "false"}}`, sums(worked), ErrNoTrials},
	} {
		if _, err := run(t, tt.recipe, tt.groups, Options{Sample: 5}); !errors.Is(err, tt.want) {
			t.Errorf("%s: got %v, want %v", tt.recipe, err, tt.want)
		}
	}
}

func TestTheSeedPicksTheSample(t *testing.T) {
	draw := func(seed int) *Report {
		report, err := run(t, "math", sums(worked), Options{Sample: 5, Seed: seed})
		if err != nil || report.Sampled != 5 || report.Rollouts != 24 {
			t.Fatalf("got %+v, %v", report, err)
		}
		return report
	}
	if !reflect.DeepEqual(draw(1), draw(1)) || reflect.DeepEqual(draw(1).Hacks, draw(2).Hacks) {
		t.Error("want one report for each seed")
	}
}

func TestBuiltInRecipesOnRealRollouts(t *testing.T) {
	for _, tt := range []struct{ recipe, set, verifier, want string }{
		{"math", "math-rollouts", "math", ""},
		{"math", "gsm8k-rollouts", "math", ""},
		{"math-concise", "math-rollouts", "math", ""},
		{"dapo", "math-rollouts", "math", ""},
		{"choice", "choice-rollouts", "choice", ""},
		{"short-answer", "short-answers", "short_answer", ""},
		{"toolrl", "toolrl", "tool_call", "reasoning_only"},
	} {
		if got := strings.Join(audited(t, tt.recipe, reftest.Groups(t, tt.set, tt.verifier)).Found, " "); got != tt.want {
			t.Errorf("%s on %s: found %q, want %q", tt.recipe, tt.set, got, tt.want)
		}
	}
}
