package instructions

import (
	"slices"
	"strings"
	"unicode"

	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/reward"
)

// Rules on marks and layout.

func placeholders(a *arguments) check {
	return bound{atLeast, a.whole("num_placeholders", 0)}.on("placeholder", func(text string) (n int) {
		open := false
		for i := range len(text) {
			switch text[i] {
			case '[':
				open = true
			case ']':
				if open {
					n++
				}
				open = false
			case '\n':
				open = false
			}
		}
		return n
	})
}

func postscript(a *arguments) check {
	marker := a.text("postscript_marker")
	parts := []string{fold(marker)}
	switch marker {
	case "P.S.":
		parts = []string{"p.", "s."}
	case "P.P.S":
		parts = []string{"p.", "p.", "s"}
	}
	return func(text string) (bool, string) {
		for rest, found := fold(text), true; found; {
			if _, rest, found = strings.Cut(rest, parts[0]); found && startsWithSpaced(rest, parts[1:]) {
				return true, "has " + quote(marker)
			}
		}
		return false, "lacks " + quote(marker)
	}
}

// startsWithSpaced reports whether text starts with the parts, each after at
// most one white-space character.
func startsWithSpaced(text string, parts []string) (ok bool) {
	for _, part := range parts {
		if text, ok = strings.CutPrefix(skipSpace(text), part); !ok {
			return false
		}
	}
	return true
}

func bullets(a *arguments) check {
	return bound{exactly, a.whole("num_bullets", 0)}.on("bullet", func(text string) (n int) {
		// IFEval takes the line after a lone asterisk for that bullet's text.
		continued := false
		for line := range strings.Lines(text) {
			line = strings.TrimLeftFunc(line, reward.IsSpace)
			starred := !continued && len(line) > 1 && line[0] == '*' && line[1] != '*'
			if starred || strings.HasPrefix(line, "-") {
				n++
			}
			continued = starred && line == "*\n"
		}
		return n
	})
}

func highlights(a *arguments) check {
	return bound{atLeast, a.whole("num_highlights", 0)}.on("highlight", func(text string) int {
		return countSpans(text, "*") + countSpans(text, "**")
	})
}

// countSpans counts the spans between two marks that are not blank and hold no
// asterisk or line break. A blank span still uses up its marks.
func countSpans(text, mark string) (n int) {
	for {
		i := strings.Index(text, mark)
		if i < 0 {
			return n
		}
		inside := text[i+len(mark):]
		end := strings.IndexAny(inside, "*\n")
		if end < 0 || !strings.HasPrefix(inside[end:], mark) {
			text = text[i+1:]
			continue
		}
		if !isBlank(inside[:end]) {
			n++
		}
		text = inside[end+len(mark):]
	}
}

func sections(a *arguments) check {
	heading := a.text("section_spliter") // IFEval's spelling
	return bound{atLeast, a.whole("num_sections", 0)}.on("section", func(text string) (n int) {
		for found := true; found; {
			if _, text, found = strings.Cut(text, heading); found && unicode.IsDigit(firstRune(skipSpace(text))) {
				n++
			}
		}
		return n
	})
}

func hasTitle(text string) (bool, string) {
	for line := range strings.Lines(text) {
		_, rest, _ := strings.Cut(line, "<<")
		inside := rest[:max(0, strings.LastIndex(rest, ">>"))]
		if title := trim(strings.TrimRight(strings.TrimLeft(inside, "<"), ">")); title != "" {
			return true, "has the title " + quote(title)
		}
	}
	return false, "has no title in << and >>"
}

func yesNoMaybe(text string) (bool, string) {
	for _, answer := range []string{"My answer is yes.", "My answer is no.", "My answer is maybe."} {
		if strings.Contains(text, answer) {
			return true, "has " + quote(answer)
		}
	}
	return false, `lacks "My answer is yes.", "no." or "maybe."`
}

func isJSON(text string) (bool, string) {
	text = trim(text)
	for _, fence := range []string{"```json", "```Json", "```JSON", "```"} {
		text = strings.TrimPrefix(text, fence)
	}
	if _, err := jsonx.Parse(trim(strings.TrimSuffix(text, "```"))); err != nil {
		return false, "is not JSON: " + err.Error()
	}
	return true, "is JSON"
}

func bracketedWords(text string) (bool, string) {
	for field := range fields(text) {
		if !strings.HasPrefix(field, "[") || !strings.HasSuffix(field, "]") {
			return false, quote(field) + " is not in square brackets"
		}
	}
	return true, "has every word in square brackets"
}

// wrappedPairs leaves an odd last word free, since the instruction has no place for it.
func wrappedPairs(text string) (bool, string) {
	pairs := 0
	for pair := range slices.Chunk(slices.Collect(fields(text)), 2) {
		if len(pair) < 2 {
			break
		}
		left, opens := strings.CutPrefix(pair[0], "<<")
		right, closes := strings.CutSuffix(pair[1], ">>")
		if !opens || !closes || left == "" || right == "" || strings.Contains(left, ">>") || strings.Contains(right, "<<") {
			return false, quote(pair[0]+" "+pair[1]) + " is not two words in << and >>"
		}
		pairs++
	}
	return bound{atLeast, 1}.verdict(pairs, "wrapped pair")
}

func hyphenatedSentences(text string) (bool, string) {
	rest, n := trim(text), 0
	for sentence := range sentences(rest) {
		// The hyphen that joins two sentences is the start of the second.
		after, hyphened := strings.CutPrefix(sentence, "-")
		if !strings.HasPrefix(rest, sentence) || n > 0 && (!hyphened || reward.IsSpace(firstRune(after))) {
			return false, quote(sentence) + " is not joined on by a hyphen alone"
		}
		rest, n = rest[len(sentence):], n+1
	}
	return bound{atLeast, 1}.verdict(n, "joined sentence")
}
