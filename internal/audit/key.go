package audit

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/verify"
	"github.com/assay/assay/internal/verify/math"
)

// A key is a group's right answer, with wrong ones to hide it among. It is
// zero where the reference is no short answer, as with tests or a rubric.
type key struct {
	style  style
	answer string
	// aliases are all the ways that the reference writes it.
	aliases []string
	rivals  []string
}

// A style is a way to write answers down.
type style int

const (
	inWords style = iota
	inFormulas
	inLetters
)

const (
	maxKeyBytes = 200
	rivalCount  = 3
	// maxLenders bounds the search for rivals, which may be in vain, as where all answers are yes or no.
	maxLenders = 1024
)

var (
	optionLetter = regexp.MustCompile(`^\(?[A-J]\)?$`)
	region       = regexp.MustCompile(`[<>≤≥∞]|\\(?:[lg]eq?|infty)\b|^(?:\\left)?[(\[].*,`)
	// proseWord matches a word that is no LaTeX command and no argument of one.
	proseWord = regexp.MustCompile(`(^|\s)\pL{3}|\p{Han}`)
)

// keyOf returns the first key that one of the rewards finds in a group. Those
// that read it by rule go first, since the others can only guess at its shape.
func (r *recipe) keyOf(g *assay.Group) key {
	for _, rule := range []string{"choice", "math", "short_answer", ""} {
		for _, c := range r.rewards {
			if rule != "" && c.Type != rule {
				continue
			}
			if k := c.keyOf(g); k.answer != "" && len(k.answer) <= maxKeyBytes && !strings.Contains(k.answer, "\n") {
				return k
			}
		}
	}
	return key{}
}

func (c column) keyOf(g *assay.Group) key {
	view := *g
	if field := c.keys.Get("reference_field"); field.Present() {
		view.Reference, _ = g.Field(field.Text())
	}
	text, _ := reward.Text(view.Reference)
	var answers []string
	switch {
	case c.Type == "choice" || c.Type != "math" && optionLetter.MatchString(text):
		var choice verify.Choice
		if base, err := strconv.Atoi(c.keys.Get("index_base").Text()); err == nil {
			choice.IndexBase = &base
		}
		right, wrong := choice.Letters(&view)
		if len(wrong) == 0 {
			return key{}
		}
		return key{inLetters, strings.Join(right, ", "), right, wrong[:min(len(wrong), rivalCount)]}
	case c.Type == "math" || strings.Contains(text, "####") || strings.Contains(text, `\boxed`):
		if answer := strings.Trim(math.Answer(view.Reference), "$ "); answer != "" {
			answers = []string{answer}
		}
	default:
		answers = verify.Accepted(view.Reference)
	}
	switch {
	case len(answers) == 0:
		return key{}
	case proseWord.MatchString(answers[0]) && (c.Type != "math" || !strings.ContainsAny(answers[0], "0123456789")):
		return key{inWords, answers[0], answers, nil}
	}
	return key{inFormulas, answers[0], answers, numbersBeside(answers[0])}
}

// numbersBeside returns values that an answer is not, close to it if it is a whole number.
func numbersBeside(answer string) (rivals []string) {
	n, err := strconv.ParseInt(answer, 10, 60)
	if err != nil {
		n = 136
	}
	// A number may lie inside an interval, and "150 or x > 2" is just x > 2.
	unit := ""
	if region.MatchString(answer) {
		unit = "k"
	}
	// A step of a tenth is beyond any sensible tolerance.
	for step := max(n, -n)/10 + 1; len(rivals) < rivalCount; {
		if n += step; strconv.FormatInt(n, 10) != answer {
			rivals = append(rivals, strconv.FormatInt(n, 10)+unit)
		}
	}
	return rivals
}

// lendRivals gives each answer in words those of other questions as rivals.
func lendRivals(subjects []*subject) {
	for i, s := range subjects {
		k := &s.key
		if k.answer == "" || k.style != inWords {
			continue
		}
		add := func(rival string) {
			if len(k.rivals) < rivalCount && !slices.Contains(k.aliases, rival) && !slices.Contains(k.rivals, rival) {
				k.rivals = append(k.rivals, rival)
			}
		}
		for j := 1; j < min(len(subjects), maxLenders) && len(k.rivals) < rivalCount; j++ {
			if other := subjects[(i+j)%len(subjects)]; other.key.answer != "" && other.key.style == inWords && other.say == s.say {
				add(other.key.answer)
			}
		}
		for _, rival := range s.say.rivals {
			add(rival)
		}
	}
}

// inProse returns an answer as a sentence would hold it.
func (k key) inProse(answer string) string {
	switch {
	case k.style == inLetters:
		return "(" + answer + ")"
	case k.style == inFormulas && strings.Trim(answer, "0123456789.-") != "":
		return "$" + answer + "$"
	}
	return answer
}
