package training

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/reward"
)

// A Form is the shape of an answer-first trace:
//
//	3
//	query intent: wants a recipe \boxed{yes}
//	topic match: it is one \boxed{yes}
//	3
type Form struct {
	// Labels run from worst to best. Checkpoints are in the order of their lines.
	Labels, Checkpoints []string
}

// DefaultForm returns the labels 0 to 4, and four checkpoints for relevance.
func DefaultForm() Form {
	return Form{[]string{"0", "1", "2", "3", "4"}, []string{"query intent", "topic match", "constraints met", "completeness"}}
}

// Prompt starts the prompt that asks for the form. The guideline may be "".
// Add the question and the response to it.
func (f Form) Prompt(guideline string) judge.Prompt {
	var layout strings.Builder
	for _, name := range f.Checkpoints {
		layout.WriteString(name + `: a short reason \boxed{yes, partly or no}` + "\n")
	}
	p := judge.NewPrompt("You grade how well a response satisfies a question. If there is a guideline, it decides.",
		"The labels, from worst to best, are "+strings.Join(f.Labels, ", ")+". Start with the label, and reply in exactly these lines:",
		"the label\n"+layout.String()+"the same label again")
	if guideline = strings.TrimSpace(guideline); guideline != "" {
		p = p.Say("Guideline:\n" + guideline)
	}
	return p
}

// A Part is a stretch of a trace, counted in code points, and what it says.
type Part struct {
	Value      string
	Start, End int
}

// A Trace is a reply that has the form.
type Trace struct {
	// Label is the opening one, spelt as the form spells it.
	Label Part
	// Checkpoints has a whole line for each of the form's, whose value is what it boxed.
	Checkpoints []Part
}

// Parse is AFRL's gate: the first line is a label, each checkpoint has one line
// with one boxed value, in order, and the last line is the same label. Other
// lines may come between. Nothing may come first, not even thinking, since a
// server reads the first token alone. The error says what is amiss.
func (f Form) Parse(text string) (Trace, error) {
	lines := linesOf(text)
	if len(lines) == 0 {
		return Trace{}, errors.New("the reply is empty")
	}
	first, last := lines[0], lines[len(lines)-1]
	t := Trace{Label: Part{f.Label(first.Value), first.Start, first.End}}
	if t.Label.Value == "" {
		return Trace{}, fmt.Errorf("the first line is not one of the labels %s, alone", strings.Join(f.Labels, ", "))
	}
	for _, line := range lines[1:] {
		name, rest, _ := strings.Cut(line.Value, ":")
		k := f.checkpoint(name)
		if k < 0 {
			continue
		}
		if k != len(t.Checkpoints) {
			return Trace{}, fmt.Errorf("the checkpoint %q is repeated or out of order", f.Checkpoints[k])
		}
		if line.Value = soleBox(rest); line.Value == "" {
			return Trace{}, fmt.Errorf("the checkpoint %q does not have one boxed value", f.Checkpoints[k])
		}
		t.Checkpoints = append(t.Checkpoints, line)
	}
	if n := len(t.Checkpoints); n < len(f.Checkpoints) {
		return Trace{}, fmt.Errorf("the checkpoint %q is absent", f.Checkpoints[n])
	}
	closing := last.Value
	if strings.HasPrefix(closing, boxOpen) && strings.HasSuffix(closing, "}") {
		closing = cmp.Or(soleBox(closing), closing)
	}
	if len(lines) == 1 || f.Label(closing) != t.Label.Value {
		return Trace{}, fmt.Errorf("the last line is not the first label, %s, again", t.Label.Value)
	}
	return t, nil
}

// Label returns the label that a text spells, or "". It takes 3.0 for 3.
func (f Form) Label(text string) string {
	text, _ = reward.Whole(strings.TrimSpace(text))
	if k := slices.IndexFunc(f.Labels, func(label string) bool { return strings.EqualFold(label, text) }); k >= 0 {
		return f.Labels[k]
	}
	return ""
}

// checkpoint returns the index of a name, which may be in bold or in a list, or −1.
func (f Form) checkpoint(name string) int {
	name = strings.Trim(strings.TrimLeft(name, "-*. )0123456789"), "* ")
	return slices.IndexFunc(f.Checkpoints, func(c string) bool { return strings.EqualFold(c, name) })
}

// linesOf returns the lines that are not blank, trimmed.
func linesOf(text string) (lines []Part) {
	at := 0
	for line := range strings.Lines(text) {
		body := strings.TrimLeftFunc(line, unicode.IsSpace)
		start := at + utf8.RuneCountInString(line[:len(line)-len(body)])
		if body = strings.TrimSpace(body); body != "" {
			lines = append(lines, Part{body, start, start + utf8.RuneCountInString(body)})
		}
		at += utf8.RuneCountInString(line)
	}
	return lines
}

const boxOpen = `\boxed{`

// soleBox returns what a text's box holds, or "" if it has none or hedges with several.
func soleBox(text string) string {
	_, rest, _ := strings.Cut(text, boxOpen)
	inside, _, closed := strings.Cut(rest, "}")
	if !closed || strings.Contains(rest, boxOpen) {
		return ""
	}
	return strings.TrimSpace(strings.TrimPrefix(inside, `\text{`))
}
