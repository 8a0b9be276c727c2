// Package spool holds bytes that must wait for the end of the input: in
// memory while they are few, then in a temporary file.
package spool

import (
	"fmt"
	"io"
	"os"
)

// memoryLimit is how many bytes a Spool holds before it moves them to disk.
const memoryLimit = 4 << 20

// A Spool is an append-only sequence of bytes. The zero value is empty and
// ready. Reads may run at the same time as each other, but not as a Write.
type Spool struct {
	file    *os.File
	written int64  // bytes in file
	tail    []byte // bytes after those
	linked  bool   // the file still has a name, to be removed on Close
}

// Size returns the number of bytes written so far.
func (s *Spool) Size() int64 { return s.written + int64(len(s.tail)) }

// Write appends p.
func (s *Spool) Write(p []byte) (int, error) {
	if len(s.tail)+len(p) > memoryLimit {
		if err := s.flush(); err != nil {
			return 0, fmt.Errorf("spilling to disk: %w; set TMPDIR to a folder with more room", err)
		}
	}
	s.tail = append(s.tail, p...)
	return len(p), nil
}

func (s *Spool) flush() error {
	if s.file == nil {
		file, err := os.CreateTemp("", "assay-spool-")
		if err != nil {
			return err
		}
		// Unlinked at once, where the system allows it, the file vanishes
		// however the process ends.
		s.file, s.linked = file, os.Remove(file.Name()) != nil
	}
	if _, err := s.file.WriteAt(s.tail, s.written); err != nil {
		return err
	}
	s.written += int64(len(s.tail))
	s.tail = s.tail[:0]
	return nil
}

// ReadAt implements [io.ReaderAt].
func (s *Spool) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < s.written {
		if n, err = s.file.ReadAt(p[:min(int64(len(p)), s.written-offset)], offset); err != nil {
			return n, err
		}
	}
	if start := offset + int64(n) - s.written; 0 <= start && start < int64(len(s.tail)) {
		n += copy(p[n:], s.tail[start:])
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

// Close frees the memory and the file.
func (s *Spool) Close() error {
	file, linked := s.file, s.linked
	*s = Spool{}
	if file == nil {
		return nil
	}
	err := file.Close()
	if linked {
		return os.Remove(file.Name())
	}
	return err
}
