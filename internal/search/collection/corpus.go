package collection

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/search"
)

// Passages calls f with each passage of a corpus, in order. See [Files].
func Passages(paths []string, f func(search.Passage) error) error {
	files, err := Files(paths)
	if err != nil {
		return err
	}
	type place struct{ file, line int }
	seen := map[string]place{}
	for i, file := range files {
		var failure error // of f, which is no fault of the row's
		err := each(file, []column{passageID, passageText, title}, func(r row) error {
			p, err := r.passage()
			if err != nil {
				return err
			}
			if first, ok := seen[p.ID]; ok {
				return fmt.Errorf("the id %q is also on line %d of %s; give each passage its own", p.ID, first.line, files[first.file])
			}
			seen[strings.Clone(p.ID)] = place{i, r.Line} // a clone lets the row go
			failure = f(p)
			return failure
		})
		if failure != nil {
			return failure
		} else if err != nil {
			return err
		}
	}
	return nil
}

// Files returns the files of a corpus. A path is a file, or a folder whose
// files named corpus* are taken in the order of their names.
func Files(paths []string) (files []string, err error) {
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			files = append(files, path) // opening it will say what is wrong
			continue
		}
		entries, err := os.ReadDir(path)
		if err != nil {
			return nil, err
		}
		before := len(files)
		for _, e := range entries {
			if strings.HasPrefix(strings.ToLower(e.Name()), "corpus") && !e.IsDir() {
				files = append(files, filepath.Join(path, e.Name()))
			}
		}
		if len(files) == before {
			return nil, fmt.Errorf("%s holds no file named corpus*; name the corpus's file, or run `assay search index` first", path)
		}
	}
	return files, nil
}

func (r row) passage() (p search.Passage, err error) {
	if p.ID, p.Text, err = r.identified(passageID, passageText); err != nil {
		return p, err
	}
	var titled bool
	if p.Title, titled = scalar(r.value(title)); !titled && r.Fields["contents"] == p.Text {
		// Search-R1's corpora put the title, in quotes, on the first line.
		if first, rest, ok := strings.Cut(p.Text, "\n"); ok && len(first) > 1 && first[0] == '"' && strings.HasSuffix(first, `"`) {
			p.Title, p.Text = first[1:len(first)-1], rest
		}
	}
	return p, nil
}

// identified returns the id and the text of a passage or a query.
func (r row) identified(idColumn, textColumn column) (id, text string, err error) {
	cells := strings.SplitN(r.line, "\t", 2)
	if r.line == "" {
		if cells, err = r.texts(idColumn, textColumn); err != nil {
			return "", "", err
		}
	} else if len(cells) < 2 {
		return "", "", fmt.Errorf("found %q; write an id, a tab and the text, or give the file a header that names %s and %s", prose.Shorten(r.line, 40), idColumn[0], textColumn[0])
	} else if first := cells[0]; len(first) > 1 && first[0] == '"' && first[len(first)-1] == '"' {
		return "", "", fmt.Errorf("the id %.40q has quotes, which are read as such only under a header; add one that names %s and %s", first, idColumn[0], textColumn[0])
	} else {
		cells[1] = strings.TrimRight(cells[1], "\t") // a spreadsheet's empty columns
	}
	if id = strings.TrimSpace(cells[0]); id == "" {
		return "", "", errors.New("the id is empty")
	}
	return id, cells[1], nil
}
