package synth

import (
	"slices"
	"strings"
	"unicode"

	"github.com/assay/assay/internal/verify"
)

// namesakes finds the names of possible answers that a reward would confuse with
// another entity's. It ignores punctuation and articles, so "CD4-" would pass
// for "CD4+", and "Hepatitis" for "Hepatitis A".
func (g *Graph) namesakes(answers []*entity) map[string]bool {
	type owned struct {
		name  string
		owner *entity
	}
	alike := map[string][]owned{}
	for _, e := range answers {
		for _, name := range e.names() {
			key := skeleton(name)
			alike[key] = append(alike[key], owned{name, e})
		}
	}
	confused := map[string]bool{}
	for _, e := range g.entities {
		for _, name := range e.names() {
			for _, o := range alike[skeleton(name)] {
				// An entity's own name outranks the same words as another's alias.
				outranks := o.name == o.owner.name && fold(name) == fold(o.name)
				if o.owner != e && !outranks && !confused[o.name] && verify.Matches(name, []string{o.name}) {
					confused[o.name] = true
				}
			}
		}
	}
	return confused
}

// skeleton is the same for names that [verify.Matches], and spares comparing every pair.
func skeleton(name string) string {
	plain := strings.Map(func(r rune) rune {
		if r < unicode.MaxASCII && (unicode.IsPunct(r) || unicode.IsSymbol(r)) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
	words := strings.FieldsFunc(plain, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) })
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "a" || word == "an" || word == "the" }), "")
}
