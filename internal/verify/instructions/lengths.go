package instructions

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/assay/assay/internal/prose"
)

// Rules on how many letters, words, sentences and paragraphs there are.

func letterCount(a *arguments) check {
	return a.bound("relation", "N").on("letter", func(text string) (n int) {
		for _, r := range text {
			if unicode.IsLetter(r) {
				n++
			}
		}
		return n
	})
}

func wordCount(a *arguments) check {
	return a.bound("relation", "num_words").on("word", func(text string) int { return length(wordRuns(text)) })
}

func sentenceCount(a *arguments) check {
	return a.bound("relation", "num_sentences").on("sentence", func(text string) int { return length(punktSentences(text)) })
}

func paragraphCount(a *arguments) check {
	return paragraphs("***", bound{exactly, a.whole("num_paragraphs", 0)})
}

func paragraphs(divider string, b bound) check {
	return func(text string) (bool, string) {
		parts, ok := divide(strings.Split(text, divider))
		if !ok {
			return false, blankPart
		}
		return b.verdict(len(parts), "paragraph")
	}
}

func composition(a *arguments) check {
	perParagraph, perSentence := bound{exactly, a.whole("n_sent", 1)}, bound{exactly, a.whole("n_words", 1)}
	return func(text string) (bool, string) {
		parts, ok := divide(splitAtSpacedStars(text))
		if !ok {
			return false, blankPart
		}
		if pass, reason := (bound{exactly, 3}).verdict(len(parts), "paragraph"); !pass {
			return false, reason
		}
		for i, part := range parts {
			all := slices.Collect(sentences(part))
			if pass, reason := perParagraph.verdict(len(all), "sentence"); !pass {
				return false, fmt.Sprintf("paragraph %d %s", i+1, reason)
			}
			for _, sentence := range all {
				if pass, reason := perSentence.verdict(length(words(sentence)), "word"); !pass {
					return false, quote(sentence) + " " + reason
				}
			}
		}
		return true, fmt.Sprintf("has 3 paragraphs of %s of %s", count(perParagraph.n, "sentence"), count(perSentence.n, "word"))
	}
}

// splitAtSpacedStars splits text at the lines that are "* * *", however spaced.
func splitAtSpacedStars(text string) (parts []string) {
	start, end := 0, 0
	for line := range strings.Lines(text) {
		if strings.Count(line, "*") == 3 && prose.OneLine(line) == "* * *" {
			parts, start = append(parts, text[start:end]), end+len(line)
		}
		end += len(line)
	}
	return append(parts, text[start:])
}
