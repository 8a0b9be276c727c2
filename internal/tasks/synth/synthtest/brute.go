package synthtest

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Answers returns all that fit a template question, in order. It reads only the
// question's text, and tries every sentence of the world for each sentence of that.
func (w *World) Answers(question string) []string {
	question = regexp.MustCompile(`(?i:(disease|drug|gene|year)) ([S-Z])\b`).ReplaceAllString(question, "$2:$1")
	question = regexp.MustCompile(`[Aa] number from (\d+) to (\d+)`).ReplaceAllString(question, "$1~$2")
	clues := strings.Split(question, ". ")
	solutions := []map[byte]string{{}}
	for _, clue := range slices.Backward(clues[:len(clues)-1]) {
		pattern := strings.Fields(clue)
		var extended []map[byte]string
		for _, truth := range w.truths {
			if !w.fits(pattern, truth) {
				continue
			}
			for _, solution := range solutions {
				if next := bind(solution, pattern, truth); next != nil {
					extended = append(extended, next)
				}
			}
		}
		solutions = extended
	}
	answers := map[string]bool{}
	for _, solution := range solutions {
		answers[solution['X']] = true
	}
	return slices.Sorted(maps.Keys(answers))
}

func isLetter(word string) bool { return len(word) > 2 && word[1] == ':' }

func (w *World) fits(pattern, truth []string) bool {
	return slices.EqualFunc(pattern, truth, func(want, word string) bool {
		if isLetter(want) {
			return strings.EqualFold(w.Kinds[word], want[2:])
		}
		if low, high, ok := strings.Cut(want, "~"); ok {
			return w.Kinds[word] == "year" && low <= word && word <= high
		}
		return want == word
	})
}

// bind returns a solution with a sentence's letters added, or nil if it gives one another meaning.
func bind(solution map[byte]string, pattern, truth []string) map[byte]string {
	for i, word := range pattern {
		if known := solution[word[0]]; isLetter(word) && known != "" && known != truth[i] {
			return nil
		}
	}
	next := maps.Clone(solution)
	for i, word := range pattern {
		if isLetter(word) {
			next[word[0]] = truth[i]
		}
	}
	return next
}
