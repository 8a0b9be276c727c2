package dataset

import (
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/internal/dataset/records"
)

// Unanswered is the [Adapter] for tasks that a model has yet to attempt. Each
// row becomes a group of one empty response. It lists the columns to expect.
type Unanswered []string

// Expects implements [Adapter].
func (u Unanswered) Expects(column string) bool {
	return slices.ContainsFunc(u, func(name string) bool { return strings.EqualFold(column, name) })
}

// Adapt implements [Adapter].
func (Unanswered) Adapt(_ records.Record, fields map[string]any) (map[string]any, error) {
	row := maps.Clone(fields)
	maps.DeleteFunc(row, func(column string, _ any) bool { return strings.EqualFold(column, "responses") })
	row["responses"] = []any{""}
	return row, nil
}
