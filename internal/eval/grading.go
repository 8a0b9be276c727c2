package eval

// This file holds the metrics for labels that are grades, as RAG-Match and AFRL
// report them. Neither says how ties or failures count, so that is ours.

import (
	"cmp"
	"math"
	"slices"

	"github.com/assay/assay"
)

// Grading describes a run on labels that are whole grades from 0 to 20.
type Grading struct {
	// Ranking is nil unless some query has responses of different grades.
	Ranking *Ranking `json:"ranking,omitempty"`
	// Agreement is nil unless the recipe gives grades too.
	Agreement *Agreement `json:"agreement,omitempty"`
}

// Ranking says how well rewards order the responses that share a prompt.
type Ranking struct {
	// Queries counts those with responses of different grades. Any order suits the rest.
	Queries int `json:"queries"`
	// NDCG is the mean over those queries, with a gain of 2^label − 1.
	NDCG []NDCG `json:"ndcg"`
	// Right, Wrong, Ties and Errors count the pairs whose labels differ.
	Right  int `json:"right"`
	Wrong  int `json:"wrong"`
	Ties   int `json:"ties"`
	Errors int `json:"errors"`
	// NPNR is right / (right + wrong), or nil if no pair was decided.
	NPNR *float64 `json:"npnr"`
	// PairAccuracy is over all the pairs, with a tie as half.
	PairAccuracy float64 `json:"pair_accuracy"`
}

// An NDCG is the normalised discounted cumulative gain of the first K.
type NDCG struct {
	K     int     `json:"k"`
	Value float64 `json:"value"`
}

// Agreement sets the recipe's grades against the labels.
type Agreement struct {
	// Over, Under and Bias are of the responses that got a grade: the shares graded
	// too high and too low, and the mean of grade less label.
	Over  float64 `json:"over"`
	Under float64 `json:"under"`
	Bias  float64 `json:"bias"`
	// BinaryAccuracy asks only on which side of 2 a grade is. Here and below, a failure is a miss.
	BinaryAccuracy float64 `json:"binary_accuracy"`
	// MacroF1 is the mean over the grades that the labels or the recipe use.
	MacroF1 float64       `json:"macro_f1"`
	Recall  []LabelRecall `json:"recall"`
}

// A LabelRecall is the accuracy on the responses that have one label.
type LabelRecall struct {
	Label int `json:"label"`
	Rate
}

const (
	maxGrade = 20
	// relevantFrom is the least grade that binary accuracy takes for relevant.
	relevantFrom = 2
)

func isGrade(x float64) bool { return x >= 0 && x <= maxGrade && x == math.Trunc(x) }

// wholeGrades reports whether the labels are grades, and all of them whole.
func (s *Set) wholeGrades() bool {
	return s.graded() && !slices.ContainsFunc(s.Cases, func(c *Case) bool {
		return slices.ContainsFunc(c.Labels, func(x float64) bool { return !isGrade(x) && !math.IsNaN(x) })
	})
}

// statedGrade returns the label that a grading judge named, or its place if it is a word.
// Of a panel's labels it takes the lower median.
func statedGrade(evidence assay.Evidence) *float64 {
	ballots, _ := evidence["votes"].([]any)
	var grades []float64
	for _, ballot := range append(slices.Clip(ballots), evidence) {
		said, _ := ballot.(assay.Evidence)
		if x, ok := assay.Number(cmp.Or(said["place"], said["label"])); ok && isGrade(x) {
			grades = append(grades, x)
		}
	}
	if len(grades) == 0 {
		return nil
	}
	slices.Sort(grades)
	return &grades[(len(grades)-1)/2]
}

// predicted returns what is compared with a response's label. A grading judge's
// reward runs from 0 to 1, so against whole grades it is the one that it named.
func (m *measurement) predicted(s Score) float64 {
	if m.whole && s.Grade != nil {
		return *s.Grade
	}
	return s.Reward
}

func (m *measurement) grading() *Grading {
	queries := make([][]point, len(m.set.Cases))
	for _, u := range m.units {
		s, query := m.run.Findings[u.at].Scores[u.nth], m.clusters[u.at]
		if s.Barred {
			s.Reward = -math.MaxFloat64
		}
		queries[query] = append(queries[query], point{s.Reward, m.set.Cases[u.at].Labels[u.nth]})
	}
	g := Grading{ranking(queries), m.agreement()}
	if g == (Grading{}) {
		return nil
	}
	return &g
}

