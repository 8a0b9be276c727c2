package cli

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/rubric"
	"github.com/assay/assay/internal/rubric/review"
)

// The files in a review's folder.
const (
	reviewStart     = "start.txt"
	reviewDecisions = "decisions.txt"
	reviewResult    = "rubric.txt"
	reviewDiff      = "rubric.diff"
	reviewLog       = "check.json"
)

// A reviewFolder holds one review.
type reviewFolder string

func (f reviewFolder) path(name string) string { return filepath.Join(string(f), name) }

func (f reviewFolder) shown(name string) string { return prose.Printable(f.path(name)) }

func (f reviewFolder) read(name string) ([]byte, error) {
	file, err := os.Open(f.path(name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, 32*review.MaxFileBytes))
}

// write takes names and texts in turn, and writes them in that order.
func (f reviewFolder) write(files ...string) error {
	for file := range slices.Chunk(files, 2) {
		if err := writeFile(f.path(file[0]), file[1]); err != nil {
			return err
		}
	}
	return nil
}

// decide returns the folder's decisions, and what they make of a rubric.
func (f reviewFolder) decide(start *rubric.Rubric) (d *review.Decisions, edited *rubric.Rubric, err error) {
	data, err := f.read(reviewDecisions)
	if err != nil {
		return nil, nil, usagef("%w; `assay rubric review` writes it", err)
	}
	if d, err = review.ReadDecisions(data); err == nil {
		edited, err = d.Apply(start)
	}
	if err != nil {
		return nil, nil, usagef("%s: %w", f.path(reviewDecisions), err)
	}
	return d, edited, nil
}

// vacant makes the folder, and refuses one that holds a person's work.
func (f reviewFolder) vacant() error {
	data, err := f.read(reviewDecisions)
	if err == nil && !review.Untouched(data) {
		return usagef("%s has been edited, and would be lost; go on with `assay rubric review check`, or give another -o", f.path(reviewDecisions))
	} else if err != nil && !errors.Is(err, os.ErrNotExist) {
		return usagef("-o: %w", err)
	}
	return os.MkdirAll(string(f), 0o777)
}
