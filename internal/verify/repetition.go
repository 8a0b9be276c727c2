package verify

import (
	"unicode"
	"unicode/utf8"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
)

// Repetition scores the share of a rollout's word n-grams that are distinct:
// 1 when none recurs, and near 0 for a loop. Thinking counts, since that is
// where models loop most.
type Repetition struct {
	N int `key:"n" default:"4" min:"1" max:"100" help:"The number of words in an n-gram."`
}

// New implements [reward.Settings].
func (p *Repetition) New(reward.Env) (assay.Scorer, error) { return reward.Pointwise(p.score), nil }

func (p *Repetition) score(r *assay.Rollout) assay.Score {
	terms := splitTerms(r.Text)
	total := len(terms) - p.N + 1
	if total < 1 {
		return reward.Value(1, assay.Evidence{"reason": "is too short to repeat an n-gram"})
	}
	// N-grams are told apart by a 64-bit hash. A collision would cost one of them.
	counts := make(map[uint64]int32, min(total, 1<<14))
	var commonest []term
	var most int32
	for i := range total {
		gram, hash := terms[i:i+p.N], uint64(fnvOffset)
		for _, t := range gram {
			hash = mix(hash, t.hash)
		}
		n := counts[hash] + 1
		if counts[hash] = n; n > most {
			commonest, most = gram, n
		}
	}
	evidence := assay.Evidence{"ngrams": total, "distinct": len(counts), "reason": "repeats no n-gram"}
	if most > 1 {
		evidence["reason"] = "repeats n-grams, the extracted one most often"
		evidence["extracted"] = reward.Excerpt(r.Text[commonest[0].start:commonest[p.N-1].end])
	}
	return reward.Value(float64(len(counts))/float64(total), evidence)
}

// A term is one word of a text, hashed in lower case.
type term struct {
	hash       uint64
	start, end int
}

// A run without spaces of more than longestWord bytes is no word. It is cut
// into pieces about the size of a token, so that a loop such as "181818…"
// repeats n-grams and weighs as much as it cost to generate.
const (
	longestWord = 40
	pieceSize   = 4
)

// splitTerms splits text at white space and around each CJK character.
func splitTerms(text string) []term {
	terms := make([]term, 0, len(text)/5+1)
	add := func(start, end int) {
		size := end - start
		if size > longestWord {
			size = pieceSize
		}
		for start < end {
			t := term{hash: fnvOffset, start: start, end: start}
			for t.end < min(start+size, end) {
				r, n := utf8.DecodeRuneInString(text[t.end:])
				t.hash = mix(t.hash, uint64(unicode.ToLower(r)))
				t.end += n
			}
			terms, start = append(terms, t), t.end
		}
	}
	start := 0
	for i, r := range text {
		if '!' <= r && r <= '~' {
			continue
		}
		if space := unicode.IsSpace(r); space || reward.IsCJK(r) {
			add(start, i)
			if start = i + utf8.RuneLen(r); !space {
				add(i, start)
			}
		}
	}
	add(start, len(text))
	return terms
}

const fnvOffset = 14695981039346656037

// mix is a step of FNV-1a over whole values, with the high bits folded down.
// Unlike hash/maphash it is the same in every run.
func mix(hash, x uint64) uint64 {
	hash = (hash ^ x) * 1099511628211
	return hash ^ hash>>32
}
