package engine_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/wire"
)

func streamed(t *testing.T, e *engine.Engine, all []*assay.Group, w io.Writer) *assay.Summary {
	t.Helper()
	summary, err := e.Stream(t.Context(), func(yield func(*assay.Group, error) bool) {
		for _, g := range all {
			if !yield(g, nil) {
				return
			}
		}
	}, w)
	if err != nil {
		t.Fatal(err)
	}
	return summary
}

func TestObjectiveKeys(t *testing.T) {
	const rewards = "rewards: {correct: {type: math}, tidy: {type: given, gate: true}}\nadvantage: "
	for block, want := range map[string]string{
		"{pass_reward: corect}":                            `no reward is named "corect"; did you mean "correct"?`,
		"{span_reward: Correct}":                           `did you mean "correct"?`,
		"{span_reward: tidy}":                              "tidy is a gate",
		"{clip_signal: 0}":                                 "only clip reads it",
		"{clip: sined}":                                    "signed",
		"{clip: signed, clip_base: 2}":                     "clip_base",
		"{pass_threshold: 0.5}":                            "has no effect",
		"{clip: signed, estimator: rloo}":                  "unit scale",
		"{clip: signed, estimator: dr_grpo}":               "unit scale",
		"{span_reward: correct, estimator: rloo}":          "do not follow the estimator",
		"{span_reward: correct, whiten: true}":             "do not follow the estimator",
		"{clip: signed, estimator: dr_grpo, whiten: true}": "",
		"{clip: signed, estimator: rloo, clip_signal: 0}":  "",
		"{clip: Magnitude, pass_reward: tidy}":             "",
		"{span_reward: correct}":                           "",
	} {
		var got string
		if e, err := engine.New("test.yaml", []byte(rewards+block), engine.Options{}); err != nil {
			got = err.Error()
		} else {
			got = strings.Join(streamed(t, e, nil, io.Discard).Warnings, "\n")
		}
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", block, got, want)
		}
	}
}

func TestElasticClip(t *testing.T) {
	text, _ := engine.Recipe("etr")
	const row = `{"reference": "4", "responses": ["\\boxed{4}", "\\boxed{5}", "\\boxed{6}", ""]}`
	for recipe, want := range map[string]string{
		string(text): "true 0.3655 false 0.2288 false 0.2288 false 0.2288 ",
		strings.Replace(string(text), "signed", "signed, clip_signal: 0, clip_difficulty: 0", 1): "true 0.2000 false 0.2000 false 0.2000 false 0.2000 ",
	} {
		var got strings.Builder
		for _, o := range score(t, recipe, nil, row) {
			fmt.Fprintf(&got, "%v %.4f ", *o.Passed, *o.Clip)
		}
		if got.String() != want {
			t.Errorf("got %s, want %s", &got, want)
		}
	}
}

func TestStepwiseJudge(t *testing.T) {
	const recipe = "rewards: {tidy: {type: judge, gate: true}, trace: {type: judge_answer_first, checkpoints: [a, b]}}\nadvantage: {estimator: grpo, span_reward: trace}"
	trace := func(label, a, b string) string {
		return fmt.Sprintf(`"%s\na: 长 \\boxed{%s}\nb: 长 \\boxed{%s}\n%[1]s"`, label, a, b)
	}
	right := trace("1", "y", "y")
	for name, c := range map[string]struct {
		reference string
		responses []string
		want      string
	}{
		"the worked example": {`{"label": 1, "checkpoints": ["y", "y"]}`, []string{right, trace("1", "y", "n"), trace("0", "n", "n"), trace("0", "y", "n")},
			"0-1:0.866 1-16:0.500 16-33:1.500 | 0-1:0.866 1-16:0.500 16-33:-0.500 | 0-1:-0.866 1-16:-1.500 16-33:-0.500 | 0-1:-0.866 1-16:0.500 16-33:-0.500 | "},
		"a step with no true value takes the label's": {`{"label": 1, "checkpoints": [null, "n"]}`, []string{right, trace("0", "y", "n")},
			"0-1:0.707 1-16:0.707 16-33:-0.707 | 0-1:-0.707 1-16:-0.707 16-33:0.707 | "},
		"unparsed, and empty": {"1", []string{right, `"长长长"`, `""`},
			"0-1:1.155 1-16:1.155 16-33:1.155 | 0-1:-0.577 1-3:-0.577 | 0-0:-0.577 0-0:-0.577 | "},
		"a bad reference": {"9", []string{right, right}, "| | "},
	} {
		var got strings.Builder
		for _, o := range score(t, recipe, always(1), fmt.Sprintf(`{"reference": %s, "responses": [%s]}`, c.reference, strings.Join(c.responses, ","))) {
			for _, span := range o.SpanAdvantages {
				fmt.Fprintf(&got, "%d-%d:%.3f ", span.Start, span.End, span.Value)
			}
			got.WriteString("| ")
		}
		if got.String() != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, &got, c.want)
		}
	}
}

func TestSpanRewardWithoutSpans(t *testing.T) {
	e := build(t, "rewards: {a: {type: judge}}\nadvantage: {span_reward: a}", always(0))
	if got := streamed(t, e, groups(t, `{"responses": ["x", "y"]}`), io.Discard).Warnings; !strings.Contains(fmt.Sprint(got), "No score of a has spans") {
		t.Errorf("the warnings are %q", got)
	}
}

// Stream fills these fields in late, and Score at once.
func TestObjectivesStream(t *testing.T) {
	const block = "advantage: {estimator: gdpo, clip: signed, pass_reward: correct, span_reward: helpful}\n"
	rows := []string{medicalRow(`"step": 0,`, medicalRollouts...), medicalRow(`"step": 0,`, [3]any{1, 2, 0.5}, [3]any{nil, nil, 0.1}, [3]any{0, 9, 1})}
	for _, weighting := range []string{"", "weighting: {reference: FILE, adaptive: true}"} {
		e := weighted(t, medicalRewards+block+weighting, 1, 0)
		var got bytes.Buffer
		streamed(t, e, groups(t, rows...), &got)
		results, err := e.Score(t.Context(), groups(t, rows...))
		if err != nil {
			t.Fatal(err)
		}
		var want []byte
		for _, result := range results {
			line := wire.Append(nil, result)
			var read assay.Result
			if err := json.Unmarshal(line, &read); err != nil {
				t.Fatal(err)
			}
			if was, is := result.Rollouts[0], read.Rollouts[0]; *read.PassRate != 0.5 || !*is.Passed || *is.Clip != *was.Clip ||
				*is.ClipTerms != *was.ClipTerms || !reflect.DeepEqual(is.SpanAdvantages, was.SpanAdvantages) {
				t.Errorf("%s reads as %+v", line, is)
			}
			want = append(want, line...)
		}
		if got.String() != string(want) {
			t.Errorf("streamed\n%s\nscored\n%s", &got, want)
		}
	}
}
