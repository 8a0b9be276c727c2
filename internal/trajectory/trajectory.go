// Package trajectory reads what agents did, from the logs that people have, into
// one form, and writes that for a model to read. docs/trajectories.md is its manual.
package trajectory

import "github.com/assay/assay"

// An Outcome says whether the agent succeeded.
type Outcome string

// The outcomes. No log format records one, so the zero value is Unknown.
const (
	Unknown Outcome = ""
	Pass    Outcome = "pass"
	Fail    Outcome = "fail"
)

// A Trajectory is one attempt at one task.
type Trajectory struct {
	ID string
	// Messages are the whole conversation, the task included.
	Messages []assay.Message
	// Errors are the ids of the tool calls whose results were marked as errors.
	Errors  []string
	Outcome Outcome
}
