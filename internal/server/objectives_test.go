package server

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/replay"
	"github.com/assay/assay/internal/weighting"
)

func TestObjectivesAreServedAndReplayed(t *testing.T) {
	r := start(t, "rewards: {trace: {type: judge_answer_first, labels: [bad, good], checkpoints: [a]}}\n"+
		"advantage: {estimator: grpo, pass_reward: trace, clip: Signed, span_reward: trace}", options{})
	r.has(r.do(200, "GET /v1/recipe", ""), `"labels":["bad","good"]}],"pass_reward":"trace","clip":"signed","span_reward":"trace"}`)
	r.has(r.do(200, "POST /v1/score", `{"groups": [{"reference": "good", "responses": ["good\na: \\boxed{y}\ngood", "what?"]}]}`),
		`"pass_rate":0.5`, `"passed":true`, `"passed":false`, `"difficulty":0.1}`, `"span_advantages":[{"start":0,"end":4,"value":0.707`)

	run, err := r.Store.Run(t.Context(), "last")
	if err != nil {
		t.Fatal(err)
	}
	if report, err := replay.Stored(t.Context(), r.Store, run, nil, io.Discard); err != nil || !report.Identical {
		t.Errorf("the replay gave %+v, %v", report, err)
	}
	r.has(r.do(400, "POST /v1/advantages", `{"groups": [], "record": "no"}`), "record: want true or false")
}

func TestBalancedPositionsAreServed(t *testing.T) {
	r := start(t, "rewards: {verdict: {type: judge_critique}}\nadvantage: {estimator: grpo, balance_positions: true}", options{})
	r.has(r.do(200, "GET /v1/recipe", ""), `"balance_positions":true`)
}

func TestOneNumberRoutesWarnOnceOfObjectives(t *testing.T) {
	for path, body := range map[string]string{
		"/slime":     `{"prompt": "?", "response": "4", "label": 4}`,
		"/openrlhf":  `{"prompts": ["?"], "query": ["?4"], "labels": [4]}`,
		"/v1/reward": `{"group": {"reference": 4, "responses": ["4"]}}`,
	} {
		r := start(t, "rewards: {a: {type: math}}\nadvantage: {estimator: grpo, clip: signed, span_reward: a}", options{})
		r.do(200, "POST /v1/score", `{"groups": [{"reference": 4, "responses": ["4", "5"]}]}`)
		if strings.Contains(r.logs(), "has no effect") {
			t.Errorf("/v1/score warned: %s", r.logs())
		}
		r.do(200, "POST "+path, body)
		r.do(200, "POST "+path, body)
		for key, want := range map[string]int{"clip": 1, "span_reward": 1, "pass_reward": 0} {
			if got := strings.Count(r.logs(), "advantage."+key+" has no effect"); got != want {
				t.Errorf("%s warned of %s %d times, want %d", path, key, got, want)
			}
		}
	}
}

