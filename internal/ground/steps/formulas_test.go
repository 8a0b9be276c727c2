package steps

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func near(a, b float64) bool { return math.Abs(a-b) < 5e-5 }

func TestAggregates(t *testing.T) {
	for method, want := range map[string]float64{"geometric": 0.5623, "rate": 0.75, "weighted": 0.7, "streak": 0.5, "first_error": 0.5} {
		if got := aggregate(method, []float64{1, 1, -1, 1}); !near(got, want) {
			t.Errorf("%s is %v, want %v", method, got, want)
		}
		if none, all := aggregate(method, nil), aggregate(method, []float64{1, 1, 1}); none != 0 || all != 1 {
			t.Errorf("%s is %v for no steps and %v for right ones", method, none, all)
		}
	}
	for method, want := range map[string]float64{"rate": 0.85, "weighted": 53.0 / 60, "streak": 4.0 / 9, "first_error": 1.0 / 3} {
		if got := aggregate(method, []float64{0.6, 0.5, 1}); !near(got, want) {
			t.Errorf("%s of gated values is %v", method, got)
		}
	}
}

func TestWorkedExample(t *testing.T) {
	score := func(gating string, r float64, base ...float64) float64 {
		s, values := Settings{Gating: gating, Beta: 10, Tau: 0.5}, slices.Clone(base)
		values[0], values[1] = s.gate(base[0], r), s.gate(base[1], r)
		return aggregate("geometric", values)
	}
	for name, c := range map[string]struct{ support, base, want []float64 }{
		"A": {[]float64{0.9, 0}, []float64{1, 1, 1, 1}, []float64{0.0009, 0.0068, 1, 0.7437, 0.7437}},
		"B": {[]float64{0.9, 0.8}, []float64{1, 1, 1, 1}, []float64{0.8485, 0.9703, 1, 0.9933, 0.9933}},
		"C": {[]float64{0.9, 0.8}, []float64{1, 1, -1, 1}, []float64{0.8485, 0.9703, 0.5623, 0.5586, 0.5586}},
		"D": {[]float64{0.9, 0}, []float64{-1, -1, 1, 1}, []float64{0.0009, 0.0068, 0.3162, 0.7396, 0.3162}},
	} {
		r := matchReliability(c.support)
		got := []float64{r, (&Settings{Beta: 10, Tau: 0.5}).gate(1, r), aggregate("geometric", c.base), score("sigmoid", r, c.base...), score("positive", r, c.base...)}
		if !slices.EqualFunc(got, c.want, near) {
			t.Errorf("%s: %.4f, want %v", name, got, c.want)
		}
	}
	if r := auditReliability(1, 1); r != 0.3 || !near(score("linear", r, 1, 1, 1, 1), 0.8276) || !near(score("linear", r, -1, -1, 1, 1), 0.3162) {
		t.Errorf("the audit gives %v, and the linear gate %v", r, score("linear", r, 1, 1, 1, 1))
	}
	if matchReliability(nil) != 1 || matchReliability([]float64{1}) != 1 || auditReliability(2, 1) != 0 {
		t.Error("a reliability is not held between 0 and 1")
	}
}

func TestSupport(t *testing.T) {
	of := func(kind, entities, attribute, value string) claim {
		return claim{kind, strings.Split(entities, ","), attribute, value}
	}
	facts := typedFacts{[]fact{
		{of("numeric", "A", "value", "20 cm"), 9},
		{of("numeric", "B", "value", "0"), 10},
		{of("numeric", "C", "value", "1,500"), 10},
		{of("relation", "A,B", ">", "mutual"), 8},
		{of("relation", "l,m", "parallel", "mutual"), 10},
		{of("structure", "P,Q,R", "triangle", "mutual"), 9},
	}}
	for why, c := range map[string]struct {
		claim
		want float64
	}{
		"at the tolerance":   {of("numeric", " a", "Value", "23"), 0.9},
		"past it":            {of("numeric", "A", "value", "23.1"), 0},
		"the other sign":     {of("numeric", "A", "value", "−20"), 0},
		"a fraction":         {of("numeric", "A", "value", "41/2"), 0.9},
		"thousands":          {of("numeric", "C", "value", "$1500"), 1},
		"near zero":          {of("numeric", "B", "value", "0.01"), 0},
		"another's value":    {of("numeric", "B", "value", "20"), 0},
		"another attribute":  {of("numeric", "A", "width", "20"), 0},
		"no number":          {of("numeric", "A", "value", "tall"), 0.5},
		"said the other way": {of("relation", "B,A", "<", "directed"), 0.8},
		"reversed":           {of("relation", "B,A", ">", "mutual"), 0},
		"mutual":             {of("relation", "m,l", "parallel", "mutual"), 1},
		"some of the parts":  {of("structure", "P,Q,S", "triangle", ""), 0.45},
		"another kind":       {of("relation", "P,Q,R", "triangle", ""), 0},
	} {
		if got, reason := facts.support(c.claim, 0.15); !near(got, c.want) {
			t.Errorf("%s: %v (%s), want %v", why, got, reason, c.want)
		}
	}
}

func TestFlip(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for text, want := range map[string]string{
		"Q1 is 2": "[Q1 is -1 Q1 is 0 Q1 is 1 Q1 is 2 Q1 is 3 Q1 is 4 Q1 is 5 Q1 is 6]",
		"0":       "[1 10 2 3 5]",
		"a<=b":    "[a!=b a<b a=b a>=b a>b]",
		"a chart": "[a chart]",
	} {
		var got []string
		for range 400 {
			got = append(got, flip(text, rng))
		}
		if slices.Sort(got); fmt.Sprint(slices.Compact(got)) != want {
			t.Errorf("%q becomes %q", text, slices.Compact(got))
		}
	}
}

func TestPaddingDoesNotDiluteAFalseClaim(t *testing.T) {
	bar := func(value string) claim { return claim{"numeric", []string{"A"}, "height", value} }
	facts := typedFacts{[]fact{{bar("12"), 10}}}
	reliability := func(values ...string) float64 {
		var support tally
		for _, v := range values {
			support.add(facts.support(bar(v), 0.15))
		}
		return matchReliability(support.values)
	}
	plain := reliability("12", "tall", "30")
	if padded := reliability("12", "12.0", "12.5", "11", "tall", "high", "big", "30"); padded != plain {
		t.Errorf("padding takes %g to %g", plain, padded)
	}
	if worse := reliability("12", "tall", "30", "40"); worse >= plain {
		t.Errorf("a second false claim takes %g to %g", plain, worse)
	}
}
