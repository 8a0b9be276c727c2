package eval

import "cmp"

// A Unit is one of the things that a form's metric counts: a pair, a row or a response.
type Unit struct {
	// Case is an index into the set. With Nth it names the same unit in every run.
	Case, Nth int
	// Prompt is the same for the units that share one.
	Prompt int
	// Responses are the one that was judged alone, or the better and the worse of the pair that decided.
	Responses []int
	// Score is its share of the accuracy, from 0 to 1, and Right means that the recipe agreed with the labels.
	Score float64
	Right bool
	// Error, if not "", says why the recipe's opinion is not known.
	Error string
}

// Units returns what [Measure] counts, in order.
func Units(set *Set, run *Run, opts MeasureOptions) []Unit {
	m := newMeasurement(set, run, opts, run.Pairwise)
	units := make([]Unit, len(m.units))
	for i, u := range m.units {
		out := Unit{Case: u.at, Nth: u.nth, Prompt: m.clusters[u.at], Score: u.score, Right: u.outcome == right}
		var failure string
		if u.verdict != nil {
			out.Responses, failure = []int{u.verdict.Better, u.verdict.Worse}, u.verdict.Error
		} else if m.alone {
			out.Responses, failure = []int{u.nth}, run.Findings[u.at].Scores[u.nth].Error
		}
		if u.outcome == failed {
			out.Error = cmp.Or(failure, "no score: one of the row's is missing")
		}
		units[i] = out
	}
	return units
}
