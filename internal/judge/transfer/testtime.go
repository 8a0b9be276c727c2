package transfer

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/judge/pairwise"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
)

// A tester compares a group's responses with a writer, a proxy or both. A
// verdict is a margin of ±1, on one of package pairwise's schedules.
type tester struct {
	assay.Scorer
	mode   string
	writer writer
	proxy  proxy

	agreed, differed, unverified atomic.Int64
}

func newTester(env reward.Env, s *Settings, x proxy) (_ assay.Scorer, err error) {
	t, panel := &tester{mode: s.Mode, proxy: x}, s.Panel
	if t.writer.instructions, err = judge.Instructions(env, "writer_prompt_file", s.WriterPromptFile, writerInstructions); err != nil {
		return nil, err
	}
	if !s.WriterTags {
		t.writer.schema = writerSchema()
	}
	// A model that the mode never asks is left alone, and so need not be running.
	switch {
	case s.Writer == "" || s.Mode == noRubric:
	case s.Mode == standard:
		panel.Models = []string{s.Writer}
	default:
		if t.writer.model, err = env.Model(s.Writer); err != nil {
			return nil, err
		}
	}
	t.Scorer, err = pairwise.Scheduled(env, panel, s.Schedule, t.compare)
	return t, err
}

// compare is a [pairwise.Comparer].
func (t *tester) compare(ctx context.Context, j judge.Juror, g *assay.Group, a, b *assay.Rollout) (float64, assay.Evidence, error) {
	pair := Pair{g.Prompt, [2]string{judge.Response(a), judge.Response(b)}}
	grounds := assay.Evidence{}
	var written Judgement
	if t.mode != noRubric {
		var err error
		if written, err = t.writer.ask(ctx, j, pair); err != nil {
			return 0, nil, err
		}
		grounds["rubric"], grounds["verdict"] = reward.Excerpt(written.Rubric), written.Verdict
		if grounds["critique"] = reward.Excerpt(written.Comparison); mention(written.Rubric) != "" {
			grounds["names_response"] = mention(written.Rubric)
		}
	}
	if t.mode == standard {
		return margin(written.Verdict), grounds, nil
	}

	said, err := t.proxy.ask(ctx, j, pair, written.Rubric)
	if err != nil && t.mode == verified {
		// The verdict is the writer's, and only the check on it is lost.
		lost, err := judge.Missing(err)
		grounds["confidence"], grounds["proxy_error"] = "unverified", lost.Error
		t.unverified.Add(1)
		return margin(written.Verdict), grounds, err
	} else if err != nil {
		return 0, grounds, err
	}
	grounds["proxy_verdict"] = said.Verdict
	confidence, count := "low", &t.differed
	if said.Verdict == written.Verdict {
		confidence, count = "high", &t.agreed
	}
	if t.mode != noRubric {
		count.Add(1)
	}
	if t.mode == verified {
		grounds["confidence"], grounds["proxy_reason"] = confidence, reward.Excerpt(said.Reasoning)
		return margin(written.Verdict), grounds, nil
	}
	grounds["critique"] = reward.Excerpt(said.Reasoning)
	return margin(said.Verdict), grounds, nil
}

// margin favours the response shown first.
func margin(verdict int) float64 { return signed(verdict == 1) }

// Report implements [reward.Reporter].
func (t *tester) Report() string {
	var report string
	if schedule, ok := t.Scorer.(reward.Reporter); ok {
		report = schedule.Report()
	}
	if agreed, asked := t.agreed.Load(), t.agreed.Load()+t.differed.Load(); asked > 0 {
		report += fmt.Sprintf(" The proxy agreed with the writer in %d of %s.", agreed, prose.Count(int(asked), "verdict"))
	}
	if n := int(t.unverified.Load()); n > 0 {
		report += fmt.Sprintf(" The proxy failed, and left %s unverified.", prose.Count(n, "verdict"))
	}
	return strings.TrimSpace(report)
}
