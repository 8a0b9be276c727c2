package viewer

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay/internal/prose"
)

// The plot's edges within a chart's view box of 320 by 150, as the template draws it.
const (
	plotLeft, plotRight = 42, 308
	plotTop, plotBottom = 8, 128
)

// A chart is shapes in the view box's coordinates.
type chart struct {
	Title, Note string
	X, Y        []tick
	Band, Line  string // lists of points
	Dots, Bars  []mark
	Sparse      bool // there is room to show every dot
}

type tick struct {
	At   float64
	Text string
}

type mark struct {
	X, Y, Width, Height float64
	Tip                 string
}

type point struct{ x, y float64 }

// A level is a point of a curve, with how far its band reaches either way.
type level struct {
	point
	reach float64
	tip   string
}

// A scale maps numbers to a coordinate.
type scale struct{ low, high, from, to float64 }

func newScale(low, high, from, to float64) scale {
	if high-low <= 1e-9*math.Abs(high) {
		margin := max(math.Abs(high)/2, 1)
		low, high = low-margin, high+margin
	}
	return scale{low, high, from, to}
}

func (s scale) at(x float64) float64 {
	return math.Round(10*(s.from+(x-s.low)/(s.high-s.low)*(s.to-s.from))) / 10
}

// ticks returns a few round numbers, no closer than least.
func (s scale) ticks(least float64, format func(float64) string) (ticks []tick) {
	rough := max((s.high-s.low)/5, least)
	step := math.Pow(10, math.Floor(math.Log10(rough)))
	for _, factor := range []float64{1, 2, 5, 10} {
		if step*factor >= rough*0.999 {
			step *= factor
			break
		}
	}
	for i := range 6 {
		if x := (math.Ceil(s.low/step-1e-9) + float64(i)) * step; x <= s.high+step*1e-9 {
			ticks = append(ticks, tick{s.at(x), format(x)})
		}
	}
	return ticks
}

// curve draws levels that are in order of x, which counts something.
func curve(title string, levels []level, format func(float64) string) chart {
	low, high := math.Inf(1), math.Inf(-1)
	for _, l := range levels {
		low, high = min(low, l.y-l.reach), max(high, l.y+l.reach)
	}
	margin := (high - low) / 20
	xs := newScale(levels[0].x, levels[len(levels)-1].x, plotLeft, plotRight)
	ys := newScale(low-margin, high+margin, plotBottom, plotTop)
	c := chart{Title: title, X: xs.ticks(1, number), Y: ys.ticks(0, format), Sparse: len(levels) <= 24}
	var line, upper, lower []string
	for _, l := range levels {
		at := func(y float64) string { return fmt.Sprint(xs.at(l.x), ",", ys.at(y)) }
		line, upper, lower = append(line, at(l.y)), append(upper, at(l.y+l.reach)), append(lower, at(l.y-l.reach))
		c.Dots = append(c.Dots, mark{X: xs.at(l.x), Y: ys.at(l.y), Tip: l.tip})
	}
	slices.Reverse(lower)
	c.Line, c.Band = strings.Join(line, " "), strings.Join(append(upper, lower...), " ")
	return c
}

// histogram draws at least one value. The outer bars are centred on the
// extremes, so that right and wrong stand at 1 and 0.
func histogram(title string, values []float64) chart {
	const bins = 25
	low, high := slices.Min(values), slices.Max(values)
	width := (high - low) / (bins - 1)
	var counts [bins]int
	for _, x := range values {
		if i := math.Round((x - low) / width); 0 <= i && i < bins {
			counts[int(i)]++
		} else {
			counts[0]++ // all are equal
		}
	}
	n := float64(len(values))
	xs := newScale(low-width/2, high+width/2, plotLeft, plotRight)
	ys := newScale(0, float64(slices.Max(counts[:]))/n, plotBottom, plotTop)
	c := chart{Title: title, Note: number(low) + " to " + number(high), X: xs.ticks(0, number), Y: ys.ticks(0, percent)}
	for i, count := range counts {
		if count > 0 {
			x, top := low+float64(i)*width, min(ys.at(float64(count)/n), plotBottom-1)
			tip := fmt.Sprintf("about %s: %s", number(x), prose.Count(count, "rollout"))
			c.Bars = append(c.Bars, mark{xs.at(x) - 4.5, top, 9, plotBottom - top, tip})
		}
	}
	return c
}

// lengthCurve draws the mean for each tenth or so of at least one rollout, by length.
func lengthCurve(title string, points []point, correlation float64) chart {
	slices.SortFunc(points, func(a, b point) int { return cmp.Compare(a.x, b.x) })
	var levels []level
	for size := max(len(points)/12, min(len(points)/4, 8), 1); len(points) > 0; {
		n := min(size, len(points))
		for n < len(points) && (points[n].x == points[n-1].x || len(points)-n < size/2) {
			n++
		}
		var xs, ys []float64
		for _, p := range points[:n] {
			xs, ys = append(xs, p.x), append(ys, p.y)
		}
		x, _ := moments(xs)
		y, _ := moments(ys)
		tip := fmt.Sprintf("%s to %s tokens: %s over %s", number(xs[0]), number(xs[n-1]), number(y), prose.Count(n, "rollout"))
		levels, points = append(levels, level{point: point{x, y}, tip: tip}), points[n:]
	}
	c := curve(title, levels, number)
	if !math.IsNaN(correlation) {
		c.Note = "r = " + signed(math.Round(correlation*100)/100)
	}
	return c
}

// A meter is a share and its interval, as percentages of a bar.
type meter struct{ At, Low, High float64 }

func newMeter(share float64, low, high any) meter {
	place := func(v any) float64 {
		x, ok := v.(float64)
		if p, optional := v.(*float64); optional && p != nil {
			x = *p
		} else if !ok {
			x = share
		}
		return math.Round(min(max(x, 0), 1)*1000) / 10
	}
	return meter{place(share), place(low), place(high)}
}
