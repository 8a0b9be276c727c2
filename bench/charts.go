package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/ground/steps"
	"github.com/assay/assay/internal/ground/steps/stepstest"
	"github.com/assay/assay/internal/reward/rewardtest"
)

// charts sets gated best-of-8 beside ungated on drawn charts, under scripted
// models, as more of the extracted facts are corrupted. It writes docs/charts.svg.
func charts(s *session) error {
	problems := stepstest.Problems(1, 200, 8)
	env, done, err := scriptedEnv(stepstest.Script(problems))
	if err != nil {
		return err
	}
	defer done()
	match, matchErr := rewardtest.Build(new(steps.Settings), "reliability: match", env)
	audit, auditErr := rewardtest.Build(new(steps.Settings), "reliability: audit", env)
	if err := cmp.Or(matchErr, auditErr); err != nil {
		return err
	}
	var panels []panel
	var experiment steps.Experiment
	s.row("damage\tratio\tchanged\tungated\tmatch\taudit\tmatch less ungated\t")
	for _, damage := range []steps.Damage{steps.Flip, steps.Drop} {
		p := panel{title: "Best-of-8 accuracy, by the share of facts hit: " + string(damage), at: steps.Ratios[:], curves: []curve{{name: "ungated"}, {name: "gated, match"}, {name: "gated, audit"}}}
		for _, ratio := range steps.Ratios {
			ctx, trial := experiment.Trial(context.Background(), damage, ratio)
			matched, ungated, err := bestOfCharts(ctx, match, problems)
			if err != nil {
				return err
			}
			facts, changed := trial.Facts()
			audited, _, err := bestOfCharts(ctx, audit, problems)
			if err != nil {
				return err
			}
			gains := make([]float64, len(problems))
			for i := range gains {
				gains[i] = matched[i] - ungated[i]
			}
			for i, runs := range [][]float64{ungated, matched, audited} {
				p.curves[i].steps = append(p.curves[i].steps, runs)
			}
			verdict := ""
			if gain, margin := interval(gains); ratio == 0 {
				verdict = s.verdict(gain > margin, "gated beats ungated")
			}
			s.row("%s\t%g\t%.2f\t%s\t%s\t%s\t%s\t%s", damage, ratio, float64(changed)/float64(facts), spread(ungated), spread(matched), spread(audited), spread(gains), verdict)
		}
		panels = append(panels, p)
	}
	var random, oracle []float64
	for _, p := range problems {
		random, oracle = append(random, fairPick(make([]float64, len(p.Right)), p.Right)), append(oracle, 0)
		if slices.Contains(p.Right, true) {
			oracle[len(oracle)-1] = 1
		}
	}
	s.row("random pick %s, oracle %s", spread(random), spread(oracle))
	return os.WriteFile("docs/charts.svg", plot(panels), 0o666)
}

// bestOfCharts returns, for each problem, the chance that the best response is right.
func bestOfCharts(ctx context.Context, scorer assay.Scorer, problems []*stepstest.Problem) (gated, ungated []float64, err error) {
	for _, p := range problems {
		scores, err := scorer.Score(ctx, &p.Group)
		if err != nil {
			return nil, nil, err
		}
		var with, without []float64
		for _, score := range scores {
			if score.Value == nil {
				return nil, nil, fmt.Errorf("%s: %s", p.ID, score.Error)
			}
			with, without = append(with, *score.Value), append(without, score.Evidence["ungated"].(float64))
		}
		gated, ungated = append(gated, fairPick(with, p.Right)), append(ungated, fairPick(without, p.Right))
	}
	return gated, ungated, nil
}

// fairPick is the share of the top scorers that are right: what a tie settled by lot earns on average.
func fairPick(scores []float64, right []bool) float64 {
	var tied, wins float64
	top := slices.Max(scores)
	for i, score := range scores {
		if top-score > 1e-12 {
			continue
		}
		if tied++; right[i] {
			wins++
		}
	}
	return wins / tied
}
