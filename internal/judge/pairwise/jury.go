package pairwise

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/slots"
)

// A style has one juror judge one matter. Its error is for [judge.Missing].
type style func(context.Context, judge.Juror, matter) (verdict, error)

// A matter is two responses in one order, and what to judge them by.
type matter struct {
	rubric *rubric
	group  *assay.Group
	a, b   string
	// rollouts are the first that have those texts.
	rollouts [2]*assay.Rollout
}

// prompt lays the matter out, with what is most widely shared first.
func (m matter) prompt(instructions string) judge.Prompt {
	return judge.NewPrompt(instructions, m.rubric.principles).Question(m.group).Data("response A", m.a).Data("response B", m.b)
}

// A verdict is a margin in favour of response A, and the grounds for it.
type verdict struct {
	margin  float64
	grounds assay.Evidence
}

// maxMargin is the margin of a clear win.
const maxMargin = 2

func clip(margin float64) float64 { return max(-maxMargin, min(margin, maxMargin)) }

func sign(x float64) float64 { return float64(cmp.Compare(x, 0)) }

// A ballot is one juror's verdict or, if failure has an error, why there is none.
type ballot struct {
	verdict
	model   string
	failure assay.Score
}

func (b ballot) lost() bool { return b.failure.Error != "" }

// A pair is the indexes of two texts, in the order shown.
type pair struct{ a, b int }

// A comparison is the jury's finding on a pair.
type comparison struct {
	pair
	ballots []ballot
	// settled reports that enough ballots came in to give a margin.
	settled bool
	margin  float64
}

// A jury is a panel that judges in one style.
type jury struct {
	panel  judge.Panel
	jurors []judge.Juror
	style  style
}

// compare puts every pair to every juror at once.
func (j *jury) compare(ctx context.Context, r *rubric, g *assay.Group, texts []string, textOf []int, pairs []pair) ([]comparison, error) {
	first := func(text int) *assay.Rollout { return &g.Rollouts[slices.Index(textOf, text)] }
	size := len(j.jurors)
	ballots, err := slots.All(ctx, len(pairs)*size, func(ctx context.Context, i int) (b ballot, err error) {
		p, juror := pairs[i/size], j.jurors[i%size]
		b.model = juror.Model.Label()
		if b.verdict, err = j.style(ctx, juror, matter{r, g, texts[p.a], texts[p.b], [2]*assay.Rollout{first(p.a), first(p.b)}}); err != nil {
			b.failure, err = judge.Missing(err)
		}
		return b, err
	})
	if err != nil {
		return nil, err
	}
	comparisons := make([]comparison, len(pairs))
	for i, p := range pairs {
		c := comparison{pair: p, ballots: ballots[i*size : (i+1)*size]}
		c.margin, c.settled = j.tally(c.ballots)
		comparisons[i] = c
	}
	return comparisons, nil
}

func (j *jury) tally(ballots []ballot) (margin float64, settled bool) {
	var votes []float64
	for _, b := range ballots {
		switch {
		case b.lost():
		case j.panel.Combine == "majority":
			votes = append(votes, sign(b.margin)) // graded margins seldom repeat
		default:
			votes = append(votes, b.margin)
		}
	}
	if margin, settled = j.panel.Tally(votes, len(ballots)); math.Abs(margin) < noise {
		margin = 0
	}
	return margin, settled
}
