package synth

import (
	"context"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/search/seek"
	"github.com/assay/assay/internal/tasks/reading"
	"github.com/assay/assay/internal/verify"
)

// Efficiency gives 0 to a rollout that is malformed, wrong or hedged. A correct
// one with n tool calls gets 1 − penalty·(n − min)/(max − min), where min and
// max are over the group's correct rollouts. So giving up early never wins.
type Efficiency struct {
	Penalty float64 `key:"penalty" default:"0.1" min:"0" max:"0.9" help:"What the correct rollout with the most tool calls loses."`
	Model   string  `key:"model" help:"A judge for answers that equal no accepted one. Without it they are wrong."`
}

// New implements [reward.Settings].
func (s *Efficiency) New(env reward.Env) (assay.Scorer, error) {
	e := &efficiency{penalty: s.Penalty}
	if s.Model != "" {
		m, err := env.Model(s.Model)
		if err != nil {
			return nil, err
		}
		e.judge = judge.Sole(m)
	}
	return e, nil
}

type efficiency struct {
	penalty float64
	judge   judge.Juror
}

func (e *efficiency) Score(ctx context.Context, g *assay.Group) ([]assay.Score, error) {
	accepted, unusable := reading.Accepted(g.Reference)
	if unusable != nil {
		return slices.Repeat([]assay.Score{{Error: unusable.Error()}}, len(g.Rollouts)), nil //nolint:nilerr // a bad reference costs only its group
	}
	var question string
	for _, m := range g.Prompt {
		if m.Role == "user" {
			question = m.Content
		}
	}
	calls := make([]int, len(g.Rollouts))
	scores, err := judge.Each(ctx, g, func(ctx context.Context, i int) (assay.Score, error) {
		r := &g.Rollouts[i]
		record := seek.Read(r)
		calls[i] = countCalls(r, record)
		if flaw := malformed(r, record); flaw != "" {
			return reward.Wrong(flaw), nil
		}
		v, err := reading.Match(ctx, e.judge, question, record.Answer, accepted)
		if err != nil {
			return assay.Score{}, err
		}
		return reward.Verdict(v.Right, assay.Evidence{"extracted": reward.Excerpt(v.Answer), "reason": v.Reason, "calls": calls[i]}), nil
	})
	if err != nil {
		return nil, err
	}
	var correct, counts []int
	for i, s := range scores {
		if s.Value != nil && *s.Value == 1 {
			correct, counts = append(correct, i), append(counts, calls[i])
		}
	}
	for _, i := range correct {
		if least, most := slices.Min(counts), slices.Max(counts); least < most {
			*scores[i].Value -= e.penalty * float64(calls[i]-least) / float64(most-least)
		}
	}
	return scores, nil
}

// readCall returns what one call does.
func readCall(call assay.ToolCall) *seek.Record {
	return seek.Read(&assay.Rollout{Messages: []assay.Message{{Role: "assistant", ToolCalls: []assay.ToolCall{call}}}})
}

// countCalls takes the highest of three accounts, since a policy gains by
// lowering any one. An environment's record omits the calls that it refused, and
// it may serve a query that we do not read as one, such as inside thinking.
func countCalls(r *assay.Rollout, record *seek.Record) int {
	others, served := 0, 0
	tagged := false // whether a reply is to text, and not to a call that is counted already
	for _, m := range r.Messages {
		if m.Role == "assistant" {
			tagged = len(m.ToolCalls) == 0
		} else if tagged && (m.Role == "tool" || m.Role == "function" || strings.Contains(m.Content, "<information>")) {
			served++
		}
		for _, call := range m.ToolCalls {
			if does := readCall(call); len(does.Searches) > 0 {
				served += len(does.Searches)
			} else if does.Answer == "" {
				others++ // such as opening a page
			}
		}
	}
	if len(r.Messages) < 2 {
		served += strings.Count(r.Text, "</information>")
	}
	asked := seek.Read(&assay.Rollout{Text: r.Text, Messages: r.Messages})
	return others + max(len(record.Searches), len(asked.Searches), served)
}

// maxAnswers bounds the answer blocks in one text.
const maxAnswers = 10

// malformed says what keeps a rollout from earning anything, whatever its answer.
func malformed(r *assay.Rollout, record *seek.Record) string {
	if _, finished := reward.Reply(r.Text); !finished {
		return reward.Unfinished
	}
	if record.Answer == "" {
		return "no answer: it needs an <answer> block or a call to the answer tool"
	}
	texts := []string{r.Text}
	var last assay.Message
	for _, m := range r.Messages {
		if m.Role != "assistant" {
			continue
		}
		texts, last = append(texts, m.Content), m
		for _, call := range m.ToolCalls {
			if _, err := jsonx.Parse(call.Arguments); err != nil && call.Arguments != "" {
				return "malformed: a call's arguments are not JSON"
			}
		}
	}
	// In one flat text the environment's blocks cannot be told from the policy's.
	if len(r.Messages) > 1 && record.Claimed > 0 {
		return "malformed: it wrote search results of its own"
	}
	var answers []string
	for _, call := range last.ToolCalls {
		answers = append(answers, readCall(call).Answer)
	}
	for _, text := range texts {
		parts := strings.SplitAfter(text, "</answer>")
		if len(parts) > maxAnswers+1 {
			return "malformed: it has too many answer blocks"
		}
		end := 0
		for _, part := range parts[:len(parts)-1] {
			end += len(part)
			answers = append(answers, seek.Read(&assay.Rollout{Text: text[:end]}).Answer)
		}
	}
	differs := func(answer string) bool {
		return answer != "" && answer != record.Answer && !verify.Matches(answer, []string{record.Answer})
	}
	if slices.ContainsFunc(answers, differs) {
		return "hedges: it gives more than one answer"
	}
	return ""
}
