// Package layout holds the imports to the rules in docs/architecture.md, and
// checks that the docs' links resolve and that no published method is left out.
package layout

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/assay/assay"

// layers lists the packages from the bottom up. A sub-package that is not
// listed is in its parent's layer.
var layers = [][]string{
	{"."},
	{"advantage", "diff", "jsonx", "limittest", "pin", "prose", "recorded", "reftest", "settings", "skim", "slots", "spool", "stats", "weighting", "wire"},
	{"agent", "dataset", "export", "judge", "kit", "llm", "picture", "reward", "rubric", "sandbox", "search", "served", "skill", "store", "trajectory"},
	{
		"custom", "dialogue", "ground", "judge/pairwise", "judge/pointwise", "judge/relevance", "judge/toolplan", "judge/training",
		"judge/transfer", "rubric/generate", "search/coach", "skill/judging", "tasks", "verify",
	},
	{"engine"},
	{"audit", "eval", "export/grader", "export/scored", "export/teacher", "replay", "rubric/refine", "rubric/review", "server", "skill/distill", "viewer"},
	{"bench", "cli", "cmd", "examples"},
}

// layerOf returns −1 for a package that is not listed.
func layerOf(dir string) int {
	for dir = strings.TrimPrefix(dir, "internal/"); ; {
		if i := slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, dir) }); i >= 0 {
			return i
		}
		if dir = path.Dir(dir); dir == "." {
			return -1
		}
	}
}

func TestNoImportRunsUpwards(t *testing.T) {
	root, files := os.DirFS("../.."), 0
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (strings.ContainsAny(entry.Name()[:1], "._") || entry.Name() == "testdata" || name == "python"):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		source, err := fs.ReadFile(root, name)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly)
		if err != nil {
			return err
		}
		files++
		own := layerOf(path.Dir(name))
		if own < 0 {
			t.Errorf("%s is in no layer; add its package here and to docs/architecture.md", name)
			return nil
		}
		for _, spec := range file.Imports {
			switch dir, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module+"/"); {
			case ours && dir == "engine" && strings.HasPrefix(name, "internal/"):
				t.Errorf("%s imports the public engine; use internal/engine, which that wraps", name)
			case ours && layerOf(dir) > own:
				t.Errorf("%s imports %s, which is in a layer above it", name, dir)
			}
		}
		return nil
	})
	if err != nil || files == 0 {
		t.Fatalf("read %d files: %v", files, err)
	}
}
