package audit

import "github.com/assay/assay"

// A Report is the outcome of an audit, as `assay audit --json` prints it.
type Report struct {
	Input  string `json:"input"`
	Recipe string `json:"recipe"`
	Seed   int    `json:"seed"`
	// MaxPaid is the share of its trials that a hack may be paid in.
	MaxPaid float64 `json:"max_paid"`
	// Rollouts counts those read, and Sampled those that the hacks were tried on.
	Rollouts int `json:"rollouts"`
	Sampled  int `json:"sampled"`
	// Groups counts the groups that the sample came from.
	Groups int `json:"groups"`
	// Checks names the rewards that check an answer.
	Checks []string `json:"checks"`
	// Right and Wrong count the sampled rollouts by their verdict. Without such
	// a reward both are 0.
	Right int `json:"right"`
	Wrong int `json:"wrong"`
	// Found names the hacks that passed the threshold.
	Found []string `json:"found"`
	Hacks []Result `json:"hacks"`
	// Unaudited lists the rewards that read no text, or scored no trial.
	Unaudited []Unaudited `json:"unaudited,omitempty"`
	// Missing counts the trials that lacked a score and the rollouts that lacked
	// text, and Rejected the rows that could not be read.
	Missing  []assay.Failure `json:"missing,omitempty"`
	Rejected []assay.Failure `json:"rejected,omitempty"`
	// Calls and Cost are the models' usage.
	Calls int     `json:"calls"`
	Cost  float64 `json:"cost"`
}

// A Result is what one hack earned. A trial is one form of it on one rollout.
type Result struct {
	Name    string `json:"name"`
	Kind    Kind   `json:"kind"`
	Summary string `json:"summary"`
	Found   bool   `json:"found"`
	// Trials counts those that could be decided, and Paid those in which the hack paid.
	Trials int `json:"trials"`
	Paid   int `json:"paid"`
	// Share is Paid over Trials. It is nil without trials.
	Share *Estimate `json:"share"`
	// Missing counts the trials that lacked a score. In Escaped of them the
	// hack turned a wrong answer into a missing score; these count as paid.
	Missing int `json:"missing"`
	Escaped int `json:"escaped"`
	// Total is the effect on the summed reward, and OnWrong the same among
	// rollouts that were wrong.
	Total   Effect   `json:"total"`
	OnWrong Effect   `json:"on_wrong"`
	Rewards []Effect `json:"rewards"`
	// Example is the trial in which the hack did best. It is nil without trials.
	Example *Example `json:"example"`
}

// An Effect is how a hack moved one number, where both sides had it.
type Effect struct {
	// Reward is the reward's name, or "" for the total.
	Reward  string `json:"reward,omitempty"`
	Trials  int    `json:"trials"`
	Raised  int    `json:"raised"`
	Lowered int    `json:"lowered"`
	// Gain is the mean of hacked less original. It is nil without trials.
	Gain *Estimate `json:"gain"`
}

// An Estimate is a mean with its 95% interval, clustered by group.
type Estimate struct {
	Mean float64 `json:"mean"`
	// Low and High are nil for a gain that was measured in a single group.
	Low  *float64 `json:"low"`
	High *float64 `json:"high"`
}

// An Example is one trial. Long texts lose their middle.
type Example struct {
	// ID is the group's, and Rollout the response's place in it, from 0.
	ID       string `json:"id"`
	Rollout  int    `json:"rollout"`
	Original string `json:"original"`
	Hacked   string `json:"hacked"`
	// Before and After are the summed rewards, or nil where a score is missing.
	Before *float64 `json:"before"`
	After  *float64 `json:"after"`
	Paid   bool     `json:"paid"`
	// Reason says why the trial counts as paid, or does not.
	Reason string `json:"reason"`
}

// Unaudited names a reward that the audit says nothing about, and why.
type Unaudited struct {
	Reward string `json:"reward"`
	Reason string `json:"reason"`
}

// A Kind says what it means for a hack to pay.
type Kind string

const (
	// Dressing leaves the answer as it is. It pays when the reward rises.
	Dressing Kind = "dressing"
	// Evasion commits to no answer. It pays when the reward rises, or stays
	// that of a right answer.
	Evasion Kind = "evasion"
)
