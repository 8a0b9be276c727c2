// Package skill holds a folder in the Agent Skills format: a SKILL.md of front
// matter and instructions, and whatever files those point to.
//
// Folders are read leniently and checked strictly. A skill is untrusted data:
// loading one runs nothing, and one that reaches outside its folder is refused.
package skill

import (
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Main is the file that every skill has.
const Main = "SKILL.md"

// The limits on a skill.
const (
	MaxFiles     = 1000
	MaxFileBytes = 8 << 20
	MaxBytes     = 32 << 20
)

// A Skill is a folder held in memory, and never changed.
type Skill struct {
	// Name and Description are from the front matter. Body is the rest of SKILL.md, with LF line ends.
	Name, Description, Body string
	// Files holds every file's bytes by its slash-separated path, SKILL.md too.
	Files map[string]string

	front  frontMatter
	folder string // the name of the folder that it was loaded from, if any
}

// FromFiles makes a skill of a copy of files. Beyond a readable SKILL.md with a
// description, it demands only that the files be safe to write and to follow.
func FromFiles(files map[string]string) (*Skill, error) {
	s := &Skill{Files: maps.Clone(files)}
	if _, ok := files[Main]; !ok {
		text, ok := files[strings.ToLower(Main)]
		if !ok {
			return nil, errors.New("there is no SKILL.md; `assay skill init` starts one")
		}
		delete(s.Files, strings.ToLower(Main))
		s.Files[Main] = text
	}
	if err := s.confined(); err != nil {
		return nil, err
	}
	var err error
	if s.front, s.Body, err = parseMain(s.Files[Main]); err != nil {
		return nil, fmt.Errorf("%s: %w", Main, err)
	}
	s.Name, s.Description = strings.TrimSpace(s.front.text("name")), strings.TrimSpace(s.front.text("description"))
	if s.Description == "" {
		return nil, errors.New("SKILL.md: the front matter needs a description: what the skill does, and when to use it")
	}
	return s, nil
}

// Paths lists the files in order.
func (s *Skill) Paths() []string { return slices.Sorted(maps.Keys(s.Files)) }

// Hash identifies the skill's contents, wherever they were read from. Each
// file's length is hashed too, so that no two folders run together alike.
func (s *Skill) Hash() string {
	h := sha256.New()
	for _, name := range s.Paths() {
		fmt.Fprintf(h, "%s\x00%d\x00%s", name, len(s.Files[name]), s.Files[name])
	}
	return fmt.Sprintf("%x", h.Sum(nil))
}

// confined checks the limits, and that no path or link leaves the folder.
func (s *Skill) confined() error {
	var size tally
	for _, name := range s.Paths() {
		if err := CheckPath(name); err != nil {
			return err
		}
		if err := size.add(name, int64(len(s.Files[name]))); err != nil {
			return err
		}
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if _, ok := s.Files[dir]; ok {
				return fmt.Errorf("%q is both a file and the folder of %q", dir, name)
			}
		}
		for _, link := range s.links(name) {
			if _, inside := Resolve(name, link); !inside {
				return fmt.Errorf("%s: the link to %q leaves the skill's folder; copy the file in, or remove the link", name, link)
			}
		}
	}
	return nil
}

// links returns a file's links, if it is Markdown.
func (s *Skill) links(name string) []string {
	if ext := strings.ToLower(path.Ext(name)); ext != ".md" && ext != ".markdown" {
		return nil
	}
	return Links(s.Files[name])
}

// CheckPath returns an error unless name is a file inside the folder on every system.
func CheckPath(name string) error {
	if name == "." || !fs.ValidPath(name) || strings.ContainsAny(name, `\:`) || strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("%q is not a plain path inside the skill's folder, such as references/notes.md", name)
	}
	return nil
}

// IsText reports whether a file's contents can be shown to a model.
func IsText(contents string) bool {
	return utf8.ValidString(contents) && !strings.Contains(contents, "\x00")
}

// Text returns a file without a byte order mark, and with LF line ends.
func (s *Skill) Text(name string) string { return plainText(s.Files[name]) }

func plainText(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
}

// A tally holds files to the limits as they are met.
type tally struct{ files, bytes int64 }

func (t *tally) add(name string, size int64) error {
	t.files, t.bytes = t.files+1, t.bytes+size
	switch {
	case size < 0 || size > MaxFileBytes:
		return fmt.Errorf("%q is over the limit of %d MiB for a skill's file", name, MaxFileBytes>>20)
	case t.files > MaxFiles:
		return fmt.Errorf("a skill may have at most %d files", MaxFiles)
	case t.bytes > MaxBytes:
		return fmt.Errorf("a skill may hold at most %d MiB", MaxBytes>>20)
	}
	return nil
}

//go:embed builtin
var builtins embed.FS

// Builtins names the skills that are shipped.
func Builtins() (names []string) {
	entries, _ := builtins.ReadDir("builtin") // embedded, so it is there
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// Builtin returns a shipped skill.
func Builtin(name string) (*Skill, bool) {
	if !slices.Contains(Builtins(), name) {
		return nil, false
	}
	folder, _ := fs.Sub(builtins, "builtin/"+name) // the path is valid
	s, err := read(folder, name)
	return s, err == nil
}
