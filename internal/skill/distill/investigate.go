package distill

import (
	"context"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/assay/assay/internal/agent"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/skill"
)

// A Checker holds an analyst to account. Its task and its reference are fixed
// in code: the analyst supplies an answer or lessons, and nothing else. A report
// counts only once each of Answer and Retry that is not nil has passed. Either
// may return an [*llm.Failure], which costs that report alone.
type Checker struct {
	// Answer scores a corrected answer.
	Answer func(ctx context.Context, answer string) (Check, error)
	// Retry has the agent try again, blind to the reference, with a skill that
	// ends in the lessons. An analyst can copy an answer, but cannot copy this.
	Retry func(context.Context, *skill.Skill) (Check, error)
	// Secrets are what no lesson may quote, since Retry would then prove nothing.
	Secrets []string
	// Tools are the analyst's to use.
	Tools []agent.Tool
}

// A Check is the outcome of a checker. The analyst is shown its Detail.
type Check struct {
	Passed bool
	Detail string
}

const (
	// retries is how often one analyst may have the agent try again. With more, a lucky attempt would pass.
	retries = 2
	// toolOutput is the most characters of a tool's result that a model sees.
	toolOutput = 6000
)

// An investigation is the state of one analyst's tool loop.
type investigation struct {
	*Checker
	*Analysis
	skill           *skill.Skill
	fixed, reminded bool
	retried         int
	// giveaways are the checker's secrets, and the answers that have passed it.
	giveaways []string
}

// investigate analyses a failure in a tool loop.
func (d *Distiller) investigate(ctx context.Context, ask asker, s *skill.Skill, e Episode, a *Analysis, room int) error {
	in := &investigation{Checker: e.Checker, Analysis: a, skill: s, fixed: e.Checker.Answer == nil, giveaways: slices.Clone(e.Checker.Secrets)}
	tools := slices.Clone(in.Tools)
	if in.Answer != nil {
		tools = append(tools, agent.Func("check", "Score a corrected answer to the task.",
			llm.Object(llm.Field("answer", llm.Text("the whole answer, in the form that the agent had to give"))), in.check))
	}
	report := agent.Func("report", "Give the cause and the lessons, and finish.", reportSchema(), in.report)
	report.Final = true
	loop := agent.Loop{
		Model: d.Model, Tools: append(tools, report), Budget: agent.Budget{Turns: d.turns(), Output: toolOutput},
		Plain: func(string) error { return in.remind("Go on with your tools, and finish by calling report.") },
	}
	a.Status = Unproved
	// The other half of the room is for the turns to come.
	trace, err := loop.Run(ctx, ask.Request(a.brief("investigate", s, e, room/2), nil))
	a.Calls = trace.Calls
	return err
}

// remind refuses to let the analyst stop early, once.
func (in *investigation) remind(words string) error {
	if in.reminded {
		return nil
	}
	in.reminded = true
	return agent.Refuse("%s", words)
}

func (in *investigation) check(ctx context.Context, arguments struct{ Answer string }) (string, error) {
	c, err := in.Answer(ctx, arguments.Answer)
	if err != nil || !c.Passed {
		return "It fails. " + c.Detail, err
	}
	in.fixed, in.giveaways = true, append(in.giveaways, arguments.Answer)
	return "It passes. " + c.Detail, nil
}

func (in *investigation) report(ctx context.Context, r Report) (string, error) {
	if in.Report = r; len(r.Lessons) == 0 {
		return "", nil
	}
	if !in.fixed {
		return "", in.remind("no answer has passed check yet, and until one does your report will not be used")
	}
	for _, secret := range in.giveaways {
		if quotes(r.lessons(), secret) {
			return "", agent.Refuse("a lesson holds %q, which gives this task's answer away; say it in other words, and teach the method", secret)
		}
	}
	if in.Retry != nil {
		files := maps.Clone(in.skill.Files)
		files[skill.Main] += "\n\n## Lessons\n\n" + r.lessons()
		taught, err := skill.FromFiles(files)
		if err != nil {
			return "", agent.Refuse("the lessons cannot go in a skill: %v", err)
		}
		c, err := in.Retry(ctx, taught)
		if in.retried++; err != nil || !c.Passed && in.retried == retries {
			return "The agent failed again.", err
		} else if !c.Passed {
			return "", agent.Refuse("the agent tried again with these lessons, and failed; you may report once more. %s", c.Detail)
		}
	}
	in.Status = Proved
	in.tellsAnswer = slices.ContainsFunc(in.giveaways, func(secret string) bool { return quotes(r.Finding, secret) })
	return "Proved.", nil
}

// quotes reports whether text holds a secret that is not part of a longer word
// or number. Letter case counts only for a single letter, since "a" is a word.
func quotes(text, secret string) bool {
	if secret = strings.TrimSpace(secret); utf8.RuneCountInString(secret) > 1 {
		text, secret = strings.ToLower(text), strings.ToLower(secret)
	}
	// Scripts without letter case have no spaces to go by.
	joins := func(r rune) bool { return unicode.IsDigit(r) || unicode.IsUpper(r) || unicode.IsLower(r) }
	for from := 0; secret != ""; from++ {
		at := strings.Index(text[from:], secret)
		if at < 0 {
			break
		}
		from += at
		before, _ := utf8.DecodeLastRuneInString(text[:from])
		after, _ := utf8.DecodeRuneInString(text[from+len(secret):])
		if !joins(before) && !joins(after) {
			return true
		}
	}
	return false
}
