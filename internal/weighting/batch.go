package weighting

import (
	"math"

	"github.com/assay/assay/internal/stats"
)

// A Batch gathers the factors of any number of rollouts in constant memory.
type Batch struct {
	// Rollouts counts those that had a value.
	Rollouts int

	method  *Method
	sharing []int
	// These are indexed by place in sharing, and pairs[a][b] has b < a.
	count, sum, shortfall []float64
	pairs                 [][]stats.Correlation
}

// NewBatch returns an empty batch.
func (m *Method) NewBatch() *Batch {
	sharing := m.sharing()
	n := len(sharing)
	b := &Batch{method: m, sharing: sharing, count: make([]float64, n), sum: make([]float64, n), shortfall: make([]float64, n)}
	for a := range n {
		b.pairs = append(b.pairs, make([]stats.Correlation, a))
	}
	return b
}

// Add counts rollout i of z, which holds normalised values and is indexed
// [reward][rollout]. NaN is a missing value, and a reward may be empty.
func (b *Batch) Add(z [][]float64, i int) {
	value := func(a int) float64 {
		k := b.sharing[a]
		if len(z[k]) == 0 {
			return math.NaN()
		}
		return z[k][i] * math.Copysign(1, b.method.Rewards[k].Weight)
	}
	seen := false
	for a := range b.sharing {
		x := value(a)
		if math.IsNaN(x) {
			continue
		}
		seen = true
		b.count[a]++
		b.sum[a] += x
		b.shortfall[a] += max(0, -x)
		for other := range a {
			if y := value(other); !math.IsNaN(y) {
				b.pairs[a][other].Add(x, y)
			}
		}
	}
	if seen {
		b.Rollouts++
	}
}

// Factors returns each reward's factors.
func (b *Batch) Factors() []Factors {
	all := make([]Factors, len(b.method.Rewards))
	for a, k := range b.sharing {
		if b.count[a] == 0 {
			continue
		}
		var alike float64
		for other := range b.sharing {
			if other != a {
				r, _ := b.pairs[max(a, other)][min(a, other)].Pearson()
				alike += max(0, r)
			}
		}
		reward := b.method.Rewards[k]
		all[k] = Factors{
			Seen:       true,
			Weakness:   max(0, reward.Target-b.sum[a]/b.count[a]),
			Risk:       reward.Risk * b.shortfall[a] / b.count[a],
			Redundancy: alike / float64(max(len(b.sharing)-1, 1)),
		}
	}
	return all
}
