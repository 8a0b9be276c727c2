package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/engine"
)

// A scripted scorer gives each rollout what its function says, and records whom it saw.
type scripted struct {
	score func(*assay.Rollout) assay.Score
	err   error
	mu    sync.Mutex
	saw   []string
}

func (s *scripted) Score(_ context.Context, g *assay.Group) (scores []assay.Score, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range g.Rollouts {
		s.saw = append(s.saw, g.Rollouts[i].Text)
		scores = append(scores, s.score(&g.Rollouts[i]))
	}
	return scores, s.err
}

func always(value float64) *scripted {
	return &scripted{score: func(*assay.Rollout) assay.Score { return assay.Score{Value: &value} }}
}

func build(t testing.TB, recipe string, judge assay.Scorer) *engine.Engine {
	t.Helper()
	e, err := engine.New("test.yaml", []byte(recipe), engine.Options{Types: map[string]assay.Scorer{"judge": judge}})
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func groups(t testing.TB, rows ...string) []*assay.Group {
	t.Helper()
	var all []*assay.Group
	if err := json.Unmarshal([]byte("["+strings.Join(rows, ",")+"]"), &all); err != nil {
		t.Fatal(err)
	}
	return all
}

func score(t *testing.T, recipe string, judge assay.Scorer, row string) []assay.Outcome {
	t.Helper()
	results, err := build(t, recipe, judge).Score(t.Context(), groups(t, row))
	if err != nil {
		t.Fatal(err)
	}
	return results[0].Rollouts
}

// column spells one reward's scores: a value, a cause, "skipped" or "absent".
func column(outcomes []assay.Outcome, name string) string {
	var cells []string
	for _, o := range outcomes {
		switch s, ok := o.Scores[name]; {
		case !ok:
			cells = append(cells, "absent")
		case s.Skipped:
			cells = append(cells, "skipped")
		case s.Value == nil:
			cells = append(cells, s.Cause())
		default:
			cells = append(cells, fmt.Sprint(*s.Value))
		}
	}
	return strings.Join(cells, ", ")
}

// totals spells each rollout as "reward/advantage", with "!" if it was not kept.
func totals(outcomes []assay.Outcome) string {
	var cells []string
	for _, o := range outcomes {
		cell := "null"
		if o.Reward != nil {
			cell = fmt.Sprintf("%.3g", *o.Reward)
		}
		if cell += fmt.Sprintf("/%.3g", o.Advantage); !o.Kept {
			cell += "!"
		}
		cells = append(cells, cell)
	}
	return strings.Join(cells, " ")
}

func TestRecipes(t *testing.T) {
	const centred = "\nadvantage: {estimator: dr_grpo}"
	const cutOff = `{"reference": "1", "responses": ["1", "2", {"text": "1", "finish_reason": "length", "tokens": 8}]}`
	for _, tt := range []struct {
		name, recipe, row string
		a, totals         string // the column named a, and the totals, if not ""
	}{
		{"the default is unwhitened gdpo", `rewards: {a: {type: given, weight: 2}}`,
			`{"responses": [{"a": 0}, {"a": 5}, {"a": 10}]}`, "0, 5, 10", "0/-2 10/0 20/2"},
		{"a missing value takes the mean", `rewards: {a: {type: given}, b: {type: given}}` + centred,
			`{"responses": [{"a": 1, "b": 1}, {"a": 3, "b": 1}, {"a": null, "b": 1}]}`, "1, 3, not given", "2/-1 4/1 3/0"},
		{"trl sums it as zero", "rewards: {a: {type: given}, b: {type: given}}\nadvantage: {estimator: dr_grpo, convention: trl}",
			`{"responses": [{"a": 2, "b": 1}, {"b": 1}]}`, "2, not given", "3/1 1/-1"},
		{"nothing to go on", `rewards: {a: {type: math}}`, `{"responses": ["1", "2"]}`, "no reference, no reference", "null/0! null/0!"},
		{"absent text is missing, empty text is wrong", `rewards: {a: {type: math}}`,
			`{"reference": 1, "responses": [{"tokens": 3}, "", "1"]}`, "no text, 0, 1", ""},
		{"a huge value is missing", `rewards: {a: {type: given}}`, `{"responses": [{"a": 1e300}, {"a": 1}]}`, "not a number, 1", ""},

		{"when holds", `rewards: {a: {type: math, when: 'type == "gsm8k" && Extra.level > 2.5 && 7 in ids'}}`,
			`{"type": "gsm8k", "extra": {"level": 3}, "ids": [7], "reference": 1, "responses": ["1"]}`, "1", ""},
		{"when does not hold", `rewards: {a: {type: math, when: source == "x"}}`, `{"responses": ["1", "2"]}`, "absent, absent", "null/0! null/0!"},
		{"when fails", `rewards: {a: {type: math, when: level > 2}}`, `{"reference": 1, "responses": ["1"]}`, "when failed", ""},
		{"when is no condition", `rewards: {a: {type: math, when: level}}`, `{"level": "x", "reference": 1, "responses": ["1"]}`, "when failed", ""},
		{"reference_field", `rewards: {a: {type: math, reference_field: info.gold}}`,
			`{"reference": 1, "info": {"gold": 2}, "responses": ["1", "2"]}`, "0, 1", ""},

		{"failers rank last", `rewards: {a: {type: given}, g: {type: given, gate: true}}` + centred,
			`{"responses": [{"a": -1, "g": 1}, {"a": 3, "g": 1}, {"a": 9, "g": 0}]}`, "-1, 3, skipped", "-1/-2 3/2 -1/-3"},
		{"a gate's error makes the rollout missing", `rewards: {a: {type: given}, g: {type: given, gate: true}}` + centred,
			`{"responses": [{"a": 1, "g": 1}, {"a": 3, "g": 1}, {"a": 9}]}`, "1, 3, skipped", "1/-1 3/1 null/0!"},
		{"a sure failure outranks an unsure gate", `rewards: {g: {type: given, gate: true}, h: {type: given, gate: true, threshold: 0.5}, a: {type: given}}`,
			`{"responses": [{"a": 1, "g": 1, "h": 0.5}, {"a": 1, "h": 0.4}]}`, "1, skipped", "1/0 0/-1"},
		{"a gate forgives rounding, as of 0.7 + 0.1", `rewards: {a: {type: given}, g: {type: given, gate: true, threshold: 0.8}}`,
			`{"responses": [{"a": 1, "g": 0.7999999999999999}, {"a": 1, "g": 0.7999}]}`, "1, skipped", "1/0 0/-1"},
		{"a gate alone", `rewards: {a: {type: given, gate: true}}`, `{"responses": [{"a": 1}, {"a": 0}]}`, "1, 0", "null/0! 0/-1"},

		{"needs", `rewards: {a: {type: length, shape: cosine, max: 10, needs: right}, right: {type: given}}`,
			`{"responses": [{"tokens": 0, "right": 1}, {"tokens": 0, "right": 0}, {"tokens": 0}]}`, "1, -1, needed reward missing", ""},
		{"needs whichever applies", `rewards: {a: {type: length, shape: cosine, max: 10, needs: [b, c]}, b: {type: given, when: "false"}, c: {type: given}}`,
			`{"responses": [{"tokens": 0, "c": 1}, {"tokens": 0, "c": 0}]}`, "1, -1", ""},
		{"a broken reference proves no answer wrong", `rewards: {a: {type: math, fallback: {type: short_answer}}}`,
			`{"reference": "\\frac{1}{2", "responses": ["0.5"]}`, "bad reference", ""},
		{"needs what does not apply", `rewards: {a: {type: length, shape: relative, needs: b}, b: {type: given, when: "false"}}`,
			`{"responses": ["x"]}`, "absent", ""},

		{"a fallback that fails leaves no verdict", `rewards: {a: {type: math, fallback: {type: given}}}`,
			`{"reference": "Ann wins", "responses": ["Ann wins", "Ann", {"text": "Ann", "a": 0.5}]}`, "1, not given, 0.5", ""},
		{"fallbacks chain", `rewards: {a: {type: given, fallback: {type: given, field: b, fallback: {type: math}}}}`,
			`{"reference": 1, "responses": [{"a": 5}, {"b": 6}, "1"]}`, "5, 6, 1", ""},

		{"inline thinking", `rewards: {a: {type: math}}`, `{"reference": 1, "responses": ["so 1", "2</think>1"]}`, "1, 1", ""},
		{"prefilled thinking", "rewards: {a: {type: math}}\nthinking: prefilled",
			`{"reference": 1, "responses": ["so 1", "2</think>1", "<think>2</think>1", {"content": "1", "reasoning_content": "2"}]}`, "0, 1, 1, 1", ""},
		{"prefilled thinking counts for the format", "rewards: {a: {type: format}}\nthinking: prefilled",
			`{"responses": ["hm</think><answer>1</answer>"]}`, "1", ""},
		{"the last assistant turn is the text", `rewards: {a: {type: math}}`,
			`{"reference": 1, "responses": [[{"role": "assistant", "content": "2"}, {"role": "assistant", "content": "1"}, {"role": "tool", "content": "3"}]]}`, "1", ""},

		{"truncated: score", `rewards: {a: {type: math}}`, cutOff, "1, 0, 1", ""},
		{"truncated: wrong", "rewards: {a: {type: math, fallback: {type: given}}}\ntruncated: wrong", cutOff, "1, 0, 0", ""},
		{"truncated: wrong leaves measures alone", "rewards: {a: {type: length, max: 16}}\ntruncated: wrong", cutOff, "0.9375, 0.9375, 0.5", ""},
		{"truncated: wrong is the lowest value", "rewards: {a: {type: tool_call}}\ntruncated: wrong",
			`{"reference": [], "responses": [{"text": "", "finish_reason": "MAX_TOKENS"}]}`, "-3", ""},
		{"truncated: mask", "rewards: {a: {type: math}}\ntruncated: mask" + centred, cutOff, "1, 0, skipped", "1/0.5 0/-0.5 null/0!"},
		{"whitening without lengths", "rewards: {a: {type: given}}\nadvantage: {estimator: gdpo}",
			`{"responses": [{"a": 0}, {"a": 1}]}`, "", "0/-0.707 1/0.707"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			outcomes := score(t, tt.recipe, nil, tt.row)
			if got := column(outcomes, "a"); tt.a != "" && got != tt.a {
				t.Errorf("scores: got %s, want %s", got, tt.a)
			}
			if got := totals(outcomes); tt.totals != "" && got != tt.totals {
				t.Errorf("totals: got %s, want %s", got, tt.totals)
			}
		})
	}
}

