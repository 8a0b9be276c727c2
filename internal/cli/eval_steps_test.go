package cli

import (
	"bytes"
	"encoding/json"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/ground/steps/stepstest"
	"github.com/assay/assay/internal/llm/mock"
)

// stepsJob serves the example's scripted models, and returns a function that
// runs a command on some rows with the example's models and these recipe lines.
func stepsJob(t *testing.T) (*mock.Server, func(code int, rows, recipe, command string, flags ...string) (string, string)) {
	t.Helper()
	server := &mock.Server{Script: stepstest.Script(stepstest.Problems(1, 12, 8)), Record: true}
	listening := httptest.NewServer(server)
	t.Cleanup(listening.Close)
	j := job{t, t.TempDir()}
	return server, func(code int, rows, recipe, command string, flags ...string) (string, string) {
		t.Helper()
		for name, text := range map[string]string{"rows.jsonl": rows, "recipe.yaml": "models: {judge: {url: '" + listening.URL + "/v1'}}\n" + recipe} {
			if err := os.WriteFile(filepath.Join(j.dir, name), []byte(text), 0o666); err != nil {
				t.Fatal(err)
			}
		}
		return j.run(code, append([]string{command, filepath.Join(j.dir, "rows.jsonl"), "-r", filepath.Join(j.dir, "recipe.yaml"), "--store", "none"}, flags...)...)
	}
}

const stepsRecipe = "rewards: {steps: {type: visual_steps}}"

func decodeSteps[T any](t *testing.T, text string) (v T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &v); err != nil {
		t.Fatal(err, text)
	}
	return v
}

func TestVisualStepsExample(t *testing.T) {
	rows, err := os.ReadFile("../../examples/visual-steps/rollouts.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	server, run := stepsJob(t)
	out, _ := run(0, string(rows), stepsRecipe, "eval", "--corrupt", "flip", "--json")
	r := decodeSteps[eval.StepReport](t, out)
	if c := r.Corruption; r.Steps != 288 || len(c) != 7 || r.MacroF1 <= r.UngatedF1 || c[6].MacroF1 >= r.Interval.Low || c[0].Changed != 0 || c[6].Changed < 0.8 {
		t.Errorf("%+v", r)
	}
	extractions := 0
	for _, request := range server.Requests() {
		if bytes.Contains(request.Body, []byte(`"confidence"`)) {
			extractions++
		}
	}
	if extractions != 12 {
		t.Errorf("%d extractions for 12 charts", extractions)
	}

	gated, _ := run(0, string(rows), stepsRecipe, "select", "--json")
	ungated, _ := run(0, string(rows), "rewards: {steps: {type: visual_steps, gating: none}}", "select", "--json")
	// Ties abound without the gate. Were labels to settle them, it would reach the oracle's 1.
	if with, without := decodeSteps[eval.Selection](t, gated), decodeSteps[eval.Selection](t, ungated); with.Accuracy <= without.Accuracy || without.Draws < 10 {
		t.Errorf("gated %s\nungated %s", gated, ungated)
	}
}

func TestStepLabels(t *testing.T) {
	_, run := stepsJob(t)
	// The judge finds one of two wrong steps, so F1 is 4/5 for the right and 2/3 for the wrong.
	const four = `"a\n1 + 1 = 3\nb\nc"`
	for _, row := range []string{
		`{"prompt": "q", "responses": [{"text": ` + four + `, "marks": [true, false, 0, "right"]}, "unlabelled"]}`,
		`{"prompt": "q", "response": ` + four + `, "Marks": "[1, 0, 0, 1]"}`,
		`{"prompt": "q", "responses": ["a\n1 + 1 = 3", "b\nc\nd"], "marks": [[1, -1], [-1, 1, 0]]}`,
		`{"prompt": "q", "responses": [{"text": "", "steps": ["a\n\nstill a", "1 + 1 = 3", "b", "c", "d"], "marks": [1, 0, 0, 1, null]}]}`,
	} {
		if out, _ := run(0, row, stepsRecipe, "eval", "--step-labels", "marks"); !strings.HasPrefix(out, "Macro-F1 73.3%") || !strings.Contains(out, "4 labelled steps") {
			t.Errorf("%s:\n%s", row, out)
		}
	}
	const short = `{"prompt": "q", "response": ` + four + `, "step_labels": [1]}`
	for _, c := range []struct {
		code                      int
		row, recipe, damage, want string
	}{
		{3, short, stepsRecipe, "drop", "No step could be measured"},
		{2, short, stepsRecipe, "swap", "want flip or drop"},
		{2, short, "rewards: {r: {type: repetition}}", "drop", "0 rewards of type visual_steps"},
		{2, `{"response": "a"}`, stepsRecipe, "drop", "no response has labels"},
		{1, `{"response": "a", "step_labels": [7]}`, stepsRecipe, "drop", `step 1 has "7"`},
	} {
		if out, log := run(c.code, c.row, c.recipe, "eval", "--corrupt", c.damage); !strings.Contains(strings.Join(strings.Fields(out+log), " "), c.want) {
			t.Errorf("no %q in:\n%s%s", c.want, out, log)
		}
	}
}

func TestSpansCountInTheRowsText(t *testing.T) {
	_, run := stepsJob(t)
	const row = `{"responses": ["é</think>ab", "é</think>ab", {"messages": [{"role": "assistant", "reasoning_content": "hm", "content": "ab"}]}]}`
	out, _ := run(0, row, "thinking: prefilled\n"+stepsRecipe, "score")
	for i, start := range []int{9, 9, 0} {
		if spans := decodeSteps[assay.Result](t, out).Rollouts[i].Scores["steps"].Spans; len(spans) != 1 || spans[0] != (assay.Span{Start: start, End: start + 2, Value: 1}) {
			t.Errorf("response %d has the spans %v", i, spans)
		}
	}
}
