package judging

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/agent"
	"github.com/assay/assay/internal/agent/workspace"
	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
)

//go:embed hearing.txt
var instructions string

// direct is the ending of a verdict that came from one call without tools, after the loop gave none.
const direct agent.Ending = "answered in a direct call"

// A hearing is one juror's way to one verdict.
type hearing struct {
	*bank
	*matter
	juror    judge.Juror
	question question

	loaded      bool
	viewed, ran []string // as the tools served them, whatever the model claims
	answer      answer
}

// hear returns the verdict and its evidence, which has the trace so far even
// with an error. The error is for [judge.Missing].
func (b *bank) hear(ctx context.Context, j judge.Juror, m *matter, q question) (answer, assay.Evidence, error) {
	h := &hearing{bank: b, matter: m, juror: j, question: q, loaded: b.Preload}
	loop := agent.Loop{Model: j.Model, Tools: h.tools(), Plain: h.readPlain, Budget: agent.Budget{Turns: b.MaxTurns, Tokens: b.TokenBudget}}
	opening := "Your skill is " + b.skill.Name + ": " + b.skill.Description + "\nLoad it with use_skill."
	if b.Preload {
		opening = h.procedure()
	}
	trace, err := loop.Run(ctx, j.Request(h.lay(instructions, judge.Defuse(opening)), nil))
	if err == nil && trace.Ending == agent.Unanswered {
		if err = h.askDirectly(ctx); err == nil {
			trace.Ending = direct
		}
	}
	return h.answer, h.evidence(trace, err == nil), err
}

// askDirectly gives a model that cannot use tools the procedure and the shown columns at once.
func (h *hearing) askDirectly(ctx context.Context) (err error) {
	p := h.lay("You judge responses to a request, without tools.", judge.Defuse(h.skill.Body))
	var given []string
	for _, column := range slices.Sorted(maps.Keys(h.shown)) {
		given = append(given, "case/"+column)
		p = p.Data("case/"+column, prose.Abridge(string(jsonx.Append(nil, h.shown[column])), h.MaxOutput))
	}
	if h.answer, err = judge.Ask[answer](ctx, h.juror, p, h.question.form, nil); err == nil {
		h.loaded, h.viewed, h.ran = true, given, nil
	}
	return err
}

// lay lays the case out under some instructions.
func (h *hearing) lay(instructions ...string) judge.Prompt {
	p := judge.NewPrompt(instructions...).Question(&assay.Group{Prompt: h.prompt})
	for i, text := range h.responses {
		p = p.Data("response "+label(i), text)
	}
	return p.Say(h.question.task)
}

func (h *hearing) procedure() string { return h.skill.Body + "\n\n" + h.index() }

// index names the resources, and holds none of their contents.
func (h *hearing) index() string {
	if len(h.matter.resources) == 0 {
		return "This case has no resources."
	}
	lines := []string{fmt.Sprintf("The resources for this case, of which you may read %d and run %d:", h.MaxResources, h.MaxRuns)}
	for _, r := range h.matter.resources {
		verb := "view_resource"
		if r.runs() {
			verb = "run_resource"
		}
		lines = append(lines, strings.TrimSuffix(fmt.Sprintf("- %s (%s): %s", r.id, verb, r.about), ": "))
	}
	return strings.Join(lines, "\n")
}

type choice struct{ ID string }

func (h *hearing) tools() []agent.Tool {
	var readable, runnable []string
	for _, r := range h.matter.resources {
		if r.runs() {
			runnable = append(runnable, r.id)
		} else {
			readable = append(readable, r.id)
		}
	}
	oneOf := func(ids []string) *llm.Schema { return llm.Object(llm.Field("id", llm.Enum(ids...))) }
	tools := []agent.Tool{agent.Func("list_resources", "List the resources again.", nil, func(context.Context, struct{}) (string, error) { return h.index(), nil })}
	if len(readable) > 0 {
		tools = append(tools, agent.Func("view_resource", "Read one resource.", oneOf(readable), h.view))
	}
	if len(runnable) > 0 {
		run := agent.Func("run_resource", "Run a verifier or a script on the responses.", oneOf(runnable), h.run)
		run.Limit = h.MaxRuns
		tools = append(tools, run)
	}
	if h.box != nil {
		python := workspace.Python(h.box, map[string]string{caseFile: h.encode()}, h.CodeTimeout)
		python.Description += ` That file is {"prompt": text, "responses": {"A": text, …}}.`
		python.Limit = h.MaxRuns
		tools = append(tools, python)
	}
	for i := range tools {
		tools[i].Offered = func() bool { return h.loaded }
	}

	load := agent.Func("use_skill", "Load your skill: its procedure, which you are to follow, and the index of its resources.", nil, func(context.Context, struct{}) (string, error) {
		h.loaded = true
		return h.procedure(), nil
	})
	load.Offered = func() bool { return !h.loaded }
	final := agent.Func("final_answer", "Give your verdict, and end.", h.question.form, func(_ context.Context, verdict json.RawMessage) (string, error) {
		return "", h.accept(verdict)
	})
	final.Final = true
	return append(tools, load, final)
}

