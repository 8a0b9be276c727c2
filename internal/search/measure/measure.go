// Package measure scores rankings against relevance judgements, as trec_eval
// does with -c: a judged query for which nothing was found scores 0.
//
// Multi-CPR's own script drops such queries, takes a grade of 0 for relevant,
// and calls the hit rate recall. Here recall and hit rate are both given.
package measure

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/assay/assay/internal/search"
	"github.com/assay/assay/internal/stats"
)

// Grades say how relevant passages are to one query, by id. Above 0 is relevant.
type Grades map[string]int

// Rank returns the ids of hits in trec_eval's order: the higher score first,
// and of equal scores the greater id.
func Rank(hits []search.Hit) []string {
	var ids []string
	for _, h := range slices.SortedFunc(slices.Values(hits), func(a, b search.Hit) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(b.ID, a.ID))
	}) {
		ids = append(ids, h.ID)
	}
	return ids
}

// A Metric scores the first K of a ranking.
type Metric struct {
	Kind string // ndcg, mrr, recall or hit
	K    int
}

func (m Metric) String() string { return fmt.Sprintf("%s@%d", m.Kind, m.K) }

// Usual returns the metrics to report for rankings of a depth.
func Usual(depth int) []Metric {
	metrics := []Metric{{"ndcg", 10}, {"mrr", 10}}
	for _, kind := range []string{"recall", "hit"} {
		for k := 1; k <= depth; k *= 10 {
			metrics = append(metrics, Metric{kind, k})
		}
	}
	return metrics
}

// Of scores a ranking, in which no id may repeat. A grade is nDCG's gain.
func (m Metric) Of(ranking []string, grades Grades) float64 {
	var gain, found, reciprocal float64
	for i, id := range ranking[:min(m.K, len(ranking))] {
		if grades[id] > 0 {
			gain += discounted(grades[id], i)
			found++
			reciprocal = max(reciprocal, 1/float64(i+1))
		}
	}
	relevant := slices.DeleteFunc(slices.Sorted(maps.Values(grades)), func(grade int) bool { return grade <= 0 })
	switch {
	case found == 0:
		return 0
	case m.Kind == "hit":
		return 1
	case m.Kind == "mrr":
		return reciprocal
	case m.Kind == "recall":
		return found / float64(len(relevant))
	}
	slices.Reverse(relevant)
	ideal := 0.0
	for i, grade := range relevant[:min(m.K, len(relevant))] {
		ideal += discounted(grade, i)
	}
	return gain / ideal
}

func discounted(grade, place int) float64 { return float64(grade) / math.Log2(float64(place+2)) }

// Mean returns the mean of a metric over the judged queries, of which there
// must be one, with its 95% interval by the normal approximation.
func (m Metric) Mean(rankings map[string][]string, judged map[string]Grades) (mean, low, high float64) {
	var sum, squares float64
	for _, query := range slices.Sorted(maps.Keys(judged)) {
		v := m.Of(rankings[query], judged[query])
		sum, squares = sum+v, squares+v*v
	}
	n := float64(len(judged))
	if mean = sum / n; n < 2 {
		return mean, 0, 1
	}
	margin := stats.Z * math.Sqrt(max(squares-sum*mean, 0)/(n-1)/n)
	return mean, max(mean-margin, 0), min(mean+margin, 1)
}
