// Package toolplan scores an answer that is text with calls to image tools
// where its pictures belong. No tool runs, and there is no reference answer.
//
// Code parses the calls, and fails those that are invalid or repeated. A
// precision judge tests the rest, while a recall judge, blind to it, lists the
// pictures that are lacking. A chief reads both reports and gives 0 to 100.
//
// The three roles and the five tools are those of ATP-Bench's judge, MAM. Only
// the paper's abstract and summaries of it were to be had, so the tag, the
// prompts, the tests of a call and the definitions of the [Metrics] are ours,
// and the scores are not comparable with the published ones.
package toolplan

import (
	"context"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/reward"
)

// Settings are the keys of the reward type tool_plan.
type Settings struct {
	judge.Panel
	Chief          bool   `key:"chief" default:"true" help:"Have the chief judge give the value. Without it, the value is F, which saves a call."`
	Captions       bool   `key:"captions" default:"false" help:"Show the judges each image's caption in its place, for a model that reads only text."`
	DocumentsField string `key:"documents_field" help:"The column with each row's documents. Without it, documents, which a row may lack."`
	OpenTag        string `key:"open_tag" default:"<tool>" help:"What starts a call."`
	CloseTag       string `key:"close_tag" default:"</tool>" help:"What ends a call."`
	Tools          []Tool `key:"tools" help:"The tools, in place of the five standard ones: a list of mappings with name, params and use."`

	syntax *syntax
	jurors []judge.Juror
}

// New implements [reward.Settings].
func (s *Settings) New(env reward.Env) (_ assay.Scorer, err error) {
	if s.syntax, err = newSyntax(s.OpenTag, s.CloseTag, s.Tools); err != nil {
		return nil, err
	}
	if s.jurors, err = s.Jurors(env); err != nil {
		return nil, err
	}
	return s.Scorer(env, s.score)
}

// score has one juror sit as all three judges, for every rollout at once.
func (s *Settings) score(ctx context.Context, j judge.Juror, g *assay.Group) ([]assay.Score, error) {
	b, unusable := s.convene(j, g)
	return judge.Each(ctx, g, func(ctx context.Context, i int) (assay.Score, error) {
		if unusable != nil {
			return assay.Missing("bad item", unusable.Error()), nil
		}
		answer, finished := reward.Reply(g.Rollouts[i].Text)
		if answer = strings.TrimSpace(answer); !finished {
			return reward.Wrong(reward.Unfinished), nil
		} else if answer == "" {
			return reward.Wrong("no answer: the reply is empty"), nil
		}
		return b.assess(ctx, s.syntax.parse(answer, b.imageIDs))
	})
}
