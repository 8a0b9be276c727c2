package generate

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge/pointwise"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/settings"
)

// minCalibration is the mean score below which a query is beyond the models.
const minCalibration = 0.5

// calibrate grades the answers by the rubric, twice. It returns why the rubric will not do, or "".
func (j *job) calibrate(ctx context.Context) (string, error) {
	mean, first, err := j.grade(ctx, j.Answers, 0)
	if err != nil {
		return "", err
	}
	if j.Calibration = &mean; mean < minCalibration {
		return tooHard, nil
	}
	_, second, err := j.grade(ctx, j.Answers, 0.7)
	if err != nil {
		return "", err
	}
	// Different facts can go together in so few answers, so that costs one rewrite and never the rubric.
	if j.Faults = unstable(first, second); j.Result.Rounds == 1 && !j.lastRound() {
		j.Faults = append(j.Faults, tracking(first)...)
	}
	if len(j.Faults) > 0 {
		return unsound, nil
	}
	baseline := mean
	if j.shown > 0 {
		if baseline, _, err = j.grade(ctx, j.unaided, 0); err != nil {
			return "", err
		}
	}
	j.Baseline = &baseline
	return "", nil
}

// grade gives the rubric, as it will be written, to the reward that will read
// it. It returns the mean score and grades[item][answer].
func (j *job) grade(ctx context.Context, answers []Answer, temperature float64) (mean float64, grades [][]float64, err error) {
	var keys pointwise.Rubric
	if err := (settings.Node{}).Decode(&keys); err != nil {
		return 0, nil, err
	}
	keys.Temperature = &temperature
	scorer, err := keys.New(reward.Env{Model: func(string) (*llm.Model, error) { return j.Reviewer, nil }})
	if err != nil {
		return 0, nil, err
	}
	rubric, err := json.Marshal(j.Rubric)
	if err != nil {
		return 0, nil, err
	}
	g := &assay.Group{Prompt: j.query.Prompt, Fields: map[string]any{"rubric": string(rubric)}}
	for _, a := range answers {
		g.Rollouts = append(g.Rollouts, assay.Rollout{Text: a.Text})
	}
	scores, err := scorer.Score(ctx, g)
	if err != nil {
		return 0, nil, err
	}
	grades = make([][]float64, len(j.Rubric))
	for _, score := range scores {
		if score.Value == nil {
			return 0, nil, &llm.Failure{Cause: "calibrating, by " + j.Reviewer.Label(), Detail: score.Error}
		}
		mean += *score.Value
		items, _ := score.Evidence["criteria"].([]any) // none for an answer that is all thinking
		for i, item := range items {
			grades[i] = append(grades[i], item.(assay.Evidence)["grade"].(float64))
		}
	}
	return mean / float64(len(scores)), grades, nil
}

// unstable faults the items whose two grades differ on over a third of the answers.
func unstable(first, second [][]float64) (faults []string) {
	for i, grades := range first {
		changed := 0
		for a, grade := range grades {
			if grade != second[i][a] {
				changed++
			}
		}
		if 3*changed > len(grades) {
			faults = append(faults, fmt.Sprintf("item %d was graded differently on a second reading of %d in %d answers", i+1, changed, len(grades)))
		}
	}
	return faults
}

// tracking faults the items that always get the grade of an earlier one. That
// says nothing unless the grades vary, by more than one model's answers can explain.
func tracking(grades [][]float64) (faults []string) {
	for i, own := range grades {
		count, commonest := map[float64]int{}, 0
		for _, grade := range own {
			count[grade]++
			commonest = max(commonest, count[grade])
		}
		twin := slices.IndexFunc(grades[:i], func(other []float64) bool { return slices.Equal(own, other) })
		if twin >= 0 && len(own)-commonest > len(angles) {
			faults = append(faults, fmt.Sprintf("item %d always gets the grade of item %d; merge them, or make them ask for different things", i+1, twin+1))
		}
	}
	return faults
}
