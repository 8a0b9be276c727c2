//go:build linux && (amd64 || arm64)

package sandbox_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/assay/assay/internal/sandbox"
	"github.com/assay/assay/internal/sandbox/sandboxtest"
)

func TestFilesGoInAndComeBack(t *testing.T) {
	const binary = "PK\x00\xff\r\n\x80"
	private := filepath.Join(openFolder(t), "private")
	if err := os.WriteFile(private, []byte("private"), 0o666); err != nil {
		t.Fatal(err)
	}
	cases := []struct {
		source, limit string
		want          map[string]string
	}{
		{"open('a', 'wb').write(open('data/é.bin', 'rb').read()); open('b', 'w')", "", map[string]string{"a": binary, "b": ""}},
		{"os.remove('a'); os.remove('b')", "", nil},
		{"os.mkfifo('a'); os.mkdir('b')", "", nil},
		{fmt.Sprintf("os.remove('a'); os.rmdir('b'); os.symlink(%q, 'a')", private), "", nil},
		{"open('b', 'wb', 0).write(bytes(9000))", "output", nil},
	}
	job := &sandbox.Job{Files: map[string]string{"data/é.bin": binary}}
	for _, c := range cases {
		step := script(c.source, time.Minute)
		step.Fetch = []string{"a", "b"}
		job.Steps = append(job.Steps, step)
	}
	everywhere(t, "output: 8KiB", func(t *testing.T, box *sandbox.Sandbox) {
		done := 0
		for o, err := range box.Run(t.Context(), job) {
			if c := cases[done]; err != nil || o.Exit != 0 || o.Limit != c.limit || !maps.Equal(o.Files, c.want) {
				t.Errorf("%s: got %v, %q, %q, %v", c.source, o, o.Files, o.Stderr, err)
			}
			done++
		}
		if done != len(cases) {
			t.Errorf("%d steps ran", done)
		}
	})
}

func TestNamesStayInTheFolder(t *testing.T) {
	box := sandboxtest.Start(t, "auto", "")
	step := script("", time.Minute)
	fetching := step
	fetching.Fetch = []string{"link/file"}
	for _, job := range []*sandbox.Job{
		{Files: map[string]string{"../" + filepath.Base(t.TempDir()): ""}, Steps: []sandbox.Step{step}},
		{Files: map[string]string{filepath.Join(t.TempDir(), "a"): ""}, Steps: []sandbox.Step{step}},
		{Steps: []sandbox.Step{fetching}},
	} {
		for _, err := range box.Run(t.Context(), job) {
			if _, ok := errors.AsType[*sandbox.Fault](err); !ok {
				t.Errorf("%+v: got %v, want a fault", job, err)
			}
		}
	}
}
