package eval

import "github.com/assay/assay"

// A Report says how well a recipe agrees with labels. It is what
// `assay eval --json` prints. Shares run from 0 to 1.
type Report struct {
	Recipe string   `json:"recipe"`
	Data   []string `json:"data"`
	Form   Form     `json:"form"`
	// Metric says in a sentence what Accuracy is.
	Metric string `json:"metric"`
	// Rate is the headline. Ties and errors are in its N.
	Rate
	// Unit is what N and the counts count: "pair", "row" or "response".
	Unit string `json:"unit"`
	// Prompts is the number of clusters behind the intervals.
	Prompts int `json:"prompts"`
	// ReferenceAssisted reports that the recipe was shown references, so that
	// the score is not comparable with a leaderboard's.
	ReferenceAssisted bool `json:"reference_assisted"`

	Right  int `json:"right"`
	Wrong  int `json:"wrong"`
	Ties   int `json:"ties"`
	Errors int `json:"errors"`
	// Decided is wins / (wins + losses), where either needs both orders.
	Decided *float64 `json:"decided,omitempty"`

	Categories []Category `json:"categories,omitempty"`
	// Figures are the benchmark's other numbers, such as RM-Bench's "hard".
	Figures   []Figure   `json:"figures,omitempty"`
	Confusion *Confusion `json:"confusion,omitempty"`
	Flagging  *Flagging  `json:"flagging,omitempty"`
	Grading   *Grading   `json:"grading,omitempty"`
	Order     *Order     `json:"order,omitempty"`
	Length    *Length    `json:"length,omitempty"`
	Misses    []Miss     `json:"misses,omitempty"`

	// Missing counts what could not be scored, and Rejected what could not be read.
	Missing  []assay.Failure `json:"missing,omitempty"`
	Rejected []assay.Failure `json:"rejected,omitempty"`
	Cost     Cost            `json:"cost"`
	Notes    []string        `json:"notes,omitempty"`

	Comparison *Comparison `json:"comparison,omitempty"`
}

// Complete reports whether every row was read and every score came back.
func (r *Report) Complete() bool {
	return len(r.Missing)+len(r.Rejected) == 0 && (r.Comparison == nil || r.Comparison.Against.Complete())
}

// A Rate is an accuracy over N units.
type Rate struct {
	Accuracy float64  `json:"accuracy"`
	N        int      `json:"n"`
	Interval Interval `json:"interval"`
}

// An Interval is a 95% confidence interval that allows for units sharing a prompt.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// A Category is the accuracy on one part of the data.
type Category struct {
	Name string `json:"name"`
	Rate
}

// A Figure is a number with a name.
type Figure struct {
	Name  string  `json:"name"`
	Value float64 `json:"value"`
}

// A Confusion splits the mistakes on responses that have labels of their own.
// With graded labels, a reward too high is a false positive and one too low a false negative.
type Confusion struct {
	// Threshold is the least reward that accepts a response. It is nil with graded labels.
	Threshold *float64 `json:"threshold,omitempty"`
	// FalsePositives are out of Negatives, and FalseNegatives out of Positives.
	FalsePositives int `json:"false_positives"`
	Negatives      int `json:"negatives"`
	FalseNegatives int `json:"false_negatives"`
	Positives      int `json:"positives"`

	FalsePositiveInterval Interval `json:"false_positive_interval"`
	FalseNegativeInterval Interval `json:"false_negative_interval"`
}

// Order describes the pairs that got a verdict in both orders.
type Order struct {
	Pairs int `json:"pairs"`
	// Consistency is the share whose verdict did not change with the order.
	Consistency float64 `json:"consistency"`
	// FirstWins is the share of verdicts, ties aside, for the response shown first.
	FirstWins float64 `json:"first_wins"`
}

// Length describes the pairs whose responses differ in length and in label.
type Length struct {
	// RecipePrefersLonger is a share of the pairs that the recipe decided, and
	// LabelsPreferLonger of the same pairs. The gap between them is the bias.
	RecipePrefersLonger float64 `json:"recipe_prefers_longer"`
	LabelsPreferLonger  float64 `json:"labels_prefer_longer"`
	// BetterIsLonger and BetterIsShorter split the accuracy on the pairs.
	BetterIsLonger  Rate `json:"better_is_longer"`
	BetterIsShorter Rate `json:"better_is_shorter"`
}

// A Miss is a unit that the recipe got wrong. Its texts are excerpts.
type Miss struct {
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	ID       string `json:"id,omitempty"`
	Category string `json:"category,omitempty"`
	// Kind is "wrong order", "false positive" or "false negative".
	Kind string `json:"kind"`
	// Margin is how far the reward was on the wrong side.
	Margin float64 `json:"margin"`
	Prompt string  `json:"prompt"`
	// Responses holds the one misjudged, or the better and then the worse.
	Responses []Excerpt `json:"responses"`
}

// An Excerpt is a response, and what the recipe made of it.
type Excerpt struct {
	// Index is its place in the row, from 0. Chosen responses come before rejected ones.
	Index  int      `json:"index"`
	Text   string   `json:"text"`
	Reward *float64 `json:"reward,omitempty"`
	Reason string   `json:"reason,omitempty"`
}

// Cost is what the recipe's models were asked, all together.
type Cost struct {
	Calls        int `json:"calls"`
	Reused       int `json:"reused"`
	Failed       int `json:"failed"`
	InputTokens  int `json:"input_tokens"`
	OutputTokens int `json:"output_tokens"`
	// Price is 0 unless the recipe gives one.
	Price float64 `json:"price"`
}

// A Comparison sets a recipe against another on the same units.
type Comparison struct {
	Against *Report `json:"against"`
	// Difference is the first recipe's accuracy less the other's, over N units.
	Difference float64  `json:"difference"`
	Interval   Interval `json:"interval"`
	N          int      `json:"n"`
	// Better and Worse count the units on which the first recipe did better and worse.
	Better int `json:"better"`
	Worse  int `json:"worse"`
}
