// Package math is the `math` reward: it finds the answer that a rollout
// commits to and decides whether it equals the reference.
//
// Extraction (extract.go, boxes.go, prose.go) picks one candidate and never falls back
// to another. The candidate is read as LaTeX or plain text (lex.go, parse.go)
// into a tree, which is compared with the reference's (compare.go). There is
// no computer algebra: numbers are exact rationals where possible and 256-bit
// floats otherwise (scalar.go), and formulas are compared at fixed
// pseudo-random points (sample.go). Work is counted in steps, never by the
// clock, so a verdict does not depend on the machine or its load.
package math

import (
	"errors"
	"math/big"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
)

// Settings are the recipe keys of the reward.
type Settings struct {
	Strict       bool    `key:"strict" default:"false" help:"Accept only an answer in a box, after ####, or in an <answer> block."`
	Digits       int     `key:"digits" default:"5" min:"1" help:"Significant digits that a decimal needs to match a value that it can only round, such as 1/3."`
	Tolerance    float64 `key:"tolerance" default:"0" min:"0" max:"1" help:"Also accept a number within this share of the reference, such as 0.01 for 1%."`
	DecimalComma bool    `key:"decimal_comma" default:"false" help:"Read 1,5 as one and a half in references and formulas too, not as a list."`
}

// New implements [reward.Settings].
func (s *Settings) New(reward.Env) (assay.Scorer, error) {
	m := new(scorer)
	m.Rule = func(g *assay.Group) (func(*assay.Rollout) assay.Score, error) {
		text, err := referenceText(g.Reference)
		if err != nil {
			return nil, err
		}
		v := &verifier{Settings: s, prompt: g.Prompt, reference: read(text, s.commas())}
		if err := v.reference.check(); err != nil {
			return nil, err
		}
		if !s.DecimalComma && v.reference.mayBeDecimal() {
			m.doubtfulCommas.Add(1)
		}
		return v.score, nil
	}
	return m, nil
}

type scorer struct {
	reward.Rule
	doubtfulCommas atomic.Int64 // groups
}

// Report implements [reward.Reporter].
func (s *scorer) Report() string {
	n := int(s.doubtfulCommas.Load())
	if n == 0 {
		return ""
	}
	return "A comma made a list of " + prose.Count(n, "reference") + " such as 1,5. If those are decimals, set decimal_comma: true."
}

// mayBeDecimal reports whether an answer is two whole numbers with only a comma between.
func (a answer) mayBeDecimal() bool {
	whole, decimals, ok := strings.Cut(strings.TrimPrefix(a.text, "-"), ",")
	return ok && a.tree != nil && a.tree.kind == list && span(whole+decimals, isDigit) == len(whole+decimals)
}

func (s *Settings) commas() commas {
	if s.DecimalComma {
		return markDecimals
	}
	return groupThousands
}

// Answer returns the answer in a reference, or "" if it is unusable.
func Answer(reference any) string {
	text, _ := referenceText(reference)
	return text
}

// referenceText returns the answer in a reference, which may be a whole worked solution.
func referenceText(reference any) (string, error) {
	if reward.Absent(reference) {
		return "", reward.NoReference()
	}
	// Some data sets wrap the answer in a list of one. Text such as [2, 7] is an interval.
	text, isText := reward.Text(reference)
	if items, isList := reward.Structured(reference).([]any); isList && len(items) == 1 && (!isText || strings.ContainsAny(text, `"'`)) {
		return referenceText(items[0])
	}
	if !isText {
		return "", reward.BadReference("want one answer as text or a number; write several as \"1, 2\", or pick a field with reference_field")
	}
	if c, ok := (extractor{}).declared(text); ok {
		return c.text, nil
	}
	if strings.Contains(text, `\boxed`) {
		return "", reward.BadReference("the box in %q is empty or never closes", reward.Excerpt(text))
	}
	return strings.TrimSpace(text), nil
}

