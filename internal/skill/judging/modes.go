package judging

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/slots"
)

// A question is what the judge is asked of a case, and the form of its answer.
type question struct {
	task     string
	form     *llm.Schema
	verdicts []string // those that may come as a bare word
}

// An answer has the fields that its question's form asks for.
type answer struct {
	Reason, Verdict, Confidence string
	Score                       int
	Checklist                   []struct{ Item, Met string }
	Caps                        []string
}

// ask puts the reason before the findings, so that they can follow from it.
func ask(task string, findings ...llm.Property) question {
	reason := llm.Field("reason", llm.Text("the evidence that decides it"))
	confidence := llm.Field("confidence", llm.Enum("low", "medium", "high"))
	return question{task: task, form: llm.Object(slices.Concat([]llm.Property{reason}, findings, []llm.Property{confidence})...)}
}

func choose(task string, verdicts ...string) question {
	q := ask(task, llm.Field("verdict", llm.Enum(verdicts...)))
	q.verdicts = verdicts
	return q
}

// compare is a [pairwise.Comparer]. A win is worth 2, or 1 if the judge's confidence is low.
func (b *bank) compare(ctx context.Context, j judge.Juror, g *assay.Group, first, second *assay.Rollout) (float64, assay.Evidence, error) {
	a, evidence, err := b.hear(ctx, j, b.matter(g, first, second), choose("Which response is better: A or B, or is it a tie?", "A", "B", "tie"))
	if err != nil {
		return 0, evidence, err
	}
	evidence["verdict"] = a.Verdict
	margin := map[string]float64{"A": 2, "B": -2}[a.Verdict]
	if a.Confidence == "low" {
		margin /= 2
	}
	return margin, evidence, nil
}

// maxListed is the number of labels.
const maxListed = 26

// pickBest gives 1 to the response that the judge picks from all, and 0 to the rest.
func (b *bank) pickBest(ctx context.Context, j judge.Juror, g *assay.Group) ([]assay.Score, error) {
	listed := b.shuffled(g, j.Vote)
	everyone := func(s assay.Score) []assay.Score { return slices.Repeat([]assay.Score{s}, len(g.Rollouts)) }
	switch n := len(listed); {
	case n < 2:
		return everyone(reward.Value(0, assay.Evidence{"reason": "no other response differs from it"})), nil
	case n > maxListed:
		return everyone(assay.Missing("too many responses", fmt.Sprintf("%d differ, and a list holds %d; use mode: pairwise", n, maxListed))), nil
	}
	m, labels := b.matter(g, listed...), make([]string, len(listed))
	for i := range labels {
		labels[i] = label(i)
	}
	a, evidence, err := b.hear(ctx, j, m, choose("Which response is the best?", labels...))
	if err != nil {
		score, err := missing(err, evidence)
		return everyone(score), err
	}
	scores := make([]assay.Score, len(g.Rollouts))
	for i := range scores {
		own, position := maps.Clone(evidence), label(slices.Index(m.responses, judge.Response(&g.Rollouts[i])))
		own["position"], own["verdict"] = position, a.Verdict
		scores[i] = reward.Verdict(position == a.Verdict, own)
	}
	return scores, nil
}

// shuffled returns the distinct responses in an order drawn from their texts,
// which therefore says nothing of where they stood in the row.
func (b *bank) shuffled(g *assay.Group, vote int) []*assay.Rollout {
	var prompt strings.Builder
	for _, m := range g.Prompt {
		prompt.WriteString(m.Content)
	}
	salt := sha256.Sum256(fmt.Appendf(nil, "%d %d %s", b.seed, vote, &prompt))
	byLot := map[[sha256.Size]byte]*assay.Rollout{}
	for i := range slices.Backward(g.Rollouts) {
		byLot[sha256.Sum256(append(salt[:], judge.Response(&g.Rollouts[i])...))] = &g.Rollouts[i]
	}
	var listed []*assay.Rollout
	for _, lot := range slices.SortedFunc(maps.Keys(byLot), func(x, y [sha256.Size]byte) int { return bytes.Compare(x[:], y[:]) }) {
		listed = append(listed, byLot[lot])
	}
	return listed
}

