// Package pin holds tests to what has been promised for good. A promise is a
// line in a committed text file, which -update adds to and never takes from.
package pin

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
)

// Check compares what is offered now with the lines of a file. It fails for a
// line that is gone, and for a new one unless update lets it join the file.
func Check(t testing.TB, file string, offered []string, update bool) {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		t.Fatal(err)
	}
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	if gone := without(promised, offered); len(gone) > 0 {
		t.Errorf("%s promises these, and they were removed or changed:\n%s", file, strings.Join(gone, "\n"))
		update = false
	}
	switch added := without(offered, promised); {
	case len(added) == 0:
	case !update:
		t.Errorf("%s lacks these. If they are to be kept for good, run this test with -update:\n%s", file, strings.Join(added, "\n"))
	default:
		if err := os.WriteFile(file, []byte(strings.Join(without(offered, nil), "\n")+"\n"), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

// without returns the lines that others lacks, sorted and each once.
func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(lines))), func(line string) bool { return slices.Contains(others, line) })
}
