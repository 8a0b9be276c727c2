package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/judge/pairwise"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/reward/rewardtest"
	"github.com/assay/assay/internal/stats"
)

// ring measures how well each pairwise schedule ranks a group under a noisy,
// position-biased judge. Every schedule meets the same groups and verdicts.
func ring(s *session) error {
	const groups = 500
	s.row("group\tschedule\tcalls per group\tSpearman, %d groups\t", groups)
	for _, n := range []int{8, 16} {
		rng := rand.New(rand.NewPCG(1, uint64(n)))
		contests := make([]contest, groups)
		for i := range contests {
			contests[i] = newContest(rng, n)
		}
		for _, schedule := range []string{"ring", "both_orders", "anchor"} {
			correlations, calls, err := judgeContests(schedule, contests)
			if err != nil {
				return err
			}
			mean, margin := interval(correlations)
			verdict := ""
			if schedule == "ring" {
				verdict = s.verdict(mean >= 0.77, "0.77")
			}
			s.row("%d\t%s\t%d\t%.3f ± %.3f\t%s", n, schedule, calls/groups, mean, margin, verdict)
		}
	}
	return nil
}

// A contest is a group's true qualities, and what the judge would say of each pair.
type contest struct {
	quality []float64
	margins [][]int // [first][second]
}

// newContest draws a judge that errs about each answer, each pair and each call.
func newContest(rng *rand.Rand, n int) contest {
	c := contest{make([]float64, n), make([][]int, n)}
	seen := make([]float64, n)
	for i := range n {
		c.quality[i], c.margins[i] = rng.NormFloat64(), make([]int, n)
		seen[i] = c.quality[i] + 0.3*rng.NormFloat64()
	}
	bias := 0.5 + 0.3*rng.NormFloat64()
	call := func(lead float64) int { return int(max(-2, min(math.Round(lead+bias+0.8*rng.NormFloat64()), 2))) }
	for i := range n {
		for j := range i {
			lead := seen[i] - seen[j] + 0.5*rng.NormFloat64()
			c.margins[i][j], c.margins[j][i] = call(lead), call(-lead)
		}
	}
	return c
}

// judgeContests scores each contest with the real reward, and returns its correlation with the truth.
func judgeContests(schedule string, contests []contest) (correlations []float64, calls int, err error) {
	server := &mock.Server{Script: func(r *mock.Request) mock.Reply { return playJudge(r, contests) }}
	env, done, err := modelEnv(scriptedKeys, server)
	if err != nil {
		return nil, 0, err
	}
	defer done()
	scorer, err := rewardtest.Build(new(pairwise.Settings), "schedule: "+schedule, env)
	if err != nil {
		return nil, 0, err
	}
	for id, c := range contests {
		g := &assay.Group{ID: strconv.Itoa(id), Prompt: []assay.Message{{Role: "user", Content: strconv.Itoa(id)}}}
		for i := range c.quality {
			g.Rollouts = append(g.Rollouts, assay.Rollout{Text: strconv.Itoa(i)})
		}
		scores, err := scorer.Score(context.Background(), g)
		if err != nil {
			return nil, 0, err
		}
		var values []float64
		for _, score := range scores {
			if score.Value == nil {
				return nil, 0, fmt.Errorf("group %d: %s", id, score.Error)
			}
			values = append(values, *score.Value)
		}
		correlations = append(correlations, spearman(values, c.quality))
	}
	return correlations, server.Stats().Requests, nil
}

// playJudge gives every criterion the drawn margin. A request's texts are the indexes of that.
func playJudge(r *mock.Request, contests []contest) mock.Reply {
	data := judgetest.Data(r)
	index := func(name string) int {
		i, _ := strconv.Atoi(data[name])
		return i
	}
	margin := contests[index("question")].margins[index("response A")][index("response B")]
	grade := []string{"B clearly", "B slightly", "tie", "A slightly", "A clearly"}[margin+2]
	criterion := map[string]any{"principle": "need", "criterion": "", "tier": "core", "reason": "", "verdict": grade}
	return mock.Reply{JSON: map[string]any{"intent": "", "differences": "", "criteria": []any{criterion, criterion, criterion}}}
}

// spearman returns the correlation of ranks, and 0 if one side is all ties.
func spearman(xs, ys []float64) float64 {
	var c stats.Correlation
	for i := range xs {
		c.Add(centredRank(xs, i), centredRank(ys, i))
	}
	rho, _ := c.Pearson()
	return rho
}

// centredRank counts the values below one, less those above. Rounding error breaks no tie.
func centredRank(xs []float64, i int) (rank float64) {
	for _, x := range xs {
		if gap := xs[i] - x; math.Abs(gap) > 1e-9 {
			rank += math.Copysign(1, gap)
		}
	}
	return rank
}
