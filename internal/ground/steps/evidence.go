package steps

import (
	"fmt"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
)

// settle gates the verdicts and adds them up. Without a grounding, none is gated.
func (s *scorer) settle(p *problem, sol solution, verdicts []verdict, ground *grounding) assay.Score {
	var (
		base, gated []float64
		rows        []any
		spans       []assay.Span
		right       int
	)
	for t, v := range verdicts {
		step, value := sol.steps[t], v.base
		row := assay.Evidence{"step": t + 1, "text": reward.Excerpt(step.text), "base": v.base, "reason": v.reason}
		if ground != nil && ground.premises[t] != "" {
			value, row["premise"] = s.gate(v.base, ground.reliability), reward.Excerpt(ground.premises[t])
		}
		if row["value"] = value; Right(v.base) {
			right++
		}
		base, gated, rows = append(base, v.base), append(gated, value), append(rows, row)
		spans = append(spans, assay.Span{Start: step.start, End: step.end, Value: value})
	}
	evidence := assay.Evidence{"steps": rows}
	reason := fmt.Sprintf("%d of %s judged right", right, prose.Count(len(base), "step"))
	if sol.answer != "" {
		evidence["extracted"] = reward.Excerpt(sol.answer)
	}
	if p.scene != nil {
		var facts []any
		for _, line := range p.scene.lines() {
			facts = append(facts, reward.Excerpt(line))
		}
		declared := sol.declared()
		evidence["facts"], evidence["declared"] = facts, float64(declared)/float64(len(base))
		s.seen.Add(int64(len(base)))
		s.declared.Add(int64(declared))
	}
	if ground != nil {
		evidence["reliability"], evidence["checklist"], evidence["ungated"] = ground.reliability, ground.author, aggregate(s.Aggregate, base)
		if len(ground.checks) > 0 {
			evidence["checks"] = ground.checks
		}
		reason += fmt.Sprintf("; the premises have a reliability of %.2f", ground.reliability)
	}
	evidence["reason"] = reason
	score := reward.Value(aggregate(s.Aggregate, gated), evidence)
	score.Spans = spans
	return score
}

// Values returns each step's value before and after the gate, from a score that this reward has just given.
func Values(score assay.Score) (base, gated []float64) {
	rows, _ := score.Evidence["steps"].([]any)
	for _, item := range rows {
		row, _ := item.(assay.Evidence)
		b, _ := row["base"].(float64)
		g, _ := row["value"].(float64)
		base, gated = append(base, b), append(gated, g)
	}
	return base, gated
}
