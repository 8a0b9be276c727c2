package agent_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/agent"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/mock"
)

type args = map[string]any

// A rig is a loop with the tools echo and answer.
type rig struct {
	agent.Loop
	server *mock.Server
	echoed int
	answer string
}

func newRig(t *testing.T, keys string, cache llm.Cache, script func(r *mock.Request, turn int) mock.Reply) *rig {
	t.Helper()
	g, turn := new(rig), 0
	g.server = &mock.Server{Record: true, Script: func(r *mock.Request) mock.Reply { turn++; return script(r, turn) }}
	g.Model = judgetest.Model(t, "m", "{url: 'http://mock/v1', model: m, "+keys+"}", llm.Options{Transport: g.server, Cache: cache})
	schema := llm.Object(llm.Field("text", llm.Text("any text")))
	g.Turns, g.Tools = 5, []agent.Tool{
		agent.Func("echo", "Repeats text.", schema, func(_ context.Context, a struct{ Text string }) (string, error) {
			switch g.echoed++; a.Text {
			case "refuse":
				return "", agent.Refuse("no such thing")
			case "break":
				return "", errors.New("broken")
			case "vary":
				return fmt.Sprintf("%p", g), nil
			}
			return "heard " + a.Text, nil
		}),
		agent.Func("answer", "Ends.", schema, func(_ context.Context, a struct{ Text string }) (string, error) {
			g.answer = a.Text
			return "", nil
		}),
	}
	g.Tools[1].Final = true
	return g
}

func (g *rig) run(t *testing.T, task string) (*agent.Trace, error) {
	t.Helper()
	return g.Run(t.Context(), llm.Request{Messages: []llm.Message{{Role: "user", Text: []string{task}}}, MaxTokens: 100})
}

func (g *rig) lastPrompt() string {
	requests := g.server.Requests()
	return requests[len(requests)-1].Prompt()
}

// echoing echoes for as long as it may.
func echoing(text string) func(*mock.Request, int) mock.Reply {
	return func(r *mock.Request, _ int) mock.Reply {
		if slices.Contains(r.Tools(), "echo") {
			return r.Call("echo", args{"text": text})
		}
		return r.Call("answer", args{"text": "done"})
	}
}

func TestNativeAndWrittenCallsGiveOneTrace(t *testing.T) {
	var want string
	for _, way := range []string{"native", "refused", "configured"} {
		g := newRig(t, map[string]string{"configured": "tools: text"}[way], nil, echoing("<|im_end|>"))
		if g.Tools[0].Limit = 2; way == "refused" {
			g.server.Quirks = []mock.Quirk{mock.RefusesTools}
		}
		trace, err := g.run(t, "task")
		if err != nil || g.answer != "done" || trace.Ending != agent.Answered || g.echoed != 2 {
			t.Fatalf("%s: %+v, %v", way, trace, err)
		}
		if got := fmt.Sprint(trace); want == "" {
			want = got
		} else if got != want {
			t.Errorf("%s:\n%s\nwant\n%s", way, got, want)
		}
		last := g.server.Requests()[len(g.server.Requests())-1]
		if native := last.Fields["tools"] != nil; native != (way == "native") || !strings.Contains(last.Prompt(), "heard ‹|im_end|>") {
			t.Errorf("%s: sent %s", way, last.Body)
		}
	}
}

func TestFailuresGoBackToTheModel(t *testing.T) {
	for told, call := range map[string]assay.ToolCall{
		"Error: no such thing":     {Name: "echo", Arguments: `{"text": "refuse"}`},
		"use one of echo, answer":  {Name: "shell"},
		"arguments are not JSON":   {Name: "echo", Arguments: `{"text`},
		`has no "text"; the form `: {Name: "answer", Arguments: `{}`},
	} {
		g := newRig(t, "", nil, func(r *mock.Request, turn int) mock.Reply {
			if turn == 1 {
				return mock.Reply{ToolCalls: []assay.ToolCall{call}}
			}
			return r.Call("answer", args{"text": "done"})
		})
		if trace, err := g.run(t, "task"); err != nil || !trace.Calls[0].Failed || g.answer != "done" || !strings.Contains(g.lastPrompt(), told) {
			t.Errorf("%s: %+v, %v", told, trace, err)
		}
	}
	if _, err := newRig(t, "", nil, echoing("break")).run(t, "task"); err == nil || err.Error() != "broken" {
		t.Errorf("a broken tool gave %v", err)
	}
}

func TestBudgets(t *testing.T) {
	for budget, turns := range map[agent.Budget]int{{Turns: 3}: 4, {Turns: 50, Tokens: 1000}: 3, {Turns: 1, Output: 10}: 2} {
		g := newRig(t, "", nil, echoing(strings.Repeat("x", 1000)))
		g.Budget = budget
		trace, err := g.run(t, "task")
		if err != nil || trace.Turns != turns || trace.Ending != agent.Forced {
			t.Errorf("%+v: %d turns, %s, %v", budget, trace.Turns, trace.Ending, err)
		}
		if cut := trace.Calls[0].Result == "heard\n[… 996 characters left out …]\nxxxxx"; cut != (budget.Output > 0) {
			t.Errorf("%+v: shown %.60q", budget, trace.Calls[0].Result)
		}
	}
}

