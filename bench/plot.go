package main

import (
	"bytes"
	"cmp"
	"fmt"
	"html"
	"math"
	"slices"
	"strings"
)

// A panel is one chart of curves over training steps.
type panel struct {
	title  string
	curves []curve
	// at, if set, places each step from 0 to 1 and labels it so.
	at []float64
	// span is the value of at on the right edge, and tick the gap between grid lines. They default to 1 and 0.05.
	span, tick float64
}

// A curve has several runs' values at each step.
type curve struct {
	name  string
	steps [][]float64
}

// interval returns the mean of the runs, and two standard errors. For a few runs that is less than a 95% interval.
func interval(runs []float64) (mean, margin float64) {
	n := float64(len(runs))
	for _, x := range runs {
		mean += x / n
	}
	var squares float64
	for _, x := range runs {
		squares += (x - mean) * (x - mean)
	}
	return mean, 2 * math.Sqrt(squares/(n-1)/n)
}

// spread writes the [interval] of some runs.
func spread(runs []float64) string {
	mean, margin := interval(runs)
	return fmt.Sprintf("%.3f ± %.3f", mean, margin)
}

// plot draws panels side by side as SVG, each curve as its mean within its interval.
func plot(panels []panel) []byte {
	const width, height, margin = 340.0, 200.0, 45.0
	colours := []string{"#0072b2", "#e69f00", "#009e73", "#cc79a7"}
	var b bytes.Buffer
	fmt.Fprintf(&b, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %v %v" font-family="sans-serif" font-size="11">`+"\n", (width+margin)*float64(len(panels))+margin/2, height+2*margin)
	b.WriteString(`<rect width="100%" height="100%" fill="#fff"/>` + "\n")
	text := func(x, y float64, anchor, colour, s string) {
		fmt.Fprintf(&b, `<text x="%.0f" y="%.0f" text-anchor="%s" fill="%s">%s</text>`+"\n", x, y, anchor, colour, html.EscapeString(s))
	}
	for i, p := range panels {
		low, high := math.Inf(1), math.Inf(-1)
		for _, c := range p.curves {
			for _, runs := range c.steps {
				mean, spread := interval(runs)
				low, high = min(low, mean-spread), max(high, mean+spread)
			}
		}
		left, steps := margin+float64(i)*(width+margin), len(p.curves[0].steps)
		y := func(value float64) float64 { return margin + height*(high-value)/(high-low) }
		text(left+width/2, margin-15, "middle", "#000", p.title)
		gap, decimals := cmp.Or(p.tick, 0.05), 2
		if gap >= 1 {
			decimals = 0
		}
		for tick := math.Ceil(low/gap) * gap; tick <= high; tick += gap {
			fmt.Fprintf(&b, `<path d="M%.0f %.1fh%v" stroke="#ddd"/>`+"\n", left, y(tick), width)
			text(left-5, y(tick)+4, "end", "#555", fmt.Sprintf("%.*f", decimals, tick))
		}
		x := func(step int) float64 { return left + width*p.at[step]/cmp.Or(p.span, 1) }
		if p.at == nil {
			x = func(step int) float64 { return left + width*float64(step)/float64(steps) }
			text(left, margin+height+15, "start", "#555", "step 0")
			text(left+width, margin+height+15, "end", "#555", fmt.Sprint(steps))
		}
		for step, at := range p.at {
			text(x(step), margin+height+15, "middle", "#555", fmt.Sprint(at))
		}
		for j, c := range p.curves {
			var means, upper, lower []string
			for step := 0; step < steps; step += max(steps/60, 1) {
				mean, spread := interval(c.steps[step])
				point := func(value float64) string {
					return fmt.Sprintf("%.0f,%.1f", x(step), y(value))
				}
				means, upper, lower = append(means, point(mean)), append(upper, point(mean+spread)), append(lower, point(mean-spread))
			}
			slices.Reverse(lower)
			colour := colours[j%len(colours)]
			fmt.Fprintf(&b, `<polygon points="%s" fill="%s" opacity=".15"/>`+"\n", strings.Join(append(upper, lower...), " "), colour)
			fmt.Fprintf(&b, `<polyline points="%s" fill="none" stroke="%s" stroke-width="1.5"/>`+"\n", strings.Join(means, " "), colour)
			if i == 0 {
				text(margin+float64(j)*90, margin+height+35, "start", colour, "— "+c.name)
			}
		}
	}
	return append(b.Bytes(), "</svg>\n"...)
}
