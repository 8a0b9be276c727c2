package dataset

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/dataset/records"
)

// inferCells gives a table's cells the types that they spell.
func (s *schema) inferCells(cells map[string]any) map[string]any {
	fields := make(map[string]any, len(cells))
	for key, cell := range cells {
		text := cell.(string)
		if s.hasDecimalComma(key, text) {
			text = strings.Replace(text, ",", ".", 1)
		}
		fields[key] = records.Infer(text, s.opts.MaxDepth)
	}
	return fields
}

var (
	decimalComma = regexp.MustCompile(`^\s*-?\d+,\d+([eE][-+]?\d+)?\s*$`)
	thousands    = regexp.MustCompile(`^\s*-?[1-9]\d?\d?,\d{3}\s*$`)
	rewardName   = regexp.MustCompile(`(?i)reward|score|advantage`)
)

// hasDecimalComma is true only in a column of rewards, as in any other 1,5
// may be a pair. What 1,500 is, the format must tell.
func (s *schema) hasDecimalComma(key, cell string) bool {
	const longestNumber = 32
	return len(cell) < longestNumber && strings.Contains(cell, ",") && decimalComma.MatchString(cell) &&
		(rewardName.MatchString(key) || fold(key) == fold(s.mapped[rewards])) &&
		(s.traits.DecimalComma || !thousands.MatchString(cell))
}

// restoreText takes back the types inferred for cells that are text whatever
// they look like: an answer of 1.50 or True is compared as it was written.
func restoreText(r row) {
	for _, of := range []role{responses, prompt, reference} {
		for _, key := range r.plan.columns[of].keys() {
			cell, isCell := r.record.Fields[key]
			list, _ := r.fields[key].([]any)
			isAbsent := of != responses && r.fields[key] == nil
			if isCell && !isAbsent && (of == reference || !isConversation(list)) {
				r.fields[key] = cell
			}
		}
	}
	for _, key := range []string{r.plan.columns[id].name, r.plan.groupID.name} {
		cell, isCell := r.record.Fields[key].(string)
		if isCell && !isNumber(r.fields[key]) && r.fields[key] != nil {
			r.fields[key] = strings.TrimSpace(cell)
		}
	}
}

// decodeResponses returns the list of responses that a text spells, if its
// column may hold one, or else the text. It reports false for a broken list.
func (s *schema) decodeResponses(text string, p *plan) (any, bool) {
	if !strings.HasPrefix(strings.TrimSpace(text), "[") || s.oneResponse || singular.has(p.columns[responses].name) {
		return text, true
	}
	list, isList := records.Infer(text, s.opts.MaxDepth).([]any)
	if p.plural {
		return list, isList
	}
	// The column's name leaves it open, so [1, 2] is an answer and ["a", "b"] two.
	if len(list) > 0 && !slices.ContainsFunc(list, isNoResponse) {
		return list, true
	}
	return text, true
}

// isNoResponse reports whether v is neither text nor an object.
func isNoResponse(v any) bool {
	switch v.(type) {
	case string, map[string]any:
		return false
	}
	return true
}

var totalLabels = names("total totals total: grand_total")

// isTotal reports whether a table's row is the sum of the others: a label,
// and otherwise only numbers. As responses may be numbers too, the label must
// then stand for the id or the prompt. It needs the cells' inferred types.
func (r *row) isTotal() bool {
	label := ""
	for key, v := range r.fields {
		switch text, _ := v.(string); {
		case text != "" && totalLabels.has(text):
			label = key
		case v != nil && !isNumber(v):
			return false
		}
	}
	if label == "" {
		return false
	}
	columns := &r.plan.columns
	return label == columns[id].name || label == r.plan.groupID.name || label == columns[prompt].name ||
		!slices.ContainsFunc(columns[responses].keys(), func(key string) bool { return r.fields[key] != nil })
}

func isNumber(v any) bool {
	_, ok := v.(json.Number)
	return ok
}
