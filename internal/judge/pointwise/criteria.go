package pointwise

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/settings"
)

// A criterion is one item of a rubric.
type criterion struct {
	text   string
	tier   tier
	weight float64  // not negative, even for a pitfall
	grades []string // what 0, ½ and 1 mean, or nil
	tag    string
	veto   bool
}

const (
	maxCriteria = 100 // one reply must grade them all
	maxWeight   = 1e6
)

var (
	textKeys      = []string{"title", "text", "criterion", "description"}
	criterionKeys = append([]string{"tier", "weight", "points", "grades", "tag", "veto"}, textKeys...)
)

// readCriteria reads a list of criteria, or a single one. With strict, an
// unknown key is an error; data sets have keys of their own.
func readCriteria(rubric any, strict bool) ([]criterion, error) {
	rubric = reward.Structured(rubric)
	if text, ok := rubric.(string); ok && strings.IndexAny(strings.TrimSpace(text), "[{") == 0 {
		return nil, errors.New("it starts like JSON, but does not parse")
	}
	items, ok := rubric.([]any)
	if !ok {
		items = []any{rubric}
	}
	if len(items) > maxCriteria {
		return nil, fmt.Errorf("%d criteria are more than the limit of %d", len(items), maxCriteria)
	}
	criteria := make([]criterion, len(items))
	for i, item := range items {
		var err error
		if criteria[i], err = readCriterion(item, strict); err != nil {
			return nil, fmt.Errorf("item %d: %w", i+1, err)
		}
	}
	if !slices.ContainsFunc(criteria, func(c criterion) bool { return c.tier != pitfall && c.weight > 0 }) {
		return nil, errors.New("no criterion earns points; add one that a good response meets")
	}
	return criteria, nil
}

func readCriterion(item any, strict bool) (c criterion, err error) {
	fields, ok := item.(map[string]any)
	if !ok {
		fields = map[string]any{"text": item}
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if strict && !slices.Contains(criterionKeys, key) {
			return c, fmt.Errorf("unknown key %.60q; %s", key, settings.Suggest(key, criterionKeys))
		}
	}
	var texts []string
	for _, key := range textKeys {
		if text := trimmed(fields[key]); text != "" {
			texts = append(texts, text)
		}
	}
	if c.text, c.tag = strings.Join(texts, ": "), trimmed(fields["tag"]); c.text == "" {
		return c, errors.New("it has no text")
	}
	if c.tier, c.weight, err = readWorth(fields); err != nil {
		return c, err
	}
	if fields["veto"] != nil {
		flag, ok := assay.Number(fields["veto"])
		if c.veto = flag != 0; !ok || c.veto && c.tier != pitfall {
			return c, errors.New("veto is true or false, and only a pitfall can have it")
		}
	}
	c.grades, err = readGrades(fields["grades"])
	return c, err
}

// readWorth reads a tier and a weight. A negative weight makes a pitfall.
func readWorth(fields map[string]any) (tier, float64, error) {
	t := plain
	if name := strings.ToLower(trimmed(fields["tier"])); name == "pitful" { // as QuarkMedBench's appendix spells it
		t = pitfall
	} else if name != "" {
		if t = tier(slices.Index(tierNames[:], name)); t < 0 {
			return 0, 0, fmt.Errorf("unknown tier %.60q; %s", name, settings.Suggest(name, tierNames[:]))
		}
	}
	given := fields["weight"]
	if reward.Absent(given) {
		given = fields["points"]
	}
	if reward.Absent(given) {
		return t, tierWeights[t], nil
	}
	switch weight, ok := assay.Number(given); {
	case !ok || math.IsNaN(weight) || math.Abs(weight) > maxWeight:
		return 0, 0, errors.New("its weight is not a number within ±1,000,000")
	case weight >= 0:
		return t, weight, nil
	case t == plain || t == pitfall:
		return pitfall, -weight, nil
	}
	return 0, 0, fmt.Errorf("its weight is negative, but its tier is %s", t)
}

// readGrades reads three descriptions: a list, or a mapping by 0, 1, 2 or by 0, 0.5, 1.
func readGrades(v any) ([]string, error) {
	if v == nil {
		return nil, nil
	}
	items, _ := v.([]any)
	if by, ok := v.(map[string]any); ok && by["0.5"] != nil {
		items = []any{by["0"], by["0.5"], by["1"]}
	} else if ok {
		items = []any{by["0"], by["1"], by["2"]}
	}
	var grades []string
	for _, item := range items {
		grades = append(grades, trimmed(item))
	}
	if len(grades) != 3 || slices.Contains(grades, "") {
		return nil, errors.New("grades must be three descriptions: not, partly and fully met, or no, minor and major error")
	}
	return grades, nil
}

// trimmed returns the text of a scalar, and "" for anything else.
func trimmed(v any) string {
	if reward.Absent(v) {
		return ""
	}
	text, _ := reward.Text(v)
	return strings.TrimSpace(text)
}
