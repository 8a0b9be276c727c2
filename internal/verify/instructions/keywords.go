package instructions

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/assay/assay/internal/reward"
)

// Rules on which words and characters occur. A keyword is a literal, never a
// pattern, and its case is ignored.

func keywordsPresent(a *arguments) check {
	keywords := a.keywords("keywords")
	return func(text string) (bool, string) {
		text = fold(text)
		for _, keyword := range keywords {
			if !strings.Contains(text, keyword) {
				return false, "lacks " + quote(keyword)
			}
		}
		return true, "has every keyword"
	}
}

func wordsForbidden(a *arguments) check { return forbid(a.keywords("forbidden_words")...) }

func wordForbidden(a *arguments) check { return forbid(fold(a.text("keyword"))) }

func forbid(forbidden ...string) check {
	return func(text string) (bool, string) {
		text = fold(text)
		for _, word := range forbidden {
			if containsWord(text, word) {
				return false, "has the word " + quote(word)
			}
		}
		return true, "has no forbidden word"
	}
}

// containsWord reports whether word occurs other than inside a longer word.
// Chinese, Japanese and Korean words need nothing to set them off.
func containsWord(text, word string) bool {
	joins := func(edge, neighbour rune) bool {
		return isWordRune(edge) && !reward.IsCJK(edge) && isWordRune(neighbour)
	}
	for from := 0; ; from++ {
		i := strings.Index(text[from:], word)
		if i < 0 {
			return false
		}
		from += i
		if !joins(firstRune(word), lastRune(text[:from])) && !joins(lastRune(word), firstRune(text[from+len(word):])) {
			return true
		}
	}
}

// occurs returns the check on how often a keyword occurs, inside words too.
func occurs(keyword string, b bound) check {
	keyword = fold(keyword)
	return func(text string) (bool, string) {
		n := strings.Count(fold(text), keyword)
		return b.holds(n), fmt.Sprintf("has %s %s, needs %s %d", quote(keyword), count(n, "time"), b.relation, b.n)
	}
}

func without(mark string) check { return occurs(mark, bound{exactly, 0}) }

func keywordFrequency(a *arguments) check {
	return occurs(a.text("keyword"), a.bound("relation", "frequency"))
}

func keywordOnce(a *arguments) check { return occurs(a.text("keyword"), bound{exactly, 1}) }

// keywordTimes is for an instruction that states the number but never the
// relation. Under "less than" a reply that obeyed it would always fail.
func keywordTimes(a *arguments) check {
	b := a.bound("relation", "frequency")
	if b.relation == lessThan {
		b.relation = exactly
	}
	return occurs(a.text("keyword"), b)
}

func onceAndTwice(a *arguments) check {
	once, twice := occurs(a.text("keyword1"), bound{exactly, 1}), occurs(a.text("keyword2"), bound{exactly, 2})
	return func(text string) (bool, string) {
		pass1, reason1 := once(text)
		pass2, reason2 := twice(text)
		return pass1 && pass2, reason1 + "; " + reason2
	}
}

func letterFrequency(a *arguments) check {
	letter := a.text("letter")
	if utf8.RuneCountInString(letter) != 1 {
		a.reject("letter", "one character")
	}
	return occurs(letter, a.bound("let_relation", "let_frequency"))
}

func uniqueWords(text string) (bool, string) {
	seen := map[string]bool{}
	for word := range words(fold(text)) {
		if seen[word] {
			return false, "repeats " + quote(word)
		}
		seen[word] = true
	}
	return true, "has " + count(len(seen), "word") + ", none repeated"
}

func noConsecutiveInitials(text string) (bool, string) {
	var previous string
	for word := range words(fold(text)) {
		if a, b := firstRune(previous), firstRune(word); b == a+1 && unicode.IsLetter(a) && unicode.IsLetter(b) {
			return false, "has " + quote(previous) + " before " + quote(word)
		}
		previous = word
	}
	return true, "has no neighbours with consecutive initials"
}

func hasPalindrome(text string) (bool, string) {
	for word := range words(fold(text)) {
		if isPalindrome(word) {
			return true, "has the palindrome " + quote(word)
		}
	}
	return false, "has no palindrome of three or more letters"
}

func isPalindrome(word string) bool {
	if firstRune(word) != lastRune(word) || !unicode.IsLetter(firstRune(word)) {
		return false
	}
	runes := []rune(word)
	slices.Reverse(runes)
	return len(runes) >= 3 && string(runes) == word
}
