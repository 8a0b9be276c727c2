// Package scored reads a run back, from the store or from its files, as groups
// beside their results.
package scored

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/dataset/records"
	"github.com/assay/assay/internal/export"
	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/replay"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/wire"
)

// A Source yields a run's groups in order. After an [*assay.RowError], which is
// a row that the run rejected, the rest follow. Any other error ends it.
type Source = iter.Seq2[export.Scored, error]

func ends(err error) bool {
	_, rejected := errors.AsType[*assay.RowError](err)
	return err != nil && !rejected
}

func rejection(r assay.Result) error {
	return &assay.RowError{Line: r.Line, Cause: "not scored", Detail: r.Error}
}

// Stored reads the rows of a recorded run.
func Stored(rows iter.Seq2[store.Row, error]) Source {
	return func(yield func(export.Scored, error) bool) {
		for row, err := range rows {
			var s export.Scored
			if err == nil {
				s, err = stored(row)
			}
			if !yield(s, err) || ends(err) {
				return
			}
		}
	}
}

func stored(row store.Row) (export.Scored, error) {
	result, err := wire.Decode(row.Line)
	switch {
	case err != nil:
		return export.Scored{}, fmt.Errorf("the run has a damaged result: %w", err)
	case result.Error != "":
		return export.Scored{}, rejection(result)
	case len(row.Input) == 0:
		return export.Scored{}, errors.New("the run was recorded without its rollouts; export the file that was scored, with --results-file")
	}
	g, err := replay.Input(row.Input, result)
	if err != nil {
		return export.Scored{}, fmt.Errorf("the run has a damaged input for group %.60q: %w", result.ID, err)
	}
	return export.Scored{Group: g, Outcomes: result.Rollouts}, nil
}

// OpenResults opens a file that `assay score` wrote.
func OpenResults(path string) (*records.Source, error) {
	return records.Open(path, records.Options{Expects: func(column string) bool {
		return slices.Contains([]string{"id", "step", "rollouts", "line", "error"}, column)
	}})
}

// Joined puts each group beside its line in the file of results of that name.
// It stops where they disagree, since a reward must not go to another's rollout.
func Joined(groups iter.Seq2[*assay.Group, error], results *records.Source, name string) Source {
	return func(yield func(export.Scored, error) bool) {
		next, stop := iter.Pull2(results.All())
		defer stop()
		for g, unread := range groups {
			if ends(unread) {
				yield(export.Scored{}, unread)
				return
			}
			var s export.Scored
			record, err, ok := next()
			switch {
			case !ok:
				err = mismatch(name, "it ends before the rollouts do")
			case err != nil:
				err = fmt.Errorf("%s: %s", name, err.Error()) // not wrapped: the lines after it cannot be placed
			default:
				s, err = join(g, unread, record, fmt.Sprintf("%s:%d", name, record.Line))
			}
			if !yield(s, err) || ends(err) {
				return
			}
		}
		if _, _, more := next(); more {
			yield(export.Scored{}, mismatch(name, "it goes on after the rollouts end"))
		}
	}
}

func join(g *assay.Group, unread error, record records.Record, place string) (export.Scored, error) {
	var result assay.Result
	err := json.Unmarshal(jsonx.Append(nil, record.Fields), &result)
	switch {
	case err != nil || result.Error == "" && (len(result.Rollouts) == 0 || result.Rollouts[0].Scores == nil):
		return export.Scored{}, fmt.Errorf("%s: this is not a result; give --results-file the file that `assay score -o` wrote", place)
	case result.Error != "":
		return export.Scored{}, cmp.Or(unread, rejection(result))
	case unread != nil:
		return export.Scored{}, mismatch(place, "it scores a row that cannot be read ("+unread.Error()+")")
	case result.ID != g.ID || len(result.Rollouts) != len(g.Rollouts):
		return export.Scored{}, mismatch(place, fmt.Sprintf("it scores %d rollouts of group %.60q, where the input has %d of %.60q", len(result.Rollouts), result.ID, len(g.Rollouts), g.ID))
	}
	return export.Scored{Group: g, Outcomes: result.Rollouts}, nil
}

func mismatch(place, problem string) error {
	return fmt.Errorf("%s: %s; give the file that was scored, with the same --map and --group-size", place, problem)
}
