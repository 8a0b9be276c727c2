package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/stats"
)

// conclude prints a command's report, and returns the error that sets its exit code.
func conclude(to io.Writer, report fmt.Stringer, asJSON, incomplete bool) (err error) {
	if asJSON {
		err = writeJSONLine(to, report)
	} else {
		_, err = io.WriteString(to, report.String())
	}
	if err == nil && incomplete {
		return errIncomplete
	}
	return err
}

// A described is a report of another package's, with its text for people.
type described struct {
	report any
	text   string
}

func (d described) String() string { return d.text }

func (d described) MarshalJSON() ([]byte, error) {
	var line bytes.Buffer
	err := writeJSONLine(&line, d.report)
	return line.Bytes(), err
}

// failures count what went wrong, by cause, in the order in which the causes first came.
type failures []assay.Failure

func (f *failures) add(cause, where string) { *f = stats.CountFailure(*f, cause, where) }

// addCall counts a missing score's error, unless it is "".
func (f *failures) addCall(where, failure string) { *f = stats.CountError(*f, where, failure) }

// addRow counts a row that could not be read or used.
func (f *failures) addRow(err error) {
	if row, ok := errors.AsType[*assay.RowError](err); ok {
		f.add(row.Cause, fmt.Sprintf("line %d: %s", row.Line, row.Detail))
	} else {
		f.addRows([]string{err.Error()})
	}
}

// addRows counts rows that could not be used, each given as where and why.
func (f *failures) addRows(reasons []string) {
	for _, why := range reasons {
		f.add("unusable row", why)
	}
}

// first says where and how the first of them happened.
func (f failures) first() string { return f[0].Cause + " at " + f[0].First }

// printNotes tells of doubts about an input, before the work begins.
func printNotes(notes ...string) { os.Stderr.WriteString(listNotes(notes)) }
