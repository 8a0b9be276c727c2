package claims

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// gist returns an answer's words without a leading article.
func gist(answer string) []word {
	w := words(answer)
	if len(w) > 1 && slices.Contains([]string{"a", "an", "the"}, w[0].text) {
		return w[1:]
	}
	return w
}

func numbers(text string) []word {
	return slices.DeleteFunc(words(text), func(w word) bool { return !w.isNumber })
}

// sameWord lets one of two numbers leave out its unit.
func sameWord(a, b word) bool {
	return a.text == b.text && (a.unit == b.unit || a.unit == "" || b.unit == "")
}

// matchText compares two answers. It is settled if they are the same words,
// or differ in nothing but their numbers.
func matchText(claimed, answer string) (same, settled bool) {
	a, b := gist(claimed), gist(answer)
	settled = slices.EqualFunc(a, b, func(x, y word) bool { return x.text == y.text || x.isNumber && y.isNumber })
	return len(a) > 0 && slices.EqualFunc(a, b, sameWord), settled
}

// matchNumbers reports whether two answers hold the same numbers, exactly.
func matchNumbers(claimed, answer string) bool {
	a := numbers(claimed)
	return len(a) > 0 && slices.EqualFunc(a, numbers(answer), sameWord)
}

// matchLoosely is the authors' rule, with its rounding error.
func matchLoosely(claimed, answer string) bool {
	bare := strings.NewReplacer("%", "", "k", "", "K", "", "w", "", "W", "", ",", "")
	a, b := strings.TrimSpace(bare.Replace(claimed)), strings.TrimSpace(bare.Replace(answer))
	x, errA := strconv.ParseFloat(a, 64)
	y, errB := strconv.ParseFloat(b, 64)
	switch {
	case a == b:
		return true
	case errA != nil || errB != nil:
		return false
	case strings.Contains(a+b, "."):
		return math.Abs(x-y) < 0.1
	}
	return x == y
}

// declines reports whether an answer is blank, or says that the documents have none.
func declines(answer string) bool {
	var plain []string
	for _, w := range words(answer) {
		plain = append(plain, w.text)
	}
	return slices.Contains([]string{"", "unknown", "cannot answer", "not stated", "not mentioned"}, strings.Join(plain, " "))
}
