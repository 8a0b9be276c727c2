package spreadsheet

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
)

// maxCases bounds the test cases of one task.
const maxCases = 16

// A task is what a row asks for, and the cases that test it.
type task struct {
	position, sheet string
	cases           []testCase
}

type testCase struct {
	// name is what the * of the patterns stands for.
	name     string
	input    string // a workbook's bytes
	answer   answer
	goldPath string
}

// column returns a member of the reference, if that is an object with one, or else of the row.
func column(g *assay.Group, name string) string {
	object, _ := reward.Structured(g.Reference).(map[string]any)
	v, _ := assay.Field(object, name)
	if reward.Absent(v) {
		v, _ = g.Field(name)
	}
	switch {
	case reward.Absent(v) && name == "id":
		return g.ID
	case reward.Absent(v):
		return ""
	}
	s, _ := reward.Text(v)
	return strings.TrimSpace(s)
}

var placeholder = regexp.MustCompile(`\{[^{}]+\}`)

// A pattern is a path whose {columns} are filled in, cut at its * if it has one.
type pattern struct {
	before, after string
	wild          bool
}

func fill(template string, g *assay.Group) (p pattern, err error) {
	value := func(braced string) string {
		name := braced[1 : len(braced)-1]
		s := column(g, name)
		if s == "" {
			err = fmt.Errorf("the row has no %s, which %s needs", name, template)
		}
		return s
	}
	p.before, p.after, p.wild = strings.Cut(template, "*")
	p.before, p.after = placeholder.ReplaceAllStringFunc(p.before, value), placeholder.ReplaceAllStringFunc(p.after, value)
	return p, err
}

func (p pattern) path(name string) string { return path.Clean(p.before + name + p.after) }

// names returns what * stands for in each file that matches, in order.
func (p pattern) names(root *os.Root) (names []string, err error) {
	if !p.wild {
		return []string{""}, nil
	}
	dir, prefix := path.Split(p.before)
	entries, err := fs.ReadDir(root.FS(), path.Clean(dir))
	for _, entry := range entries {
		rest, starts := strings.CutPrefix(entry.Name(), prefix)
		// The others are the lock files and resource forks that Excel and macOS leave.
		if name, ends := strings.CutSuffix(rest, p.after); starts && ends && !strings.HasPrefix(name, "~$") && !strings.HasPrefix(name, "._") {
			names = append(names, name)
		}
	}
	if err == nil && (len(names) == 0 || len(names) > maxCases) {
		err = fmt.Errorf("%d files match %q; want from 1 to %d", len(names), p.path("*"), maxCases)
	}
	return names, err
}

// readTask reads a row's workbooks. Its error is the cause of a missing score.
func (s *scorer) readTask(g *assay.Group) (*task, error) {
	t := &task{position: column(g, "answer_position"), sheet: column(g, "answer_sheet")}
	if t.position == "" {
		return nil, errors.New(reward.CauseNoReference + ": give answer_position, such as B2:C9, as a column or in the reference")
	}
	if err := s.readCases(t, g); err != nil {
		return nil, reward.BadReference("%v", err)
	}
	return t, nil
}

func (s *scorer) readCases(t *task, g *assay.Group) error {
	areas, badPosition := parsePosition(t.position)
	input, badInput := fill(s.Input, g)
	gold, badGold := fill(s.Gold, g)
	if err := cmp.Or(badPosition, badInput, badGold); err != nil {
		return err
	}
	root, err := os.OpenRoot(s.folder)
	if err != nil {
		return err
	}
	defer root.Close()
	names, err := input.names(root)
	if err != nil {
		return err
	}
	for _, name := range names {
		c := testCase{name: name, goldPath: filepath.Join(s.folder, gold.path(name))}
		if c.input, err = readFile(root, input.path(name)); err != nil {
			return err
		}
		data, err := readFile(root, gold.path(name))
		if err != nil {
			return err
		} else if data == c.input {
			return fmt.Errorf("%q is the same as the input, so a program could read it", gold.path(name))
		}
		if c.answer, err = readAnswer(data, areas, t.sheet); err == nil {
			err = c.answer.calculated()
		}
		if err != nil {
			return fmt.Errorf("%q: %w", gold.path(name), err)
		}
		t.cases = append(t.cases, c)
	}
	return nil
}

var errTooLarge = fmt.Errorf("it is over %d MiB", maxFile>>20)

// readFile returns the bytes of a plain file under root.
func readFile(root *os.Root, name string) (_ string, err error) {
	defer func() {
		if cause, ok := errors.AsType[*fs.PathError](err); ok {
			err = cause.Err
		}
		if err != nil {
			err = fmt.Errorf("cannot read %q in %s: %w", reward.Excerpt(name), root.Name(), err)
		}
	}()
	switch info, err := root.Stat(name); {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", errors.New("it is no plain file")
	case info.Size() > maxFile:
		return "", errTooLarge
	}
	f, err := root.Open(name)
	if err != nil {
		return "", err
	}
	defer f.Close()
	var data strings.Builder
	_, err = io.Copy(&data, io.LimitReader(f, maxFile))
	return data.String(), err
}
