package distill

import (
	"context"
	"fmt"
	"slices"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/skill"
	"github.com/assay/assay/internal/skill/patch"
	"github.com/assay/assay/internal/stats"
)

// A Candidate is one skill made from the reports.
type Candidate struct {
	// Edits were made to the start, and then Repairs to what came of them.
	Edits   []patch.Edit `json:"edits"`
	Repairs []patch.Edit `json:"repairs,omitempty"`
	// Withheld are the edits that were lost on the way, each with its reason.
	Withheld []patch.Withheld `json:"withheld,omitempty"`
	// Levels hold the proposals, and then the patches after each round of merges.
	Levels [][]patch.Patch `json:"levels"`
	// Missing counts the calls that got no usable reply.
	Missing []assay.Failure `json:"missing,omitempty"`
	Trial   *Comparison     `json:"trial,omitempty"`

	skill *skill.Skill
}

// Reasons to withhold an edit, besides those of package patch.
const (
	LeftOut     patch.Reason = "left out by a merge"
	Unsupported patch.Reason = "too little support"
	Invalid     patch.Reason = "breaks the skill's limits"
)

// editsPerReport bounds a proposal: a file and its link for each of three lessons.
const editsPerReport = 6

// An evolution makes one candidate.
type evolution struct {
	*Distiller
	*Candidate
	asker asker
	start *skill.Skill
	title string
}

// A step is what some calls came to. Steps run at once, and are recorded in order.
type step struct {
	patches  []patch.Patch
	withheld []patch.Withheld
	failures []failedCall
}

type failedCall struct{ what, failure string }

// fail notes a call's failure, and returns any other error.
func (s *step) fail(what string, err error) error {
	words, err := failure(err)
	if words != "" {
		s.failures = append(s.failures, failedCall{what, words})
	}
	return err
}

// record keeps the losses of some steps, and returns their patches that have edits.
func (e *evolution) record(steps ...step) (patches []patch.Patch) {
	for _, s := range steps {
		patches = append(patches, s.patches...)
		e.Withheld = append(e.Withheld, s.withheld...)
		for _, f := range s.failures {
			e.Missing = stats.CountError(e.Missing, f.what, f.failure)
		}
	}
	return slices.DeleteFunc(patches, func(p patch.Patch) bool { return len(p.Edits) == 0 })
}

func (e *evolution) run(ctx context.Context, analyses []*Analysis) error {
	reports := slices.DeleteFunc(slices.Clone(analyses), func(a *Analysis) bool { return !a.counts() })
	proposals, err := each(ctx, e.Distiller, e.title+"Proposing patches", len(reports), func(ctx context.Context, i int) (step, error) {
		return e.propose(ctx, reports[i])
	})
	if err != nil {
		return err
	}
	edits, err := e.mergeAll(ctx, e.record(proposals...))
	if err != nil {
		return err
	}
	edits = slices.DeleteFunc(edits, func(edit patch.Edit) bool {
		rare := len(edit.Sources) < e.MinSupport
		if rare {
			e.Withheld = append(e.Withheld, patch.Withheld{Edit: edit, Reason: Unsupported, Detail: fmt.Sprintf("%d of %d", len(edit.Sources), e.MinSupport)})
		}
		return rare
	})
	var last step
	applied, err := e.apply(ctx, e.start, edits, &last)
	if e.record(last); err != nil {
		return err
	}
	return e.validate(ctx, applied)
}

// propose turns one report into a patch that applies, without sight of any other.
func (e *evolution) propose(ctx context.Context, a *Analysis) (s step, err error) {
	p, err := e.askForPatch(ctx, "propose", e.start, editsPerReport, func(p judge.Prompt) judge.Prompt {
		if !a.tellsAnswer {
			p = p.Data("finding", a.Finding)
		}
		return p.Data("lessons", a.lessons())
	})
	if err != nil {
		err = s.fail("proposing from "+a.ID, err)
		return s, err
	}
	for i := range p.Edits {
		p.Edits[i].Sources = []string{a.ID}
	}
	applied, err := e.apply(ctx, e.start, p.Edits, &s)
	s.patches = []patch.Patch{{Reasoning: p.Reasoning, Edits: applied.Applied}}
	return s, err
}

func editor(role string) judge.Prompt {
	return judge.NewPrompt(instructions(role), patch.Guide,
		fmt.Sprintf("%s must stay under %d lines, and any other file under %d. Long detail belongs in references/.", skill.Main, mainLines, otherLines))
}

func (e *evolution) askForPatch(ctx context.Context, role string, s *skill.Skill, most int, rest func(judge.Prompt) judge.Prompt) (patch.Patch, error) {
	return fitting(ctx, e.asker, func(ctx context.Context, room int) (patch.Patch, error) {
		return judge.Ask[patch.Patch](ctx, e.asker.Juror, rest(showSkill(editor(role), s, room*3/4)), patch.Schema(most), nil)
	})
}
