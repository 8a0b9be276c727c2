package engine

import (
	"github.com/assay/assay/advantage"
	"github.com/assay/assay/internal/settings"
)

// recipeKeys are the top level of a recipe.
type recipeKeys struct {
	Models    settings.Node `key:"models" help:"The models that judges use, by name, as in {judge: {url: …}}. Without it the OPENAI_* variables name one."`
	Rewards   settings.Node `key:"rewards" required:"" help:"The rewards by name, as in {correct: {type: math}}. Each is a column of the reward matrix unless it is a gate."`
	Sandbox   settings.Node `key:"sandbox" help:"Where and within what limits model-written code runs."`
	Weighting weightingKeys `key:"weighting" help:"Put the rewards on the scale of a frozen reference, and let their weights adapt."`
	Advantage advantageKeys `key:"advantage" help:"How rewards become advantages. Without it the estimator is gdpo, unwhitened."`
	Thinking  string        `key:"thinking" default:"inline" enum:"inline,prefilled" help:"Set prefilled if the chat template opens the think block. A rollout with no closing tag then never finished."`
	Truncated string        `key:"truncated" default:"score" enum:"score,wrong,mask" help:"What a cut-off rollout gets: scored as it stands, marked wrong, or left out with advantage 0."`
	Seed      int           `key:"seed" default:"0" help:"Changes every random draw, such as the reference rollout of a group."`
	Schema    string        `key:"$schema" help:"Where an editor finds the recipe's JSON Schema. It is not read."`
}

// kitKeys are a recipe without rewards, for a command that only needs models.
type kitKeys struct {
	Models  settings.Node `key:"models"`
	Sandbox settings.Node `key:"sandbox"`
	Schema  string        `key:"$schema"`
}

// advantageKeys choose the estimator. Its package holds the defaults.
type advantageKeys struct {
	Estimator     string   `key:"estimator" enum:"grpo,dr_grpo,rloo,reinforce_pp_baseline,dapo,gdpo,gd2po_hard,gd2po_snr,brpo" help:"The method. Without it the estimator is gdpo, unwhitened."`
	Convention    string   `key:"convention" default:"verl" enum:"verl,trl" help:"Whose constants and edge cases to match."`
	Whiten        *bool    `key:"whiten" help:"Standardise advantages over the batch. It is on when estimator names gdpo, gd2po_hard, gd2po_snr or reinforce_pp_baseline."`
	Tau           *float64 `key:"tau" default:"0.8" help:"For gd2po_snr, the least signal-to-noise ratio that keeps a rollout in conflict, from 0 to 1."`
	Scale         string   `key:"scale" default:"group" enum:"group,batch" help:"For grpo, whose standard deviation to divide by."`
	MaxLength     int      `key:"max_length" default:"20480" min:"1" help:"For dapo, the tokens at which the overlong penalty reaches penalty_factor."`
	Buffer        int      `key:"buffer" min:"1" help:"For dapo, how many tokens before max_length the penalty starts. Without it, a fifth of max_length."`
	PenaltyFactor *float64 `key:"penalty_factor" default:"1" min:"0" help:"For dapo, the size of the overlong penalty."`
	FilterOn      string   `key:"filter_on" default:"raw" enum:"raw,shaped" help:"For dapo, which reward must vary for a group to be kept: before or after the penalty."`
	MaxImbalance  *float64 `key:"max_imbalance" default:"0.6" min:"0" max:"1" help:"For brpo, the greatest size of a group's mean reward at which it is kept."`

	BalancePositions bool `key:"balance_positions" default:"false" help:"With a judge_critique reward, weight advantages against the position that the batch's verdicts favour."`

	PassReward     string   `key:"pass_reward" help:"The reward that says whether a rollout passed. Results then have passed and pass_rate. Without it, clip goes by the total reward."`
	PassThreshold  float64  `key:"pass_threshold" default:"0" help:"A rollout passes if its value is above this."`
	Clip           string   `key:"clip" enum:"signed,magnitude" help:"Give each rollout its own clip width (ETR), which grows with its advantage or with the size of it."`
	ClipBase       *float64 `key:"clip_base" default:"0.2" min:"0" max:"1" help:"With clip, the width before its two terms."`
	ClipSignal     *float64 `key:"clip_signal" default:"0.1" min:"0" max:"1" help:"With clip, the most that a rollout's advantage moves the width."`
	ClipDifficulty *float64 `key:"clip_difficulty" default:"0.1" min:"0" max:"1" help:"With clip, what the width gains in a group of which half passed."`
	SpanReward     string   `key:"span_reward" help:"The reward whose spans each get an advantage of their own (Stepwise-GRPO)."`
}

