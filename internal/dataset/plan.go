package dataset

import (
	"cmp"
	"slices"
	"strings"
)

// A plan assigns roles in the rows that have one set of keys.
type plan struct {
	keys  []string
	paths []nestedPath

	columns [numRoles]column
	// groupID takes the place of columns[id] in a row of one rollout.
	groupID column
	// idErr and groupIDErr are ambiguities that matter in one layout only.
	idErr, groupIDErr error
	// plural reports that the responses column is meant to hold lists.
	plural bool
	// isVerlV1 reports that groupID names a rollout, as in verl's V1 dump.
	isVerlV1 bool
	// isTRL reports that, short of an id, only consecutive rows are a group.
	isTRL bool
	// noted has the layouts, by whether single, whose columns are in the notes.
	noted map[bool]bool
}

// A nestedPath is a dotted path whose first part is one of a plan's keys.
type nestedPath struct {
	name    string
	present bool
}

func (p *plan) fits(fields map[string]any) bool {
	if len(fields) != len(p.keys) {
		return false
	}
	for _, key := range p.keys {
		if _, ok := fields[key]; !ok {
			return false
		}
	}
	for _, path := range p.paths {
		if _, ok := lookup(fields, path.name); ok != path.present {
			return false
		}
	}
	return true
}

func (s *schema) newPlan(fields map[string]any) (*plan, error) {
	p := &plan{noted: map[bool]bool{}}
	for key := range fields {
		p.keys = append(p.keys, strings.Clone(key)) // a key shares its row's memory
	}
	slices.Sort(p.keys)
	free := families(p.keys)
	for _, key := range p.keys {
		free = append(free, column{name: key})
	}
	for _, path := range s.paths {
		head, _, _ := strings.Cut(path, ".")
		if _, ok := lookup(fields, head); ok {
			_, present := lookup(fields, path)
			p.paths = append(p.paths, nestedPath{path, present})
			if present && fields[path] == nil {
				free = append(free, column{name: path})
			}
		}
	}
	if err := s.assign(p, free); err != nil {
		return nil, err
	}
	name := p.columns[responses].name
	_, isMapped := s.mapped[responses]
	p.plural = !s.oneResponse && !singular.has(name) && (strings.HasSuffix(fold(name), "s") || !isMapped)
	p.recogniseDumps()
	return p, nil
}

// assign gives out the columns, first as --map says and then by their names.
func (s *schema) assign(p *plan, free []column) error {
	var errs [numRoles]error
	for r, name := range s.mapped {
		if name != "" {
			p.columns[r], errs[r] = choose(r, free, name)
		}
	}
	p.groupID, p.groupIDErr = p.columns[id], errs[id]
	free = slices.DeleteFunc(free, func(c column) bool {
		return slices.ContainsFunc(p.columns[:], func(taken column) bool { return taken.name == c.name })
	})
	for r := range numRoles {
		if _, isMapped := s.mapped[r]; isMapped || r == images && s.skipsImages {
			continue
		}
		p.columns[r], errs[r] = choose(r, free, r.String(), usualNames[r]...)
		if r == id {
			if p.groupID, p.groupIDErr = chooseAmong(id, free, groupIDs); !p.groupID.exists() && p.groupIDErr == nil {
				p.groupID, p.groupIDErr = p.columns[id], errs[id]
			}
		}
		if r == reference && !s.opts.NeedReference {
			errs[r] = nil
		}
	}
	p.idErr, errs[id] = errs[id], nil
	if !p.columns[responses].exists() {
		return errs[responses] // the other roles are then beside the point
	}
	return cmp.Or(errs[:]...)
}

// choose returns the column called name, exactly or loosely, or else falls
// back on the tiers.
func choose(r role, columns []column, name string, tiers ...nameSet) (column, error) {
	if i := slices.IndexFunc(columns, func(c column) bool { return c.name == name }); i >= 0 {
		return columns[i], nil
	}
	return chooseAmong(r, columns, slices.Concat([]nameSet{{fold(name)}}, tiers)...)
}

// chooseAmong returns the column in the first tier that has any. Two in a
// tier are an error.
func chooseAmong(r role, columns []column, tiers ...nameSet) (column, error) {
	for _, tier := range tiers {
		var found []string
		var last column
		for _, c := range columns {
			if tier.has(c.name) || (r.perResponse() || r == images) && tier.has(c.stem()) {
				found, last = append(found, c.name), c
			}
		}
		switch {
		case len(found) == 1:
			return last, nil
		case len(found) > 1:
			return column{}, usagef("the %s could be in %s; say which, as in --map %s", r, listOf(found, "or"), mapping(r, found[0]))
		}
	}
	return column{}, nil
}