// A trainer that reshapes a reward sends the scores of one call to a second.
func TestSecondCallChangesNothing(t *testing.T) {
	const rewards = `
truncated: mask
rewards:
  correct: {type: given}
  style: {type: given, when: 'kind == "essay"', weight: 0.5}
  tidy: {type: given, gate: true}
  safe: {type: given, gate: true, threshold: 0.5, needs: [correct]}
`
	const groups = `[
{"kind": "essay", "split": "%[1]s", "responses": [
  {"tokens": 3, "rewards": {"correct": 1, "style": 0.3, "tidy": 1, "safe": 1}},
  {"tokens": 9, "rewards": {"correct": 0, "style": 0.9, "tidy": 1, "safe": 1}},
  {"tokens": 4, "rewards": {"correct": 1, "tidy": 1, "safe": 1}},
  {"tokens": 4, "rewards": {"style": 0.1, "tidy": 1, "safe": 1}},
  {"tokens": 5, "rewards": {"correct": 1, "style": 1, "tidy": 0, "safe": 1}},
  {"tokens": 5, "rewards": {"correct": 1, "style": 1, "safe": 0.4}},
  {"tokens": 6, "rewards": {"correct": 1, "style": 1, "safe": 1}},
  {"tokens": 7, "finish_reason": "length", "rewards": {"correct": 1, "style": 1, "tidy": 1, "safe": 1}}]},
{"kind": "sum", "split": "%[1]s", "responses": [
  {"tokens": 2, "rewards": {"correct": 1, "style": 5, "tidy": 1, "safe": 1}},
  {"tokens": 8, "rewards": {"correct": 0, "style": 0, "tidy": 1, "safe": 1}}]}]`

	plain, err := engine.New("test", []byte(rewards), engine.Options{})
	if err != nil {
		t.Fatal(err)
	}
	reference := weighting.Reference{
		"correct": {Mean: 0.5, Std: 0.5, Count: 9, Scorer: plain.Rewards()[0].Fingerprint},
		"style":   {Mean: 0.8, Std: 0.2, Count: 9, Scorer: plain.Rewards()[1].Fingerprint},
	}
	text, _ := reference.Encode()
	file := filepath.Join(t.TempDir(), "reference.json")
	if err := os.WriteFile(file, text, 0o666); err != nil {
		t.Fatal(err)
	}
	for _, rest := range []string{
		"advantage: {estimator: gd2po_snr, pass_reward: correct, clip: signed}",
		"advantage: {estimator: dapo, max_length: 10, buffer: 5, clip: magnitude}",
		fmt.Sprintf("advantage: {estimator: grpo, pass_reward: correct, clip: signed}\nweighting: {reference: %q, adaptive: true, update_when: 'split != \"test\"'}", file),
	} {
		r := start(t, rewards+rest, options{})
		// The second call lacks the column that keeps the last step from moving the weights.
		for step, split := range []string{"train", "train", "test"} {
			rows := fmt.Sprintf(groups, split)
			first := r.results("/v1/score", fmt.Sprintf(`{"run": "r", "step": %d, "groups": %s}`, step, rows))
			second := r.results("/v1/advantages", fmt.Sprintf(`{"run": "r", "step": %d, "record": false, "groups": %s}`, step, valuesOf(t, rows, first)))
			if w := first[0].Weighting; strings.Contains(rest, "adaptive") && *w.Step != int64(min(step, 1)) {
				t.Errorf("step %d has the weights of step %d", step, *w.Step)
			}
			for g := range first {
				for i := range first[g].Rollouts {
					first[g].Rollouts[i].Scores, second[g].Rollouts[i].Scores = nil, nil
				}
			}
			if !reflect.DeepEqual(first, second) || first[0].Rollouts[0].Clip == nil {
				a, _ := json.Marshal(first)
				b, _ := json.Marshal(second)
				t.Errorf("%s, step %d: first\n%s\nthen\n%s", rest, step, a, b)
			}
		}
		if rows := fmt.Sprintf(groups, "train"); strings.Contains(rest, "adaptive") {
			// Trainers that name no run would share one set of weights.
			r.has(r.do(400, "POST /v1/score", `{"step": 5, "groups": `+rows+`}`), "run: required")
			if w := r.results("/v1/score", `{"groups": `+rows+`}`)[0].Weighting; w.Step != nil {
				t.Errorf("a request without a run has the weights of step %d", *w.Step)
			}
		}
		if run, err := r.Store.Run(t.Context(), "r"); err != nil || run.Results != 6 {
			t.Errorf("%s: the run has %d results, want 6: %v", rest, run.Results, err)
		}
	}
}

// valuesOf returns groups with only what docs/service.md says that the second call needs.
func valuesOf(t *testing.T, rows string, results []assay.Result) []byte {
	t.Helper()
	var sent []assay.Group
	if err := json.Unmarshal([]byte(rows), &sent); err != nil {
		t.Fatal(err)
	}
	var groups []any
	for g, result := range results {
		var responses []any
		for i, o := range result.Rollouts {
			values, r := map[string]*float64{}, sent[g].Rollouts[i]
			for name, score := range o.Scores {
				values[name] = score.Value
			}
			responses = append(responses, map[string]any{"rewards": values, "tokens": r.Tokens, "finish_reason": r.FinishReason})
		}
		groups = append(groups, map[string]any{"responses": responses})
	}
	text, _ := json.Marshal(groups)
	return text
}
