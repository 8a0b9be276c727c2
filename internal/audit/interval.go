package audit

import (
	"math"

	"github.com/assay/assay/internal/stats"
)

// clustered holds observations by the group that they came from. Those of one
// group rise and fall together, so it is groups that count as evidence.
type clustered []cluster

type cluster struct {
	id     int
	n, sum float64
}

// add takes an observation. Those of one cluster must come together.
func (c *clustered) add(id int, x float64) {
	if len(*c) == 0 || (*c)[len(*c)-1].id != id {
		*c = append(*c, cluster{id: id})
	}
	last := &(*c)[len(*c)-1]
	last.n++
	last.sum += x
}

// moments returns the count, the mean, and the mean's cluster-robust
// variance, which is 0 for a single cluster.
func (c clustered) moments() (n, mean, variance float64) {
	for _, k := range c {
		n, mean = n+k.n, mean+k.sum
	}
	mean /= n
	for _, k := range c {
		residual := k.sum - k.n*mean
		variance += residual * residual
	}
	if len(c) < 2 {
		return n, mean, 0
	}
	return n, mean, variance / (n * n) * float64(len(c)) / float64(len(c)-1)
}

// mean returns the mean with Student's interval, or nil without observations.
func (c clustered) mean() *Estimate {
	if len(c) == 0 {
		return nil
	}
	_, mean, variance := c.moments()
	if len(c) == 1 {
		return &Estimate{Mean: mean}
	}
	margin := student(len(c)-1) * math.Sqrt(variance)
	return &Estimate{mean, new(mean - margin), new(mean + margin)}
}

// share returns the mean of ones and zeros with Wilson's interval, for as many
// independent trials as would give the same variance.
func (c clustered) share() *Estimate {
	if len(c) == 0 {
		return nil
	}
	n, p, variance := c.moments()
	if p == 0 || p == 1 || len(c) == 1 {
		// Nothing shows how far a group's trials go together, so assume the worst.
		n = float64(len(c))
	} else if variance > 0 {
		n = min(n, p*(1-p)/variance)
	}
	low, high := stats.Wilson(p, n)
	return &Estimate{p, &low, &high}
}

// student returns the quantile of a 95% interval under Student's t, to three figures.
func student(freedom int) float64 {
	if few := []float64{12.706, 4.303, 3.182, 2.776, 2.571}; freedom <= len(few) {
		return few[freedom-1]
	}
	// Fisher's expansion in 1/freedom.
	f := float64(freedom)
	return stats.Z + 2.3723/f + 2.8225/(f*f) + 2.5558/(f*f*f)
}
