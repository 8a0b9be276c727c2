package selfplay

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/search/seek"
)

// A Rejection is why a proposal earns nothing, in a few fixed words to count by.
type Rejection string

// The rejections, in the order in which they are tried.
const (
	NoQuestion    Rejection = "no question"
	TooShort      Rejection = "too short"
	TooLong       Rejection = "too long"
	NamesAnswer   Rejection = "names its answer"
	NoEvidence    Rejection = "no search result"
	FewQueries    Rejection = "too few queries"
	RepeatedQuery Rejection = "repeats a query"
	SeeksAnswer   Rejection = "searches for its answer"
	Unreadable    Rejection = "fails the reading check"
)

// The bounds on a question, in characters.
const (
	minQuestion = 10
	maxQuestion = 1000
)

// reject returns the first rule that a proposal breaks, or "".
func (s *Proposer) reject(proposal *seek.Record, answers []string) Rejection {
	var queries []string
	for _, search := range proposal.Searches {
		if search.Observed {
			queries = append(queries, search.Query)
		}
	}
	tells := func(text string) bool { return names(text, answers) }
	switch size := utf8.RuneCountInString(proposal.Question); {
	case size == 0:
		return NoQuestion
	case size > maxQuestion:
		return TooLong
	case size < minQuestion || length(proposal.Question) < s.MinWords:
		return TooShort
	case tells(proposal.Question):
		return NamesAnswer
	case proposal.Evidence() == "":
		return NoEvidence
	case len(queries) < s.MinQueries:
		return FewQueries
	case len(slices.Compact(slices.Sorted(slices.Values(queries)))) < len(queries):
		return RepeatedQuery
	case s.BlindSearch && slices.ContainsFunc(queries, tells):
		return SeeksAnswer
	}
	return ""
}

// length counts the words between spaces, and each character of a script that has none.
func length(text string) (n int) {
	for field := range strings.FieldsSeq(text) {
		tokens := tokens(field)
		if strings.ContainsFunc(field, unspaced) {
			n += len(tokens)
		} else {
			n += min(len(tokens), 1)
		}
	}
	return n
}

// names reports whether a text spells one of the answers in whole tokens. So
// "US" is not in "museum", but is in "the U.S.", and "P-a-r-i-s" hides nothing.
func names(text string, answers []string) bool {
	have := tokens(bare(text))
	return slices.ContainsFunc(answers, func(answer string) bool {
		want := tokens(bare(answer))
		if len(want) > 1 && slices.Contains([]string{"a", "an", "the"}, want[0]) && strings.Contains(answer, " ") {
			want = want[1:]
		}
		return spells(have, strings.Join(want, ""))
	})
}

// bare drops accents and invisible marks, so that "Beyonce" names "Beyoncé".
// Marks that spell, such as the vowels of Thai or Hindi, stay.
func bare(text string) string {
	return strings.Map(func(r rune) rune {
		if 0x300 <= r && r <= 0x36f || unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) {
			return -1
		}
		return r
	}, norm.NFKD.String(text))
}

// spells reports whether some run of tokens, joined, is the word.
func spells(tokens []string, word string) bool {
	for start := range tokens {
		rest, fits := word, true
		for i := start; fits && i < len(tokens); i++ {
			if rest, fits = strings.CutPrefix(rest, tokens[i]); fits && rest == "" {
				return true
			}
		}
	}
	return false
}

// tokens returns runs of letters and digits in lower case. Unlike an index's,
// they leave out no word and stem none.
func tokens(text string) []string {
	var b strings.Builder
	for _, r := range norm.NFKC.String(text) {
		switch {
		case unspaced(r):
			b.WriteString(" " + string(r) + " ")
		case unicode.In(r, unicode.L, unicode.N, unicode.M):
			b.WriteRune(unicode.ToLower(r))
		default:
			b.WriteByte(' ')
		}
	}
	return strings.Fields(b.String())
}

func unspaced(r rune) bool {
	return reward.IsCJK(r) || unicode.IsLetter(r) && unicode.In(r, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
}
