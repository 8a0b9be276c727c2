package eval

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/stats"
)

// DefaultThreshold lies midway between wrong and right.
const DefaultThreshold = 0.5

// MeasureOptions adjust [Measure] and [Compare].
type MeasureOptions struct {
	// Threshold is the least reward that accepts a response labelled right or wrong.
	Threshold float64
	// Misses is how many of the worst to list.
	Misses int
}

// A measurement is a run scored by its set's metric.
type measurement struct {
	MeasureOptions
	format
	set *Set
	run *Run

	units []unit
	// clusters numbers each case's prompt.
	clusters []int
	// alone reports that the units are responses, and graded that their labels are grades.
	alone, graded bool
	// whole reports that those grades are whole numbers.
	whole bool
}

// newMeasurement scores by pairs if ranked, even where responses have labels of their own.
func newMeasurement(set *Set, run *Run, opts MeasureOptions, ranked bool) *measurement {
	m := &measurement{MeasureOptions: opts, format: formats[set.Form], set: set, run: run, clusters: clusters(set)}
	m.alone, m.graded = (set.Form == Expected || set.Form == RAGTruth) && !ranked, set.graded()
	m.whole = m.alone && set.wholeGrades()
	if run.Penalties && opts.Threshold == DefaultThreshold && !m.graded {
		m.Threshold = 0
	}
	for i, c := range set.Cases {
		var units []unit
		if m.alone {
			units = m.responseUnits(c, &run.Findings[i])
		} else {
			units = m.format.units(c, &run.Findings[i])
		}
		for k, u := range units {
			if u.at = i; !m.alone {
				u.nth = k
			}
			m.units = append(m.units, u)
		}
	}
	if set.Form == RewardBench2 {
		m.scoreTies()
	}
	return m
}

// clusters gives cases with the same prompt the same number. One without a prompt stands alone.
func clusters(set *Set) []int {
	numbers, first := make([]int, len(set.Cases)), map[[sha256.Size]byte]int{}
	for i, c := range set.Cases {
		numbers[i] = i
		if prompt := c.promptKey(); prompt != "" {
			key := sha256.Sum256([]byte(prompt))
			if _, seen := first[key]; !seen {
				first[key] = i
			}
			numbers[i] = first[key]
		}
	}
	return numbers
}

// samples returns the scores of some units, with categories as strata if stratified.
func (m *measurement) samples(units []unit, stratified bool) []sample {
	samples := make([]sample, len(units))
	for i, u := range units {
		if samples[i] = (sample{value: u.score, cluster: m.clusters[u.at]}); stratified {
			samples[i].stratum = m.set.Cases[u.at].Category
		}
	}
	return samples
}

