package verify

import (
	"cmp"
	"errors"
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/settings"
)

// Regex scores 1 when a regular expression matches, and otherwise 0.
type Regex struct {
	Pattern string `key:"pattern" required:"" help:"The regular expression, in Go's RE2 syntax. Flags go inside it, as in (?is)."`
	Part    string `key:"part" default:"reply" enum:"all,reply,answer" help:"The text to match: all of it, the reply after the thinking, or the last answer block."`
	Full    bool   `key:"full" help:"Matches the pattern against the whole of that text, trimmed, instead of searching it."`
	Forbid  bool   `key:"forbid" help:"Scores 1 when the pattern does not match."`
	Compare bool   `key:"compare" help:"Also requires what the last match captures to equal the reference."`
}

// New implements [reward.Settings].
func (x *Regex) New(reward.Env) (assay.Scorer, error) {
	if x.Forbid && x.Compare {
		return nil, settings.Errorf("compare", "a forbidden pattern captures nothing to compare; remove forbid or compare")
	}
	re, err := regexp.Compile(x.Pattern)
	if err == nil && x.Full {
		re, err = regexp.Compile(`\A(?:` + x.Pattern + `)\z`)
	}
	if err != nil {
		return nil, settings.Errorf("pattern", "%v%s", err, patternAdvice(err))
	}
	return reward.Rule(func(g *assay.Group) (func(*assay.Rollout) assay.Score, error) {
		want, err := x.readReference(g.Reference)
		if err != nil {
			return nil, err
		}
		return func(r *assay.Rollout) assay.Score {
			text, lacking := x.subject(r.Text)
			switch {
			case lacking != "":
				return reward.Wrong(lacking)
			case x.Compare:
				return compareCapture(re, text, want)
			}
			at := re.FindStringIndex(text)
			if at == nil {
				return reward.Verdict(x.Forbid, assay.Evidence{"reason": "the pattern does not match"})
			}
			return reward.Verdict(!x.Forbid, assay.Evidence{"extracted": reward.Excerpt(text[at[0]:at[1]]), "reason": "the pattern matches"})
		}, nil
	}), nil
}

// patternAdvice says what to try in place of syntax that Python has and RE2 lacks.
func patternAdvice(err error) string {
	e, ok := errors.AsType[*syntax.Error](err)
	if !ok {
		return ""
	}
	for _, start := range []string{"(?=", "(?!", "(?<=", "(?<!"} {
		if strings.HasPrefix(e.Expr, start) {
			return "; RE2 has no look-around: match the context and capture the part you want, or add a second reward with forbid: true"
		}
	}
	switch {
	case strings.HasPrefix(e.Expr, "(?P") && e.Code == syntax.ErrInvalidPerlOp,
		e.Code == syntax.ErrInvalidEscape && strings.ContainsAny(e.Expr[1:2], "123456789k"):
		return "; RE2 has no back-references: spell out the alternatives, or use the format or repetition reward"
	case e.Expr == `\Z`:
		return `; write \z for the end of the text`
	}
	return ""
}

func (x *Regex) readReference(reference any) (string, error) {
	if !x.Compare {
		return "", nil
	}
	if reward.Absent(reference) {
		return "", reward.NoReference()
	}
	text, ok := reward.Text(reference)
	if !ok {
		return "", reward.BadReference("found %s, want text or a number", reward.Show(reference))
	}
	return strings.TrimSpace(text), nil
}

// subject returns the text to match, or the reason why there is none.
func (x *Regex) subject(text string) (subject, lacking string) {
	tagged, finished := true, true
	switch x.Part {
	case "reply":
		text, finished = reward.Reply(text)
	case "answer":
		text, tagged, finished = reward.Answer(text)
	}
	switch {
	case !finished:
		return "", reward.Unfinished
	case !tagged:
		return "", "no answer: there is no answer block"
	case x.Full:
		return strings.TrimSpace(text), ""
	}
	return text, ""
}

// compareCapture compares the first group that the last match fills, or the
// whole match if the pattern has no groups.
func compareCapture(re *regexp.Regexp, text, want string) assay.Score {
	matches := re.FindAllStringSubmatch(text, -1)
	if matches == nil {
		return reward.Wrong("no answer: the pattern does not match")
	}
	groups := matches[len(matches)-1][min(1, re.NumSubexp()):]
	got := strings.TrimSpace(cmp.Or(groups...))
	whole, _ := reward.Whole(want)
	right, reason := got == want || got == whole, "matches the reference"
	if !right {
		reason = "differs from the reference"
	}
	return reward.Verdict(right, assay.Evidence{"extracted": reward.Excerpt(got), "reason": reason})
}

// ReadsReference implements [reward.MayReadReference].
func (x *Regex) ReadsReference() bool { return x.Compare }