func TestWhomAJudgeIsAskedAbout(t *testing.T) {
	const row = `{"reference": "2", "responses": ["\\boxed{2}", "\\boxed{3}", "\\boxed{\\two}", "two?"]}`
	for recipe, want := range map[string][]string{
		`rewards: {a: {type: judge}, g: {type: math, gate: true}}`:                   {`\boxed{2}`},
		`rewards: {a: {type: math, fallback: {type: judge}}}`:                        {`\boxed{\two}`},
		`rewards: {a: {type: math, fallback: {type: judge}, fallback_on: rejected}}`: {`\boxed{3}`, `\boxed{\two}`, "two?"},
		`rewards: {a: {type: judge, when: "false"}}`:                                 nil,
	} {
		judge := always(1)
		if score(t, recipe, judge, row); !slices.Equal(judge.saw, want) {
			t.Errorf("%s: saw %q, want %q", recipe, judge.saw, want)
		}
	}
}

func TestFallbackKeepsTheFirstEvidence(t *testing.T) {
	outcomes := score(t, `rewards: {a: {type: given, fallback: {type: math, fallback: {type: judge}}}}`, always(1),
		`{"reference": "2", "responses": ["\\boxed{\\two}"]}`)
	second, _ := outcomes[0].Scores["a"].Evidence["before_fallback"].(assay.Evidence)
	first, _ := second["before_fallback"].(assay.Evidence)
	if second["extracted"] != `\two` || second["value"] != 0.0 || first["error"] == nil {
		t.Errorf("got %v", outcomes[0].Scores["a"].Evidence)
	}
}

