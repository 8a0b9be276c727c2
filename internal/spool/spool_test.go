package spool

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestReadsBackAcrossDiskAndMemory(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	want := make([]byte, 2*memoryLimit+12345)
	_, _ = rand.NewChaCha8([32]byte{}).Read(want)

	var s Spool
	if _, err := io.CopyBuffer(&s, struct{ io.Reader }{bytes.NewReader(want)}, make([]byte, 99991)); err != nil {
		t.Fatal(err)
	}
	got, err := io.ReadAll(io.NewSectionReader(&s, 0, s.Size()+1))
	if err != nil || !bytes.Equal(got, want) {
		t.Errorf("read %d of %d bytes, error %v", len(got), len(want), err)
	}
	if err := s.Close(); err != nil {
		t.Error(err)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestNoRoomNamesTheSetting(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "absent"))
	var s Spool
	if _, err := s.Write(make([]byte, memoryLimit+1)); err == nil || !strings.Contains(err.Error(), "TMPDIR") {
		t.Errorf("got %v", err)
	}
}