// ranking measures the order of each query's points, in which failures come last.
func ranking(queries [][]point) *Ranking {
	r := &Ranking{NDCG: []NDCG{{K: 1}, {K: 3}, {K: 5}, {K: 10}}}
	for _, points := range queries {
		if !slices.ContainsFunc(points, func(p point) bool { return p.label != points[0].label }) {
			continue
		}
		r.Queries++
		ideal := tiers(points, func(p point) float64 { return p.label })
		ranked := tiers(points, func(p point) float64 { return p.score })
		for i, at := range r.NDCG {
			r.NDCG[i].Value += discountedGain(ranked, at.K) / discountedGain(ideal, at.K)
		}
		r.countPairs(ranked)
	}
	if r.Queries == 0 {
		return nil
	}
	for i := range r.NDCG {
		r.NDCG[i].Value /= float64(r.Queries)
	}
	if decided := r.Right + r.Wrong; decided > 0 {
		r.NPNR = new(share(r.Right, decided))
	}
	r.PairAccuracy = share(2*r.Right+r.Ties, 2*(r.Right+r.Wrong+r.Ties+r.Errors))
	return r
}

// tiers groups points whose keys tie, from the highest key down to NaN.
func tiers(points []point, key func(point) float64) (tiers [][]point) {
	points = slices.Clone(points)
	slices.SortFunc(points, func(a, b point) int { return cmp.Compare(key(b), key(a)) })
	for len(points) > 0 {
		top, n := key(points[0]), 1
		for n < len(points) && (math.IsNaN(top) || top-key(points[n]) <= noise) {
			n++
		}
		tiers, points = append(tiers, points[:n]), points[n:]
	}
	return tiers
}

// discountedGain gives each place in a tier the tier's mean gain. That is the
// expectation over every way to break the tie, so no order of rows can help.
func discountedGain(tiers [][]point, k int) (sum float64) {
	place := 0
	for _, tier := range tiers {
		var gain float64
		for _, p := range tier {
			gain += math.Exp2(p.label) - 1
		}
		for range min(len(tier), k-place) {
			sum += gain / float64(len(tier)) / math.Log2(float64(place+2))
			place++
		}
	}
	return sum
}

// countPairs takes time in proportion to the points, so it needs no sample of the pairs.
func (r *Ranking) countPairs(tiers [][]point) {
	var above [maxGrade + 1]int
	for _, tier := range tiers {
		var beside [maxGrade + 1]int
		for _, p := range tier {
			own := int(p.label)
			for label := range above {
				switch {
				case label == own:
					continue
				case math.IsNaN(p.score):
					r.Errors += above[label] + beside[label]
					continue
				case label > own:
					r.Right += above[label]
				default:
					r.Wrong += above[label]
				}
				r.Ties += beside[label]
			}
			beside[own]++
		}
		for label, n := range beside {
			above[label] += n
		}
	}
}

func (m *measurement) agreement() *Agreement {
	var (
		byLabel                            [maxGrade + 1][]sample
		given, hits                        [maxGrade + 1]int
		graded, over, under, gap, sameSide int
	)
	for _, u := range m.units {
		label := int(m.set.Cases[u.at].Labels[u.nth])
		byLabel[label] = append(byLabel[label], sample{value: u.score, cluster: m.clusters[u.at]})
		if u.outcome == failed {
			continue
		}
		x := m.predicted(m.run.Findings[u.at].Scores[u.nth])
		if !isGrade(math.Round(x)) || math.Abs(x-math.Round(x)) > tolerance {
			return nil
		}
		grade := int(math.Round(x))
		given[grade]++
		graded, gap = graded+1, gap+grade-label
		switch {
		case grade > label:
			over++
		case grade < label:
			under++
		default:
			hits[label]++
		}
		if (grade >= relevantFrom) == (label >= relevantFrom) {
			sameSide++
		}
	}
	if graded == 0 {
		return nil
	}
	a := &Agreement{Over: share(over, graded), Under: share(under, graded), Bias: share(gap, graded), BinaryAccuracy: share(sameSide, len(m.units))}
	used := 0
	for label, samples := range byLabel {
		if len(samples) > 0 {
			a.Recall = append(a.Recall, LabelRecall{label, rate(samples)})
		}
		if n := len(samples) + given[label]; n > 0 {
			a.MacroF1, used = a.MacroF1+share(2*hits[label], n), used+1
		}
	}
	a.MacroF1 /= float64(used)
	return a
}
