// Package synthtest invents a graph with its passages, and answers template
// questions about it by brute force. It shares no code with the graph query.
package synthtest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/search"
)

// A World is invented diseases, drugs and genes, each with a name of one word.
type World struct {
	// Triples are subject, relation and object.
	Triples [][3]string
	// Passages has one for each entity. It states the triples of which that is
	// the subject, and perhaps a fact that the graph lacks, which others may share.
	Passages []search.Passage
	// Kinds gives the type of every name, years included.
	Kinds map[string]string

	truths [][]string // the words of every sentence in Passages
}

// New returns a world of n entities, and the years that they date from.
func New(n int, seed uint64) *World {
	rng := rand.New(rand.NewPCG(seed, 0))
	w := &World{Kinds: map[string]string{}}
	kinds, endings := []string{"disease", "drug", "gene"}, []string{"osis", "mab", "ase"}
	names := map[string][]string{}
	for len(w.Kinds) < n {
		k := len(w.Kinds) % len(kinds)
		if name := invent(rng, endings[k]); w.Kinds[name] == "" {
			w.Kinds[name], names[kinds[k]] = kinds[k], append(names[kinds[k]], name)
		}
	}
	places := make([]string, n/8+1)
	for i := range places {
		places[i] = invent(rng, "by")
	}
	links := map[string][][2]string{
		"disease": {{"is linked to", "gene"}, {"can lead to", "disease"}},
		"drug":    {{"treats", "disease"}, {"inhibits", "gene"}},
		"gene":    {{"regulates", "gene"}},
	}
	for _, kind := range kinds {
		for _, name := range names[kind] {
			var text []string
			state := func(relation, object string) {
				if sentence := name + " " + relation + " " + object + "."; object != name && !slices.Contains(text, sentence) {
					w.Triples, text = append(w.Triples, [3]string{name, relation, object}), append(text, sentence)
				}
			}
			for _, link := range links[kind] {
				for range 1 + rng.IntN(2) {
					state(link[0], names[link[1]][rng.IntN(len(names[link[1]]))])
				}
			}
			if rng.IntN(3) == 0 {
				year := strconv.Itoa(1900 + rng.IntN(120))
				w.Kinds[year] = "year"
				state("dates from", year)
			}
			if rng.IntN(3) > 0 {
				site := []string{"clinic", "harbour", "college", "mine"}[rng.IntN(4)]
				text = append(text, fmt.Sprintf("%s was first studied at the %s of %s.", name, site, places[rng.IntN(len(places))]))
			}
			w.Passages = append(w.Passages, search.Passage{ID: "p" + strconv.Itoa(len(w.Passages)+1), Title: name, Text: strings.Join(text, " ")})
			for _, sentence := range text {
				w.truths = append(w.truths, strings.Fields(strings.TrimSuffix(sentence, ".")))
			}
		}
	}
	return w
}

func invent(rng *rand.Rand, ending string) string {
	pick := func(from string) string { return string(from[rng.IntN(len(from))]) }
	return pick("BDFKLMNPRSTV") + pick("aeiou") + pick("dlmnrstv") + pick("aeiou") + pick("klnrtz") + ending
}

// CSV returns the triples as a file.
func (w *World) CSV() string {
	var b strings.Builder
	b.WriteString("subject,relation,object,subject_type,object_type\n")
	for _, t := range w.Triples {
		fmt.Fprintf(&b, "%s,%s,%s,%s,%s\n", t[0], t[1], t[2], w.Kinds[t[0]], w.Kinds[t[2]])
	}
	return b.String()
}
