package distill

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/agent"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/skill"
	"github.com/assay/assay/internal/stats"
	"github.com/assay/assay/internal/trajectory"
)

// A Harness has an agent attempt tasks with a skill, and scores its answers.
type Harness struct {
	// Agent gives the agent's model, turns and seed, and hears of the stages.
	Agent *Distiller
	// Score is an engine's.
	Score func(context.Context, []*assay.Group) ([]assay.Result, error)
	// Threshold is the least reward that passes.
	Threshold float64
	// Python, if not nil, returns the tool that runs code among some files.
	// It is offered on tasks that have files, or with AlwaysPython on all.
	Python       func(files map[string]string) agent.Tool
	AlwaysPython bool
}

// A mark is what the recipe made of an answer.
type mark struct {
	Check
	value float64
}

// Episodes rolls out each task once. One that cannot be attempted or scored is
// neither a pass nor a failure, and is listed with its cause instead.
func (h *Harness) Episodes(ctx context.Context, s *skill.Skill, tasks []*Task) (episodes []Episode, unscored []string, err error) {
	failures := make([]string, len(tasks))
	all, err := each(ctx, h.Agent, "Attempting tasks", len(tasks), func(ctx context.Context, i int) (e Episode, err error) {
		t := tasks[i]
		log, m, err := h.attempt(ctx, s, t)
		if err != nil {
			failures[i], err = failure(err)
			return e, err
		}
		e.Trajectory = &trajectory.Trajectory{ID: t.Group.ID, Messages: log, Outcome: trajectory.Pass}
		if !m.Passed {
			e.Trajectory.Outcome, e.Note, e.Checker = trajectory.Fail, m.Detail, h.checker(s, t)
			if t.Group.Reference != nil {
				e.Note = "Reference: " + prose.Abridge(encode(t.Group.Reference), toolOutput) + "\n" + e.Note
			}
		}
		return e, nil
	})
	if err != nil {
		return nil, nil, err
	}
	for i, e := range all {
		if failures[i] != "" {
			unscored = append(unscored, fmt.Sprintf("task %s: %s", tasks[i].Group.ID, failures[i]))
		} else {
			episodes = append(episodes, e)
		}
	}
	return episodes, unscored, nil
}

// Trial returns the trial of a skill on these tasks, or nil if there are none.
func (h *Harness) Trial(tasks []*Task) Trial {
	if len(tasks) == 0 {
		return nil
	}
	return func(ctx context.Context, s *skill.Skill) ([]*float64, error) {
		return each(ctx, h.Agent, "Trying a skill on held-out tasks", len(tasks), func(ctx context.Context, i int) (*float64, error) {
			_, m, err := h.attempt(ctx, s, tasks[i])
			if err != nil {
				_, err = failure(err)
				return nil, err
			}
			return &m.value, nil
		})
	}
}

func (h *Harness) checker(s *skill.Skill, t *Task) *Checker {
	return &Checker{
		Answer: func(ctx context.Context, answer string) (Check, error) {
			m, err := h.mark(ctx, t, answer)
			return m.Check, err
		},
		Retry: func(ctx context.Context, taught *skill.Skill) (Check, error) {
			_, m, err := h.attempt(ctx, taught, t)
			return m.Check, err
		},
		Secrets: t.secrets(t.Group.Reference, false),
		Tools:   h.tools(s, t),
	}
}

// tools returns the agent's tools, but for the one that answers.
func (h *Harness) tools(s *skill.Skill, t *Task) (tools []agent.Tool) {
	readable := slices.DeleteFunc(s.Paths(), func(name string) bool { return name == skill.Main || !skill.IsText(s.Files[name]) })
	if len(readable) > 0 {
		type arguments struct{ Path string }
		tools = append(tools, agent.Func("read", "Read one of the skill's files.", llm.Object(llm.Field("path", llm.Enum(readable...))),
			func(_ context.Context, a arguments) (string, error) { return s.Text(a.Path), nil }))
	}
	if h.Python != nil && (h.AlwaysPython || len(t.Files) > 0) {
		files := maps.Clone(s.Files)
		maps.DeleteFunc(files, func(name, _ string) bool {
			return !strings.HasPrefix(name, "scripts/") && !strings.HasPrefix(name, "assets/")
		})
		maps.Copy(files, t.Files)
		tools = append(tools, h.Python(files))
	}
	return tools
}

// fileOutput lets the agent read a file of 300 lines whole.
const fileOutput = 4 * toolOutput

// attempt runs the agent. To give no answer is its own doing, and is scored as an empty one.
func (h *Harness) attempt(ctx context.Context, s *skill.Skill, t *Task) (log []assay.Message, m mark, err error) {
	var answer string
	final := agent.Func("answer", "Give your final answer, and finish.", llm.Object(llm.Field("answer", llm.Text("the whole answer"))),
		func(_ context.Context, a struct{ Answer string }) (string, error) { answer = a.Answer; return "", nil })
	final.Final = true
	loop := agent.Loop{
		Model: h.Agent.Model, Tools: append(h.tools(s, t), final), Budget: agent.Budget{Turns: h.Agent.turns(), Output: fileOutput},
		Plain: func(text string) error { answer = text; return nil },
	}
	// Some chat templates take one system message only.
	messages := []llm.Message{{Role: "system", Text: []string{instructions("agent"), "\n", s.Body}}}
	for i, m := range t.Prompt {
		if i == 0 && m.Role == "system" {
			messages[0].Text = append(messages[0].Text, "\n\n", m.Content)
			continue
		}
		messages = append(messages, llm.MessageOf(m))
	}
	trace, err := loop.Run(ctx, llm.Request{Messages: messages, MaxTokens: replyTokens(h.Agent.Model), Sample: h.Agent.Seed})
	if err != nil {
		return nil, m, err
	}
	m, err = h.mark(ctx, t, answer)
	return slices.Concat(t.Prompt, trace.Messages), m, err
}

// mark scores an answer against the task's own row. A missing score is an [*llm.Failure].
func (h *Harness) mark(ctx context.Context, t *Task, answer string) (m mark, err error) {
	g := *t.Group
	g.Rollouts = []assay.Rollout{{Text: answer}}
	results, err := h.Score(ctx, []*assay.Group{&g})
	if err != nil {
		return m, err
	}
	if len(results[0].Rollouts) == 0 {
		return m, &llm.Failure{Cause: "rejected", Detail: results[0].Error}
	}
	o := results[0].Rollouts[0]
	for _, name := range slices.Sorted(maps.Keys(o.Scores)) {
		if problem := o.Scores[name].Error; problem != "" {
			return m, &llm.Failure{Cause: "reward " + name, Detail: problem}
		}
	}
	switch {
	case o.FailedGate != "":
		m.value, m.Detail = barred(), "It failed the gate "+o.FailedGate+"."
	case o.Reward == nil:
		return m, &llm.Failure{Cause: "no reward", Detail: "none of the recipe's rewards applies to the row"}
	default:
		m.value, m.Passed = *o.Reward, stats.Reaches(*o.Reward, h.Threshold)
		m.Detail = fmt.Sprintf("The reward is %g, and a pass needs %g.", m.value, h.Threshold)
	}
	m.Detail += "\nScores: " + prose.Abridge(encode(o.Scores), toolOutput/2)
	return m, nil
}

func encode(v any) string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return "(it holds a number that is not finite)"
	}
	return strings.TrimSpace(b.String())
}