func (k advantageKeys) options() advantage.Options {
	return advantage.Options{
		Estimator: k.Estimator, Convention: k.Convention, Whiten: k.Whiten, Tau: k.Tau, Scale: k.Scale,
		MaxLength: k.MaxLength, Buffer: k.Buffer, PenaltyFactor: k.PenaltyFactor, FilterOn: k.FilterOn,
		MaxImbalance: k.MaxImbalance, BalancePositions: k.BalancePositions, UsePass: k.PassReward != "", PassThreshold: k.PassThreshold,
		Clip: k.Clip, ClipBase: k.ClipBase, ClipSignal: k.ClipSignal, ClipDifficulty: k.ClipDifficulty,
	}
}

// weightingKeys say what happens between scoring and the estimator.
type weightingKeys struct {
	Reference   string  `key:"reference" help:"The file that assay calibrate wrote, relative to the recipe. It is required."`
	Adaptive    bool    `key:"adaptive" default:"false" help:"Move the weights at each step by three factors: weakness, risk and redundancy."`
	Alpha       float64 `key:"alpha" default:"0.5" min:"0" max:"1000" help:"How much a reward gains for being below its goal."`
	Beta        float64 `key:"beta" default:"0.5" min:"0" max:"1000" help:"How much it gains for rollouts below the reference."`
	Gamma       float64 `key:"gamma" default:"1" min:"0" max:"1000" help:"How much it loses for agreeing with the other rewards."`
	Floor       float64 `key:"floor" default:"0.1" min:"0" max:"1" help:"The part of the whole weight that is always shared equally."`
	Rate        float64 `key:"rate" default:"0.1" min:"0" max:"1" help:"How far one step moves the weights towards what its factors ask for."`
	MinRollouts int     `key:"min_rollouts" default:"3" min:"2" help:"The fewest scored rollouts with which a batch may set its step's weights."`
	UpdateWhen  string  `key:"update_when" help:"A condition on the row's columns, such as split == \"train\". Other groups use the weights and never move them."`
}

// estimatorOf names the one estimator that reads an advantage key.
var estimatorOf = map[string]string{
	"tau": "gd2po_snr", "scale": "grpo", "max_imbalance": "brpo",
	"max_length": "dapo", "buffer": "dapo", "penalty_factor": "dapo", "filter_on": "dapo",
}

// scorerKeys are taken by every reward and by every fallback.
type scorerKeys struct {
	Type           string        `key:"type" required:"" help:"The kind of reward, such as math."`
	ReferenceField string        `key:"reference_field" help:"The column to use as the reference, such as extra_info.answer."`
	Fallback       settings.Node `key:"fallback" help:"Another reward's settings, asked only about the rollouts that this one could not settle."`
	FallbackOn     string        `key:"fallback_on" default:"unsettled" enum:"unsettled,rejected" help:"Set rejected to ask the fallback also about every rollout that did not pass."`
	Threshold      *float64      `key:"threshold" help:"The least value that passes, for a gate or for fallback_on. Without it any value above 0 passes."`
}

// columnKeys are taken by every reward, but not by a fallback.
type columnKeys struct {
	Weight   float64  `key:"weight" default:"1" min:"-1e12" max:"1e12" help:"What the reward is multiplied by. Decoupled estimators apply it after standardising."`
	When     string   `key:"when" help:"A condition on the row's columns, such as data_source == \"gsm8k\". Where it is false the reward is absent."`
	Gate     bool     `key:"gate" default:"false" help:"Make the reward a requirement instead of a column: a rollout that fails it ranks below all that pass."`
	Needs    []string `key:"needs" help:"Other rewards whose values this one reads."`
	Category string   `key:"category" help:"The kind of quality that it measures: fundamental, expert, feedback, format or a name of your own. The summary ranks the commonest failures in each."`
	Target   float64  `key:"goal" default:"1" min:"-5" max:"5" help:"For adaptive weights, the mean to reach, in standard deviations above the reference."`
	Risk     float64  `key:"risk" default:"1" min:"0" max:"1000" help:"For adaptive weights, how much a rollout below the reference matters. Give 2 to safety and compliance."`
}