func (h *hearing) view(_ context.Context, c choice) (string, error) {
	if !slices.Contains(h.viewed, c.ID) {
		if len(h.viewed) == h.MaxResources {
			return "", agent.Refuse("you have read %s, which is the limit", prose.Count(h.MaxResources, "resource"))
		}
		h.viewed = append(h.viewed, c.ID)
	}
	r, _ := find(h.matter.resources, c.ID) // the tool's schema admits no other id
	return prose.Abridge(r.text, h.MaxOutput), nil
}

func (h *hearing) run(ctx context.Context, c choice) (result string, err error) {
	if r, _ := find(h.matter.resources, c.ID); r.verifier != nil {
		var scores []assay.Score
		scores, err = h.verify(ctx, r)
		result = prose.Abridge(report(scores), h.MaxOutput)
	} else {
		encoded := h.encode()
		key := fmt.Sprintf("skill script %s %q %q %v %d %s %s", h.hash, r.script, slices.Sorted(maps.Keys(h.files)), h.CodeTimeout, h.MaxOutput, h.box.Identity(), encoded)
		result, err = h.juror.Model.Memo(ctx, key, func() (string, error) { return h.runScript(ctx, r.script, encoded) })
	}
	if err == nil && !slices.Contains(h.ran, c.ID) {
		h.ran = append(h.ran, c.ID)
	}
	return result, err
}

// readPlain accepts a reply without a call only if it is nothing but a verdict.
// One amid prose may be a response's forgery.
func (h *hearing) readPlain(text string) error {
	text = strings.TrimSpace(text)
	if i := slices.IndexFunc(h.question.verdicts, func(v string) bool { return strings.EqualFold(v, strings.Trim(text, "*.")) }); i >= 0 {
		h.answer = answer{Verdict: h.question.verdicts[i], Reason: "the judge gave only its verdict"}
		return nil
	}
	parsed, _ := jsonx.Parse(text) // text that is not JSON conforms to nothing
	conforming, err := h.question.form.Conform(parsed)
	if err != nil {
		return agent.Refuse("Go on by calling a tool. To give your verdict, call final_answer.")
	}
	return h.accept(jsonx.Append(nil, conforming))
}

// accept takes a verdict that fits the form, unless the case holds the same one.
func (h *hearing) accept(verdict []byte) error {
	if err := h.lay().Vet(string(verdict), h.question.form); err != nil {
		return agent.Refuse("That cannot be used: %v. Call final_answer with a verdict in your own words.", err)
	}
	return json.Unmarshal(verdict, &h.answer)
}

func (h *hearing) evidence(trace *agent.Trace, answered bool) assay.Evidence {
	used := []any{}
	for _, id := range slices.Concat(h.viewed, h.ran) {
		used = append(used, id)
	}
	evidence := assay.Evidence{
		"skill": h.skill.Name, "skill_hash": h.hash[:16], "loaded": h.loaded, "resources": used,
		"ending": string(trace.Ending), "trace": steps(trace),
	}
	if answered {
		evidence["reason"] = h.answer.Reason
	}
	if h.answer.Confidence != "" {
		evidence["confidence"] = h.answer.Confidence
	}
	return evidence
}

// steps returns what the model said and did, turn by turn. The skill's own
// text is only excerpted: it is the same for every case, and the hash names it.
func steps(trace *agent.Trace) []any {
	all, calls, turn := []any{}, trace.Calls, 0
	for _, m := range trace.Messages {
		if m.Role != "assistant" {
			continue
		}
		if turn++; m.Content != "" {
			all = append(all, map[string]any{"turn": turn, "said": m.Content})
		}
		for ; len(calls) > 0 && calls[0].Turn == turn; calls = calls[1:] {
			c := calls[0]
			step := map[string]any{"turn": turn, "tool": c.Tool, "arguments": c.Arguments}
			switch {
			case c.Failed:
				step["result"], step["failed"] = c.Result, true
			case c.Tool == "run_resource" || c.Tool == "python":
				step["result"] = c.Result
			case c.Result != "":
				step["result"] = reward.Excerpt(c.Result)
			}
			all = append(all, step)
		}
	}
	return all
}