// categories returns the names of those that have units, sorted.
func (m *measurement) categories() []string {
	var names []string
	for _, u := range m.units {
		names = append(names, m.set.Cases[u.at].Category)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Measure scores a run of a set by the metric of the set's form. The caller
// fills in the report's Recipe. It is an error if there is nothing to count.
func Measure(set *Set, run *Run, opts MeasureOptions) (*Report, error) {
	m := newMeasurement(set, run, opts, run.Pairwise)
	if len(m.units) == 0 {
		return nil, errors.New("no row has a better and a worse response for the recipe to compare; use a recipe that scores each response alone")
	}
	samples := m.samples(m.units, m.byCategory)
	_, prompts, _ := weigh(samples)
	r := &Report{
		Data: set.Files, Form: set.Form, Metric: m.metric, Rate: rate(samples), Unit: "pair", Prompts: len(prompts),
		ReferenceAssisted: run.ReferenceAssisted, Rejected: set.Rejected, Missing: m.failures(), Cost: run.Cost,
		Categories: m.byName(), Order: m.order(), Length: m.length(), Misses: m.misses(), Notes: slices.Concat(set.Notes, run.Notes),
	}
	var counts, strict [failed + 1]int
	for _, u := range m.units {
		counts[u.outcome]++
		strict[u.strict]++
	}
	r.Right, r.Wrong, r.Ties, r.Errors = counts[right], counts[wrong], counts[tied], counts[failed]
	if decided := strict[right] + strict[wrong]; decided > 0 && !m.alone {
		r.Decided = new(share(strict[right], decided))
	}
	if r.Order != nil && set.Form != RMBench && set.Form != RewardBench2 {
		r.Figures = append(r.Figures, Figure{"right in both orders", share(strict[right], len(m.units))})
	}
	if set.Form == Pairs {
		r.Figures = append(r.Figures, m.pairFigures()...)
	}
	r.Figures = append(r.Figures, m.confidenceFigures()...)
	m.describe(r)
	return r, nil
}

func share(part, whole int) float64 { return float64(part) / float64(max(whole, 1)) }

// describe adds what is particular to the form.
func (m *measurement) describe(r *Report) {
	lacking := func(all []string) {
		found := m.categories()
		if absent := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return slices.Contains(found, name) }); len(absent) > 0 || len(found) > len(all) {
			r.Notes = append(r.Notes, fmt.Sprintf("this is not the official score, which is the mean of %s", strings.Join(all, ", ")))
		}
	}
	if m.Threshold != DefaultThreshold && !m.run.Penalties && (m.graded || !m.alone) {
		why := "the metric compares responses with each other"
		if m.alone {
			why = `the labels are grades, which a reward must equal; for ratings on another scale, read "pairs in order"`
		}
		r.Notes = append(r.Notes, "--threshold has no effect, since "+why)
	}
	switch {
	case m.alone:
		r.Unit, r.Confusion, r.Metric = "response", m.confusion(), fmt.Sprintf("responses accepted or refused as labelled, where a reward of %g or more accepts", m.Threshold)
		if m.graded {
			r.Metric = "responses whose reward equals their label"
		} else if m.Threshold == DefaultThreshold && slices.ContainsFunc(m.units, func(u unit) bool {
			x := m.run.Findings[u.at].Scores[u.nth].Reward
			return x < 0 || x > 1
		}) {
			r.Notes = append(r.Notes, "some rewards are outside 0 to 1, so the default threshold may not suit them; set --threshold")
		}
		if m.whole {
			r.Grading = m.grading()
			if slices.ContainsFunc(m.units, func(u unit) bool { return m.run.Findings[u.at].Scores[u.nth].Grade != nil }) {
				r.Metric = "responses whose grade equals their label"
			}
		}
		if m.set.Form == RAGTruth {
			r.Flagging = m.flagging()
		}
		if pairs := newMeasurement(m.set, m.run, m.MeasureOptions, true); len(pairs.units) > 0 {
			r.Figures = append(r.Figures, Figure{"pairs in order", rate(pairs.samples(pairs.units, false)).Accuracy})
		}
	case m.set.Form == RMBench:
		r.Figures = append(r.Figures, m.styleFigures()...)
		lacking(rmBenchDomains)
	case m.set.Form == RewardBench2:
		r.Unit = "row"
		if m.run.Pairwise {
			r.Notes = append(r.Notes, "a pairwise judge must prefer the chosen response to each other in both orders, and cannot be scored on Ties, whose rows are left out")
		}
		lacking(rewardBenchSubsets)
	case m.set.Form == PPECorrectness && !m.run.Pairwise:
		r.Figures = append(r.Figures, m.scorerFigures()...)
		fallthrough
	case m.set.Form == PPECorrectness, m.set.Form == PPEPreference:
		r.Notes = append(r.Notes, "PPE's metrics follow published descriptions, and are unconfirmed against its official scorer")
	}
}

func (m *measurement) byName() (categories []Category) {
	names, units := m.categories(), map[string][]unit{}
	if len(names) == 1 && names[0] == "" {
		return nil
	}
	for _, u := range m.units {
		name := m.set.Cases[u.at].Category
		units[name] = append(units[name], u)
	}
	for _, name := range names {
		categories = append(categories, Category{cmp.Or(prose.Shorten(name, 80), "(none)"), rate(m.samples(units[name], false))})
	}
	return categories
}

// failures counts the responses, or for a pairwise recipe the pairs, that lack a score.
func (m *measurement) failures() (failures []assay.Failure) {
	for i, f := range m.run.Findings {
		for _, s := range f.Scores {
			failures = countError(failures, m.set.Cases[i], s.Error)
		}
		for _, v := range f.Verdicts {
			if f.Scores == nil {
				failures = countError(failures, m.set.Cases[i], v.Error)
			}
		}
	}
	return failures
}

func countError(failures []assay.Failure, c *Case, failure string) []assay.Failure {
	return stats.CountError(failures, c.Place(), failure)
}

// Compare sets run a against run b, on the units that both were scored on. If
// either only compares responses, both are scored by pairs.
func Compare(set *Set, a, b *Run, opts MeasureOptions) (*Comparison, error) {
	against, err := Measure(set, b, opts)
	if err != nil {
		return nil, err
	}
	ranked := a.Pairwise || b.Pairwise
	first, second := newMeasurement(set, a, opts, ranked), newMeasurement(set, b, opts, ranked)
	theirs := map[[2]int]float64{}
	for _, u := range second.units {
		theirs[[2]int{u.at, u.nth}] = u.score
	}
	c := &Comparison{Against: against}
	var gaps []unit
	for _, u := range first.units {
		if score, ok := theirs[[2]int{u.at, u.nth}]; ok {
			u.score -= score
			gaps = append(gaps, u)
			c.Better, c.Worse = c.Better+max(sign(u.score), 0), c.Worse+max(-sign(u.score), 0)
		}
	}
	c.Difference, c.Interval = difference(first.samples(gaps, first.byCategory))
	c.N = len(gaps)
	return c, nil
}
