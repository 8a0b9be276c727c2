package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay/assay/internal/prose"
)

// rowsFlags belong to the commands that write rows as JSON Lines, and a summary beside them.
type rowsFlags struct {
	Output string `short:"o" placeholder:"FILE" help:"Write the rows here as JSON Lines; - is standard output. Without it or --json, a pipe gets them."`
	jsonFlag
}

// checkRows refuses an output that the rows cannot have.
func (f *rowsFlags) checkRows(inputs ...string) error {
	if f.JSON && f.Output == standardStream {
		return usagef("--json and -o - would share standard output; give -o a file")
	}
	return checkJSONLines("-o", cmp.Or(f.Output, standardStream), inputs...)
}

// checkJSONLines refuses a flag's file if it is an input, or named for another format.
func checkJSONLines(flag, output string, inputs ...string) error {
	extension := strings.ToLower(filepath.Ext(strings.TrimSuffix(output, ".gz")))
	if err := checkOverwrite(flag, output, inputs...); err != nil {
		return err
	}
	if slices.Contains([]string{".csv", ".tsv", ".parquet", ".xlsx"}, extension) {
		return usagef("%s %s: the rows are JSON Lines, not %s; name the file .jsonl", flag, output, extension)
	}
	return nil
}

// A rowsOutput is where a command's rows go, which may be nowhere.
type rowsOutput struct {
	*output
	flags *rowsFlags
	quiet bool
	// unseen is set if there was no -o, and standard output is a terminal or is for --json.
	unseen bool
}

// createRows returns the output, to be discarded unless it is committed.
func (f *rowsFlags) createRows(quiet bool) (o *rowsOutput, err error) {
	o = &rowsOutput{flags: f, quiet: quiet, unseen: f.Output == "" && (f.JSON || isTerminal(os.Stdout))}
	if o.unseen {
		o.output = &output{Writer: io.Discard}
		return o, nil
	}
	o.output, err = createOutput(cmp.Or(f.Output, standardStream))
	return o, err
}

// deliver commits the rows, and concludes.
func (o *rowsOutput) deliver(summary fmt.Stringer, incomplete bool) error {
	if err := o.commit(); err != nil {
		return err
	}
	return o.conclude(summary, incomplete)
}

// conclude prints the summary, and returns the error that sets the exit code. A pipe gets only JSON.
func (o *rowsOutput) conclude(summary fmt.Stringer, incomplete bool) error {
	to, last := os.Stderr, ""
	switch name := o.flags.Output; {
	case o.flags.JSON:
		return conclude(os.Stdout, summary, true, incomplete)
	case o.quiet && !incomplete:
		return nil
	case o.unseen:
		last = "Add -o FILE, or a pipe, for the rows.\n"
	case o.committed && name != "" && name != standardStream:
		last = "Wrote " + prose.Printable(name) + "\n"
	}
	if o.flags.Output != standardStream && isTerminal(os.Stdout) {
		to = os.Stdout
	}
	return conclude(to, described{text: joinParagraphs(summary.String(), last)}, false, incomplete)
}
