package engine

import (
	"cmp"
	"context"
	"fmt"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge/pairwise"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/settings"
	"github.com/assay/assay/internal/stats"
)

// Doctor probes the recipe's sandbox, workers and models, these with a dozen small
// calls, and reports each finding as it is made. Build the engine without a cache for it.
func (e *Engine) Doctor(ctx context.Context, report func(subject string, f llm.Finding)) {
	on := func(subject string) func(llm.Finding) { return func(f llm.Finding) { report(subject, f) } }
	for _, r := range e.resources {
		if err := r.Start(ctx); err != nil {
			report(r.title, llm.Finding{Name: "starts", Detail: err.Error(), Fatal: true})
		} else {
			r.Probe(ctx, on(r.title))
		}
	}
	for _, m := range e.kit.Models() {
		about := on("model " + m.Label())
		if e.scalar[m] != nil || m.Probe(ctx, about) {
			about(judgeKnownPairs(ctx, m.Model, e.scalar[m]))
		}
	}
}

// knownPairs are a question, a right response and a wrong one.
var knownPairs = [][3]string{
	{"What is 17 + 26?", "17 + 26 is 43.", "17 + 26 is 53."},
	{"Name the largest planet, in one word.", "Jupiter", "What a wonderful question! The largest planet is without doubt Mars."},
	{"水在标准大气压下多少摄氏度沸腾？", "100 摄氏度。", "大约 60 摄氏度就会沸腾。"},
}

// judgeKnownPairs asks a chat model or, if scalar is not nil, that reward.
func judgeKnownPairs(ctx context.Context, m *llm.Model, scalar assay.Scorer) llm.Finding {
	failed := func(detail string) llm.Finding { return llm.Finding{Name: "known pairs", Fatal: true, Detail: detail} }
	scorer, err := scalar, error(nil)
	if scorer == nil {
		if scorer, err = defaultPairwise(m); err != nil {
			return failed(err.Error())
		}
	}
	right, tied := 0, 0
	for _, pair := range knownPairs {
		scores, err := scorer.Score(ctx, &assay.Group{
			Prompt:   []assay.Message{{Role: "user", Content: pair[0]}},
			Rollouts: []assay.Rollout{{Text: pair[1]}, {Text: pair[2]}},
		})
		switch {
		case err != nil:
			return failed(err.Error())
		case scores[0].Value == nil || scores[1].Value == nil:
			return failed("no verdict: " + cmp.Or(scores[0].Error, scores[1].Error))
		}
		right += stats.Count(*scores[0].Value > *scores[1].Value)
		tied += stats.Count(*scores[0].Value == *scores[1].Value)
	}
	if scalar != nil && tied == len(knownPairs) {
		return failed("every text gets the same score; the server may be applying softmax to one output")
	}
	return llm.Finding{
		Name: "known pairs", Doubtful: right < len(knownPairs),
		Detail: fmt.Sprintf("%d of %d easy pairs judged right, %d tied", right, len(knownPairs), tied),
	}
}

func defaultPairwise(m *llm.Model) (assay.Scorer, error) {
	var s pairwise.Settings
	if err := (settings.Node{}).Decode(&s); err != nil {
		return nil, err
	}
	return s.New(reward.Env{Model: func(string) (*llm.Model, error) { return m, nil }})
}
