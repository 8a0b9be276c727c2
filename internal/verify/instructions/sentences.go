package instructions

import (
	"iter"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	punkt "github.com/neurosnap/sentences"
	"github.com/neurosnap/sentences/data"

	"github.com/assay/assay/internal/reward"
)

// The library brings Punkt's English model and its decisions about a full
// stop. Its own word splitter reads Markdown and quotes differently from NLTK,
// by which IFEval counts, so this file chooses the tokens that it is shown.

const (
	// closers may follow a stop and still belong to its sentence.
	closers = `"')]}‘’“”«»`
	// wordEnders end a Punkt word, and let the stop before them end a sentence.
	wordEnders = closers + `;*:@({[?!`
	// loners are tokens on their own when a word would start with them.
	loners = "(\"`{[:;&#*@)}]-,"
)

var loadPunkt = sync.OnceValue(func() *punkt.DefaultSentenceTokenizer {
	model, err := punkt.LoadTraining(data.MustAsset("data/english.json"))
	if err != nil {
		panic("instructions: the embedded Punkt model is damaged: " + err.Error())
	}
	return punkt.NewSentenceTokenizer(model)
})

// punktSentences yields sentences, trimmed, as NLTK finds them. Only ".", "?"
// and "!" end one; a line break does not.
func punktSentences(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start := 0
		for field, rest := cutField(text); field != ""; field, rest = cutField(rest) {
			n := sentenceEnd(field, rest)
			if n == 0 {
				continue
			}
			end := len(text) - len(rest) - len(field) + n
			end += closersAt(text[end:])
			if end > start {
				if !yield(trim(text[start:end])) {
					return
				}
				start = end
			}
		}
		if last := trim(text[start:]); last != "" {
			yield(last)
		}
	}
}

// cutField returns the first field of text, and what follows it.
func cutField(text string) (field, rest string) {
	text = strings.TrimLeftFunc(text, reward.IsSpace)
	if i := strings.IndexFunc(text, reward.IsSpace); i >= 0 {
		return text[:i], text[i:]
	}
	return text, ""
}

// sentenceEnd returns the offset in field at which a sentence ends, or 0. Only
// the last stop that a word ender or another field follows is considered.
func sentenceEnd(field, rest string) int {
	for i := len(field) - 1; i >= 0; i-- {
		if c := field[i]; c != '.' && c != '?' && c != '!' {
			continue
		}
		var next string
		if i == len(field)-1 {
			next, _ = cutField(rest)
		} else if r := firstRune(field[i+1:]); strings.ContainsRune(wordEnders, r) {
			next = string(r)
		}
		if next == "" {
			continue
		}
		if field[i] != '.' || breaks(field[:i+1], next) {
			return i + 1
		}
		break
	}
	return 0
}

// breaks asks Punkt whether a sentence ends before the last token of two fields.
func breaks(field, next string) bool {
	tokens := appendTokens(appendTokens(nil, field), next)
	model := loadPunkt()
	tokens = model.AnnotateTokens(tokens, model.Annotations...)
	return slices.ContainsFunc(tokens[:len(tokens)-1], func(t *punkt.Token) bool { return t.SentBreak })
}

func appendTokens(tokens []*punkt.Token, field string) []*punkt.Token {
	for field != "" {
		n := tokenLength(field)
		tokens, field = append(tokens, punkt.NewToken(field[:n])), field[n:]
	}
	return tokens
}

// tokenLength returns the length of a field's first token: a run of hyphens or
// stops, one mark, or a word with its full stop.
func tokenLength(field string) int {
	if isRun(field) {
		return len(field) - len(strings.TrimLeft(field, field[:1]))
	}
	if strings.IndexByte(loners, field[0]) >= 0 {
		return 1
	}
	endsWord := func(rest string) bool {
		return rest == "" || isRun(rest) || strings.ContainsRune(wordEnders, firstRune(rest))
	}
	for i, r := range field {
		if i > 0 && (endsWord(field[i:]) || r == ',' && endsWord(field[i+1:])) {
			return i
		}
	}
	return len(field)
}

func isRun(text string) bool { return strings.HasPrefix(text, "--") || strings.HasPrefix(text, "..") }

// closersAt returns the length of the quotes and brackets that start text and
// close the sentence before it, which they do if no word follows at once.
func closersAt(text string) int {
	opened := strings.TrimLeftFunc(text, reward.IsSpace)
	rest := strings.TrimLeft(opened, closers)
	if len(rest) < len(opened) && (rest == "" || reward.IsSpace(firstRune(rest)) || strings.HasPrefix(rest, "--")) {
		return len(text) - len(rest)
	}
	return 0
}

// sentences yields the sentences that IF-RLVR's rules read: Punkt's, cut
// further at each [tightEnd], and without those that have no word.
func sentences(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for text := text; text != ""; {
			end := tightEnd(text)
			for sentence := range punktSentences(text[:end]) {
				if firstWord(sentence) != "" && !yield(sentence) {
					return
				}
			}
			text = text[end:]
		}
	}
}

// tightEnd returns the offset of the first sentence end that Punkt cannot see,
// or the length of text. Those are the stops of other scripts, and a stop with
// no space after it, as in "one.Two" and "one.-Two" but not "Ph.D." or
// "U.S.-based".
func tightEnd(text string) int {
	for i, r := range text {
		if !isStop(r) {
			continue
		}
		rest := strings.TrimLeft(text[i+utf8.RuneLen(r):], closers)
		if r > unicode.MaxASCII {
			return len(text) - len(strings.TrimLeftFunc(rest, isStop))
		}
		last, size := utf8.DecodeLastRuneInString(text[:i])
		second, next := lastRune(text[:i-size]), firstRune(rest)
		hyphened := second != '.' && next == '-' && !isRun(rest)
		runOn := unicode.IsLower(second) && unicode.IsLower(last) && unicode.IsUpper(next)
		if hyphened || runOn {
			return len(text) - len(rest)
		}
	}
	return len(text)
}

func isStop(r rune) bool { return unicode.Is(unicode.Sentence_Terminal, r) }
