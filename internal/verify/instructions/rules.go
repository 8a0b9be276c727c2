package instructions

import (
	"fmt"
	"strconv"

	"github.com/assay/assay/internal/prose"
)

// A rule reads its arguments and returns the check that they describe. The
// check is dropped if an argument was at fault.
type rule func(*arguments) check

// A check reports whether a text that is not blank meets a constraint, and
// what it found. It takes time linear in the text's length.
type check func(text string) (pass bool, reason string)

var rules = map[string]rule{
	// IFEval
	"change_case:capital_word_frequency":            capitalWords,
	"change_case:english_capital":                   plain(englishCapitals),
	"change_case:english_lowercase":                 plain(englishLowerCase),
	"combination:repeat_prompt":                     startsWithPrompt,
	"combination:two_responses":                     plain(twoResponses),
	"detectable_content:number_placeholders":        placeholders,
	"detectable_content:postscript":                 postscript,
	"detectable_format:constrained_response":        plain(yesNoMaybe),
	"detectable_format:json_format":                 plain(isJSON),
	"detectable_format:multiple_sections":           sections,
	"detectable_format:number_bullet_lists":         bullets,
	"detectable_format:number_highlighted_sections": highlights,
	"detectable_format:title":                       plain(hasTitle),
	"keywords:existence":                            keywordsPresent,
	"keywords:forbidden_words":                      wordsForbidden,
	"keywords:frequency":                            keywordFrequency,
	"keywords:letter_frequency":                     letterFrequency,
	"language:response_language":                    responseLanguage,
	"length_constraints:nth_paragraph_first_word":   paragraphFirstWord,
	"length_constraints:number_paragraphs":          paragraphCount,
	"length_constraints:number_sentences":           sentenceCount,
	"length_constraints:number_words":               wordCount,
	"punctuation:no_comma":                          plain(without(",")),
	"startend:end_checker":                          endsWithPhrase,
	"startend:quotation":                            plain(isQuoted),

	// IF-RLVR
	"copy:copy":                             copyPrompt,
	"copy:copying_multiple":                 copyPromptTimes,
	"copy:copying_simple":                   copyPrompt,
	"copy:repeat_phrase":                    varyPhrase,
	"count:count_increment_word":            onceAndTwice,
	"count:count_unique":                    plain(uniqueWords),
	"count:counting_composition":            composition,
	"count:lowercase_counting":              lowerCaseWords,
	"detectable_format:bigram_wrapping":     plain(wrappedPairs),
	"detectable_format:sentence_hyphens":    plain(hyphenatedSentences),
	"detectable_format:square_brackets":     plain(bracketedWords),
	"first_word:first_word_answer":          edgeWord("first", firstWord),
	"first_word:first_word_sent":            inEachSentence(edgeWord("first", firstWord)),
	"keywords:exclude_word_harder":          wordForbidden,
	"keywords:keyword_specific_position":    keywordPosition,
	"keywords:no_adjacent_consecutive":      plain(noConsecutiveInitials),
	"keywords:palindrome":                   plain(hasPalindrome),
	"keywords:start_end":                    plain(endsAsItStarts),
	"keywords:word_count_different_numbers": keywordTimes,
	"keywords:word_once":                    keywordOnce,
	"last_word:last_word_answer":            edgeWord("last", lastWord),
	"last_word:last_word_sent":              inEachSentence(edgeWord("last", lastWord)),
	"letters:letter_counting":               letterCount,
	"letters:letter_counting2":              letterFrequency,
	"new:copy_span_idx":                     copySpan,
	"paragraphs:paragraphs":                 plain(paragraphs("***", bound{exactly, 2})),
	"paragraphs:paragraphs2":                plain(paragraphs("\n\n", bound{exactly, 2})),
	"punctuation:punctuation_dot":           plain(without(".")),
	"punctuation:punctuation_exclamation":   plain(without("!")),
}

// plain returns the rule for a check that takes no arguments.
func plain(c check) rule { return func(*arguments) check { return c } }

// A relation says how a count must stand to a number. References may name only
// the first two.
type relation string

const (
	lessThan relation = "less than"
	atLeast  relation = "at least"
	atMost   relation = "at most"
	exactly  relation = "exactly"
)

// A bound is a condition on a count.
type bound struct {
	relation relation
	n        int
}

func (b bound) holds(n int) bool {
	switch b.relation {
	case lessThan:
		return n < b.n
	case atLeast:
		return n >= b.n
	case atMost:
		return n <= b.n
	}
	return n == b.n
}

// verdict is the result of a check that found n of something.
func (b bound) verdict(n int, noun string) (pass bool, reason string) {
	return b.holds(n), fmt.Sprintf("has %s, needs %s %d", count(n, noun), b.relation, b.n)
}

// on returns the check that what counter counts is within the bound.
func (b bound) on(noun string, counter func(text string) int) check {
	return func(text string) (bool, string) { return b.verdict(counter(text), noun) }
}

func count(n int, noun string) string { return prose.Count(n, noun) }

// quote returns text in quotes, short enough for a reason.
func quote(text string) string { return strconv.Quote(prose.Shorten(text, 60)) }
