package instructions

import (
	"fmt"
	"slices"
	"strings"
)

// Rules on repeating given text.

// responseDivider separates whole responses, or copies of the prompt.
const responseDivider = "******"

func startsWithPrompt(a *arguments) check {
	prompt := fold(a.text("prompt_to_repeat"))
	return func(text string) (bool, string) {
		if !strings.HasPrefix(fold(trim(text)), prompt) {
			return false, "does not start with the prompt"
		}
		return true, "starts with the prompt"
	}
}

// copyOf returns the check that a text is the original, but for case and the
// white space around it.
func copyOf(original string) check {
	want, quoted := fold(trim(original)), quote(original)
	return func(text string) (bool, string) {
		if fold(trim(text)) != want {
			return false, "is not a copy of " + quoted
		}
		return true, "is a copy of " + quoted
	}
}

func copyPrompt(a *arguments) check { return copyOf(a.text("prompt_to_repeat")) }

func copyPromptTimes(a *arguments) check {
	isCopy, times := copyPrompt(a), bound{exactly, a.whole("N", 1)}
	return func(text string) (bool, string) {
		parts := strings.Split(text, responseDivider)
		for i, part := range parts {
			if pass, reason := isCopy(part); !pass {
				return false, fmt.Sprintf("part %d %s", i+1, reason)
			}
		}
		return times.verdict(len(parts), "repeat")
	}
}

// copySpan counts characters from 0 and, as its instruction says, includes both ends.
func copySpan(a *arguments) check {
	prompt := []rune(a.verbatim("prompt_to_repeat"))
	start := a.whole("n_start", 0)
	end := min(a.whole("n_end", start), len(prompt)-1)
	if start > end || isBlank(string(prompt[start:end+1])) {
		a.reject("n_start", "the start of a span of prompt_to_repeat that is not blank")
		return nil
	}
	return copyOf(string(prompt[start : end+1]))
}

// varyPhrase takes for a repeat any run of words that has the phrase's length
// and its first and last words.
func varyPhrase(a *arguments) check {
	phrase, times := slices.Collect(words(a.text("phrase"))), bound{exactly, a.whole("small_n", 1)}
	if len(phrase) < 3 {
		a.reject("phrase", "three or more words")
	}
	return func(text string) (bool, string) {
		repeats := 0
		for rest := slices.Collect(words(text)); len(rest) >= len(phrase); {
			run := rest[:len(phrase)]
			if run[0] != phrase[0] || run[len(run)-1] != phrase[len(run)-1] {
				rest = rest[1:]
				continue
			}
			if n := differences(run, phrase); n != 1 {
				return false, fmt.Sprintf("%s changes %d words, needs exactly 1", quote(strings.Join(run, " ")), n)
			}
			repeats, rest = repeats+1, rest[len(run):]
		}
		return times.verdict(repeats, "repeat")
	}
}

func differences(a, b []string) (n int) {
	for i := range a {
		if a[i] != b[i] {
			n++
		}
	}
	return n
}

func twoResponses(text string) (bool, string) {
	parts, ok := divide(strings.Split(text, responseDivider))
	switch {
	case !ok:
		return false, blankPart
	case len(parts) == 2 && trim(parts[0]) == trim(parts[1]):
		return false, "has the same response twice"
	}
	return bound{exactly, 2}.verdict(len(parts), "response")
}
