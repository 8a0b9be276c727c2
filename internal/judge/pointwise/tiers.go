package pointwise

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay"
)

// Tiers adds up a rubric's grades as QuarkMedBench does (arXiv 2603.13691):
//
//	score = (plain + essential + extras − pitfalls) / all that can be earned
//
// where each term is a weighted sum of grades, and the extras are the
// important and highlight criteria, less what the guards take.
//
// Departures: the printed denominator also subtracts the pitfalls, which would
// put a perfect answer above 1. The paper publishes no limit or thresholds, so
// 2 and ½ are ours. So is the plain tier, which no guard touches, and that a
// rubric without essentials does not have its extras capped by them.
type Tiers struct {
	Saturation float64 `key:"saturation" default:"2" min:"0" help:"The most points that one group of extras can earn. Together they earn no more than the essentials did. 0 turns both limits off."`
	SaturateBy string  `key:"saturate_by" default:"tier" enum:"tier,tag" help:"What makes a group of extras."`
	Truncation bool    `key:"truncation" default:"true" help:"Extras earn nothing when under half of the essential points are earned, or over half of the pitfall points are lost."`
	Scale      string  `key:"scale" default:"clipped" enum:"clipped,raw,minmax" help:"What becomes of a total below 0: it is raised to 0, is kept, or the whole range is mapped onto 0 to 1."`
}

type tier int

const (
	plain tier = iota
	essential
	important
	highlight
	pitfall
)

var (
	tierNames   = [...]string{"plain", "essential", "important", "highlight", "pitfall"}
	tierWeights = [...]float64{1, 2, 1, 1, 2}
)

func (t tier) String() string { return tierNames[t] }

// A total is one response's points, and the guards that changed them.
type total struct {
	got, most [len(tierNames)]float64 // by tier
	extras    float64
	guards    []string
}

// add totals grades of 0, ½ or 1, one for each criterion.
func (s Tiers) add(criteria []criterion, grades []float64) total {
	t := total{guards: []string{}}
	vetoed := false
	for i, c := range criteria {
		t.got[c.tier] += c.weight * grades[i]
		t.most[c.tier] += c.weight
		vetoed = vetoed || c.veto && grades[i] == 1
	}
	t.extras = t.got[important] + t.got[highlight]
	if s.Saturation > 0 {
		t.limitExtras("saturation", s.saturated(criteria, grades))
		if t.most[essential] > 0 {
			t.limitExtras("saturation", t.got[essential])
		}
	}
	if s.Truncation && (t.got[essential] < t.most[essential]/2 || t.got[pitfall] > t.most[pitfall]/2) {
		t.limitExtras("truncation", 0)
	}
	if vetoed {
		t.guards = append(t.guards, "veto")
	}
	return t
}

// saturated returns Σ min(a group's points, the limit) over the groups of extras.
func (s Tiers) saturated(criteria []criterion, grades []float64) (sum float64) {
	earned := map[string]float64{}
	for i, c := range criteria {
		if c.tier != important && c.tier != highlight {
			continue
		}
		group := c.tier.String()
		if s.SaturateBy == "tag" {
			group = strings.ToLower(c.tag)
		}
		points := min(c.weight*grades[i], s.Saturation-earned[group])
		earned[group] += points
		sum += points
	}
	return sum
}

func (t *total) limitExtras(guard string, limit float64) {
	const rounding = 1e-9
	if t.extras > limit+rounding {
		t.extras, t.guards = limit, slices.Compact(append(t.guards, guard))
	}
}

func (t total) net() float64 { return t.got[plain] + t.got[essential] + t.extras - t.got[pitfall] }

func (t total) possible() float64 {
	return t.most[plain] + t.most[essential] + (t.most[important] + t.most[highlight])
}

func (t total) raw() float64 { return t.net() / t.possible() }

// value puts a total on the recipe's scale, where a veto caps it at 0.
func (s Tiers) value(t total) float64 {
	x := t.raw()
	switch s.Scale {
	case "clipped":
		x = max(x, 0)
	case "minmax":
		x = (t.net() + t.most[pitfall]) / (t.possible() + t.most[pitfall])
	}
	if slices.Contains(t.guards, "veto") {
		return min(x, 0)
	}
	return x
}

// lowest returns the value of meeting nothing and falling into every pitfall.
func (s Tiers) lowest(criteria []criterion) float64 {
	grades := make([]float64, len(criteria))
	for i, c := range criteria {
		if c.tier == pitfall {
			grades[i] = 1
		}
	}
	return s.value(s.add(criteria, grades))
}

// rates returns the share of each tier's points, before any guard.
func (t total) rates() assay.Evidence {
	rates := assay.Evidence{}
	for i, name := range tierNames {
		if t.most[i] > 0 {
			rates[name] = t.got[i] / t.most[i]
		}
	}
	return rates
}

func (t total) String() string {
	text := fmt.Sprintf("%.4g of %.4g points", t.net(), t.possible())
	if len(t.guards) > 0 {
		text += ", with " + strings.Join(t.guards, " and ")
	}
	return text
}
