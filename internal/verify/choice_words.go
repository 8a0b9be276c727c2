package verify

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/assay/assay/internal/reward"
)

// A role is a set of the parts that a word can play around an option's letter.
type role uint32

const (
	answerNoun role = 1 << iota // the ANSWER is B
	optionNoun                  // the correct OPTION is B
	praise                      // the CORRECT option is B
	blame                       // B is WRONG
	copula                      // the answer IS B
	colon                       // answer: B
	filler                      // the answer is CLEARLY B
	lead                        // I don't THINK THAT THE answer is B
	topic                       // the answer TO this question is B
	chooses                     // I CHOOSE B
	speaker                     // I choose B
	negation                    // the answer is NOT B
	doubt                       // IF the answer is B
	rethink                     // WAIT, B is correct
	contrast                    // not A BUT B
	because                     // A BECAUSE it bends light
	or                          // A OR B
	and                         // A AND B
	comma
	box
	stop   // ends a sentence
	other  // any word that the lexicon lacks
	edge   // there are no more words
	markup // a TeX command that changes only how a letter looks
)

var lexicon = index(map[role]string{
	answerNoun:        "answer answers ans 答案 答",
	optionNoun:        "option options choice choices letter one 选项 项",
	praise:            "correct right best final closest appropriate accurate my selected chosen 正确 最佳 最终",
	blame:             "wrong incorrect false 错误",
	copula:            "is are be was s isn seems remains 是 为 正确 错误",
	colon:             ": = - – — → ⇒",
	filler:            "the it would should must will could might ll d appears to with clearly obviously definitely certainly indeed actually still also likely probably possibly perhaps maybe most therefore thus then hence either else both only here 应 应该 就 的 可能",
	lead:              "the an that think believe say sure",
	topic:             "to for of",
	chooses:           "choose pick select go think believe say 选 选择",
	speaker:           "i",
	negation:          "not t cannot never neither nor 不 非 不能 不会",
	doubt:             "if whether unless suppose assume assuming each every possible statement assertion 如果 假设 若",
	rethink:           "wait actually",
	contrast:          "but rather instead 而",
	because:           "because since as which based due according given 因为",
	or:                "or alternatively / 或 或者 或许 也许 也 抑或",
	and:               "and & 和 与 及",
	comma:             ", ; 、",
	box:               `\boxed \fbox`,
	stop:              ". ! ? 。",
	markup:            `\text \textbf \textit \textrm \mathrm \mathbf \bf \rm \left \right \quad \qquad \displaystyle`,
	chooses | speaker: "选 选择", // Chinese leaves the subject out
})

func index(roles map[role]string) map[string]role {
	lexicon := map[string]role{}
	for r, words := range roles {
		for word := range strings.FieldsSeq(words) {
			lexicon[word] |= r
		}
	}
	return lexicon
}

func (r role) is(roles role) bool { return r&roles != 0 }

func roleOf(word string) role {
	var lower [16]byte
	if len(word) > len(lower) {
		return other
	}
	for i, c := range []byte(word) {
		if 'A' <= c && c <= 'Z' {
			c |= 0x20
		}
		lower[i] = c
	}
	if r, ok := lexicon[string(lower[:len(word)])]; ok {
		return r
	}
	return other
}

// isDecoration reports whether r may stand between a letter and its cue
// without meaning anything: space, brackets, quotes, Markdown and TeX.
func isDecoration(r rune) bool {
	switch r {
	case '*', '_', '`', '#', '$', '\\', '~', '"', '\'', '(', ')', '[', ']', '{', '}', '“', '”', '‘', '’', '【', '】', '「', '」':
		return true
	}
	return unicode.IsSpace(r)
}

// inWord reports whether r continues a word. Chinese runs on without spaces,
// so its characters do not.
func inWord(r rune) bool {
	if r < utf8.RuneSelf {
		return 'a' <= r|0x20 && r|0x20 <= 'z' || '0' <= r && r <= '9'
	}
	return (unicode.IsLetter(r) || unicode.IsNumber(r)) && !reward.IsCJK(r)
}

func notInWord(r rune) bool { return !inWord(r) }

func firstRune(s string) rune {
	r, _ := utf8.DecodeRuneInString(s)
	return r
}

func lastRune(s string) rune {
	r, _ := utf8.DecodeLastRuneInString(s)
	return r
}

// hanPair is the size of two Chinese characters, the lexicon's longest
// word that is not set off by spaces.
const hanPair = 6

// A word is one step through a text, forwards or backwards.
type word struct {
	role
	// from is the text that remained when the word was reached, and rest is
	// what remains beyond it.
	from, rest string
	// newline reports that a line break was crossed on the way.
	newline bool
}

// nextWord returns the first word of s that is not decoration.
func nextWord(s string) word {
	for rest := s; ; {
		w := word{role: edge, from: strings.TrimLeftFunc(rest, isDecoration)}
		skipped := s[:len(s)-len(w.from)]
		n := len(w.from) - len(strings.TrimLeftFunc(w.from, inWord))
		switch {
		case w.from == "":
		case n > 0 && strings.HasSuffix(skipped, `\`):
			w.role = roleOf(s[len(skipped)-1:][:n+1])
		case n > 0:
			w.role = roleOf(w.from[:n])
		case len(w.from) >= hanPair && w.from[0] >= utf8.RuneSelf && roleOf(w.from[:hanPair]) != other:
			n, w.role = hanPair, roleOf(w.from[:hanPair])
		default:
			_, n = utf8.DecodeRuneInString(w.from)
			w.role = roleOf(w.from[:n])
		}
		if rest = w.from[n:]; w.role != markup {
			w.rest, w.newline = rest, strings.Contains(skipped, "\n")
			return w
		}
	}
}

// lastWord returns the last word of s that is not decoration.
func lastWord(s string) word {
	for rest := s; ; {
		w := word{role: edge, from: strings.TrimRightFunc(rest, isDecoration)}
		end := len(w.from)
		start := len(strings.TrimRightFunc(w.from, inWord))
		switch {
		case start < end:
			start = len(strings.TrimSuffix(w.from[:start], `\`))
		case end >= hanPair && w.from[end-1] >= utf8.RuneSelf && roleOf(w.from[end-hanPair:]) != other:
			start -= hanPair
		default:
			_, n := utf8.DecodeLastRuneInString(w.from)
			start -= n
		}
		if end > 0 {
			w.role = roleOf(w.from[start:])
		}
		if rest = w.from[:start]; w.role != markup {
			w.rest, w.newline = rest, strings.Contains(s[end:], "\n")
			return w
		}
	}
}

// reach is how many words from a letter its context may extend. The bound
// keeps reading linear in the text.
const reach = 12

// skip steps through s, with nextWord or lastWord, over the words on the same
// line that have one of the roles. It returns the roles that they had and the
// word that ended the run.
func skip(step func(string) word, s string, roles role) (seen role, w word) {
	w = step(s)
	for n := 0; n < reach && w.is(roles) && !w.newline; n++ {
		seen |= w.role
		w = step(w.rest)
	}
	return seen, w
}

// narrow turns full-width letters and punctuation into ASCII.
func narrow(s string) string {
	const leadByte = 0xEF // of U+F000 to U+FFFF
	if strings.IndexByte(s, leadByte) < 0 {
		return s
	}
	return strings.Map(func(r rune) rune {
		if '！' <= r && r <= '～' {
			return r - '！' + '!'
		}
		return r
	}, s)
}
