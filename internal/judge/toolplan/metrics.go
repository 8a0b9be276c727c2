package toolplan

import (
	"slices"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
)

// Metrics describe the answers of a run. A figure with nothing to average is nil.
type Metrics struct {
	// Answers counts those with a value, which all but JudgeFailures are about.
	Answers       int `json:"answers"`
	JudgeFailures int `json:"judge_failures"`
	// FinalScore is the mean value, from 0 to 100.
	FinalScore *float64 `json:"final_score"`
	// SuccessRate is the share of all calls that succeeded.
	SuccessRate *float64 `json:"success_rate"`
	// MissedImages is the mean number of misses in an answer.
	MissedImages *float64 `json:"missed_images"`
	// Adoption is the share of answers that call each tool, well or badly.
	Adoption     map[string]float64 `json:"adoption"`
	Calls        int                `json:"calls"`
	InvalidCalls int                `json:"invalid_calls"`
	// WithoutCalls includes the Empty answers.
	WithoutCalls  int `json:"without_calls"`
	Empty         int `json:"empty"`
	CaptionJudged int `json:"caption_judged"`
}

// ToolNames lists the tools in the recipe's order. Call it only after New.
func (s *Settings) ToolNames() []string { return s.syntax.names() }

// Measure returns the metrics of this reward's scores, but for any that were
// skipped. Call it only after New.
func (s *Settings) Measure(scores []assay.Score) Metrics {
	m := Metrics{Adoption: map[string]float64{}}
	var values, successes, misses float64
	adopters := map[string]int{}
	for _, score := range scores {
		if score.Value == nil {
			if !score.Skipped {
				m.JudgeFailures++
			}
			continue
		}
		m.Answers++
		values += 100 * *score.Value
		ballots := ballotsOf(score.Evidence)
		if len(ballots) == 0 {
			m.Empty++
			m.WithoutCalls++
			continue
		}
		// What judges found is averaged over the votes. What code found is the same in each.
		for _, ballot := range ballots {
			successes += float64(count(ballot["succeeded"])) / float64(len(ballots))
			misses += float64(len(jsonx.Objects(ballot["missed"]))) / float64(len(ballots))
		}
		first := ballots[0]
		m.Calls += count(first["made"])
		m.InvalidCalls += count(first["invalid"])
		if count(first["made"]) == 0 {
			m.WithoutCalls++
		}
		if first["caption_judged"] == true {
			m.CaptionJudged++
		}
		for _, tool := range s.ToolNames() {
			if slices.ContainsFunc(jsonx.Objects(first["calls"]), func(c assay.Evidence) bool { return c["tool"] == tool }) {
				adopters[tool]++
			}
		}
	}
	m.FinalScore, m.SuccessRate, m.MissedImages = ratio(values, m.Answers), ratio(successes, m.Calls), ratio(misses, m.Answers)
	if m.Answers > 0 {
		for _, tool := range s.ToolNames() {
			m.Adoption[tool] = *ratio(float64(adopters[tool]), m.Answers)
		}
	}
	return m
}

// ballotsOf returns the evidence of each vote that read a plan.
func ballotsOf(evidence assay.Evidence) []assay.Evidence {
	return slices.DeleteFunc(append(jsonx.Objects(evidence["votes"]), evidence), func(e assay.Evidence) bool { return e["made"] == nil })
}

func count(v any) int {
	x, _ := assay.Number(v)
	return int(x)
}

func ratio(sum float64, n int) *float64 {
	if n == 0 {
		return nil
	}
	return new(sum / float64(n))
}
