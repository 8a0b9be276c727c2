package dataset

import (
	"errors"
	"iter"
	"slices"
	"strings"
)

// maxHeld is how many rows may wait for a needed column to turn up.
const maxHeld = 1000

// vet holds rows back until the responses and each column in --map have been
// seen in some row. So a file without one gives a single UsageError, and not
// an error or a misleading result for every row.
func (s *schema) vet(rows iter.Seq2[row, error]) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		v := vetter{schema: s}
		for of := range numRoles {
			if of == responses || s.mapped[of] != "" {
				v.unseen = append(v.unseen, of)
			}
		}
		for r, err := range rows {
			if err == nil {
				err = v.hold(r)
			}
			if err != nil {
				yield(row{}, err)
				return
			}
			if v.waiting() {
				continue
			}
			for _, r := range v.held {
				if !yield(r, nil) {
					return
				}
			}
			clear(v.held)
			v.held = v.held[:0]
		}
		if err := v.atEnd(); err != nil {
			yield(row{}, err)
		}
	}
}

type vetter struct {
	*schema
	unseen []role
	first  *plan // of the first row that could be read
	rows   int   // from that one on
	found  bool  // a row was found, readable or not
	held   []row
}

func (v *vetter) hold(r row) error {
	v.held, v.found = append(v.held, r), true
	if len(v.unseen) == 0 {
		return nil
	}
	if r.plan != nil {
		if v.first == nil {
			v.first = r.plan
		}
		v.unseen = slices.DeleteFunc(v.unseen, func(of role) bool { return r.plan.columns[of].exists() })
	}
	if v.first == nil {
		return nil
	}
	v.rows++
	for _, of := range v.unseen {
		// A table's first row shows all its columns, though not all that is in them.
		if v.traits.Table && !strings.Contains(v.mapped[of], ".") || of == responses && v.rows >= maxHeld {
			return v.absent(of)
		}
	}
	return nil
}

// waiting gives up on a column other than the responses after a while, as it
// may be filled only late in the file. atEnd still reports it.
func (v *vetter) waiting() bool { return len(v.unseen) > 0 && v.first != nil && v.rows < maxHeld }

func (v *vetter) atEnd() error {
	switch {
	case !v.found:
		return errors.New("the file has no rows")
	case v.first != nil && len(v.unseen) > 0:
		return v.absent(v.unseen[0])
	}
	return nil
}

func (v *vetter) absent(of role) error {
	found := listOf(v.first.keys, "and")
	if name := v.mapped[of]; name != "" {
		return usagef("--map %s: no row has that column; found %s", mapping(of, name), found)
	}
	return usagef("no column holds responses to score; found %s; if one of these does, name it with --map responses=COLUMN", found)
}
