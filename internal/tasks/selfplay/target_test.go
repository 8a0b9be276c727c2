package selfplay

import (
	"os"
	"path/filepath"
	"testing"
)

func TestARowWithoutAnIDTakesNoOtherRows(t *testing.T) {
	path := filepath.Join(t.TempDir(), "answers.csv")
	if err := os.WriteFile(path, []byte("id,answer\n2,Kell\n,Orrin\n,Voss\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	targets, rejected, err := ReadTargets(path)
	if err != nil || len(targets) != 3 || targets[0].ID != "2" || targets[1].ID != "2+" || targets[2].ID != "3" {
		t.Errorf("got %v, %v, %v", targets, rejected, err)
	}
}
