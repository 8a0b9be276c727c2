package steps

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/reward"
)

// A solution is a response, read as steps.
type solution struct {
	steps []step
	// answer is "" unless the response gives it apart from its steps.
	answer string
}

type step struct {
	// premise is what the step says that it takes from the image, or "".
	text, premise string
	// start and end are its place in the response: bytes while parsing, and code points after.
	start, end int
}

func texts(steps []step) []string {
	all := make([]string, len(steps))
	for t, s := range steps {
		all[t] = s.text
	}
	return all
}

// declared counts the steps that have a premise.
func (s solution) declared() (n int) {
	for _, step := range s.steps {
		if step.premise != "" {
			n++
		}
	}
	return n
}

// parse reads what follows a response's thinking, as at most limit steps.
func parse(text string, limit int) solution {
	reply, _ := reward.Reply(text)
	sol, ok := parseJSON(reply)
	if !ok {
		sol = solution{steps: parseProse(reply)}
	}
	if len(sol.steps) > limit {
		sol.steps = append(sol.steps[:limit-1], merge(sol.steps[limit-1:]))
	}
	at, points := 0, utf8.RuneCountInString(text[:len(text)-len(reply)])
	advance := func(to int) int {
		at, points = to, points+utf8.RuneCountInString(reply[at:to])
		return points
	}
	for t := range sol.steps {
		s := &sol.steps[t]
		s.start = advance(s.start)
		s.end = advance(s.end)
	}
	return sol
}

func merge(steps []step) step {
	var premises []string
	for _, s := range steps {
		premises = append(premises, s.premise)
	}
	return step{strings.Join(texts(steps), "\n"), strings.Join(checklist(premises), "; "), steps[0].start, steps[len(steps)-1].end}
}

// checklist returns the premises in order, without blanks and exact repeats.
func checklist(premises []string) (list []string) {
	seen := map[string]bool{"": true}
	for _, p := range premises {
		if !seen[p] {
			list, seen[p] = append(list, p), true
		}
	}
	return list
}

// premiseOf returns "" for the ways of saying that there is none.
func premiseOf(text string) string {
	text = strings.TrimSpace(text)
	if word := strings.TrimSuffix(text, "."); strings.EqualFold(word, "null") || strings.EqualFold(word, "none") {
		return ""
	}
	return text
}

// parseJSON reads a reply that is one object with steps, perhaps in a code
// fence. With any other text around it, that text would go unjudged.
func parseJSON(reply string) (sol solution, ok bool) {
	body := strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(reply), "\ufeff"))
	if fenced, ok := strings.CutPrefix(body, "```"); ok {
		body = strings.TrimLeft(strings.TrimSuffix(fenced, "```"), "jsonJSON")
	}
	parsed, err := jsonx.Parse(body)
	items, isList := member(parsed, "steps").([]any)
	if err != nil || !isList {
		return sol, false
	}
	sol.answer = written(member(parsed, "answer", "final_answer"))
	at := 0
	for _, item := range items {
		text, isText := item.(string)
		if !isText {
			if text, isText = member(item, "text", "step").(string); !isText {
				return solution{}, false
			}
		}
		if s := (step{text: strings.TrimSpace(text), premise: premiseOf(written(member(item, "premise", "visual_premise")))}); s.text != "" {
			s.start, s.end, at = findString(reply, at, text)
			sol.steps = append(sol.steps, s)
		}
	}
	return sol, true
}

// member returns an object's value under the first of some names that it has, in any letter case.
func member(v any, names ...string) any {
	object, _ := v.(map[string]any)
	keys := slices.Sorted(maps.Keys(object))
	for _, name := range names {
		if i := slices.IndexFunc(keys, func(key string) bool { return strings.EqualFold(key, name) }); i >= 0 {
			return object[keys[i]]
		}
	}
	return nil
}

// written returns a scalar as its text, null as "" and anything else as JSON.
func written(v any) string {
	if text, ok := reward.Text(v); ok || v == nil {
		return strings.TrimSpace(text)
	}
	return string(jsonx.Append(nil, v))
}

var stringLiteral = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// findString returns the place, inside its quotes, of the next JSON string
// that spells text, and where to search on. If there is none, the place is empty.
func findString(source string, at int, text string) (start, end, next int) {
	for {
		span := stringLiteral.FindStringIndex(source[at:])
		if span == nil {
			return len(source), len(source), len(source)
		}
		start, at = at+span[0], at+span[1]
		var decoded string
		if source[start+1:at-1] == text || json.Unmarshal([]byte(source[start:at]), &decoded) == nil && decoded == text {
			return start + 1, at - 1, at
		}
	}
}

var (
	stepMarker  = regexp.MustCompile(`(?i)^[#* ]*(step\s*\d+|\d+[.)](\s|\*)|第.{1,3}步|步骤\s*\d+)`)
	premiseLine = regexp.MustCompile(`(?i)^[-* ]*(?:visual )?premise\**\s*[:：]\**(.*)`)
)

// parseProse starts a step at each numbered line. With fewer than two of
// those it takes paragraphs, and with one paragraph, lines. A line that starts
// with "Premise:" belongs to the step before it.
func parseProse(reply string) []step {
	type line struct {
		step
		numbered, afterBlank, isPremise bool
	}
	var lines []line
	at, blank, markers, breaks := 0, false, 0, 0
	for raw := range strings.Lines(reply) {
		start := at + len(raw) - len(strings.TrimLeftFunc(raw, unicode.IsSpace))
		text := strings.TrimSpace(raw)
		if at += len(raw); text == "" {
			blank = len(lines) > 0
			continue
		}
		l := line{step: step{text: text, start: start, end: start + len(text)}, numbered: stepMarker.MatchString(text), afterBlank: blank}
		if match := premiseLine.FindStringSubmatch(text); match != nil {
			l.premise, l.isPremise = premiseOf(match[1]), true
		} else if blank {
			breaks++
		}
		if l.numbered {
			markers++
		}
		lines, blank = append(lines, l), false
	}
	var steps, parts []step
	begun := false // so that a preamble joins the first step
	for _, l := range lines {
		opens := !l.isPremise && (l.afterBlank || breaks == 0)
		if markers >= 2 {
			opens, begun = l.numbered && begun, begun || l.numbered
		}
		if opens && len(parts) > 0 {
			steps, parts = append(steps, merge(parts)), parts[:0]
		}
		parts = append(parts, l.step)
	}
	if len(parts) > 0 {
		steps = append(steps, merge(parts))
	}
	return steps
}
