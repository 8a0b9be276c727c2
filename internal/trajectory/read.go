package trajectory

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/dataset/records"
	"github.com/assay/assay/internal/prose"
)

// Options adjust reading.
type Options struct {
	// Outcomes, if not "", is a file of outcomes by id, or the results of `assay score`.
	Outcomes string
	// Threshold is the least score that passes. It has no default.
	Threshold float64
}

// A Set is trajectories with distinct ids and no known kind of secret, in the order read.
type Set struct {
	Trajectories []*Trajectory
	// Rejected says where and why for each row that could not be read.
	Rejected []string
	// Notes say what was passed over or changed.
	Notes []string
}

// An importer gathers a set.
type importer struct {
	Options
	Set
	path    string
	counts  map[string]int // how often each note applies
	ids     map[string]int
	secrets int
}

func newImporter(opts Options) *importer {
	return &importer{Options: opts, counts: map[string]int{}, ids: map[string]int{}}
}

// A log is a format that spreads a trajectory over rows. It gathers a file's, and gives them up at the end.
type log interface {
	// take reports whether the row is in its format, and an error if that row is broken.
	take(row map[string]any) (bool, error)
	finish()
}

// Read imports files, and the .json and .jsonl files under folders, telling each
// format by its content. It is an error if they hold no trajectory.
func Read(paths []string, opts Options) (*Set, error) {
	im, read := newImporter(opts), map[string]bool{}
	for _, path := range paths {
		files, err := expand(path)
		if err != nil {
			return nil, err
		}
		for _, im.path = range files {
			if opts.Outcomes != "" && canonical(im.path) == canonical(opts.Outcomes) && im.path != path {
				continue
			}
			// To read a file twice would double the support for its lessons.
			name := canonical(im.path)
			if read[name] {
				im.counts["files named twice, read once"]++
				continue
			}
			read[name] = true
			if err := im.file(); err != nil && im.path == path {
				return nil, err
			} else if err != nil {
				im.Rejected = append(im.Rejected, err.Error()) // a folder may hold strays
			}
		}
	}
	return im.done(strings.Join(paths, ", "))
}

// canonical spells a file's path one way.
func canonical(path string) string {
	path, _ = filepath.Abs(path)
	target, _ := filepath.EvalSymlinks(path) // a pipe has none
	return cmp.Or(target, path)
}

// split returns a file's name without its folder, and apart its format's extension in lower case.
func split(path string) (stem, ext string) {
	for stem, ext = filepath.Base(path), ".gz"; ext == ".gz" || ext == ".zst"; {
		written := filepath.Ext(stem)
		stem, ext = strings.TrimSuffix(stem, written), strings.ToLower(written)
	}
	return stem, ext
}

func expand(root string) (files []string, err error) {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return []string{root}, err
	}
	err = fs.WalkDir(os.DirFS(root), ".", func(name string, _ fs.DirEntry, err error) error {
		// Beside each file that it copies, macOS may leave one named ._FILE.
		if stem, ext := split(name); err != nil || ext != ".json" && ext != ".jsonl" || strings.HasPrefix(stem, "._") {
			return err
		}
		// A link to a file counts, and a broken one is reported when it is read.
		name = filepath.Join(root, name)
		if info, err := os.Stat(name); err != nil || info.Mode().IsRegular() {
			files = append(files, name)
		}
		return nil
	})
	return files, err
}

