package instructions

import (
	"fmt"
	"math"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
)

// arguments are one constraint's kwargs. Its methods keep the first fault in
// err and return a zero value, so that a rule can read straight through.
type arguments struct {
	values map[string]any
	read   []string // the names asked for
	err    error
}

func (a *arguments) get(name string) any {
	a.read = append(a.read, name)
	return a.values[name]
}

// reject records that an argument is not what the rule wants.
func (a *arguments) reject(name, want string) {
	switch v := a.values[name]; {
	case a.err != nil:
	case reward.Absent(v):
		a.err = fmt.Errorf("%s is missing, want %s", name, want)
	default:
		a.err = fmt.Errorf("%s is %s, want %s", name, reward.Show(v), want)
	}
}

// whole reads a whole number, which pandas may have written as 3.0.
func (a *arguments) whole(name string, least int) int {
	v := a.get(name)
	x, ok := assay.Number(v)
	if _, isBool := v.(bool); isBool || !ok || x != math.Trunc(x) || x < float64(least) || x > math.MaxInt32 {
		a.reject(name, fmt.Sprintf("a whole number from %d", least))
		return 0
	}
	return int(x)
}

// bound reads a relation and its number.
func (a *arguments) bound(relationName, numberName string) bound {
	text, _ := a.get(relationName).(string)
	r := relation(text)
	if r != lessThan && r != atLeast {
		a.reject(relationName, fmt.Sprintf("%q or %q", lessThan, atLeast))
	}
	return bound{r, a.whole(numberName, 0)}
}

// verbatim reads text that is not blank. IF-RLVR sometimes wraps it in a list.
func (a *arguments) verbatim(name string) string {
	v := a.get(name)
	if list, ok := v.([]any); ok && len(list) == 1 {
		v = list[0]
	}
	text, _ := v.(string)
	if isBlank(text) {
		a.reject(name, "text")
	}
	return text
}

// text is like verbatim, trimmed.
func (a *arguments) text(name string) string { return trim(a.verbatim(name)) }

// word reads text that is one word, and returns it folded.
func (a *arguments) word(name string) string {
	text := fold(a.text(name))
	if length(words(text)) != 1 {
		a.reject(name, "one word")
	}
	return firstWord(text)
}

// keywords reads a list of texts, and returns them folded.
func (a *arguments) keywords(name string) []string {
	const want = "a list of words"
	var keywords []string
	for _, item := range listOf(a.get(name)) {
		text, _ := item.(string)
		if isBlank(text) {
			a.reject(name, want)
		}
		keywords = append(keywords, fold(text))
	}
	if keywords == nil {
		a.reject(name, want)
	}
	return keywords
}