func TestAFaultyScorerGivesMissingScores(t *testing.T) {
	for want, f := range map[string]func(*assay.Rollout) assay.Score{
		"scorer fault: panic: oops": func(*assay.Rollout) assay.Score { panic("oops") },
		"scorer fault: neither":     func(*assay.Rollout) assay.Score { return assay.Score{} },
		"not a number: NaN":         func(*assay.Rollout) assay.Score { return assay.Score{Value: new(math.NaN())} },
		"outage: the value is ignored": func(*assay.Rollout) assay.Score {
			return assay.Score{Value: new(0.0), Error: "outage: the value is ignored"}
		},
	} {
		s := score(t, `rewards: {a: {type: judge}}`, &scripted{score: f}, `{"responses": ["x"]}`)[0].Scores["a"]
		if s.Value != nil || !strings.HasPrefix(s.Error, want) {
			t.Errorf("got %+v, want %q", s, want)
		}
	}
}

func TestAScorersErrorEndsTheRun(t *testing.T) {
	judge := always(1)
	judge.err = errors.New("out of budget")
	_, err := build(t, `rewards: {a: {type: judge}}`, judge).Score(t.Context(), groups(t, slices.Repeat([]string{`{"responses": ["x"]}`}, 5000)...))
	if !errors.Is(err, judge.err) || len(judge.saw) == 5000 {
		t.Errorf("got %v after %d rollouts", err, len(judge.saw))
	}
}

func TestGroupsAreLeftUnchanged(t *testing.T) {
	input := groups(t, `{"gold": 1, "responses": [{"text": "1", "rewards": {"rm": 1}}, {"content": "2"}]}`)
	before, _ := json.Marshal(input)
	e := build(t, "thinking: prefilled\nrewards: {a: {type: math, reference_field: gold}, b: {type: length, shape: relative, needs: a}}", nil)
	if _, err := e.Score(t.Context(), input); err != nil {
		t.Fatal(err)
	}
	if after, _ := json.Marshal(input); string(after) != string(before) {
		t.Errorf("before %s\nafter  %s", before, after)
	}
}

func TestAGroupOutsideTheWhenOfAJudgeCritiqueIsScored(t *testing.T) {
	const recipe = `rewards: {critique: {type: judge_critique, when: 'task == "judge"'}, correct: {type: math, when: 'task == "solve"'}}`
	outcomes := score(t, recipe, nil, `{"task": "solve", "reference": 4, "responses": ["4", "5"]}`)
	if _, applied := outcomes[0].Scores["critique"]; applied || outcomes[0].Advantage <= 0 {
		t.Errorf("got %+v", outcomes)
	}
}
