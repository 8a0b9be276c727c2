package distill

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/limittest"
)

func TestATasksFilesHold32MiB(t *testing.T) {
	dir := t.TempDir()
	limittest.Hold(t, 32<<20, "at most 32 MiB", func(n int) error {
		a, b := filepath.Join(dir, "a"), filepath.Join(dir, "b")
		if err := errors.Join(os.WriteFile(a, []byte("x"), 0o666), os.WriteFile(b, nil, 0o666), os.Truncate(b, int64(n-1))); err != nil {
			return err
		}
		task := Task{Group: &assay.Group{Fields: map[string]any{"files": []any{"a", "b"}}}, Files: map[string]string{}}
		return task.readFiles(filepath.Join(dir, "tasks.jsonl"))
	})
}
