package instructions

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/assay/assay/internal/reward"
)

// isWordRune is Python's \w.
func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) || r == '_' }

func trim(text string) string { return strings.TrimFunc(text, reward.IsSpace) }

func isBlank(text string) bool { return strings.TrimLeftFunc(text, reward.IsSpace) == "" }

// fold returns the form in which texts are compared when case is ignored.
func fold(text string) string { return strings.ReplaceAll(strings.ToLower(text), "ς", "σ") }

func firstRune(text string) rune {
	r, _ := utf8.DecodeRuneInString(text)
	return r
}

func lastRune(text string) rune {
	r, _ := utf8.DecodeLastRuneInString(text)
	return r
}

// skipSpace removes at most one white-space character from the start of text.
func skipSpace(text string) string {
	if r, size := utf8.DecodeRuneInString(text); reward.IsSpace(r) {
		return text[size:]
	}
	return text
}

// fields yields what white space separates.
func fields(text string) iter.Seq[string] { return strings.FieldsFuncSeq(text, reward.IsSpace) }

// wordRuns yields the runs of word characters, so "don't" is two.
func wordRuns(text string) iter.Seq[string] {
	return strings.FieldsFuncSeq(text, func(r rune) bool { return !isWordRune(r) })
}

// words yields words as a reader counts them: without the punctuation around
// them, and with "don't", "well-known" and "1,000" as one each.
func words(text string) iter.Seq[string] {
	isEdge := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) && !unicode.IsMark(r) }
	return func(yield func(string) bool) {
		for piece := range pieces(text) {
			if word := strings.TrimFunc(piece, isEdge); strings.ContainsFunc(word, isWordRune) && !yield(word) {
				return
			}
		}
	}
}

// pieces yields what lies between white space and the punctuation that always
// parts two words in the Penn Treebank's convention.
func pieces(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start := 0
		for i, r := range text {
			if !partsWords(text, i, r) {
				continue
			}
			if start < i && !yield(text[start:i]) {
				return
			}
			start = i + utf8.RuneLen(r)
		}
		if start < len(text) {
			yield(text[start:])
		}
	}
}

// partsWords reports whether r, at text[i], ends one word and lets another begin.
func partsWords(text string, i int, r rune) bool {
	switch r {
	case ';', '@', '#', '$', '%', '&', '?', '!', '*', '(', ')', '[', ']', '{', '}', '<', '>',
		'"', '`', '«', '»', '“', '”', '„', '‘', '‒', '–', '—', '―', '，', '、', '。', '！', '？':
		return true
	case ',', ':':
		return !unicode.IsDigit(firstRune(text[i+1:]))
	case '.', '-':
		return firstRune(text[i+1:]) == r || lastRune(text[:i]) == r
	}
	return reward.IsSpace(r)
}

func firstWord(text string) string {
	word, _ := nth(words(text), 1)
	return word
}

func lastWord(text string) (last string) {
	for word := range words(text) {
		last = word
	}
	return last
}

// nth returns the item at a position counted from 1.
func nth(items iter.Seq[string], n int) (string, bool) {
	for item := range items {
		if n--; n == 0 {
			return item, true
		}
	}
	return "", false
}

func length(items iter.Seq[string]) (n int) {
	for range items {
		n++
	}
	return n
}

// divide returns the parts that are not blank. The first and last may be, but
// it reports false for a blank part between two dividers.
func divide(parts []string) (_ []string, ok bool) {
	if len(parts) > 0 && isBlank(parts[0]) {
		parts = parts[1:]
	}
	if last := len(parts) - 1; last >= 0 && isBlank(parts[last]) {
		parts = parts[:last]
	}
	return parts, !slices.ContainsFunc(parts, isBlank)
}

// blankPart is the reason to give when divide reports false.
const blankPart = "has nothing between two dividers"
