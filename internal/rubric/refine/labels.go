package refine

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/eval"
)

// counts returns how many responses have each label of their own.
func counts(set *eval.Set) map[float64]int {
	n := map[float64]int{}
	for _, c := range set.Cases {
		for _, label := range c.Labels {
			if !math.IsNaN(label) && (set.Form == eval.Expected || set.Form == eval.RAGTruth) {
				n[label]++
			}
		}
	}
	return n
}

// near allows for a gold label such as 0.33.
func near(a, b float64) bool { return math.Abs(a-b) < 0.006 }

// gradesOf returns the gold value of each of a grade's labels: the number that
// it spells, its place from 0, or its place as a share, whichever the data uses.
// It returns nil for data that is not graded.
func gradesOf(set *eval.Set, labels []string) ([]float64, error) {
	gold := slices.Sorted(maps.Keys(counts(set)))
	if !slices.ContainsFunc(gold, func(x float64) bool { return x != 0 && x != 1 }) {
		return nil, nil
	}
	var spelt, places, shares []float64
	for k, label := range labels {
		x, err := strconv.ParseFloat(label, 64)
		if err != nil {
			x = math.NaN()
		}
		spelt, places, shares = append(spelt, x), append(places, float64(k)), append(shares, float64(k)/float64(len(labels)-1))
	}
	for _, scale := range [][]float64{spelt, places, shares} {
		if !slices.ContainsFunc(gold, func(x float64) bool { return place(scale, x) < 0 }) {
			return scale, nil
		}
	}
	return nil, fmt.Errorf("the data's labels, from %g to %g, are not among the judge's (%s); set labels in the recipe", gold[0], gold[len(gold)-1], strings.Join(labels, ", "))
}

func place(scale []float64, gold float64) int {
	return slices.IndexFunc(scale, func(x float64) bool { return near(x, gold) })
}

// gradeOf returns the place of the likeliest label or, after a vote, of the nearest. It is −1 for no score.
func gradeOf(score assay.Score, labels []string) int {
	label, _ := score.Evidence["label"].(string)
	switch k := slices.Index(labels, label); {
	case score.Value == nil:
		return -1
	case k >= 0:
		return k
	}
	return int(math.Round(min(max(*score.Value, 0), 1) * float64(len(labels)-1)))
}

// labelName is what the judge would call a gold label.
func (s *Search) labelName(gold float64) string {
	if k := place(s.grades, gold); k >= 0 {
		return s.judge.Labels[k]
	}
	return strconv.FormatFloat(gold, 'g', -1, 64)
}

// marked returns a hearing for eval to measure. A grade's value is an expectation,
// which never equals a gold label, so on graded data every response is given
// the label 1, and the reward 1 if its likeliest label is the gold one.
func (s *Search) marked(h *hearing) (*eval.Set, *eval.Run) {
	if s.grades == nil {
		return h.set, h.run
	}
	set, run := h.set.With(), &eval.Run{ReferenceAssisted: h.run.ReferenceAssisted}
	for at, c := range h.set.Cases {
		twin, scores := *c, slices.Clone(h.run.Findings[at].Scores)
		twin.Labels = slices.Clone(c.Labels)
		for i, gold := range c.Labels {
			if math.IsNaN(gold) {
				continue
			}
			if twin.Labels[i] = 1; scores[i].Error != "" {
				continue
			}
			if scores[i].Reward = 0; h.remarks[c][subject{i, i}].grade == place(s.grades, gold) {
				scores[i].Reward = 1
			}
		}
		set.Cases, run.Findings = append(set.Cases, &twin), append(run.Findings, eval.Finding{Scores: scores, Order: h.run.Findings[at].Order})
	}
	return set, run
}

// recalls are by gold label.
type recalls map[float64]tally

type tally struct{ right, n int }

func (t tally) share() float64 { return float64(t.right) / float64(max(t.n, 1)) }

func (s *Search) recalls(hearings ...*hearing) recalls {
	r := recalls{}
	for _, h := range hearings {
		for _, u := range s.units(h) {
			if len(u.Responses) != 1 {
				continue
			}
			gold := h.set.Cases[u.Case].Labels[u.Responses[0]]
			t := r[gold]
			if t.n++; u.Right {
				t.right++
			}
			r[gold] = t
		}
	}
	return r
}

const (
	// maxRecallLoss is what a label may lose to an edit that raises accuracy.
	maxRecallLoss = 0.02
	// fewLabels is the number of a label's responses under which it is rare.
	fewLabels = 10
)

// forgotten says which label lost too much recall between two versions, if any did.
func (s *Search) forgotten(before, after *version) string {
	for _, gold := range slices.Sorted(maps.Keys(before.recall)) {
		if was, is := before.recall[gold].share(), after.recall[gold].share(); was-is > maxRecallLoss+rounding {
			return fmt.Sprintf("the recall of label %s fell from %.0f%% to %.0f%%", s.labelName(gold), 100*was, 100*is)
		}
	}
	return ""
}

// rareRows returns feedback rows that make up the number of each label that is rare in selection.
func rareRows(feedback, selection *eval.Set) *eval.Set {
	rare, n := feedback.With(), counts(selection)
	for _, c := range feedback.Cases {
		own := counts(feedback.With(c))
		if slices.ContainsFunc(c.Labels, func(gold float64) bool { return own[gold] > 0 && n[gold] < fewLabels }) {
			rare.Cases = append(rare.Cases, c)
			for gold, more := range own {
				n[gold] += more
			}
		}
	}
	return rare
}
