package verify_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reftest"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/reward/rewardtest"
	"github.com/assay/assay/internal/verify"
)

// wantValue checks a score's value, and that a reason comes with it.
func wantValue(t *testing.T, name string, s assay.Score, want float64) {
	t.Helper()
	if s.Value == nil {
		t.Errorf("%s: missing (%s), want %v", name, s.Error, want)
	} else if !(math.Abs(*s.Value-want) < 1e-9) || s.Evidence["reason"] == nil {
		t.Errorf("%s: got %v with %v, want %v", name, *s.Value, s.Evidence, want)
	}
}

// wantMissing checks that a score is missing, with an error that holds a phrase.
func wantMissing(t *testing.T, name string, s assay.Score, phrase string) {
	t.Helper()
	if s.Value != nil || !strings.Contains(s.Error, phrase) {
		t.Errorf("%s: got error %q with %v, want an error with %q", name, s.Error, s.Evidence, phrase)
	}
}

// scoreRow scores a group written as JSON.
func scoreRow(t *testing.T, scorer assay.Scorer, row string) []assay.Score {
	t.Helper()
	var g assay.Group
	if err := g.UnmarshalJSON([]byte(row)); err != nil {
		t.Fatal(err)
	}
	return rewardtest.Group(t, scorer, &g)
}

func TestLabelledSets(t *testing.T) {
	for _, tt := range []struct {
		set, verifier, column string
		settings              reward.Settings
		yaml                  string
		least                 float64
	}{
		// A few labels pay for the first letter of a hedge, which we refuse.
		{"choice-rollouts", "choice", "expected", &verify.Choice{}, "", 0.995},
		{"short-answers", "short_answer", "em", &verify.ShortAnswer{}, "", 1},
		{"short-answers", "short_answer", "f1", &verify.ShortAnswer{}, "metric: f1", 1},
		{"toolrl", "tool_call", "expected", &verify.ToolCall{}, "", 1},
		{"toolrl", "tool_call", "format", &verify.ToolCall{}, "part: format", 1},
		{"toolrl", "tool_call", "correctness", &verify.ToolCall{}, "part: correctness", 1},
		{"field-cases", "choice", "expected", &verify.Choice{}, "", 1},
		{"field-cases", "short_answer", "expected", &verify.ShortAnswer{}, "", 1},
		{"field-cases", "format", "expected", &verify.Format{}, "", 1},
		{"field-cases", "tool_call", "expected", &verify.ToolCall{}, "", 1},
	} {
		t.Run(tt.set+"/"+tt.verifier+"/"+tt.column, func(t *testing.T) {
			scorer := rewardtest.New(t, tt.settings, tt.yaml)
			var total, over, under int
			for _, g := range reftest.Groups(t, tt.set, tt.verifier) {
				for i, s := range rewardtest.Group(t, scorer, g) {
					name := fmt.Sprintf("%s[%d]", g.ID, i)
					want, labelled := reftest.Label(g, tt.column, i)
					switch {
					case !labelled && tt.set == "field-cases":
						wantMissing(t, name, s, "")
						continue
					case !labelled:
						continue
					case s.Value == nil:
						t.Errorf("%s: %s", name, s.Error)
					case *s.Value > want+1e-6:
						over++
						t.Logf("false positive %s: %v", name, s.Evidence)
					case *s.Value < want-1e-6:
						under++
						t.Logf("false negative %s: %v", name, s.Evidence)
					}
					total++
				}
			}
			t.Logf("%d of %d agree; %d false positives, %d false negatives", total-over-under, total, over, under)
			if over > 0 || float64(total-under) < tt.least*float64(total) {
				t.Errorf("want no false positive and %v%% agreement", 100*tt.least)
			}
		})
	}
}

