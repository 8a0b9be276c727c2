package teacher

// This file takes pairs and single responses from labelled data.

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/export"
	"github.com/assay/assay/internal/export/grader"
	"github.com/assay/assay/internal/judge"
)

// An origin is the case that something came from, and a name that no other has.
type origin struct {
	*eval.Case
	id string
}

func (o origin) source() origin { return o }

// question returns the case's prompt as one text.
func (o origin) question() string {
	if prompt := o.Group.Prompt; len(prompt) == 1 {
		return prompt[0].Content
	}
	return judge.Response(&assay.Rollout{Messages: o.Group.Prompt})
}

func (o origin) response(i int) string { return judge.Response(&o.Group.Rollouts[i]) }

// origins returns the cases that a row can hold.
func (r *Report) origins(set *eval.Set) (usable []origin) {
	taken := map[string]bool{}
	for i, c := range set.Cases {
		o := origin{c, cmp.Or(c.Group.ID, strconv.Itoa(i+1))}
		for taken[o.id] {
			o.id += fmt.Sprint("#", i+1)
		}
		taken[o.id] = true
		switch {
		case slices.ContainsFunc(c.Group.Prompt, func(m assay.Message) bool { return len(m.Images) > 0 }):
			r.LeftOut[export.HasImages]++
		case strings.TrimSpace(o.question()) == "":
			r.LeftOut["no prompt"]++
		default:
			usable = append(usable, o)
		}
	}
	return usable
}

// nothingLeft is the error for data of which none is of use.
func (r *Report) nothingLeft(want string) error {
	parts := []string{"the data has no " + want}
	for _, reason := range slices.Sorted(maps.Keys(r.LeftOut)) {
		parts = append(parts, fmt.Sprintf("left out, %s: %d", reason, r.LeftOut[reason]))
	}
	return errors.New(strings.Join(parts, "; "))
}

const repeated = "repeated"

// A pair is two responses, of which the labels prefer the first.
type pair struct {
	origin
	better, worse string
}

// shown returns the responses with the better one in a place, 1 or 2.
func (p pair) shown(place int) [2]string {
	if place == 1 {
		return [2]string{p.better, p.worse}
	}
	return [2]string{p.worse, p.better}
}

func (r *Report) pairs(set *eval.Set) (pairs []pair, _ error) {
	seen := map[[3]string]bool{}
	for _, o := range r.origins(set) {
		question := o.question()
		for i, preferred := range o.Preferences() {
			p := pair{origin{o.Case, fmt.Sprint(o.id, "/", i+1)}, o.response(preferred.Better), o.response(preferred.Worse)}
			switch key := [3]string{question, p.better, p.worse}; {
			case p.better == "" || p.worse == "":
				r.LeftOut["no reply"]++
			case p.better == p.worse:
				r.LeftOut["identical responses"]++
			case seen[key]:
				r.LeftOut[repeated]++
			default:
				seen[key], pairs = true, append(pairs, p)
			}
		}
	}
	if len(pairs) == 0 {
		return nil, r.nothingLeft("pair to learn from, such as chosen and rejected, or two responses with different labels")
	}
	return pairs, nil
}

// An item is one response, which may have a gold label.
type item struct {
	origin
	text, gold string
	// checkpoints are their gold values, or nil.
	checkpoints any
}

func (r *Report) items(set *eval.Set, labels []string) (items []item, _ error) {
	if set.Form != eval.Expected {
		return nil, fmt.Errorf(`the data is of form %s, which has no grades; label each response, as in "expected": [3, 0]`, set.Form)
	}
	seen, used := map[[3]string]bool{}, map[string]bool{}
	for _, o := range r.origins(set) {
		found, err := grader.Items(set.With(o.Case), labels, &grader.Omissions{LeftOut: r.LeftOut})
		if err != nil {
			return nil, err
		}
		question := o.question()
		for _, f := range found {
			key := [3]string{question, f.Response, f.Gold}
			if seen[key] {
				r.LeftOut[repeated]++
				continue
			}
			seen[key], used[f.Gold] = true, true
			items = append(items, item{origin{o.Case, o.id + strings.TrimPrefix(f.ID, o.Group.ID)}, f.Response, f.Gold, f.Checkpoints})
		}
	}
	if len(items) == 0 {
		return nil, r.nothingLeft("response to learn from")
	}
	if delete(used, ""); len(used) > 0 && !used[labels[len(labels)-1]] {
		r.notef("no response has the top label; check that the data's scale is %s", strings.Join(labels, ", "))
	}
	return items, nil
}
