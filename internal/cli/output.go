package cli

import (
	"compress/gzip"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// standardStream in place of a file's name means standard input or output.
const standardStream = "-"

// An output is a file that appears under its name whole or not at all.
type output struct {
	io.Writer
	name string
	file *os.File     // nil for standard output
	gzip *gzip.Writer // set if the name ends in .gz
	// target is what file is renamed to, or "" if it is written in place.
	target    string
	committed bool
}

func createOutput(name string) (*output, error) {
	if name == standardStream {
		return &output{Writer: os.Stdout, name: "standard output"}, nil
	}
	o := &output{name: name}
	if err := o.open(); err != nil {
		return nil, o.failure(err)
	}
	if o.Writer = o.file; strings.HasSuffix(name, ".gz") {
		o.gzip, _ = gzip.NewWriterLevel(o.file, gzip.BestSpeed)
		o.Writer = o.gzip
	}
	return o, nil
}

func (o *output) open() (err error) {
	existing, _ := os.Stat(o.name)
	// A device or a pipe cannot be replaced, and holds no earlier results to spoil.
	if existing != nil && (!existing.Mode().IsRegular() || strings.HasPrefix(o.name, "/dev/fd/") || o.name == "/dev/stdout") {
		o.file, err = os.OpenFile(o.name, os.O_WRONLY|os.O_APPEND, 0)
		return err
	}
	if o.target, err = filepath.EvalSymlinks(o.name); err != nil {
		o.target = o.name
	}
	removePartials(o.target)
	temporary := filepath.Join(filepath.Dir(o.target), partialPrefix(o.target)+rand.Text()[:8]+".partial")
	if o.file, err = os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); err != nil {
		return err
	}
	if claim(o.file); existing != nil {
		// Some mounted stores have no permissions to set.
		_ = o.file.Chmod(existing.Mode().Perm())
	}
	return nil
}

// partialPrefix starts the names of a file's unfinished copies, and of no other's.
func partialPrefix(name string) string {
	return fmt.Sprintf(".assay-%08x-", crc32.ChecksumIEEE([]byte(filepath.Base(name))))
}

// removePartials removes the unfinished copies of a file that killed runs have left.
func removePartials(name string) {
	prefix := partialPrefix(name)
	entries, _ := os.ReadDir(filepath.Dir(name))
	for _, e := range entries {
		if !strings.HasPrefix(e.Name(), prefix) || !e.Type().IsRegular() {
			continue
		}
		if f, err := os.Open(filepath.Join(filepath.Dir(name), e.Name())); err == nil {
			abandoned := claim(f)
			if f.Close(); abandoned {
				os.Remove(f.Name())
			}
		}
	}
}

func (o *output) Write(p []byte) (int, error) {
	n, err := o.Writer.Write(p)
	return n, o.failure(err)
}

// commit finishes the file and gives it its name.
func (o *output) commit() error {
	if o.file == nil {
		return nil
	}
	var err error
	if o.gzip != nil {
		err = o.gzip.Close()
	}
	if err == nil && o.target != "" {
		err = o.file.Sync()
	}
	if err = errors.Join(err, o.file.Close()); err == nil && o.target != "" {
		err = os.Rename(o.file.Name(), o.target)
	}
	o.committed = err == nil
	return o.failure(err)
}

// discard removes what was written, unless it was committed.
func (o *output) discard() {
	if o.target != "" {
		o.file.Close()
		os.Remove(o.file.Name())
	}
}

// failure puts the user's name for the file in place of the temporary one.
func (o *output) failure(err error) error {
	if err == nil {
		return nil
	}
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		err = path.Err
	}
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("writing %s: there is no folder %s; create it first", o.name, filepath.Dir(o.name))
	}
	return fmt.Errorf("writing %s: %w", o.name, err)
}

// sameFile reports whether reading one name and writing the other would touch one file.
func sameFile(input, output string) bool {
	stat := func(name string, standard *os.File) (fs.FileInfo, error) {
		if name == standardStream {
			return standard.Stat()
		}
		return os.Stat(name)
	}
	in, inErr := stat(input, os.Stdin)
	out, outErr := stat(output, os.Stdout)
	return inErr == nil && outErr == nil && in.Mode().IsRegular() && os.SameFile(in, out)
}

// checkOverwrite refuses a flag's file if it is one of the inputs.
func checkOverwrite(flag, output string, inputs ...string) error {
	for _, input := range inputs {
		if sameFile(input, output) {
			return usagef("%s %s: it would overwrite the input; name another file", flag, output)
		}
	}
	return nil
}

// writeFile writes a text whole or not at all.
func writeFile(name, text string) error {
	out, err := createOutput(name)
	if err != nil {
		return err
	}
	defer out.discard()
	if _, err := io.WriteString(out, text); err != nil {
		return err
	}
	return out.commit()
}

// writeJSONLine leaves <, > and & as they are.
func writeJSONLine(w io.Writer, v any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}

func writeJSONLines[T any](out io.Writer, rows []T) error {
	for _, row := range rows {
		if err := writeJSONLine(out, row); err != nil {
			return err
		}
	}
	return nil
}
