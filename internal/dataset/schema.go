package dataset

import (
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/internal/dataset/records"
)

// A schema finds the column for each role. JSON rows may differ in their
// keys, so it keeps a plan for each of the last few sets of keys.
type schema struct {
	opts   Options
	traits records.Traits
	notes  *notes

	mapped      map[role]string
	oneResponse bool     // --map said response, not responses
	skipsImages bool     // they stay as written
	paths       []string // nested columns that could have a role
	plans       []*plan
}

const maxPlans = 16

func newSchema(opts Options, n *notes) (*schema, error) {
	s := &schema{opts: opts, notes: n, mapped: map[role]string{}, paths: slices.Clone(nestedNames)}
	for _, key := range slices.Sorted(maps.Keys(opts.Map)) {
		r := role(slices.IndexFunc(roleNames[:], func(name string) bool { return fold(name) == fold(key) }))
		if fold(key) == "response" {
			r, s.oneResponse = responses, true
		}
		name := opts.Map[key]
		switch _, twice := s.mapped[r]; {
		case r < 0:
			return nil, usagef("--map %s=%s: %q is not a role; write --map ROLE=COLUMN, where ROLE is one of %s", key, name, key, strings.Join(roleNames[:], ", "))
		case twice:
			return nil, usagef("--map gives %s twice", r)
		case r == responses && name == "":
			return nil, usagef("--map %s= needs a column: there is nothing to score without responses", key)
		case strings.Contains(name, ".") && !slices.Contains(s.paths, name):
			s.paths = append(s.paths, name)
		}
		s.mapped[r] = name
	}
	s.skipsImages = opts.ImagesAsWritten && s.mapped[images] == ""
	return s, nil
}

// expects reports whether a column of this name would be put to use.
func (s *schema) expects(column string) bool {
	for _, name := range s.mapped {
		head, _, _ := strings.Cut(name, ".")
		stem, isPattern := strings.CutSuffix(fold(name), "*")
		if name != "" && (fold(column) == fold(head) || fold(column) == stem || isPattern && strings.HasPrefix(fold(column), stem)) {
			return true
		}
	}
	return isUsual(column) || s.opts.Adapter != nil && s.opts.Adapter.Expects(column)
}

func (s *schema) planFor(fields map[string]any) (*plan, error) {
	for _, p := range s.plans {
		if p.fits(fields) {
			return p, nil
		}
	}
	p, err := s.newPlan(fields)
	if err == nil {
		s.plans = slices.Insert(s.plans[:min(len(s.plans), maxPlans-1)], 0, p)
	}
	return p, err
}