// eachRow calls visit, until it returns false, with each row of the current file under lower-case names.
func (im *importer) eachRow(columns []string, visit func(line int, row map[string]any) bool) error {
	src, err := records.Open(im.path, records.Options{Expects: func(column string) bool {
		return slices.Contains(columns, strings.ToLower(strings.TrimSpace(column)))
	}})
	if err != nil {
		return im.named(err)
	}
	defer src.Close()
	for record, err := range src.All() {
		if bad, ok := errors.AsType[*assay.RowError](err); ok {
			im.reject(bad.Line, errors.New(bad.Cause+": "+bad.Detail))
			continue
		} else if err != nil {
			return im.named(err)
		}
		row := make(map[string]any, len(record.Fields))
		for _, name := range slices.Sorted(maps.Keys(record.Fields)) {
			key, v := strings.ToLower(strings.TrimSpace(name)), record.Fields[name]
			if cell, ok := v.(string); ok && src.Untyped && !slices.Contains(idColumns, key) {
				if src.DecimalComma && slices.Contains(outcomeColumns, key) {
					cell = strings.Replace(cell, ",", ".", 1)
				}
				v = records.Infer(cell, 0)
			}
			row[key] = v
		}
		if !visit(record.Line, row) {
			break
		}
	}
	return nil
}

func (im *importer) named(err error) error {
	if strings.Contains(err.Error(), im.path) {
		return err
	}
	return fmt.Errorf("%s: %w", im.path, err)
}

func (im *importer) file() error {
	logs := []log{&spans{im: im}, &codex{im: im}, &claude{im: im}, &turns{im: im}}
	columns := slices.Concat(chatColumns, groupColumns, []string{"resourcespans", "type", "role", "prompt"})
	known, grouped := false, false
	rejected := len(im.Rejected)
	err := im.eachRow(columns, func(line int, row map[string]any) bool {
		if !known && first(row, groupColumns...) != nil {
			grouped = true
			return false
		}
		took, err := im.chat(line, row)
		for i := 0; !took && i < len(logs); i++ {
			took, err = logs[i].take(row)
		}
		if known = known || took; !took {
			err = errors.New(`not a trajectory: want "messages", "responses", OTLP spans, or a line of a Claude Code or Codex log`)
		}
		if err != nil {
			im.reject(line, err)
		}
		return true
	})
	if grouped {
		im.Rejected = im.Rejected[:rejected] // they are about to be read again
		return im.groups()
	}
	for _, l := range logs {
		l.finish()
	}
	return err
}

func (im *importer) reject(line int, err error) {
	im.refuse(fmt.Sprintf("%s:%d", im.path, line), err)
}

func (im *importer) refuse(where string, err error) {
	detail, _ := redact(err.Error())
	im.Rejected = append(im.Rejected, prose.Printable(where+": "+detail))
}

// stem is the file's name without its folder and extensions.
func (im *importer) stem() string {
	stem, _ := split(im.path)
	return stem
}

// add redacts a trajectory and keeps it, unless the agent never acted in it.
func (im *importer) add(t *Trajectory) {
	if !slices.ContainsFunc(t.Messages, func(m assay.Message) bool { return m.Role == "assistant" }) {
		im.counts["conversations left out, since the agent never replied"]++
		return
	}
	id := cmp.Or(t.ID, im.stem())
	for t.ID = id; im.ids[t.ID] > 0; t.ID = fmt.Sprintf("%s~%d", id, im.ids[id]) {
		im.ids[id]++
	}
	if im.ids[t.ID]++; t.ID != id {
		im.counts["repeated ids, given the endings ~2, ~3 and so on"]++
	}
	slices.Sort(t.Errors)
	t.Errors = slices.Compact(t.Errors)
	im.secrets += t.redact()
	im.Trajectories = append(im.Trajectories, t)
}

func (im *importer) done(source string) (*Set, error) {
	if im.Outcomes != "" && len(im.Trajectories) > 0 {
		if err := im.outcomes(); err != nil {
			return nil, err
		}
	}
	im.counts["secrets redacted"] = im.secrets
	for _, note := range slices.Sorted(maps.Keys(im.counts)) {
		if n := im.counts[note]; n > 0 {
			im.Notes = append(im.Notes, prose.Printable(note)+": "+prose.Number(n))
		}
	}
	if len(im.Trajectories) == 0 {
		why := slices.Concat(im.Rejected[:min(len(im.Rejected), 1)], im.Notes, []string{"docs/trajectories.md lists the formats"})
		return nil, fmt.Errorf("%s: no trajectories; %s", source, strings.Join(why, "; "))
	}
	return &im.Set, nil
}
