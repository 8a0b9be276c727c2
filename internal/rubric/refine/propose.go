package refine

import (
	"cmp"
	"context"
	_ "embed" // for the prompt
	"fmt"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/export"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/rubric"
)

//go:embed propose.txt
var instructions string

const (
	maxEdits = 3
	// maxText bounds each text of a miss, and maxRecalled the failed proposals that are shown.
	maxText     = 1500
	maxRecalled = 8
)

type suggestion struct {
	Diagnosis  string
	Candidates []struct{ Edits []rubric.Edit }
}

// propose asks for a version's children. If the model has no room for all the misses, it gets half.
func (s *Search) propose(ctx context.Context, round int, v *version, misses []Miss) ([]*Proposal, error) {
	return llm.OrShorter(ctx, len(misses) > 1,
		func(ctx context.Context) ([]*Proposal, error) { return s.proposeFor(ctx, round, v, misses) },
		func() ([]*Proposal, error) { return s.propose(ctx, round, v, misses[:len(misses)/2]) })
}

func (s *Search) proposeFor(ctx context.Context, round int, v *version, misses []Miss) ([]*Proposal, error) {
	schema := llm.Object(
		llm.Field("diagnosis", llm.Text("what the misses have in common")),
		llm.Field("candidates", llm.Array(llm.Object(llm.Field("edits", llm.Array(rubric.EditSchema(), 1, maxEdits))), 1, s.children)),
	)
	j, prompt := judge.Sole(s.proposer), s.prompt(v, misses)
	j.Vote = v.asked
	reply, err := judge.Ask[suggestion](ctx, j, prompt, schema, nil)
	if err != nil {
		return nil, err
	}
	asked, _ := export.Asked(j.Request(prompt, schema)) // a miss is shown without its images
	proposals := make([]*Proposal, len(reply.Candidates))
	for i, c := range reply.Candidates {
		for k, e := range c.Edits {
			c.Edits[k] = e.Named()
		}
		proposals[i] = &Proposal{Round: round, Parent: v.Hash(), Diagnosis: reply.Diagnosis, Edits: c.Edits, Prompt: asked}
	}
	return proposals, nil
}

func (s *Search) prompt(v *version, misses []Miss) judge.Prompt {
	p := judge.NewPrompt(instructions)
	if s.judge.Labels == nil {
		p = p.Say("The judge compares two responses, by criteria that it derives from the rules.")
	} else {
		p = p.Say("The judge gives a response one of these labels, from worst to best: " + strings.Join(s.judge.Labels, ", ") + ".")
	}
	p = p.Data("rules", cmp.Or(v.String(), "(none yet)"))
	for n, m := range misses {
		p = m.Show(p, n+1)
	}
	if failed := recall(v.offspring); failed != "" {
		p = p.Say("These edits have been proposed already. Propose something else.").Data("earlier edits", failed)
	}
	return p.Say("Give your diagnosis, and at most " + prose.Count(s.children, "candidate") + ".")
}

// Show adds a miss to a prompt as the nth, counting from 1.
func (m Miss) Show(p judge.Prompt, n int) judge.Prompt {
	asked := new(assay.Group)
	for _, turn := range m.Case.Group.Prompt {
		turn.Content = prose.Abridge(turn.Content, maxText)
		asked.Prompt = append(asked.Prompt, turn)
	}
	p = p.Say(fmt.Sprintf("Miss %d: %s.", n, m.kind)).QuestionText(asked)
	names := []string{"better response", "worse response"}
	if len(m.responses) == 1 {
		names = []string{"response"}
	}
	for k, i := range m.responses {
		p = p.Data(names[k], prose.Abridge(judge.Response(&m.Case.Group.Rollouts[i]), maxText))
	}
	return p.Data("the judge's reasons", prose.Abridge(m.grounds, maxText))
}

// recall lists the latest proposals, each with its fate.
func recall(proposals []*Proposal) string {
	var lines []string
	for _, p := range proposals[max(len(proposals)-maxRecalled, 0):] {
		var edits []string
		for _, e := range p.Edits {
			edits = append(edits, prose.Shorten(e.Op+" "+e.ID+": "+e.Text, 200))
		}
		lines = append(lines, strings.Join(edits, "; ")+" ("+cmp.Or(p.Rejected, "kept")+")")
	}
	return strings.Join(lines, "\n")
}
