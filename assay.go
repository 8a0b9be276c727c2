// Package assay is the vocabulary of a reward engine for LLM post-training.
//
// A [Group] holds the rollouts sampled for one prompt. A [Scorer] gives each
// of them a [Score], and an estimator turns the scores into the advantages in
// a [Result]. Package engine runs that pipeline from a recipe; package
// advantage is the arithmetic alone.
package assay

import (
	"context"
	"strings"
)

// A Scorer measures one reward.
//
// Score returns exactly one Score per rollout, in order, and leaves the group
// unchanged. It may be called for several groups at once.
//
// A wrong or absent answer is the policy's doing and gets a value. A failure
// to measure, such as a bad reference, gets a [Missing] score. An error means
// that no later group can be scored either, and ends the run.
type Scorer interface {
	Score(context.Context, *Group) ([]Score, error)
}

// A Score is what one reward made of one rollout. The zero Score has no
// value, so a forgotten rollout is missing rather than wrong.
type Score struct {
	// Value is the reward; higher is better. Right and wrong are 1 and 0.
	// It is nil when the score is missing or skipped.
	Value *float64 `json:"value"`
	// Error says why the value is missing, as "cause: detail".
	Error string `json:"error,omitempty"`
	// Imputed is the number that stood in for a missing value in the
	// rollout's summed reward. The engine sets it, and no [Scorer].
	Imputed *float64 `json:"imputed,omitempty"`
	// Skipped reports that the reward was not asked, because the rollout
	// had already failed a gate or was masked. That is no failure. The engine
	// sets it, and no [Scorer].
	Skipped bool `json:"skipped,omitempty"`
	// Unsettled marks a value that the scorer could not prove, such as the 0
	// for prose that differs from the reference. A fallback is asked about it.
	Unsettled bool `json:"unsettled,omitempty"`
	// Evidence says what was extracted and why it earned the value.
	Evidence Evidence `json:"evidence,omitempty"`
	// Spans give values to parts of the rollout, such as its steps.
	Spans []Span `json:"spans,omitempty"`
	// Trajectories are what other roles said in the course of scoring, for a
	// trainer that trains those roles too.
	Trajectories []Trajectory `json:"trajectories,omitempty"`
}

// A Span is a part of a rollout's text, and what that part earned.
type Span struct {
	// Start and End count Unicode code points from 0, as Python's slices do.
	Start int `json:"start"`
	End   int `json:"end"`
	// Value is on the reward's scale in a [Score], and an advantage in an [Outcome].
	Value float64 `json:"value"`
}

// Evidence holds the facts behind a number, as values that encode to JSON.
type Evidence = map[string]any

// Missing returns the score of a rollout that could not be measured. The cause
// is a few fixed words that failures are counted by, such as "bad reference";
// the detail says what was found and what to try.
func Missing(cause, detail string) Score {
	return Score{Error: cause + ": " + detail}
}

// Cause returns the cause of a missing score, and "" for any other.
func (s Score) Cause() string {
	cause, _, _ := strings.Cut(s.Error, ": ")
	return cause
}
