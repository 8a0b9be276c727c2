package coach

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
)

// A Rubric is the criteria for one action.
type Rubric []Criterion

// A Criterion is a statement about an action. One with a negative weight is a penalty.
type Criterion struct {
	Weight float64 `json:"weight"`
	Text   string  `json:"text"`
}

const (
	// maxCriteria and maxCriterion, in characters, bound what a rubric can cost its judge.
	maxCriteria  = 16
	maxCriterion = 500
)

var criterionLine = regexp.MustCompile(`^\d{1,3}[.)、]\s*\[\s*([+-]?(?:\d{1,6}(?:\.\d*)?|\.\d+))\s*\]\s*(\S.*)$`)

// parseRubric reads the lines shaped like "1. [0.4] condition" that follow any thinking.
func parseRubric(text string) (r Rubric) {
	reply, _ := reward.Reply(text)
	for line := range strings.Lines(reply) {
		if match := criterionLine.FindStringSubmatch(strings.TrimSpace(line)); match != nil {
			weight, _ := strconv.ParseFloat(match[1], 64)
			r = append(r, Criterion{weight, prose.ShortenRunes(match[2], maxCriterion)})
		}
	}
	return r
}

// String writes the lines that [parseRubric] reads.
func (r Rubric) String() string {
	lines := make([]string, len(r))
	for i, c := range r {
		lines[i] = fmt.Sprintf("%d. [%s] %s", i+1, strconv.FormatFloat(c.Weight, 'f', -1, 64), c.Text)
	}
	return strings.Join(lines, "\n")
}

// statements leaves out the weights, which are no business of a judge that grades one criterion at a time.
func (r Rubric) statements() string {
	lines := make([]string, len(r))
	for i, c := range r {
		lines[i] = fmt.Sprintf("%d. %s", i+1, c.Text)
	}
	return strings.Join(lines, "\n")
}

func (r Rubric) positive() (sum float64) {
	for _, c := range r {
		sum += max(c.Weight, 0)
	}
	return sum
}

// usable reports whether some action could pass the rubric, at a bounded cost.
func (r Rubric) usable() bool { return len(r) <= maxCriteria && r.positive() > 0 }

// Format gives half for three to five criteria, and half for positive weights within 0.15 of 1.
func (r Rubric) Format() (x float64) {
	if 3 <= len(r) && len(r) <= 5 {
		x += 0.5
	}
	if rounded(math.Abs(r.positive()-1)) < 0.15 {
		x += 0.5
	}
	return x
}

// Score adds the weights of the criteria that an action meets, as a share of the positive weights.
func (r Rubric) Score(met []bool) (sum float64) {
	for i, c := range r {
		if met[i] {
			sum += c.Weight
		}
	}
	if total := r.positive(); total > 0 {
		sum /= total
	}
	return rounded(sum)
}

// rounded lets 0.1 + 0.2 tie with 0.3.
func rounded(x float64) float64 { return math.Round(x*1e9) / 1e9 }