func BenchmarkLabelledSets(b *testing.B) {
	for _, bb := range []struct {
		name, set, verifier string
		settings            reward.Settings
	}{
		{"choice", "choice-rollouts", "choice", &verify.Choice{}},
		{"short_answer", "short-answers", "short_answer", &verify.ShortAnswer{}},
		{"tool_call", "toolrl", "tool_call", &verify.ToolCall{}},
		{"repetition", "choice-rollouts", "choice", &verify.Repetition{}},
	} {
		b.Run(bb.name, func(b *testing.B) {
			scorer, groups := rewardtest.New(b, bb.settings, ""), reftest.Groups(b, bb.set, bb.verifier)
			rollouts := 0
			for b.Loop() {
				for _, g := range groups {
					scores, _ := scorer.Score(b.Context(), g)
					rollouts += len(scores)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(rollouts), "ns/rollout")
		})
	}
}

func TestBadSettings(t *testing.T) {
	for _, tt := range []struct {
		settings   reward.Settings
		yaml, want string
	}{
		{&verify.Format{}, "tags: []", "tags: name at least one"},
		{&verify.Format{}, `tags: ["<think>"]`, "not a tag's name"},
		{&verify.Format{}, "tags: think, answer", "write a list"},
		{&verify.Format{}, "tags: [a, a]", "named twice"},
		{&verify.Length{}, "", "max: required by shape linear"},
		{&verify.Length{}, "{max: 9, buffer: 2}", "buffer: shape linear does not use it"},
		{&verify.Length{}, "{shape: overlong, max: 9}", "buffer: required"},
		{&verify.Length{}, "{shape: overlong, max: 9, buffer: 10}", "more than max"},
		{&verify.Length{}, "{shape: cosine, max: 9}", "add needs"},
		{&verify.Regex{}, `pattern: 'a(?=b)'`, "no look-around"},
		{&verify.Regex{}, `pattern: '(?<!a)b'`, "no look-around"},
		{&verify.Regex{}, `pattern: '(a)\1'`, "no back-references"},
		{&verify.Regex{}, `pattern: '(?P<x>a)(?P=x)'`, "no back-references"},
		{&verify.Regex{}, `pattern: 'a\Z'`, `write \z`},
		{&verify.Regex{}, `{pattern: 'a)(b', full: true}`, "unexpected )"},
		{&verify.Regex{}, "{pattern: a, forbid: true, compare: true}", "remove forbid or compare"},
		{&verify.JSONSchema{}, "schema: {type: strng}", `schema: not a valid schema: at "/type"`},
		{&verify.JSONSchema{}, "schema: schema.json", "not JSON"},
	} {
		if _, err := rewardtest.Build(tt.settings, tt.yaml, reward.Env{}); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%s: got %v, want an error with %q", tt.yaml, err, tt.want)
		}
	}
}

// A policy that collapses emits megabytes of one fragment. Quadratic work on
// any of these would outlast the test's deadline.
func TestLoopingResponses(t *testing.T) {
	rewards := []struct {
		scorer    assay.Scorer
		reference any
	}{
		{rewardtest.New(t, &verify.Choice{}, ""), colours("B")},
		{rewardtest.New(t, &verify.ShortAnswer{}, "metric: f1"), "a b"},
		{rewardtest.New(t, &verify.Format{}, ""), nil},
		{rewardtest.New(t, &verify.ToolCall{}, ""), calling(weather)},
		{rewardtest.New(t, &verify.ToolCall{}, "repair: true"), calling(weather, weather)},
		{rewardtest.New(t, &verify.Repetition{}, ""), nil},
		{rewardtest.New(t, &verify.JSONSchema{}, ""), "{}"},
	}
	for _, fragment := range []string{
		"The answer is ", "A or ", "A ", "(A)", "A_", "_", `\boxed{A} `, `\text `, "答案是B", "the ",
		"<answer>", "</think>", "```", "[", "<tool_call>", weather + "\n", "<tool_call>" + weather + "</tool_call>",
	} {
		text := "<tool_call>" + strings.Repeat(fragment, 1<<19/len(fragment)) + "</tool_call> A"
		for _, r := range rewards {
			if s := rewardtest.One(t, r.scorer, r.reference, text); s.Value == nil {
				t.Errorf("%q: %s", fragment, s.Error)
			}
		}
	}
}
