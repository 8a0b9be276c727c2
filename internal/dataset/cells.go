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
		if s.traits.DecimalComma && decimalComma.MatchString(text) && s.holdsRewards(key) {
			text = strings.Replace(text, ",", ".", 1)
		}
		fields[key] = records.Infer(text, s.opts.MaxDepth)
	}
	return fields
}

var (
	decimalComma = regexp.MustCompile(`^\s*-?\d+,\d+([eE][-+]?\d+)?\s*$`)
	rewardName   = regexp.MustCompile(`(?i)reward|score|advantage`)
)

// holdsRewards reports whether a column is known to be numeric. In any other,
// 1,5 may be a pair.
func (s *schema) holdsRewards(key string) bool {
	return rewardName.MatchString(key) || fold(key) == fold(s.mapped[rewards])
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
		if _, isNumber := r.fields[key].(json.Number); isCell && !isNumber && r.fields[key] != nil {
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
