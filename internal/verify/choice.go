package verify

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
)

// Choice scores a multiple-choice answer: 1 when the response commits to
// exactly the reference's letters, and otherwise 0.
type Choice struct {
	IndexBase *int `key:"index_base" min:"0" max:"1" help:"The number that stands for option A, when references are numbers. Without it a number must be an option's text."`
}

// New implements [reward.Settings].
func (c *Choice) New(reward.Env) (assay.Scorer, error) { return reward.Rule(c.rule), nil }

func (c *Choice) rule(g *assay.Group) (func(*assay.Rollout) assay.Score, error) {
	q, want, err := c.readReference(g)
	if err != nil {
		return nil, err
	}
	return func(r *assay.Rollout) assay.Score {
		text, _, finished := reward.Answer(r.Text)
		if !finished {
			return reward.Wrong(reward.Unfinished)
		}
		got := q.read(text)
		right := got == pick{letters: want}
		var reason string
		switch {
		case got.letters == 0:
			return reward.Wrong("no answer: the response commits to no option")
		case right:
			reason = "matches the reference"
		case got.hedged:
			reason = "hedges between options"
		case !q.offers(got.letters):
			reason = "is not among the options"
		default:
			reason = "differs from the reference, " + want.String()
		}
		return reward.Verdict(right, assay.Evidence{"extracted": got.letters.String(), "reason": reason})
	}, nil
}

func (c *Choice) readReference(g *assay.Group) (q question, want letters, err error) {
	if reward.Absent(g.Reference) {
		return nil, 0, reward.NoReference()
	}
	answer := reward.Structured(g.Reference)
	var options any
	if object, ok := answer.(map[string]any); ok {
		answer, options = object["answer"], firstOf(object, "options", "choices")
	}
	for _, column := range []string{"options", "choices"} {
		if reward.Absent(options) {
			options, _ = g.Field(column)
		}
	}
	if q, err = readOptions(options); err != nil {
		return nil, 0, err
	}
	// An option's text may look like a JSON list, as an interval does.
	if text, ok := g.Reference.(string); ok && c.IndexBase == nil {
		if named := q.named(text); named != 0 {
			return q, named, nil
		}
	}
	for _, item := range asList(answer) {
		text, ok := reward.Text(item)
		if !ok {
			want = 0
			break
		}
		more, err := c.readAnswer(q, text)
		if err != nil {
			return nil, 0, err
		}
		want |= more
	}
	if want == 0 {
		return nil, 0, reward.BadReference(`found %s, want a letter or {"answer": "C", "options": […]}`, reward.Show(g.Reference))
	}
	return q, want, nil
}

// readAnswer reads a right answer given as an index, or in any of the ways
// that a response could give it.
func (c *Choice) readAnswer(q question, answer string) (letters, error) {
	number, numeric := assay.Number(answer)
	if numeric && c.IndexBase != nil {
		i := number - float64(*c.IndexBase)
		if i != math.Trunc(i) || i < 0 || i >= alphabet || !q.offers(1<<int(i)) {
			return 0, reward.BadReference("no option has the number %s when index_base is %d", reward.Excerpt(answer), *c.IndexBase)
		}
		return 1 << int(i), nil
	}
	text, _, _ := reward.Answer(answer)
	got := q.read(text)
	if whole, ok := reward.Whole(text); ok && got.letters == 0 {
		got = q.read(whole)
	}
	switch {
	case got.letters != 0 && !got.hedged && q.offers(got.letters):
		return got.letters, nil
	case numeric:
		return 0, reward.BadReference("%s could count options from 0 or from 1; set index_base", reward.Excerpt(answer))
	case len(q) == 0:
		return 0, reward.BadReference("%s is not a letter, and the row has no options to look it up in", reward.Show(answer))
	}
	return 0, reward.BadReference("%s is neither the letter nor the text of exactly one of the %d options", reward.Show(answer), len(q))
}

// readOptions reads a list of texts, an object from letter to text, or the
// {"text": […], "label": […]} of ARC and its kin.
func readOptions(options any) (question, error) {
	if reward.Absent(options) {
		return nil, nil
	}
	list, ok := options.([]any)
	if !ok {
		list, ok = optionList(reward.Structured(options))
	}
	q := make(question, len(list))
	for i := 0; ok && i < len(list); i++ {
		q[i], ok = reward.Text(list[i])
	}
	if !ok || len(q) > alphabet {
		return nil, reward.BadReference("found the options %s, want a list of up to %d texts", reward.Show(options), alphabet)
	}
	labelled := true
	for i := range q {
		q[i] = narrow(q[i])
		_, found := cutLabel(q[i], i)
		labelled = labelled && found
	}
	for i := range q {
		if labelled {
			q[i], _ = cutLabel(q[i], i)
		}
		q[i] = strings.TrimSpace(q[i])
	}
	return q, nil
}

func optionList(options any) (list []any, ok bool) {
	object, isObject := options.(map[string]any)
	if !isObject {
		list, ok = options.([]any)
		return list, ok
	}
	if list, ok = object["text"].([]any); ok {
		return list, true
	}
	for i, key := range slices.Sorted(maps.Keys(object)) {
		if !strings.EqualFold(key, string(rune('A'+i))) {
			return nil, false
		}
		// Parquet pads a question that has fewer options than others with nulls.
		if object[key] != nil {
			list = append(list, object[key])
		}
	}
	return list, true
}

// cutLabel removes the "B." or "(B)" from the front of option i.
func cutLabel(option string, i int) (string, bool) {
	s := strings.TrimLeft(option, " (")
	if len(s) < 2 || int(s[0]|0x20) != 'a'+i || !strings.ContainsRune(".):", rune(s[1])) {
		return option, false
	}
	return s[2:], true
}

// Letters returns a group's right options and the others, or nothing if its reference is unusable.
func (c *Choice) Letters(g *assay.Group) (right, wrong []string) {
	q, want, err := c.readReference(g)
	for i := 0; err == nil && i < alphabet; i++ {
		if letter := string(rune('A' + i)); want&(1<<i) != 0 {
			right = append(right, letter)
		} else if q.offers(1 << i) {
			wrong = append(wrong, letter)
		}
	}
	return right, wrong
}
