package assay

import "slices"

// A Summary describes a finished run. It is what `assay score --json` prints.
type Summary struct {
	// Estimator says how advantages were computed, in words.
	Estimator string `json:"estimator"`
	// Groups and Rollouts count what was scored.
	Groups   int `json:"groups"`
	Rollouts int `json:"rollouts"`
	// Kept counts the rollouts that were not masked, filtered or unscorable,
	// and Conflicted those on which rewards disagreed.
	Kept       int `json:"kept"`
	Conflicted int `json:"conflicted"`
	// SilentGroups counts the groups whose advantages were all 0 before whitening.
	SilentGroups int `json:"silent_groups"`
	// Rewards are in the recipe's order.
	Rewards []RewardSummary `json:"rewards"`
	// Categories are those that the rewards name, in the recipe's order.
	Categories []CategorySummary `json:"categories,omitempty"`
	// Weighting is that of the last step, or nil if the recipe has none.
	Weighting *Weighting `json:"weighting,omitempty"`
	// Models say what each model has been asked since the engine was built.
	Models []ModelSummary `json:"models,omitempty"`
	// Rejected counts the rows that could not be read, commonest cause first.
	Rejected []Failure `json:"rejected,omitempty"`
	// Warnings are sentences about what may not be as the user intends.
	Warnings []string `json:"warnings,omitempty"`
}

// A RewardSummary describes the scores of one reward.
type RewardSummary struct {
	// Name, Weight, Gate and Category are the recipe's.
	Name     string  `json:"name"`
	Weight   float64 `json:"weight"`
	Gate     bool    `json:"gate"`
	Category string  `json:"category,omitempty"`
	// Scored counts the values, which Mean, Std, Min and Max describe.
	Scored int     `json:"scored"`
	Mean   float64 `json:"mean"`
	Std    float64 `json:"std"`
	Min    float64 `json:"min"`
	Max    float64 `json:"max"`
	// Failed counts the rollouts that a gate stopped.
	Failed int `json:"failed"`
	// Skipped counts the rollouts that the reward was not asked about.
	Skipped int `json:"skipped"`
	// Missing counts the scores without a value, commonest cause first.
	Missing []Failure `json:"missing,omitempty"`
	// Overruled counts the scores that came from a fallback.
	Overruled int `json:"overruled"`
	// Remark is what the reward has to say about the run, such as a judge's bias.
	Remark string `json:"remark,omitempty"`
}

// A CategorySummary says what the policy got wrong in one category of rewards.
type CategorySummary struct {
	// Name is the rewards' `category`, in lower case.
	Name string `json:"name"`
	// Scored counts the values of its rewards, and Failed those that show a failure.
	Scored int `json:"scored"`
	Failed int `json:"failed"`
	// Commonest has the commonest failures first, each as "reward: what went wrong".
	Commonest []Failure `json:"commonest,omitempty"`
}

// A ModelSummary counts the calls to one model.
type ModelSummary struct {
	// Name is its key under the recipe's `models`.
	Name string `json:"name"`
	// Calls counts usable replies from a server, Reused those from the cache or
	// from an identical call, and Failed the calls that ended without one.
	Calls  int `json:"calls"`
	Reused int `json:"reused"`
	Failed int `json:"failed"`
	// Faults counts the requests that went wrong, whether or not a retry mended them.
	Faults int `json:"faults"`
	// InputTokens and OutputTokens are those of the requests that were sent.
	// CachedTokens are the part of InputTokens that the server reported as cached.
	InputTokens  int `json:"input_tokens"`
	CachedTokens int `json:"cached_tokens"`
	OutputTokens int `json:"output_tokens"`
	// Cost is 0 unless the recipe gives a price.
	Cost float64 `json:"cost"`
	// BudgetSpent reports that the recipe's budget allows no further call.
	BudgetSpent bool `json:"budget_spent,omitempty"`
}

// A Failure counts what went wrong for one cause.
type Failure struct {
	// Cause is a few fixed words, as in [Score.Cause] and [RowError].
	Cause string `json:"cause"`
	Count int    `json:"count"`
	// First says where and how it first happened.
	First string `json:"first"`
}

// Complete reports whether every row was read and no score is missing.
func (s *Summary) Complete() bool {
	return len(s.Rejected) == 0 && !slices.ContainsFunc(s.Rewards, func(r RewardSummary) bool { return len(r.Missing) > 0 })
}
