package viewer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/internal/jsonx"
)

// A node is a JSON value, ready to show. At most one of its parts is set.
type node struct {
	Text        *text
	Image       *image
	Table       *table
	Fields      []field
	Items       []node
	Criteria    []criterion
	Comparisons []comparison
}

type field struct {
	Name  string
	Value node
}

// A criterion is one line of a rubric, or of a judge's comparison.
type criterion struct {
	Text, Reason  *text
	Kind, Verdict string
	Sign          string // whether the verdict is for or against the rollout
}

// A comparison is one meeting of a rollout with another.
type comparison struct {
	Opponent, Starts, Position string
	Margin                     *float64
	Grounds                    node
}

// An exhibit lays out the evidence for one reward in one group.
type exhibit struct {
	*typist
	places   map[string][]string // the rollouts that a pairwise judge knows by each hash
	position string              // what the judge calls this rollout, within a comparison
}

func (e exhibit) node(v any) node {
	switch v := v.(type) {
	case map[string]any:
		return e.object(v)
	case []any:
		if slices.ContainsFunc(v, isCompound) {
			if t := e.table(v); t != nil {
				return node{Table: t}
			}
			var n node
			for _, item := range v {
				n.Items = append(n.Items, e.node(item))
			}
			return n
		}
		words := make([]string, len(v))
		for i, item := range v {
			words[i] = word(item)
		}
		between := ", "
		if slices.ContainsFunc(words, func(w string) bool { return strings.Contains(w, " ") }) {
			between = "\n"
		}
		return node{Text: e.text(cmp.Or(strings.Join(words, between), dash))}
	}
	return node{Text: e.text(word(v))}
}

// sortedKeys puts the reason first and what is long last, since JSON kept no order.
func sortedKeys(object map[string]any) []string {
	rank := func(key string) int {
		switch {
		case key == "reason" || key == "error":
			return 0
		case key == "criteria" || key == "comparisons":
			return 2
		case key == "checks" || key == "facts" || key == "data": // what the rest is drawn from
			return 4
		case isCompound(object[key]):
			return 3
		}
		return 1
	}
	return slices.SortedFunc(maps.Keys(object), func(a, b string) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a, b)) })
}

func (e exhibit) object(object map[string]any) (n node) {
	for _, key := range sortedKeys(object) {
		var shown node
		if rows := records(object[key], "text", "grade", "reason", "tier", "weight"); key == "criteria" && rows != nil {
			shown.Criteria = e.rubric(rows)
		} else if rows := records(object[key], "criterion", "verdict", "reason", "tier", "principle"); key == "criteria" && rows != nil {
			shown.Criteria = e.verdicts(rows)
		} else if key == "comparisons" && isComparisons(object[key]) {
			shown.Comparisons = e.comparisons(object[key].([]any))
		} else if shown = e.node(object[key]); shown.Table != nil {
			shown.Table.Title = label(key)
		}
		n.Fields = append(n.Fields, field{label(key), shown})
	}
	return n
}

// records returns a list of objects that have exactly some keys, or else nil.
// So evidence that only resembles a judge's loses nothing to its table.
func records(v any, keys ...string) (objects []map[string]any) {
	list, _ := v.([]any)
	for _, item := range list {
		object, _ := item.(map[string]any)
		if len(object) != len(keys) || slices.ContainsFunc(keys, func(key string) bool { return object[key] == nil }) {
			return nil
		}
		objects = append(objects, object)
	}
	return objects
}

func (e exhibit) rubric(rows []map[string]any) (criteria []criterion) {
	for _, row := range rows {
		criteria = append(criteria, criterion{
			Text: e.text(word(row["text"])), Reason: e.text(word(row["reason"])),
			Kind: word(row["tier"]) + ", weight " + word(row["weight"]), Verdict: word(row["grade"]),
		})
	}
	return criteria
}

func (e exhibit) verdicts(rows []map[string]any) (criteria []criterion) {
	for _, row := range rows {
		favour := 0.0
		if winner, _, decided := strings.Cut(word(row["verdict"]), " "); decided && winner == e.position {
			favour = 1
		} else if decided && e.position != "" {
			favour = -1
		}
		criteria = append(criteria, criterion{
			Text: e.text(word(row["criterion"])), Reason: e.text(word(row["reason"])),
			Kind: word(row["tier"]) + ", " + word(row["principle"]), Verdict: word(row["verdict"]), Sign: sign(favour),
		})
	}
	return criteria
}

func isComparisons(v any) bool {
	list, _ := v.([]any)
	return len(list) > 0 && !slices.ContainsFunc(list, func(item any) bool {
		object, _ := item.(map[string]any)
		return object["opponent"] == nil || object["position"] == nil
	})
}

func (e exhibit) comparisons(list []any) (comparisons []comparison) {
	for _, item := range list {
		grounds := maps.Clone(item.(map[string]any))
		take := func(key string) any {
			defer delete(grounds, key)
			return grounds[key]
		}
		hash := word(take("opponent"))
		c := comparison{Opponent: cmp.Or(strings.Join(e.places[hash], ", "), hash), Starts: word(take("opponent_starts")), Position: word(take("position"))}
		if margin, ok := take("margin").(float64); ok {
			c.Margin = &margin
		}
		e.position = c.Position
		c.Grounds = e.object(grounds)
		comparisons = append(comparisons, c)
	}
	return comparisons
}

func isCompound(v any) bool {
	switch v.(type) {
	case []any, map[string]any:
		return true
	}
	return false
}

// word spells a value on one line.
func word(v any) string {
	switch v := v.(type) {
	case nil:
		return dash
	case string:
		return v
	case float64:
		return number(v)
	case bool, json.Number:
		return fmt.Sprint(v)
	}
	return string(jsonx.Append(nil, v))
}
