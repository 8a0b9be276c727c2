package skill

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Open is [Load], but falls back on the shipped skill of that name.
func Open(pathOrName string) (*Skill, error) {
	if _, err := os.Lstat(pathOrName); !errors.Is(err, fs.ErrNotExist) {
		return Load(pathOrName)
	}
	if s, ok := Builtin(pathOrName); ok {
		return s, nil
	}
	return nil, fmt.Errorf("there is no skill at %q; give a folder, a zip file or one of %s", pathOrName, strings.Join(Builtins(), ", "))
}

// Load reads a skill from its folder, its SKILL.md or a zip file. It refuses
// symbolic links, and whatever [FromFiles] does.
func Load(dirOrZip string) (*Skill, error) {
	info, err := os.Stat(dirOrZip)
	if err != nil {
		return nil, err
	}
	var s *Skill
	switch {
	case info.IsDir():
		s, err = loadDir(dirOrZip)
	case strings.EqualFold(info.Name(), Main):
		s, err = loadDir(filepath.Dir(dirOrZip))
	case info.Mode().IsRegular():
		s, err = loadZip(dirOrZip)
	default:
		err = errors.New("it is neither a folder nor a zip file")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dirOrZip, err)
	}
	return s, nil
}

func loadDir(dir string) (*Skill, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return read(root.FS(), filepath.Base(dir))
}

func loadZip(file string) (*Skill, error) {
	archive, err := zip.OpenReader(file)
	if err != nil {
		return nil, fmt.Errorf("it is neither a folder nor a sound zip file: %w", err)
	}
	defer archive.Close()
	// As a file system, an archive would quietly mend "../x" into "x".
	for _, f := range archive.File {
		if err := CheckPath(strings.TrimSuffix(f.Name, "/")); err != nil && f.Name != "./" {
			return nil, err
		}
	}
	top, err := fs.ReadDir(archive, ".")
	if err != nil {
		return nil, err
	}
	if top = slices.DeleteFunc(top, isLitter); len(top) != 1 || !top[0].IsDir() {
		return read(archive, "")
	}
	folder, err := fs.Sub(archive, top[0].Name())
	if err != nil {
		return nil, err
	}
	return read(folder, top[0].Name())
}

// isLitter reports whether an entry was left by another tool, or holds its secrets.
func isLitter(entry fs.DirEntry) bool {
	return slices.Contains([]string{".git", ".assay", ".env", ".venv", ".DS_Store", "__MACOSX", "__pycache__"}, entry.Name()) ||
		strings.HasPrefix(entry.Name(), ".env.") && entry.Name() != ".env.example"
}

func read(folder fs.FS, folderName string) (*Skill, error) {
	top, err := fs.ReadDir(folder, ".")
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(top, func(e fs.DirEntry) bool { return strings.EqualFold(e.Name(), Main) }) {
		return FromFiles(nil) // say so before reading a folder that is no skill
	}
	var size tally
	files := map[string]string{}
	err = fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case isLitter(entry) && entry.IsDir():
			return fs.SkipDir
		case isLitter(entry) || entry.IsDir():
			return nil
		case !entry.Type().IsRegular():
			return fmt.Errorf("%q is a link or a special file, which could lead out of the skill's folder; copy the file in", name)
		}
		files[name], err = readFile(folder, name, &size)
		return err
	})
	if err != nil {
		return nil, err
	}
	s, err := FromFiles(files)
	if err != nil {
		return nil, err
	}
	s.folder, s.Name = folderName, cmp.Or(s.Name, folderName)
	return s, nil
}

func readFile(folder fs.FS, name string, size *tally) (string, error) {
	f, err := folder.Open(name)
	if err != nil {
		return "", err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, MaxFileBytes+1))
	if err != nil {
		return "", fmt.Errorf("%q: %w", name, err)
	}
	return string(data), size.add(name, int64(len(data)))
}

// Write makes dir hold the skill, whole or not at all. The folder must be new
// or empty, and the format wants it to have the skill's name. Files under
// scripts/, and those that start with #!, are executable.
func (s *Skill) Write(dir string) error {
	dir = filepath.Clean(dir)
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return fmt.Errorf("%s already holds files; choose a new folder", dir)
	}
	if info, err := os.Lstat(dir); err == nil && !info.IsDir() {
		return fmt.Errorf("%s exists, and is not a folder; choose a new one", dir)
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o777); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(dir), ".skill-*")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if err := s.writeUnder(scratch, "draft"); err != nil {
		return err
	}
	_ = os.Remove(dir) // only an empty folder goes; if one stays, the rename says so
	return os.Rename(filepath.Join(scratch, "draft"), dir)
}

func (s *Skill) writeUnder(parent, folder string) error {
	root, err := os.OpenRoot(parent)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range s.Paths() {
		mode, file := fs.FileMode(0o666), path.Join(folder, name)
		if strings.HasPrefix(name, "scripts/") || strings.HasPrefix(s.Files[name], "#!") {
			mode = 0o777
		}
		if err := root.MkdirAll(path.Dir(file), 0o777); err != nil {
			return err
		}
		if err := root.WriteFile(file, []byte(s.Files[name]), mode); err != nil {
			return err
		}
	}
	return nil
}
