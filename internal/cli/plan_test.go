package cli

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/assay/assay/internal/llm/mock"
)

// The figures are those in the example's README.
func TestPlanExample(t *testing.T) {
	items, err := os.ReadFile("../../examples/tool-plan/items.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	j := newJob(t, serve(t, new(mock.Server)), "{plan: {type: tool_plan}}")
	j.write("items.jsonl", string(items))
	_, summary := j.run(0, "plan", "items.jsonl", "-r", "recipe.yaml", "--answered", "--store", "none")
	if !regexp.MustCompile(`(?s)overall +96 [^\n]* 192 +16 +0\n.*travel +12 `).MatchString(summary) {
		t.Error(summary)
	}
}

func TestPlannerRun(t *testing.T) {
	server := &mock.Server{Record: true, Script: func(r *mock.Request) mock.Reply {
		if r.Schema != nil {
			return mock.Reply{}
		} else if strings.Contains(r.Prompt(), "REFUSE") {
			return mock.Reply{Fault: mock.Refusal}
		}
		return mock.Reply{Content: `Look. <tool>{"tool_name": "search", "params": {"query": "q"}}</tool>`}
	}}
	j := newJob(t, serve(t, server), "{plan: {type: tool_plan}}")
	j.write("examples.jsonl", `{"query": "seen", "responses": ["WORKED"]}`)
	j.write("items.jsonl", `{"id": "a", "query": "seen", "note": "PRIVATE"}
{"id": "b", "query": "fresh"}
{"id": "c", "query": "REFUSE"}
{"id": "d", "query": "x", "documents": [{"images": [{"id": "i"}]}]}`)
	stdout, _ := j.run(3, "plan", "items.jsonl", "-r", "recipe.yaml", "--examples", "examples.jsonl", "-o", "plans.jsonl", "--json")
	for _, want := range []string{`"answers":2,"judge_failures":0`, `"search":1`, `"unanswered":[{"cause":"model refused","count":1,"first":"item c`, `"rejected":[{"cause":"unusable row","count":1,"first":"item d: documents[0].images[0]`} {
		if !strings.Contains(stdout, want) {
			t.Errorf("no %s in %s", want, stdout)
		}
	}
	for _, r := range server.Requests() {
		taught := r.Schema == nil && !strings.HasSuffix(r.Messages[len(r.Messages)-1], "seen")
		if strings.Contains(r.Prompt(), "WORKED") != taught || strings.Contains(r.Prompt(), "PRIVATE") {
			t.Errorf("wrongly shown or withheld:\n%s", r.Prompt())
		}
	}
	paid := server.Stats().Requests
	if j.run(3, "score", "plans.jsonl", "-r", "recipe.yaml"); server.Stats().Requests != paid {
		t.Error("scoring the written groups asked the judges again")
	}
}
