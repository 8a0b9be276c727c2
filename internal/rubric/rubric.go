// Package rubric holds the text that steers a judge, a pairwise rubric or a
// grading guideline, as a list of rules with ids. Edits make a new version,
// which names its parent by hash. The packages below it write and improve rubrics.
package rubric

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/diff"
)

// A Rule is one principle. Its ID is in lower case, and its Text is one line.
type Rule struct {
	ID   string `json:"id"`
	Text string `json:"text"`
}

// A Rubric is one version of a list of rules. It is not changed once made.
type Rubric struct {
	Rules []Rule
	// Parent is the hash of the version that this was edited from, or "".
	Parent string
}

const idPattern = `[\pL\pN_.-]{1,40}`

var ruleLine = regexp.MustCompile(`^(?:[-*] +)?(` + idPattern + `)[:：]\s*(\S.*)$`)

// Parse reads lines of the form "id: principle". An indented line continues
// the one above, and a line that starts with # is a comment.
func Parse(text string) (*Rubric, error) {
	r, seen := new(Rubric), map[string]bool{}
	var pieces [][]string // of each rule
	for i, line := range lines(text) {
		trimmed := strings.TrimSpace(line)
		switch match := ruleLine.FindStringSubmatch(trimmed); {
		case trimmed == "" || trimmed[0] == '#':
		case !strings.HasPrefix(line, trimmed) && len(pieces) > 0:
			pieces[len(pieces)-1] = append(pieces[len(pieces)-1], trimmed)
		case match == nil:
			return nil, fmt.Errorf("line %d is not a principle; write one as `id: what a good response does`, and indent its further lines", i+1)
		case seen[strings.ToLower(match[1])]:
			return nil, fmt.Errorf("line %d repeats the id %s", i+1, match[1])
		default:
			id := strings.ToLower(match[1])
			seen[id], r.Rules, pieces = true, append(r.Rules, Rule{ID: id}), append(pieces, []string{match[2]})
		}
	}
	if len(r.Rules) == 0 {
		return nil, errors.New("it has no principles; write one a line, as `id: what a good response does`")
	}
	for i := range r.Rules {
		r.Rules[i].Text = strings.Join(pieces[i], " ")
	}
	return r, nil
}

// ParseGuideline reads any text, even none, and loses no word of it. Each line
// is a rule. One that has no id of its own is given rule-1, rule-2 and so on.
func ParseGuideline(text string) *Rubric {
	r, seen := new(Rubric), map[string]bool{}
	for _, line := range lines(text) {
		rule := Rule{Text: strings.TrimSpace(line)}
		if match := ruleLine.FindStringSubmatch(rule.Text); match != nil && !seen[strings.ToLower(match[1])] {
			rule = Rule{strings.ToLower(match[1]), match[2]}
			seen[rule.ID] = true
		}
		if rule.Text != "" {
			r.Rules = append(r.Rules, rule)
		}
	}
	n := 0
	for i := range r.Rules {
		for r.Rules[i].ID == "" {
			n++
			if id := fmt.Sprintf("rule-%d", n); !seen[id] {
				r.Rules[i].ID = id
			}
		}
	}
	return r
}

func lines(text string) []string { return strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n") }

// String returns the rubric as a file, a rule a line. The pairwise reward reads
// it as its `rubric`, and the grade reward takes it as its `guideline`.
func (r *Rubric) String() string {
	var b strings.Builder
	for _, rule := range r.Rules {
		b.WriteString(rule.ID + ": " + rule.Text + "\n")
	}
	return b.String()
}

// Hash names the version: it is the first 12 digits of the SHA-256 of its file.
func (r *Rubric) Hash() string {
	sum := sha256.Sum256([]byte(r.String()))
	return hex.EncodeToString(sum[:6])
}

// Index returns the place of the rule with an id, or −1.
func (r *Rubric) Index(id string) int {
	return slices.IndexFunc(r.Rules, func(rule Rule) bool { return rule.ID == id })
}

// Diff returns the unified diff between two versions of a named file, or "" if they are equal.
func Diff(name string, before, after *Rubric) string {
	return diff.Unified("a/"+name, "b/"+name, before.String(), after.String())
}
