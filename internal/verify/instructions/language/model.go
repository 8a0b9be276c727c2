package language

import (
	"compress/gzip"
	_ "embed"
	"encoding/json"
	"math"
	"strings"
	"sync"
)

// profiles is a stream of JSON objects, one a language. NOTICE gives its source.
//
//go:embed profiles.json.gz
var profiles string

// A profile counts the n-grams of one language's Wikipedia abstracts.
type profile struct {
	Name   string         `json:"name"`
	Counts map[string]int `json:"freq"`
	// Totals counts all n-grams of one, two and three characters.
	Totals [3]int `json:"n_words"`
}

// A gram is one to three characters, packed.
type gram uint64

func gramOf(runes ...rune) (g gram) {
	for _, r := range runes {
		g = g<<21 | gram(r)
	}
	return g
}

// A weight says how much likelier a gram is under a profile than under one
// that lacks it. It is a whole number so that sums do not depend on their order.
type weight struct {
	profile uint16
	logOdds uint16 // in thousandths
}

// smoothing is langdetect's probability for a gram that a profile lacks.
const smoothing = 0.5 / 10_000

type model struct {
	codes   []string // by profile; Chinese has two
	weights map[gram][]weight
}

var loadModel = sync.OnceValue(func() *model {
	m, err := readModel()
	if err != nil {
		panic("language: the embedded profiles are damaged: " + err.Error())
	}
	return m
})

func readModel() (*model, error) {
	stream, err := gzip.NewReader(strings.NewReader(profiles))
	if err != nil {
		return nil, err
	}
	m := &model{weights: map[gram][]weight{}}
	for decoder := json.NewDecoder(stream); decoder.More(); {
		var p profile
		if err := decoder.Decode(&p); err != nil {
			return nil, err
		}
		m.add(p)
	}
	return m, nil
}

// add merges the profile's grams that fold alike, and records their weights.
func (m *model) add(p profile) {
	type tally struct{ count, total int }
	tallies := make(map[gram]tally, len(p.Counts))
	for text, count := range p.Counts {
		runes := []rune(strings.Map(fold, text))
		g := gramOf(runes...)
		tallies[g] = tally{tallies[g].count + count, p.Totals[len(runes)-1]}
	}
	for g, t := range tallies {
		logOdds := math.Log1p(float64(t.count) / float64(t.total) / smoothing)
		m.weights[g] = append(m.weights[g], weight{uint16(len(m.codes)), uint16(math.Round(1000 * logOdds))})
	}
	code, _, _ := strings.Cut(p.Name, "-")
	m.codes = append(m.codes, code)
}
