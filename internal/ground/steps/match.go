package steps

import (
	"context"
	_ "embed" // for the prompts
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
)

var (
	//go:embed facts.txt
	factsPrompt string
	//go:embed claims.txt
	claimsPrompt string
	//go:embed terms.txt
	termsPrompt string
)

// A claim is one typed statement about an image, in the terms of terms.txt.
type claim struct {
	Kind      string
	Entities  []string
	Attribute string
	// Value is a number with its unit or, for a relation, whether it is "directed".
	Value string
}

// A fact is a claim of the extractor's, with a confidence from 0 to 10.
type fact struct {
	claim
	Confidence int
}

// typedFacts is the scene of the method match.
type typedFacts struct{ Facts []fact }

func claimSchema(more ...llm.Property) *llm.Schema {
	return llm.Object(append([]llm.Property{
		llm.Field("kind", llm.Enum("numeric", "relation", "structure")),
		llm.Field("entities", llm.Array(llm.Text("a short name"), 1, 8)),
		llm.Field("attribute", llm.Text("what is measured, or the type of relation or structure")),
		llm.Field("value", llm.Text("the number and its unit, or directed, or mutual")),
	}, more...)...)
}

var factsSchema = llm.Object(llm.Field("facts", llm.Array(claimSchema(llm.Field("confidence", llm.Range(0, 10))), 1, 48)))

func (c claim) String() string {
	text := fmt.Sprintf("%s(%s)", c.Attribute, strings.Join(c.Entities, ", "))
	if c.Kind == "numeric" {
		text += " = " + c.Value
	}
	return prose.OneLine(text)
}

func (t typedFacts) lines() []string {
	lines := make([]string, len(t.Facts))
	for i, f := range t.Facts {
		lines[i] = fmt.Sprintf("%s, confidence %g", f, float64(f.Confidence)/10)
	}
	return lines
}

func (t typedFacts) corrupted(harm func(string) (string, bool)) scene {
	var left typedFacts
	for _, f := range t.Facts {
		text, kept := &f.Attribute, false
		if f.Kind == "numeric" {
			text = &f.Value
		}
		if *text, kept = harm(*text); kept {
			left.Facts = append(left.Facts, f)
		}
	}
	return left
}

// names lists the words that the facts use and none of what they say, so that
// claims can be put in the same words without being drawn towards the truth.
func (t typedFacts) names() string {
	var entities, attributes []string
	for _, f := range t.Facts {
		entities, attributes = append(entities, f.Entities...), append(attributes, f.Attribute)
	}
	list := func(names []string) string {
		return strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), "; ")
	}
	return "entities: " + list(entities) + "\nattributes: " + list(attributes)
}

// unparsable is the support of a premise that cannot be put as a claim.
const unparsable = 0.5

func (t typedFacts) check(ctx context.Context, s *scorer, premises []string) (float64, []any, error) {
	type typed struct{ Premises []struct{ Claims []claim } }
	schema := llm.Object(llm.Field("premises", llm.Array(llm.Object(llm.Field("claims", llm.Array(claimSchema(), 0, 12))), len(premises), len(premises))))
	prompt := judge.NewPrompt(claimsPrompt, termsPrompt).Data("names", t.names()).Data("premises", numbered(premises, 0))
	reply, err := judge.Ask[typed](ctx, s.clerk, prompt, schema, nil)
	if err != nil {
		return 0, nil, err
	}
	var support tally
	var checks []any
	for i, premise := range reply.Premises {
		add := func(claim string, p float64, reason string) {
			support.add(p, reason)
			checks = append(checks, assay.Evidence{"premise": reward.Excerpt(premises[i]), "claim": reward.Excerpt(claim), "support": p, "reason": reward.Excerpt(reason)})
		}
		if len(premise.Claims) == 0 {
			add("", unparsable, "it cannot be put as a claim")
		}
		for _, c := range premise.Claims {
			p, reason := t.support(c, s.Tolerance)
			add(c.String(), p, reason)
		}
	}
	return matchReliability(support.values), checks, nil
}

// A tally has the support of a checklist's claims. Those that have some for one
// reason count once, at their least, so that rewording a true claim, or piling
// up vague ones, cannot dilute a false one.
type tally struct {
	values  []float64
	reasons []string
}

func (t *tally) add(support float64, reason string) {
	if i := slices.Index(t.reasons, reason); i >= 0 && support > 0 {
		t.values[i] = min(t.values[i], support)
		return
	}
	t.values, t.reasons = append(t.values, support), append(t.reasons, reason)
}

// support is the best that any fact gives a claim: its confidence times the
// overlap of their entities, if they agree.
func (t typedFacts) support(c claim, tolerance float64) (best float64, reason string) {
	if _, ok := number(c.Value); c.Kind == "numeric" && !ok {
		return unparsable, "its value is no number"
	}
	c, reason = c.canonical(), "no fact speaks of it"
	for _, f := range t.Facts {
		known := f.canonical()
		if known.Kind != c.Kind || known.Attribute != c.Attribute {
			continue
		}
		overlap, agrees := jaccard(c.Entities, known.Entities), c.agrees(known, tolerance)
		if p := float64(f.Confidence) / 10 * overlap; agrees && p > best {
			best, reason = p, "agrees with "+f.String()
		} else if !agrees && best == 0 && overlap == 1 {
			reason = "differs from " + f.String()
		}
	}
	return best, reason
}

// canonical folds case and spacing, and turns a < b into b > a.
func (c claim) canonical() claim {
	fold := func(s string) string { return prose.OneLine(strings.ToLower(s)) }
	out := claim{Kind: c.Kind, Attribute: fold(c.Attribute), Value: fold(c.Value)}
	for _, e := range c.Entities {
		out.Entities = append(out.Entities, fold(e))
	}
	switch out.Attribute {
	case "<", "<=":
		slices.Reverse(out.Entities)
		out.Attribute, out.Value = ">"+out.Attribute[1:], "directed"
	case ">", ">=":
		out.Value = "directed"
	}
	return out
}

// agrees compares two canonical claims of one kind and attribute.
func (c claim) agrees(known claim, tolerance float64) bool {
	switch c.Kind {
	case "numeric":
		a, _ := number(c.Value)
		b, ok := number(known.Value)
		// The slack keeps a number at the very limit from failing by rounding.
		return ok && math.Abs(a-b) <= (tolerance+1e-12)*math.Abs(b)
	case "relation":
		return known.Value != "directed" || c.Entities[0] == known.Entities[0]
	}
	return true
}

func jaccard(a, b []string) float64 {
	union := slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
	var shared float64
	for _, name := range union {
		if slices.Contains(a, name) && slices.Contains(b, name) {
			shared++
		}
	}
	return shared / float64(len(union))
}

var leadingNumber = regexp.MustCompile(`^[\s$€£¥~≈]*([-+]?(?:\d{1,3}(?:,\d{3})+\b|\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?)(?:/([1-9]\d*))?`)

// number reads the decimal or fraction that a value starts with.
func number(value string) (float64, bool) {
	match := leadingNumber.FindStringSubmatch(strings.ReplaceAll(value, "−", "-"))
	x, err := strconv.ParseFloat(strings.ReplaceAll(match[1], ",", ""), 64)
	if denominator, err := strconv.ParseFloat(match[2], 64); err == nil {
		x /= denominator
	}
	return x, err == nil
}
