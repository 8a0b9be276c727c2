package replay

import "github.com/assay/assay"

// A Report says what a replay changed. It is what `assay replay --json` prints.
type Report struct {
	// Baseline names what the replay is compared with, or is "" if there is nothing.
	Baseline string `json:"baseline,omitempty"`
	Groups   int    `json:"groups"`
	Rollouts int    `json:"rollouts"`
	// Rejected counts the rows that could not be read.
	Rejected []assay.Failure `json:"rejected,omitempty"`
	// Identical reports that every result has the same bytes as in the stored run.
	Identical bool `json:"identical"`
	// Before and Changes are nil without a baseline.
	Before  *Side    `json:"before,omitempty"`
	After   Side     `json:"after"`
	Changes *Changes `json:"changes,omitempty"`
	// Missing counts the scores without a value, commonest first.
	Missing  []Missing `json:"missing,omitempty"`
	Warnings []string  `json:"warnings,omitempty"`
}

// A Side describes one set of advantages.
type Side struct {
	Estimator string `json:"estimator,omitempty"`
	// Kept and Conflicted count rollouts. A dump records neither.
	Kept       *int `json:"kept,omitempty"`
	Conflicted *int `json:"conflicted,omitempty"`
	// SilentGroups counts those in which no rollout is preferred to another.
	SilentGroups int `json:"silent_groups"`
	// LengthCorrelation is Pearson's, between advantage and length, each taken
	// from its group's mean. It is nil if either never varies.
	LengthCorrelation *float64 `json:"length_correlation"`
}

// Changes count rollouts by what became of their advantages.
type Changes struct {
	// Flipped ones changed sign, Zeroed ones became 0, and Revived ones had been 0.
	Flipped int `json:"flipped"`
	Zeroed  int `json:"zeroed"`
	Revived int `json:"revived"`
	// Correlation is Pearson's, between the advantages before and after.
	Correlation *float64 `json:"correlation"`
	// LargestFlips has the largest first.
	LargestFlips []Flip `json:"largest_flips,omitempty"`
}

// A Flip is a rollout whose advantage changed sign.
type Flip struct {
	Group string `json:"group"`
	Step  *int64 `json:"step,omitempty"`
	// Rollout counts from 1.
	Rollout int     `json:"rollout"`
	Before  float64 `json:"before"`
	After   float64 `json:"after"`
}

// Missing counts one reward's missing scores with one cause.
type Missing struct {
	Reward string `json:"reward"`
	Cause  string `json:"cause"`
	Count  int    `json:"count"`
	First  string `json:"first"`
}

// Complete reports whether every row was read and no score is missing.
func (r *Report) Complete() bool { return len(r.Rejected)+len(r.Missing) == 0 }
