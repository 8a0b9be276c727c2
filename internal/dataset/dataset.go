// Package dataset reads groups of rollouts from files as people have them:
// any format that package records reads, under the usual column names, with
// one group a row or one rollout a row. docs/input.md is its manual.
//
// Rows pass through three stages. A schema finds the column for each role
// (plan.go). Rows wait until the file is seen to have the columns it needs
// (vet.go). Then a row is either a group (group.go) or a rollout to be joined
// with others (join.go).
package dataset

import (
	"cmp"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/dataset/records"
	"github.com/assay/assay/internal/picture"
)

// DefaultMaxResponses is the size of the largest group, unless Options says otherwise.
const DefaultMaxResponses = 1024

// Options adjust reading. The zero value is ready to use.
type Options struct {
	// Map names the column for a role: id, step, prompt, reference, images, responses
	// (or response), tokens, finish_reason or rewards. A column may be a dotted
	// path, or "name_*" for numbered columns; "" means that none has the role.
	Map map[string]string
	// NeedReference makes several candidates for the reference a [UsageError].
	// Without it, Reference is then nil.
	NeedReference bool
	// GroupSize, if positive, joins rows of one rollout this many at a time.
	GroupSize int
	// MaxRowBytes limits the size of a row; 0 means 64 MiB.
	MaxRowBytes int
	// MaxResponses limits the size of a group; 0 means DefaultMaxResponses.
	MaxResponses int
	// MaxDepth limits nesting; 0 means 200.
	MaxDepth int
	// MaxImageBytes limits the size of an image; 0 means 20 MiB.
	MaxImageBytes int
	// ImagesAsWritten is for rows that no model will see. Their images are neither
	// read nor checked, and decide no grouping, unless Map names their column.
	ImagesAsWritten bool
	// Adapter, if not nil, rewrites each row before its columns get their roles.
	Adapter Adapter
}

// An Adapter turns rows of another layout, such as a benchmark's, into rows of ours.
type Adapter interface {
	// Expects reports whether it has a use for a column of this name.
	Expects(column string) bool
	// Adapt returns a row's new columns, and leaves its arguments unchanged. They
	// differ in a table, where fields has the types that the record's cells spell.
	// An [*assay.RowError] rejects the row. It may be given a row twice.
	Adapt(record records.Record, fields map[string]any) (map[string]any, error)
}

// A UsageError is a fault that the user mends with a flag, such as two
// columns that could both be the reference. It may be wrapped.
type UsageError struct{ Message string }

func (e *UsageError) Error() string { return e.Message }

func usagef(format string, args ...any) error { return &UsageError{fmt.Sprintf(format, args...)} }

// A Reader reads the groups in one file.
type Reader struct {
	name     string
	opts     Options
	source   *records.Source
	schema   *schema
	pictures picture.Loader
	notes    notes
	progress progress
}

// Open opens a file and works out its format from its content. Its rows may
// name image files in its folder.
func Open(path string, opts Options) (*Reader, error) {
	r, err := open(path, opts, func(o records.Options) (*records.Source, error) { return records.Open(path, o) })
	if err == nil {
		r.pictures.Folder = picture.FolderOf(path)
	}
	return r, err
}

// NewReader is like [Open] for a stream, which it does not close. It waits
// for the start of the stream. Errors call the stream by name.
func NewReader(r io.Reader, name string, opts Options) (*Reader, error) {
	return open(name, opts, func(o records.Options) (*records.Source, error) { return records.New(r, o) })
}

func open(name string, opts Options, openSource func(records.Options) (*records.Source, error)) (r *Reader, err error) {
	if min(opts.GroupSize, opts.MaxRowBytes, opts.MaxResponses, opts.MaxDepth) < 0 {
		return nil, usagef("--group-size, --max-row-bytes, --max-responses and --max-depth cannot be negative")
	}
	opts.MaxResponses = cmp.Or(opts.MaxResponses, DefaultMaxResponses)
	r = &Reader{name: name, opts: opts}
	r.pictures = picture.Loader{MaxBytes: opts.MaxImageBytes, MaxRowBytes: opts.MaxRowBytes}
	if r.schema, err = newSchema(opts, &r.notes); err != nil {
		return nil, err
	}
	r.source, err = openSource(records.Options{MaxRowBytes: opts.MaxRowBytes, MaxDepth: opts.MaxDepth, Expects: r.schema.expects})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	r.schema.traits = r.source.Traits
	return r, nil
}

// Groups yields the groups in order of first appearance, once. An
// [*assay.RowError] rejects one row and the rest follow; any other error is
// the last thing yielded.
func (r *Reader) Groups() iter.Seq2[*assay.Group, error] {
	return func(yield func(*assay.Group, error) bool) {
		out := &output{yield: yield}
		if err := r.read(out); err != nil {
			out.send(nil, fmt.Errorf("%s: %w", r.name, err))
		}
	}
}

// read streams groups until it meets a row of one rollout. From there on the
// rows go to a joiner, as any later row may belong to an earlier group.
func (r *Reader) read(out *output) error {
	var join joiner
	var lost backlog
	for row, err := range r.schema.vet(r.rows()) {
		if err != nil {
			return err
		}
		switch {
		case join != nil || !row.single:
		case row.plan.plural && out.groups > 0:
			row.rejected = row.stray()
		default:
			join = r.newJoiner(out)
			defer join.close()
			if err := join.resume(lost); err != nil {
				return err
			}
		}
		switch {
		case join != nil:
			err = join.add(row)
		case row.rejected != nil:
			lost.add(row)
			out.send(nil, row.rejected)
		default:
			lost = backlog{}
			r.progress.layout.CompareAndSwap(undecided, streamed)
			out.send(r.group(row))
		}
		if err != nil || out.stopped {
			return err
		}
	}
	if join != nil {
		return join.finish()
	}
	r.progress.layout.Store(streamed)
	return nil
}

// rows yields every record as a row, rejected or not. An error ends the run.
func (r *Reader) rows() iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		for record, err := range r.source.All() {
			if !yield(r.schema.row(record, err)) {
				return
			}
		}
	}
}

// Progress returns the share of the work done, from 0 to 1, or -1 if that is
// unknown. It may be called from any goroutine.
func (r *Reader) Progress() float64 { return r.progress.share(r.source.Progress()) }

// Notes returns what was guessed or passed over, once the groups are read.
func (r *Reader) Notes() []string { return slices.Concat(r.source.Notes(), r.notes) }

// Close releases the file.
func (r *Reader) Close() error { return r.source.Close() }
