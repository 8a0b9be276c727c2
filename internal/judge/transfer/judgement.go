package transfer

import (
	"regexp"
	"strings"
	"sync"

	"github.com/assay/assay/internal/reward"
)

// A Judgement is what a writer said of two responses.
type Judgement struct {
	// Rubric is all that a proxy may see. It is "" if there is none.
	Rubric string
	// Comparison is the writer's own use of the rubric.
	Comparison string
	// Verdict is 1 or 2, or 0 if the writer named both or neither.
	Verdict int
}

// Parse reads a writer's text, which should have this form after any thinking:
//
//	<rubric>…<justify>…</justify></rubric><eval>…</eval><answer>1</answer>
//
// The first block of each kind counts, and one that never closes is absent.
func Parse(text string) Judgement {
	reply, _ := reward.Reply(text)
	return Judgement{
		Rubric:     criteriaOnly(block(reply, "rubric")),
		Comparison: strings.TrimSpace(block(reply, "eval")),
		Verdict:    position(block(reply, "answer")),
	}
}

func block(text, tag string) string {
	_, rest, _ := strings.Cut(text, "<"+tag+">")
	if inside, _, closed := strings.Cut(rest, "</"+tag+">"); closed {
		return inside
	}
	return ""
}

// criteriaOnly cuts a rubric where any other part of a judgement starts, even under a misspelt tag.
func criteriaOnly(rubric string) string {
	if at := anyTag().FindStringIndex(rubric); at != nil {
		rubric = rubric[:at[0]]
	}
	return strings.TrimSpace(rubric)
}

// position reads a text that names one response and says nothing else. It returns 0 for any other.
func position(text string) int {
	const decoration = " \t\r\n*\"'[]()"
	text = strings.TrimRight(strings.TrimLeft(strings.ToLower(text), decoration), decoration+".")
	switch strings.TrimLeft(strings.TrimPrefix(text, "response"), " _") {
	case "1":
		return 1
	case "2":
		return 2
	}
	return 0
}

// mention returns the words by which a rubric points at one response, or "".
func mention(rubric string) string {
	return strings.TrimSpace(mentionPattern().FindString(rubric))
}

var (
	anyTag = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)<[\s/]*(?:rubric|justif\w*|eval(?:uation)?|answer|verdict)\b[^<>]*>`)
	})
	mentionPattern = sync.OnceValue(func() *regexp.Regexp {
		const noun = `(?i:response|answer|reply|candidate|assistant)`
		return regexp.MustCompile(`\b` + noun + `(?i:s?[ _#]*(?:number |no\. ?)?)[12]\b` +
			`|\b(?i:response|candidate|assistant)[ _](?:[AB]|(?i:one|two))\b` +
			`|\b(?i:first|second|1st|2nd|former|latter) ` + noun + `\b` +
			`|(?:回答|回复|响应) ?[12AB]\b|第[一二12][个条]?(?:回答|回复|响应)`)
	})
)
