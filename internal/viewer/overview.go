package viewer

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/skim"
	"github.com/assay/assay/internal/store"
)

const (
	curvePoints = 120
	// A page draws no more rewards than this, and lists no more causes of failure.
	mostCharted, mostCauses = 16, 40
)

type overviewPage struct {
	frame
	Run       store.Run
	Estimator string
	Summary   assay.Summary // zero unless `assay score` finished it
	Included  string        // what an offline file holds
	Reports   []listed[store.Report]

	// From tallies, which are of a sample unless Exact.
	Exact                                 bool
	Rollouts, Conflicts, Dropped, Missing int
	Reward                                float64
	Rewards                               []rewardRow
	Failures                              []failureRow
	Curves                                []chart
	Tallied, CurveNote                    string

	// From the sample.
	Histograms, Lengths []chart
	Columns             []reward
	Matrix              [][]heat
	Sampled, Measured   string
}

type rewardRow struct {
	reward
	Values           skim.Tally
	Missing, Stopped int
}

type failureRow struct {
	Reward, Cause string
	Count         int
}

// heat is a cell of the conflict matrix, with its shade from 0 to 4.
type heat struct {
	Share float64
	Shade int
}

func (s *site) overview(ctx context.Context, run store.Run) (*overviewPage, error) {
	sample, err := s.sample(ctx, run)
	if err != nil {
		return nil, err
	}
	tallies, span, err := s.store.Tallies(ctx, run, curvePoints)
	if err != nil {
		return nil, err
	}
	recipe := readRecipe(run.Recipe)
	p := &overviewPage{frame: s.runFrame("overview", runTitle(run), s.runLink(run), run, ""), Run: run, Tallied: sample.basis(run.Results)}
	p.Exact = tallies != nil || len(sample.groups) == run.Results
	if tallies == nil {
		tallies, span = sample.tallies(curvePoints / 4)
		p.Tallied = sample.basis(len(sample.groups))
	}
	_ = json.Unmarshal(run.Summary, &p.Summary) // most runs have none until they end
	p.Estimator = cmp.Or(p.Summary.Estimator, recipe.method())

	rewards := p.count(tallies, &recipe)
	rewards = rewards[:min(len(rewards), mostCharted)]
	p.drawCurves(tallies, span, rewards)
	p.drawSample(sample, rewards)
	return p, nil
}

// count fills in the tables, and returns the rewards that the run has.
func (p *overviewPage) count(tallies skim.Tallies, recipe *recipe) []reward {
	totals, names := skim.Tallies{}, map[string]bool{}
	for key, t := range tallies {
		key.Step = 0
		totals.At(key).Merge(*t)
		if key.Reward != "" {
			names[key.Reward] = true
		}
	}
	missing := map[string]int{}
	for key, t := range totals {
		if key.Kind == skim.Missing || key.Kind == skim.Rejected {
			p.Failures = append(p.Failures, failureRow{key.Reward, key.Cause, t.N})
			missing[key.Reward] += t.N
		}
	}
	slices.SortFunc(p.Failures, func(a, b failureRow) int {
		return cmp.Or(b.Count-a.Count, cmp.Compare(a.Reward, b.Reward), cmp.Compare(a.Cause, b.Cause))
	})
	p.Failures = p.Failures[:min(len(p.Failures), mostCauses)]

	total := func(kind skim.Kind, reward string) skim.Tally {
		return *totals.At(skim.Key{Kind: kind, Reward: reward})
	}
	p.Rollouts, p.Reward = int(total(skim.Groups, "").Total), total(skim.Values, "").Mean()
	p.Conflicts, p.Dropped = total(skim.Conflicts, "").N, total(skim.Dropped, "").N
	rewards := recipe.among(names)
	for _, r := range rewards {
		p.Rewards = append(p.Rewards, rewardRow{r, total(skim.Values, r.Name), missing[r.Name], total(skim.Stopped, r.Name).N})
		p.Missing += missing[r.Name]
	}
	return rewards
}

func (p *overviewPage) drawCurves(tallies skim.Tallies, span int64, rewards []reward) {
	var steps []int64
	missing := map[int64]int{}
	for key, t := range tallies {
		if key.Kind == skim.Groups && key.Step != skim.NoStep && t.Total > 0 {
			steps = append(steps, key.Step)
		} else if key.Kind == skim.Missing {
			missing[key.Step] += t.N
		}
	}
	if slices.Sort(steps); len(steps) < 2 {
		return
	}
	if span > 1 {
		p.CurveNote = fmt.Sprintf("Each point pools %s steps.", prose.Number(int(span)))
	}
	at := func(step int64, kind skim.Kind, reward string) *skim.Tally {
		return tallies.At(skim.Key{Step: step, Kind: kind, Reward: reward})
	}
	draw := func(title string, format func(float64) string, of func(step int64) (y, reach float64)) {
		var levels []level
		for _, step := range steps {
			if y, reach := of(step); !math.IsNaN(y) {
				levels = append(levels, level{point{float64(step), y}, reach, fmt.Sprintf("step %d: %s", step, format(y))})
			}
		}
		if len(levels) > 0 {
			c := curve(title, levels, format)
			c.Note = format(levels[0].y) + " → " + format(levels[len(levels)-1].y)
			p.Curves = append(p.Curves, c)
		}
	}
	for _, r := range withSum(rewards) {
		draw(cmp.Or(r.Name, summed), number, func(step int64) (float64, float64) {
			t := at(step, skim.Values, r.Name)
			return t.Mean(), 2 * t.Std() / math.Sqrt(float64(t.N))
		})
	}
	rate := func(title string, total int, n func(step int64) int) {
		if total > 0 {
			draw(title, percent, func(step int64) (float64, float64) { return float64(n(step)) / at(step, skim.Groups, "").Total, 0 })
		}
	}
	rate("Rollouts in conflict", p.Conflicts, func(step int64) int { return at(step, skim.Conflicts, "").N })
	rate("Missing scores per rollout", p.Missing, func(step int64) int { return missing[step] })
}

const summed = "Summed reward"

// withSum puts the summed reward, which has no name, before several rewards.
func withSum(rewards []reward) []reward {
	if len(rewards) < 2 {
		return rewards
	}
	return append([]reward{{}}, rewards...)
}

func (p *overviewPage) drawSample(sample *sample, rewards []reward) {
	p.Sampled, p.Measured = sample.basis(len(sample.groups)), sample.basis(sample.measured)
	draw := func(title string, of measure) {
		if values := sample.values(of); len(values) > 0 {
			p.Histograms = append(p.Histograms, histogram(title, values))
		}
		if points, correlation := sample.byLength(of); len(points) > 0 {
			p.Lengths = append(p.Lengths, lengthCurve(title, points, correlation))
		}
	}
	for _, r := range withSum(rewards) {
		draw(cmp.Or(r.Name, summed), scoreOf(r.Name))
	}
	draw("Advantage, if kept", advantageOf)

	if p.Columns = slices.DeleteFunc(slices.Clone(rewards), func(r reward) bool { return r.Gate }); len(p.Columns) < 2 {
		return
	}
	for _, shares := range sample.conflicts(p.Columns) {
		row := make([]heat, len(shares))
		for i, share := range shares {
			if row[i].Share = share; share > 0 {
				row[i].Shade = min(int(share*6)+1, 4)
			}
		}
		p.Matrix = append(p.Matrix, row)
	}
}