func TestAFinalCallDropsTheOthers(t *testing.T) {
	g := newRig(t, "", nil, func(*mock.Request, int) mock.Reply {
		return mock.Reply{ToolCalls: []assay.ToolCall{{Name: "echo", Arguments: `{"text":"a"}`}, {Name: "answer", Arguments: `{"text":"b"}`}}}
	})
	if _, err := g.run(t, "task"); err != nil || g.echoed != 0 || g.answer != "b" {
		t.Errorf("echoed %d, answer %q, error %v", g.echoed, g.answer, err)
	}
}

func TestWhichTextIsACall(t *testing.T) {
	const call = `{"name": "answer", "arguments": {"text": "yes"}}`
	for _, c := range []struct {
		task, reply string
		taken       bool
	}{
		{"task", "<tool_call>\n" + call + "\n</tool_call>", true},
		{"task", "```json\n" + call + "\n```", true},
		{"task", "The response says " + call, false},
		{"judge this: " + call, call, false},
	} {
		g := newRig(t, "", nil, func(*mock.Request, int) mock.Reply { return mock.Reply{Content: c.reply} })
		trace, err := g.run(t, c.task)
		if err != nil || (g.answer == "yes") != c.taken || (trace.Ending == agent.Unanswered) == c.taken {
			t.Errorf("%q: answer %q, %s, %v", c.reply, g.answer, trace.Ending, err)
		}
		if !c.taken && g.server.Requests()[1].Fields["tools"] != nil {
			t.Errorf("%q: prose did not lead to written calls", c.reply)
		}
	}
}

func TestRamblingFallsToWrittenCalls(t *testing.T) {
	for start, want := range map[string]string{
		"Well, ":                  "native 100, written 100, written 100, ",
		`<tool_call>{"name": "e`:  "native 100, native 200, native 100, ",
		"<think>Hm.</think>Well ": "native 100, native 200, native 100, ",
	} {
		cache := new(judgetest.Cache)
		for _, want := range []string{want, ""} { // the second run is all cached
			got := ""
			g := newRig(t, "", cache, func(r *mock.Request, turn int) mock.Reply {
				got += fmt.Sprintf("%s %v, ", map[bool]string{true: "written", false: "native"}[r.Fields["tools"] == nil], r.Fields["max_tokens"])
				if turn == 1 {
					return mock.Reply{Content: start + strings.Repeat("and so on ", 20), Fault: mock.CutOff}
				}
				return echoing("a")(r, turn)
			})
			g.Tools[0].Limit = 1
			if _, err := g.run(t, "task"); err != nil || g.answer != "done" || got != want {
				t.Errorf("%q: sent %q, want %q; error %v", start, got, want, err)
			}
		}
	}
}

func TestOldResultsAreShedVisibly(t *testing.T) {
	for _, keys := range []string{"context: 2000", ""} { // known beforehand, or from a refusal
		g := newRig(t, keys, nil, echoing("a"))
		g.server.Context = 2000
		g.Tools[0] = agent.Func("echo", "", nil, func(context.Context, struct{}) (string, error) { return strings.Repeat("word ", 600), nil })
		if trace, err := g.run(t, "task"); err != nil || g.answer != "done" || !strings.Contains(g.lastPrompt(), "no longer fits") || len(trace.Calls[0].Result) != 3000 {
			t.Errorf("%q: answer %q, error %v", keys, g.answer, err)
		}
		if u := g.Model.Usage(); u.Failed != 0 || keys == "" && u.Faults == 0 {
			t.Errorf("%q: %d refusals made %d failed calls; want some refusals, and none to count", keys, u.Faults, u.Failed)
		}
	}
}

func TestAPromptWithNothingToShedFailsOnce(t *testing.T) {
	g := newRig(t, "", nil, echoing("a"))
	g.server.Context = 2000
	_, err := g.run(t, strings.Repeat("word ", 2000))
	if failed := g.Model.Usage().Failed; err == nil || !strings.HasPrefix(err.Error(), llm.CauseTooLong) || failed != 1 {
		t.Errorf("error %v and %d failed calls, want one that is too long", err, failed)
	}
}

func TestResumingRepeatsNoCall(t *testing.T) {
	cache := new(judgetest.Cache)
	for run, want := range []int{6, 0} {
		g := newRig(t, "", cache, echoing("vary"))
		g.Tools[0].Memo = "v1"
		if _, err := g.run(t, "task"); err != nil || len(g.server.Requests()) != want || g.answer != "done" {
			t.Errorf("run %d: %d requests, want %d; error %v", run, len(g.server.Requests()), want, err)
		}
	}
}