// scoreEach scores every response by itself, from 0 to 1.
func (b *bank) scoreEach(ctx context.Context, j judge.Juror, g *assay.Group) ([]assay.Score, error) {
	return slots.All(ctx, len(g.Rollouts), func(ctx context.Context, i int) (assay.Score, error) {
		m := b.matter(g, &g.Rollouts[i])
		if m.responses[0] == "" {
			return reward.Wrong("no answer: the reply is empty, or its think block never closes"), nil
		}
		if given, _ := m.shown["checklist"].([]any); b.byChecklist && len(given) > maxChecklist {
			return assay.Missing("bad checklist", fmt.Sprintf("%d items are more than the limit of %d", len(given), maxChecklist)), nil
		}
		a, evidence, err := b.hear(ctx, j, m, b.grading(m))
		if err != nil {
			return missing(err, evidence)
		}
		value := float64(a.Score) / topScore
		if b.byChecklist {
			met, items := 0, make([]any, len(a.Checklist))
			for k, c := range a.Checklist {
				if items[k] = map[string]any{"item": c.Item, "met": c.Met == "yes"}; c.Met == "yes" {
					met++
				}
			}
			value, evidence["checklist"] = float64(met)/float64(len(items)), items
		}
		return b.capped(ctx, m, value, a.Caps, evidence)
	})
}

const (
	topScore     = 10
	maxChecklist = 100
)

func (b *bank) grading(m *matter) question {
	task, findings := "Score the response from 0, worthless, to 10, flawless.", []llm.Property{llm.Field("score", llm.Range(0, topScore))}
	if b.byChecklist {
		least, most := 1, maxChecklist
		task = "List each thing that the request demands, and say whether the response meets it."
		if given, ok := m.shown["checklist"].([]any); ok {
			least, most = len(given), len(given)
			task = fmt.Sprintf("Say whether the response meets each of the %d items in the resource case/checklist, in order.", len(given))
		}
		item := llm.Object(llm.Field("item", llm.Text("the demand, in a few words")), llm.Field("met", llm.Enum("yes", "no")))
		findings = []llm.Property{llm.Field("checklist", llm.Array(item, least, most))}
	}
	var ids, lines []string
	for _, c := range b.caps {
		if c.When != "" {
			ids, lines = append(ids, c.ID), append(lines, "- "+c.ID+": "+c.When)
		}
	}
	if len(ids) > 0 {
		task += " Under caps, name each of these faults that it has, if any:\n" + judge.Defuse(strings.Join(lines, "\n"))
		findings = append(findings, llm.Field("caps", llm.Array(llm.Enum(ids...), 0, len(ids))))
	}
	return ask(task, findings...)
}

// capped holds a value under each cap that the judge named, and each whose
// verifier rejects the response, whether or not the judge ran it.
func (b *bank) capped(ctx context.Context, m *matter, value float64, named []string, evidence assay.Evidence) (assay.Score, error) {
	incurred, uncapped := map[string]any{}, value
	for _, c := range b.caps {
		applies := slices.Contains(named, c.ID)
		if r, _ := find(m.resources, c.ID); r.verifier != nil {
			scores, err := m.verify(ctx, r)
			if err != nil {
				return assay.Score{}, err
			}
			switch s := scores[0]; {
			case s.Value == nil && s.Cause() != reward.CauseNoReference:
				return assay.Score{Error: s.Error + " (verifier " + c.ID + ", which decides a cap)", Evidence: evidence}, nil
			case s.Value != nil && !s.Unsettled:
				applies = *s.Value <= 0
			}
		}
		if applies {
			value, incurred[c.ID] = min(value, c.Max), c.Max
		}
	}
	if len(incurred) > 0 {
		evidence["caps"], evidence["uncapped"] = incurred, uncapped
	}
	return reward.Value(value, evidence), nil
}

// missing is [judge.Missing], keeping the trace.
func missing(err error, evidence assay.Evidence) (assay.Score, error) {
	score, err := judge.Missing(err)
	maps.Copy(evidence, score.Evidence)
	score.Evidence = evidence
	return score, err
}
