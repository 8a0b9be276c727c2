package refine

import (
	"github.com/assay/assay"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/export"
	"github.com/assay/assay/internal/rubric"
	"github.com/assay/assay/internal/stats"
)

// A Result is what `assay rubric refine --json` prints. Its accuracies are on the test part.
type Result struct {
	// Improved reports that the gain is beyond noise: Interval is above 0, and P at most [MaxChance].
	Improved  bool   `json:"improved"`
	Hash      string `json:"hash"`
	StartHash string `json:"start_hash"`

	Before     eval.Rate     `json:"before"`
	After      eval.Rate     `json:"after"`
	Difference float64       `json:"difference"`
	Interval   eval.Interval `json:"interval"`
	// Better and Worse count the prompts that changed, and P is their one-sided sign test.
	Better int     `json:"better"`
	Worse  int     `json:"worse"`
	P      float64 `json:"p"`

	Metric            string   `json:"metric"`
	Unit              string   `json:"unit"`
	ReferenceAssisted bool     `json:"reference_assisted"`
	Recall            []Recall `json:"recall,omitempty"`

	Rows    Rows    `json:"rows"`
	Rounds  []Round `json:"rounds,omitempty"`
	Stopped string  `json:"stopped"`
	Spent   int     `json:"spent"`
	Budget  int     `json:"budget"`

	// Missing counts the calls that brought nothing, and Rejected the rows that could not be read.
	Missing  []assay.Failure `json:"missing,omitempty"`
	Rejected []assay.Failure `json:"rejected,omitempty"`
	Notes    []string        `json:"notes,omitempty"`

	Start, Best *rubric.Rubric `json:"-"`
	// Versions are those that were measured, the start first.
	Versions  []Version   `json:"-"`
	Proposals []*Proposal `json:"-"`
}

// Rows are the sizes of the three parts.
type Rows struct {
	Feedback  int `json:"feedback"`
	Selection int `json:"selection"`
	Test      int `json:"test"`
}

// A Round tried some versions, and ended with the best fitness so far.
type Round struct {
	Tried   int     `json:"tried"`
	Fitness float64 `json:"fitness"`
}

// A Recall is the share of a gold label's N responses that the judge got right.
type Recall struct {
	Label  string  `json:"label"`
	N      int     `json:"n"`
	Before float64 `json:"before"`
	After  float64 `json:"after"`
}

// A Version is a rubric with its descent: its parent and its edits give its hash.
type Version struct {
	Hash   string `json:"hash"`
	Parent string `json:"parent"`
	Round  int    `json:"round"`
	// Fitness is its accuracy on the selection part.
	Fitness float64       `json:"fitness"`
	Edits   []rubric.Edit `json:"edits,omitempty"`
	Text    string        `json:"text"`
}

// A Proposal is one candidate of the proposer's and its fate, as a row to train a proposer on.
type Proposal struct {
	Round  int    `json:"round"`
	Parent string `json:"parent"`
	// Hash is "" if the edits did not apply, and Fitness nil if the version was not measured.
	Hash    string   `json:"hash,omitempty"`
	Fitness *float64 `json:"fitness"`
	// Kept reports that it entered the beam. Otherwise Rejected says why not.
	Kept      bool          `json:"kept"`
	Rejected  string        `json:"rejected,omitempty"`
	Diagnosis string        `json:"diagnosis"`
	Edits     []rubric.Edit `json:"edits"`
	Prompt    []export.Turn `json:"prompt"`
}

func (r *Result) fail(cause, first string) {
	r.Missing = stats.CountFailure(r.Missing, cause, first)
}
