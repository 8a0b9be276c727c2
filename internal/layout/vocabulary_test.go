package layout

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestReportsListWhatFailedAsMissing(t *testing.T) {
	other := regexp.MustCompile(`json:"(failures|first_error|tied)[",]|\["first_error"\]|map\[string\]int +.json:"missing`)
	err := filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := os.ReadFile(path)
		if found := other.Find(source); found != nil {
			t.Errorf("%s has %s; docs/commands.md promises missing, as a list of assay.Failure, and ties", path, found)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
