package dataset

import (
	"errors"
	"fmt"
	"slices"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/dataset/records"
	"github.com/assay/assay/internal/picture"
)

// A row is a record with the values of its roles picked out.
type row struct {
	record records.Record // as read
	fields map[string]any // with a table's cells given their types
	plan   *plan          // nil if the record could not be read
	values [numRoles]any
	// single reports one rollout. Otherwise the row is a group, or rejected.
	single   bool
	rejected *assay.RowError
	// reported says that the rejection was sent before rows were being joined.
	reported bool
}

func (r *row) reject(cause, format string, args ...any) *assay.RowError {
	return &assay.RowError{Line: r.record.Line, Cause: cause, Detail: fmt.Sprintf(format, args...)}
}

// column returns where the row keeps a role's value. A rejected row may
// have been a rollout.
func (r *row) column(of role) column {
	if of == id && (r.single || r.rejected != nil) {
		return r.plan.groupID
	}
	return r.plan.columns[of]
}

// row interprets what a source yielded. An error ends the run.
func (s *schema) row(record records.Record, readErr error) (r row, err error) {
	if readErr != nil {
		if rejected, ok := errors.AsType[*assay.RowError](readErr); ok {
			return row{record: records.Record{Line: rejected.Line}, rejected: rejected}, nil
		}
		return r, readErr
	}
	r = row{record: record, fields: record.Fields}
	if s.traits.Untyped {
		r.fields = s.inferCells(record.Fields)
	}
	if s.opts.Adapter != nil {
		if r.fields, err = s.opts.Adapter.Adapt(record, r.fields); err != nil {
			return s.row(record, err)
		}
	}
	if r.plan, err = s.planFor(r.fields); err != nil {
		return r, s.locate(r, err)
	}
	if s.traits.Untyped {
		if r.isTotal() {
			r.rejected = r.reject("no responses", "this looks like a spreadsheet's row of totals; delete it")
			return r, nil
		}
		restoreText(r)
	}
	r.rejected = s.readResponses(&r)
	r.readValues() // even if rejected, to find its group
	if r.rejected != nil {
		return r, nil
	}
	if err = r.plan.idErr; r.single {
		err = r.plan.groupIDErr
	}
	if err != nil {
		return r, s.locate(r, err)
	}
	s.noteColumns(r)
	return r, nil
}

// readValues sets the value of each role but the responses.
func (r *row) readValues() {
	for of := id; of < numRoles; of++ {
		r.values[of] = r.column(of).value(r.fields)
	}
	if !picture.Holds(r.values[images]) {
		r.values[images] = nil // It may name a container's image.
	}
	if r.single && r.plan.isVerlV1 {
		r.values[id] = verlGroupID(r.values[id])
	}
}

// locate adds the line to a fault of the columns, where rows may differ in them.
func (s *schema) locate(r row, err error) error {
	if s.traits.Table {
		return err
	}
	return fmt.Errorf("line %d: %w", r.record.Line, err)
}

// readResponses sets the row's responses, and whether it has just the one.
func (s *schema) readResponses(r *row) *assay.RowError {
	c := r.plan.columns[responses]
	if !c.exists() {
		return r.reject("no responses", `found %s, want a "responses" column too`, listOf(r.plan.keys, "and"))
	}
	v := c.value(r.fields)
	if text, isText := v.(string); isText {
		var ok bool
		if v, ok = s.decodeResponses(text, r.plan); !ok {
			return r.reject("invalid field", "%s: found the text %.40q, which starts a list but is none in JSON or Python; if it is one response, pass --map response=%s", c.name, text, c.name)
		}
	}
	list, isList := v.([]any)
	if v == nil && r.plan.plural {
		return r.reject("no responses", "%s: found null, want a list", c.name)
	}
	r.values[responses] = v
	r.single = !isList || c.parts == nil && !r.plan.plural && isConversation(list)
	return nil
}

// stray rejects a row of one rollout whose column holds lists in other rows.
func (r *row) stray() *assay.RowError {
	return r.reject("invalid field", "%s: found one response, want a list as in other rows", r.column(responses).name)
}

// isConversation reports whether a list is of messages.
func isConversation(list []any) bool {
	return len(list) > 0 && !slices.ContainsFunc(list, func(item any) bool {
		message, _ := item.(map[string]any)
		return message["role"] == nil && message["from"] == nil
	})
}

// noteColumns tells the user of each column that was taken for its usual name.
func (s *schema) noteColumns(r row) {
	if r.plan.noted[r.single] {
		return
	}
	r.plan.noted[r.single] = true
	if r.single && r.plan.isVerlV1 {
		s.notes.addf("took the file for verl's rollout dump, whose uid is a group's id and two more parts")
	}
	for of := range numRoles {
		if of == images && r.values[of] == nil {
			if v, _ := r.column(of).value(r.fields).(string); v != "" {
				s.notes.addf("did not read images from %q: %.40q is no image, address or name of an image file", r.column(of).name, v)
			}
			continue
		}
		if _, isMapped := s.mapped[of]; !isMapped && r.column(of).exists() && fold(r.column(of).name) != fold(of.String()) {
			s.notes.addf("read the %s from %q", of, r.column(of).name)
		}
	}
}
