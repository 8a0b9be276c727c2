package export

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"strings"
	"testing"

	"github.com/assay/assay"
)

func group(t *testing.T, row string, outcomes ...assay.Outcome) Scored {
	t.Helper()
	s := Scored{new(assay.Group), outcomes}
	if err := json.Unmarshal([]byte(row), s.Group); err != nil {
		t.Fatal(err)
	}
	return s
}

func earned(x float64) assay.Outcome { return assay.Outcome{Reward: &x} }

func imputed(x float64) assay.Outcome {
	return assay.Outcome{Reward: &x, Scores: map[string]assay.Score{"judge": assay.Missing("timeout", "60s")}}
}

func gated(x float64) assay.Outcome { return assay.Outcome{Reward: &x, FailedGate: "format"} }

func TestChoosing(t *testing.T) {
	type outcomes = []assay.Outcome
	for _, c := range []struct {
		name, responses string
		outcomes        outcomes
		perGroup        int
		margin          float64
		sft, pairs      string
	}{
		{"best and worst", `"a", "b", "c"`, outcomes{earned(1), earned(2), earned(0)}, 1, 0, "b", "b>c"},
		{"outside in", `"a", "b", "c", "d"`, outcomes{earned(0), earned(1), earned(2), earned(3)}, 9, 0, "d c b", "d>a c>b"},
		{"all right", `"a", "b"`, outcomes{earned(1), earned(1)}, 1, 0, "a", ""},
		{"the best is wrong", `"a", "b"`, outcomes{earned(0.2), earned(0)}, 1, 0, "", "a>b"},
		{"rounding is no lead and no shortfall", `"a", "b"`, outcomes{earned(1 - 1e-16), earned(1)}, 2, 0, "b a", ""},
		{"at the margin", `"a", "b"`, outcomes{earned(0.3), earned(0.1)}, 1, 0.2, "", "a>b"},
		{"under the margin", `"a", "b"`, outcomes{earned(0.3), earned(0.11)}, 1, 0.2, "", ""},
		{"a missing score is on neither side", `"a", "b", "c", "d"`, outcomes{imputed(9), earned(1), earned(0.5), imputed(0)}, 1, 0, "b", "b>c"},
		{"a masked rollout is not the worst", `"a", "b"`, outcomes{earned(1), {}}, 1, 0, "a", ""},
		{"a failed gate is below any reward", `"a", "b"`, outcomes{gated(5), earned(-1)}, 1, 0, "", "b>a"},
		{"all failed the gate", `"a", "b"`, outcomes{gated(5), gated(0)}, 1, 0, "", ""},
		{"cut off", `{"text": "a", "finish_reason": "length"}, "b", "c"`, outcomes{earned(2), earned(1), earned(0)}, 1, 0, "b", "b>c"},
		{"a short reward pays for silence", `" ", "<think>so", "b", "c"`, outcomes{earned(3), earned(2), earned(1), earned(0)}, 1, 0, "b", "b>c"},
		{"one text, two rewards", `"a", "b", "a"`, outcomes{earned(2), earned(0.5), earned(0)}, 1, 0, "a", "a>b"},
		{"repeats", `"a", "a", "b", "b"`, outcomes{earned(1), earned(1), earned(0), earned(0)}, 2, 0, "a", "a>b"},
		{"only a given reward", `{"tokens": 3}, "b"`, outcomes{earned(1), earned(0)}, 1, 0, "", ""},
	} {
		s := group(t, `{"prompt": "q", "responses": [`+c.responses+`]}`, c.outcomes...)
		var sft, pairs []string
		var singles, doubles Tally
		for _, row := range (Imitation{1, c.perGroup}).Rows(s, &singles) {
			sft = append(sft, row.Completion[0].Content)
		}
		for _, row := range (Preference{math.Inf(-1), c.margin, c.perGroup}).Rows(s, &doubles) {
			pairs = append(pairs, row.Chosen[0].Content+">"+row.Rejected[0].Content)
		}
		if strings.Join(sft, " ") != c.sft || strings.Join(pairs, " ") != c.pairs {
			t.Errorf("%s: got %q and %q, want %q and %q", c.name, sft, pairs, c.sft, c.pairs)
		}
		for size, tally := range []Tally{singles, doubles} {
			n := tally.Rows * (size + 1)
			for count := range maps.Values(tally.LeftOut) {
				n += count
			}
			if n != len(c.outcomes) {
				t.Errorf("%s: %+v accounts for %d rollouts", c.name, tally, n)
			}
		}
	}
}

func TestConversations(t *testing.T) {
	const q, a = `{"role":"user","content":"q"}`, `{"role":"assistant","content":"a"}`
	const plain = `"prompt":[` + q + `],"completion":[` + a + `]`
	call := func(arguments string) string {
		return fmt.Sprintf(`"prompt": "q", "responses": [{"tool_calls": [{"name": "f", "arguments": %q}]}]`, arguments)
	}
	for row, want := range map[string]string{
		`"prompt": "q", "responses": ["a"]`:                            plain,
		`"prompt": "q", "responses": [[` + q + `,` + a + `]]`:          plain,
		`"responses": [[` + q + `,` + a + `]]`:                         plain,
		`"prompt": "q", "images": [], "tools": "", "responses": ["a"]`: plain,
		`"prompt": "q", "tools": "[{\"n\": 1}]", "responses": ["a"]`:   plain + `,"tools":[{"n":1}]}`,
		`"prompt": "q", "responses": ["<think>t</think>a"]`:            `think\u003et`,
		call(`{"x": 1}`):     `"arguments":{"x":1}`,
		call(`{"x": `):       MalformedCall,
		`"responses": ["a"]`: "no prompt",
		`"prompt": [` + q + `,` + a + `], "responses": ["b"]`:                     "ends with no question",
		`"prompt": "q", "image": "cat.png", "responses": ["a"]`:                   HasImages,
		`"prompt": [{"content": [{"image_url": "data:,x"}]}], "responses": ["a"]`: HasImages,
	} {
		var tally Tally
		rows := Imitation{1, 1}.Rows(group(t, "{"+row+"}", earned(1)), &tally)
		if got, err := json.Marshal([]any{rows, tally.LeftOut}); err != nil || !strings.Contains(string(got), want) {
			t.Errorf("%s: got %s (%v), want %s", row, got, err, want)
		}
	}
}

func TestAPairHasOnePrompt(t *testing.T) {
	s := group(t, `{"responses": [["x"], ["y"]]}`, earned(1), earned(0))
	for i := range s.Rollouts {
		s.Rollouts[i].Messages = append([]assay.Message{{Role: "user", Content: fmt.Sprint("question ", i)}}, s.Rollouts[i].Messages...)
	}
	if rows := (Preference{PerGroup: 1}).Rows(s, new(Tally)); rows != nil {
		t.Errorf("answers to two questions were paired: %v", rows)
	}
}