// An answer is a candidate or a reference, read as far as it can be.
type answer struct {
	text   string
	tokens []token
	tree   *node // nil if err is set
	err    error
}

func read(text string, c commas) answer {
	a := answer{text: text, err: errTooLarge}
	if len(text) <= maxLength {
		a.tokens = lex(text, c)
		a.tree, a.err = parse(a.tokens)
	}
	if a.err != nil {
		a.tree = nil
	}
	return a
}

// check refuses a reference that no answer could be held to.
func (a answer) check() error {
	if a.tree != nil || len(a.text) > maxLength {
		return nil
	}
	count := func(brace string) int {
		return len(slices.DeleteFunc(slices.Clone(a.tokens), func(t token) bool { return !t.is(brace) }))
	}
	switch {
	case !slices.ContainsFunc(a.tokens, func(t token) bool { return t.kind != operatorToken || len(t.text) > 1 || t.isRelation() }):
		return reward.BadReference("%q holds no answer", reward.Excerpt(a.text))
	case count("{") != count("}"):
		return reward.BadReference("the braces in %q do not match", reward.Excerpt(a.text))
	}
	return nil
}

// hasWords reports whether the answer has words other than a unit.
func (a answer) hasWords() bool {
	if a.tree == nil {
		return slices.ContainsFunc(a.tokens, func(t token) bool { return t.kind == wordToken })
	}
	return a.tree.has(func(n *node) bool { return n.kind == words })
}

// inWords reports whether the answer is prose rather than mathematics.
func (a answer) inWords() bool {
	if a.tree == nil {
		return a.hasWords()
	}
	isWord := func(n *node) bool { return n.kind == words || n.kind == letters && len(n.name) > 2 }
	return isWord(a.tree) || a.tree.kind == list && all(a.tree.args, isWord)
}

// A verifier scores the rollouts of one group.
type verifier struct {
	*Settings
	prompt    []assay.Message
	reference answer
	// judged holds the verdicts so far, since a group's rollouts often agree.
	judged []judged
}

type judged struct {
	text, source string
	verdict
}

func (v *verifier) score(r *assay.Rollout) assay.Score {
	text, tagged, finished := reward.Answer(r.Text)
	if !finished {
		return reward.Wrong(reward.Unfinished)
	}
	c, reason := v.extract(text, tagged)
	if reason != "" {
		return reward.Wrong(reason)
	}
	if c.source == fromLastFormula && !tagged && reward.IsCutOff(r) {
		return reward.Wrong("no answer: cut off before it announced one, so its last formula is only a step")
	}
	verdict := v.judgeOnce(c)
	if verdict.right {
		if why := reserved(text, c, v.prompt); why != "" {
			verdict.right, verdict.unsettled, verdict.reason = false, true, why
		}
	}
	score := reward.Verdict(verdict.right, assay.Evidence{
		"extracted": reward.Excerpt(c.text),
		"source":    c.source,
		"expected":  reward.Excerpt(v.reference.text),
		"reason":    verdict.reason,
	})
	score.Unsettled = verdict.unsettled
	return score
}

// extract returns the rollout's answer, or the reason that it has none.
func (v *verifier) extract(text string, tagged bool) (c candidate, reason string) {
	x := extractor{strict: v.Strict, words: v.reference.inWords()}
	if c, ok := x.declared(text); ok {
		return c, ""
	}
	if tagged {
		block := strings.TrimSpace(text)
		if a := read(block, v.commas()); block != "" && (v.Strict || a.tree != nil && !a.inWords()) {
			return candidate{text: block, source: fromAnswerBlock}, ""
		}
	}
	switch {
	case v.Strict:
		return c, "no answer: nothing in a box, after #### or in an answer block"
	case strings.Contains(text, `\boxed{`) && !strings.Contains(text, `\boxed{}`):
		return c, "no answer: the box never closes"
	}
	if c, ok := x.undeclared(text); ok {
		return c, ""
	}
	return c, "no answer: found no number or formula"
}

