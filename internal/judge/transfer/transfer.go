// Package transfer is Proxy-GRM's reward for a generative judge, and its ways
// of using such a judge.
//
// The judge, here called the writer, gives a rubric, a comparison and a verdict
// on two responses. A second model, the proxy, gets the question, the responses
// and the rubric alone. The writer earns
//
//	accuracy + proxy + 0.5·format
//
// where the first two are ±1 as the writer and the proxy name the better
// response, so a rubric pays only if it leads someone else to the right answer.
//
// The prompts are ours, and we depart from the authors' code in these ways:
//
//   - Only text between the rubric's tags reaches the proxy. A rollout with no
//     rubric loses the proxy's part without a call.
//   - A verdict is 1 or 2 in its tags, and never a digit found elsewhere.
//   - The format needs a rubric, and allows white space between the blocks.
//   - If the proxy fails on one rollout, its part is masked for the whole group.
//   - A rubric that names a response is flagged, and the proxy may be asked in both orders.
//   - The proxy answers in JSON, under a schema where the server has them.
package transfer

import (
	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/settings"
)

// Settings are the recipe keys of the rubric_transfer reward. The panel is the proxy.
type Settings struct {
	judge.Panel
	Mode       string `key:"mode" default:"train" enum:"train,standard,verified,transfer,no_rubric" help:"Under train, the rollouts are a judge's, and are rewarded. Under the others they are responses, and a judge compares them."`
	PromptFile string `key:"prompt_file" help:"A file of instructions for the proxy, to use in place of ours."`

	Payoff        Payoff  `key:"payoff" help:"In training, what a rollout earns by who is right."`
	FormatWeight  float64 `key:"format_weight" default:"0.5" min:"0" max:"1000" help:"In training, what a well-formed rollout earns besides."`
	BothOrders    bool    `key:"both_orders" help:"In training, ask the proxy with the responses swapped too. It is right only if it is right both times."`
	MaxRubric     int     `key:"max_rubric" default:"8000" min:"1" max:"1000000" help:"In training, the most characters in a rubric. A longer one counts as none."`
	QuestionField string  `key:"question_field" help:"In training, the column with the question. Without it, question, or else the row's prompt."`
	PairField     string  `key:"pair_field" help:"In training, a column that lists the two responses. Without it, response_1 and response_2."`

	Writer           string `key:"writer" help:"At test time, the name under models of the judge that writes rubrics. Without it, model plays both roles."`
	WriterTags       bool   `key:"writer_tags" help:"At test time, have the writer reply in the tags that training rewards, and not in JSON."`
	WriterPromptFile string `key:"writer_prompt_file" help:"At test time, a file of instructions for the writer, to use in place of ours."`
	Schedule         string `key:"schedule" default:"ring" enum:"ring,both_orders,anchor,bootstrap" help:"At test time, which pairs are judged, as for the pairwise reward."`
}

// The modes.
const (
	train    = "train"
	standard = "standard"
	verified = "verified"
	transfer = "transfer"
	noRubric = "no_rubric"
)

// ReadsReference implements [reward.MayReadReference].
func (s *Settings) ReadsReference() bool { return s.Mode == train }

// ComparesRollouts implements [reward.MayCompare].
func (s *Settings) ComparesRollouts() bool { return s.Mode != train }

// New implements [reward.Settings].
func (s *Settings) New(env reward.Env) (assay.Scorer, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	ours := proxyInstructions
	if s.Mode == noRubric {
		ours = unaidedInstructions
	}
	instructions, err := judge.Instructions(env, "prompt_file", s.PromptFile, ours)
	if err != nil {
		return nil, err
	}
	if s.Mode == train {
		return newTrainer(env, s, proxy{instructions})
	}
	return newTester(env, s, proxy{instructions})
}

// check refuses a key of training at test time, and the reverse.
func (s *Settings) check() error {
	for _, k := range []struct {
		key           string
		set, training bool
	}{
		{"payoff", s.Payoff != Payoff{Both: 2, Neither: -2}, true},
		{"format_weight", s.FormatWeight != 0.5, true},
		{"both_orders", s.BothOrders, true},
		{"max_rubric", s.MaxRubric != 8000, true},
		{"question_field", s.QuestionField != "", true},
		{"pair_field", s.PairField != "", true},
		{"writer", s.Writer != "", false},
		{"writer_tags", s.WriterTags, false},
		{"writer_prompt_file", s.WriterPromptFile != "", false},
		{"schedule", s.Schedule != "ring", false},
	} {
		switch {
		case !k.set || k.training == (s.Mode == train):
		case k.training:
			return settings.Errorf(k.key, "it applies only with mode: train")
		default:
			return settings.Errorf(k.key, "in training the rollouts are the writer's; remove this key, or set mode to standard, verified or transfer")
		}
	}
	return nil
}
