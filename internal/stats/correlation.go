package stats

import "math"

// A Correlation gathers pairs of numbers by Welford's method. The zero value is empty.
type Correlation struct {
	n, meanX, meanY, xx, yy, xy float64
}

// Add counts a pair.
func (c *Correlation) Add(x, y float64) {
	c.n++
	dx, dy := x-c.meanX, y-c.meanY
	c.meanX += dx / c.n
	c.meanY += dy / c.n
	c.xx += dx * (x - c.meanX)
	c.yy += dy * (y - c.meanY)
	c.xy += dx * (y - c.meanY)
}

// Pearson returns the coefficient, or 0 and false if either side is constant
// or there are fewer than three pairs.
func (c *Correlation) Pearson() (float64, bool) {
	spread := math.Sqrt(c.xx) * math.Sqrt(c.yy)
	if c.n < 3 || spread == 0 {
		return 0, false
	}
	return min(max(c.xy/spread, -1), 1), true
}