type verdict struct {
	right, unsettled bool
	reason           string
}

var (
	sameText  = verdict{right: true, reason: "same text as the reference"}
	sameValue = verdict{right: true, reason: "equal to the reference"}
	differs   = verdict{reason: "differs from the reference"}
)

func (v *verifier) judgeOnce(c candidate) verdict {
	for _, j := range v.judged[max(0, len(v.judged)-16):] {
		if j.text == c.text && j.source == c.source {
			return j.verdict
		}
	}
	result := v.judge(c)
	v.judged = append(v.judged, judged{c.text, c.source, result})
	return result
}

func (v *verifier) judge(c candidate) verdict {
	ref := v.reference
	if c.text == ref.text {
		return sameText
	}
	got := read(c.text, v.commasFor(c))
	if got.tree == nil && ref.tree != nil && (ref.tree.kind != relation || isAssignment(ref.tree)) {
		if tree, err := parse(afterLastEquals(got.tokens)); err == nil {
			got.tree = tree
		}
	}
	if ref.tree != nil && got.tree != nil && got.tree.isCollection() && !ref.tree.isCollection() && !v.DecimalComma && strings.Contains(ref.text, ",") {
		// 120,240 may be one number or two.
		if again := read(ref.text, separateOnly); again.tree != nil {
			ref = again
		}
	}

	var result verdict
	switch {
	case errors.Is(ref.err, errTooLarge) || errors.Is(got.err, errTooLarge):
		result = verdict{unsettled: true, reason: "cap hit: too long or too deeply nested to parse, and the text differs"}
	case ref.tree == nil:
		result = verdict{unsettled: true, reason: "the reference does not parse, and the text differs"}
	case got.tree == nil:
		result = verdict{unsettled: true, reason: "the answer does not parse, and the text differs"}
	default:
		result = v.compare(ref, got)
	}
	if result.unsettled && len(got.tokens) > 0 && spelling(got.tokens) == spelling(ref.tokens) {
		return sameText
	}
	return result
}

// commasFor decides what a comma between digits means in a candidate. Prose
// may have a decimal comma, unless a list is what the question calls for.
func (v *verifier) commasFor(c candidate) commas {
	switch {
	case v.reference.tree != nil && v.reference.tree.isCollection() && !strings.Contains(c.text, ", "):
		return separateOnly
	case c.source != fromBox && !isDelimited(c.text):
		return markDecimals
	}
	return v.commas()
}

func (v *verifier) compare(ref, got answer) verdict {
	c := comparer{digits: v.Digits}
	if v.Tolerance > 0 {
		c.tolerance = scalar{exact: new(big.Rat).SetFloat64(v.Tolerance)}
	}
	equal := c.equal(ref.tree, got.tree)
	switch {
	case equal && c.rearranged && v.inPrompt(got):
		return verdict{reason: "repeats an equation from the prompt"}
	case equal:
		return sameValue
	case c.capped:
		return verdict{unsettled: true, reason: "cap hit: too large to evaluate, and the structure differs"}
	case c.unsettled || ref.hasWords() || got.hasWords():
		return verdict{unsettled: true, reason: "differs from the reference, perhaps only in wording"}
	}
	return differs
}

// inPrompt reports whether the question already holds the answer. 3x + 1 = 16
// is equivalent to x = 5, but copying it out solves nothing.
func (v *verifier) inPrompt(got answer) bool {
	if len(v.prompt) == 0 {
		return false
	}
	question := v.prompt[len(v.prompt)-1].Content
	question = spelling(lex(question[max(0, len(question)-maxLength):], groupThousands))
	// A question may offer the reference's own relation among its choices.
	offered := v.reference.tree.has(func(n *node) bool { return n.kind == relation }) && strings.Contains(question, spelling(v.reference.tokens))
	return !offered && strings.Contains(" "+question+" ", " "+spelling(got.tokens)+" ")
}
