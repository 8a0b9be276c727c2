// Package reftest gives tests and benchmarks the public reference data, which
// is kept outside the repository in the folder that ASSAY_REFERENCE_DIR names.
package reftest

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/assay/assay"
)

// Path returns the path of a reference file, such as "vectors/advantages.json".
// It skips the test when ASSAY_REFERENCE_DIR is unset.
func Path(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv("ASSAY_REFERENCE_DIR")
	if dir == "" {
		t.Skip("set ASSAY_REFERENCE_DIR to the folder of reference data to run this test")
	}
	return filepath.Join(dir, filepath.FromSlash(name))
}

// Read returns the contents of the file at [Path].
func Read(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(Path(t, name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// Groups returns the rows of a labelled set that belong to one verifier and
// are not disputed.
func Groups(t testing.TB, set, verifier string) []*assay.Group {
	t.Helper()
	var groups []*assay.Group
	for line := range bytes.Lines(Read(t, "data/"+set+"/cases.jsonl")) {
		g := new(assay.Group)
		if err := json.Unmarshal(line, g); err != nil {
			t.Fatalf("%s: %v", set, err)
		}
		if g.Fields["verifier"] == verifier && g.Fields["disputed"] != true {
			groups = append(groups, g)
		}
	}
	if len(groups) == 0 {
		t.Fatalf("%s has no rows for %s", set, verifier)
	}
	return groups
}

// Label returns response i's entry in a column of labels, such as "expected",
// with true and false as 1 and 0. It reports false for a null label.
func Label(g *assay.Group, column string, i int) (float64, bool) {
	labels, _ := g.Fields[column].([]any)
	return assay.Number(labels[i])
}
