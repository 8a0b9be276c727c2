package assay

import "fmt"

// A Result is the outcome for one group, or for a row that could not be read.
type Result struct {
	// ID and Step are the group's.
	ID   string `json:"id,omitempty"`
	Step *int64 `json:"step,omitempty"`
	// Kappa is GD²PO's weight for the group, the share of its rollouts that
	// were kept. It is nil under other estimators.
	Kappa *float64 `json:"kappa,omitempty"`
	// PassRate is the share of the rollouts with [Outcome.Passed] that did pass.
	PassRate *float64 `json:"pass_rate,omitempty"`
	// Weighting is set if the recipe has one. Results may share it.
	Weighting *Weighting `json:"weighting,omitempty"`
	// Rollouts are in response order.
	Rollouts []Outcome `json:"rollouts,omitempty"`

	// Line and Error are set, in place of the rest, for a rejected row. Error is
	// "cause: detail", from its [RowError].
	Line  int    `json:"line,omitempty"`
	Error string `json:"error,omitempty"`
}

// A Weighting says how a group's rewards were put on one scale and weighted.
type Weighting struct {
	// ID is a hash of the reference and of the settings that decide the weights.
	ID string `json:"id"`
	// Step is the one whose batch set adaptive weights. It is nil until one has.
	Step *int64 `json:"step,omitempty"`
	// Rewards has an entry for each reward that is no gate.
	Rewards map[string]Weight `json:"rewards"`
}

// A Weight is the part of a [Weighting] for one reward.
type Weight struct {
	// Mean and Std are the frozen reference's.
	Mean float64 `json:"mean"`
	Std  float64 `json:"std"`
	// Weight is the recipe's, times the reward's share if weights adapt.
	Weight float64 `json:"weight"`
	// Weakness, Risk and Redundancy are the factors that last moved the share.
	// They are nil if that batch had no value for the reward.
	Weakness   *float64 `json:"weakness,omitempty"`
	Risk       *float64 `json:"risk,omitempty"`
	Redundancy *float64 `json:"redundancy,omitempty"`
}

// An Outcome is what one rollout earned.
type Outcome struct {
	// Reward is the weighted sum of the scores, gates aside. It is nil when
	// none of them has a value.
	Reward *float64 `json:"reward"`
	// Advantage is the number that the trainer puts on each response token.
	Advantage float64 `json:"advantage"`
	// Clip is the rollout's own ε for the trainer's clip range, 1 − ε to 1 + ε.
	// It and ClipTerms are set if the recipe has `clip`.
	Clip      *float64   `json:"clip,omitempty"`
	ClipTerms *ClipTerms `json:"clip_terms,omitempty"`
	// SpanAdvantages, under `span_reward`, cover the whole text in order, and take
	// the place of Advantage on their tokens. A rollout without them keeps Advantage.
	SpanAdvantages []Span `json:"span_advantages,omitempty"`
	// Kept is false when the rollout was masked, filtered or unscorable.
	// Its Advantage is then 0.
	Kept bool `json:"kept"`
	// Passed is set under `pass_reward` or `clip`, unless nothing says whether
	// the rollout passed.
	Passed *bool `json:"passed,omitempty"`
	// FailedGate names the gate that the rollout failed, if any.
	FailedGate string `json:"failed_gate,omitempty"`
	// OverlongPenalty is what DAPO added to Reward for the rollout's length.
	OverlongPenalty float64 `json:"overlong_penalty,omitempty"`
	// Normalised is set under a [Weighting]. It has each value in standard
	// deviations from the reference's mean, and Reward is their weighted sum.
	Normalised map[string]float64 `json:"normalised,omitempty"`
	// Z is each reward standardised within the group, before weights. It is
	// set when a decoupled estimator combines two or more rewards.
	Z map[string]float64 `json:"z,omitempty"`
	// SNR is set when rewards conflict, some placing the rollout above its
	// group and some below. It is near 0 when they cancel and near 1 when one
	// side outweighs the other.
	SNR *float64 `json:"snr,omitempty"`
	// Scores holds a score for each reward whose `when` admits the group.
	Scores map[string]Score `json:"scores"`
}

// ClipTerms are what was added to the recipe's `clip_base` to give [Outcome.Clip].
type ClipTerms struct {
	// Signal comes from the rollout's advantage, and Difficulty from its group's pass rate.
	Signal     float64 `json:"signal"`
	Difficulty float64 `json:"difficulty"`
}

// A RowError reports one row that could not be read. The rows after it can be.
type RowError struct {
	// Line counts from 1. In a format without lines it is the row's number.
	Line int
	// Cause is a few fixed words that rejected rows are counted by.
	Cause string
	// Detail says what was found and what to try.
	Detail string
}

func (e *RowError) Error() string {
	return fmt.Sprintf("line %d: %s: %s", e.Line, e.Cause, e.Detail)
}
