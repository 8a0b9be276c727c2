package math

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/assay/assay"
)

// A reservation is a way to name a value without giving it as the answer. Some
// questions call for one: "she needs at least 72" answers "how many does she
// need?", and "x cannot be 3" answers "which value is not in the domain?".
type reservation struct {
	reason string
	// before and after match the words on either side of the value.
	before, after *regexp.Regexp
	// invited matches a question that calls for it.
	invited *regexp.Regexp
	// evenBoxed says that a box does not outweigh the words around it.
	evenBoxed bool
}

const (
	opening = `[ $*]*(?:\n?\\[(\[]\s*|\n\$\$\s*)?$`
	closing = `^[ $*]*(?:\\[)\]] *)?`
)

var reservations = []reservation{{
	reason:    "names the value only to deny it",
	before:    regexp.MustCompile(`(?i)(?:\b(?:not|cannot|never)|n['’]t|不是|不为|不等于|不可能是|≠|\\neq?)(?: (?:be|equal|to))*` + opening),
	after:     regexp.MustCompile(`(?i)` + closing + `(?:is (?:wrong|incorrect)|is(?: not|n['’]t) (?:the answer|correct|right)|是错|不对|不是答案)`),
	invited:   regexp.MustCompile(`(?i)\b(?:not?\b|cannot|never|except|exclu|undefined|impossible|domain|wrong|incorrect|false)|n['’]t|[不错]|定义域`),
	evenBoxed: true,
}, {
	reason: "gives the value only as a bound",
	before: regexp.MustCompile(`(?i)(?:\b(?:at (?:least|most)|(?:is|are|be) (?:over|under|above|below)|(?:no |not )?\w+ than)|[至最][少多][是为有]?|[大小]于|超过)` + opening),
	after:  regexp.MustCompile(`(?i)` + closing + `(?:,? *or (?:more|less|fewer|greater|higher|lower|above|below)(?:[.,!]|\s*$)|或?以[上下]|或更)`),
	invited: regexp.MustCompile(`(?i)\b(?:least|most|minim|maxim|fewest|smallest|largest|greatest|lowest|highest|shortest|longest|` +
		`need|requir|necessary|must|enough|ensure|guarantee|bound)|[至最][少多大小]|需要`),
}}

// ofTheAnswer matches the subject of "the answer is at least 72", which no question calls for.
var ofTheAnswer = regexp.MustCompile(`(?i)(?:answer[ *]*(?:(?:is|would|must|should|be) *)*|答案[是为]?)$`)

// reserved returns why a candidate does not commit to its value, or "" if it does.
func reserved(text string, c candidate, prompt []assay.Message) string {
	const reach = 48
	if c.size == 0 {
		return ""
	}
	start := c.end - c.size
	before, after := text[max(0, start-reach):start], text[c.end:min(len(text), c.end+reach)]
	// Most answers follow "is" or a sign, where no reservation ends, and patterns are slow.
	lead := strings.TrimRight(before, " \t\r\f\n$*\\([")
	last, _ := utf8.DecodeLastRuneInString(lead)
	plain := lead == "" || strings.HasSuffix(lead, " is") || last < utf8.RuneSelf && !unicode.IsLetter(last)
	if plain && strings.Trim(after, " \n$*\\)].") == "" {
		return ""
	}
	for _, r := range reservations {
		var at []int
		if !plain {
			at = r.before.FindStringIndex(before)
		}
		subject := before
		if at != nil {
			subject = before[:at[0]]
		} else if !r.after.MatchString(after) {
			continue
		}
		if ofTheAnswer.MatchString(strings.TrimRight(subject, " $*\\(")) || (r.evenBoxed || c.source != fromBox) && !r.invitedBy(prompt) {
			return r.reason
		}
	}
	return ""
}

func (r reservation) invitedBy(prompt []assay.Message) bool {
	if len(prompt) == 0 {
		return false
	}
	question := prompt[len(prompt)-1].Content
	return r.invited.MatchString(question[max(0, len(question)-maxLength):])
}
