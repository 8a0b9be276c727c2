package cli

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

// files returns the content of each file in one of the job's folders.
func (j job) files(dir string) map[string]string {
	j.Helper()
	found := map[string]string{}
	entries, _ := os.ReadDir(filepath.Join(j.dir, dir))
	for _, e := range entries {
		content, err := os.ReadFile(filepath.Join(j.dir, dir, e.Name()))
		if err != nil {
			j.Fatal(err)
		}
		found[e.Name()] = string(content)
	}
	return found
}

func TestCommandsRefuseABadStoreAndLeaveIt(t *testing.T) {
	const page = 8192
	j := newJob(t, `{url: "http://127.0.0.1:1", model: m}`, "{a: {type: math}}") // The model is never asked.
	j.write("labelled.jsonl", `{"prompt": "2+2", "reference": "4", "responses": ["4", "5"], "expected": [1, 0]}`)
	j.write("corpus.tsv", "1\ta passage\n")
	j.run(0)
	good := []byte(j.files(".assay")["assay.db"])
	changed := func(at int, with []byte) []byte { return slices.Concat(good[:at], with, good[at+len(with):]) }
	// There is one for each place that opens a store; the last stands for all that put models to work.
	commands := []string{
		"score rows.jsonl -r recipe.yaml", "score rows.jsonl -r recipe.yaml --dry-run", "calibrate rows.jsonl -r recipe.yaml -o reference.json",
		"serve -r recipe.yaml --listen 127.0.0.1:0", "eval labelled.jsonl -r recipe.yaml", "select labelled.jsonl -r recipe.yaml", "audit labelled.jsonl -r recipe.yaml",
		"runs", "runs show last", "runs prune --keep 0", "replay last", "report last -o report.html", "export sft last -o sft.jsonl",
		"agent run rows.jsonl -r recipe.yaml --search corpus.tsv -o answers.jsonl",
	}
	for _, c := range []struct {
		name, want string
		content    []byte
		commands   []string
	}{
		{"an overwritten page", "it is damaged", changed(len(good)-3*page, bytes.Repeat([]byte{0xA5}, page)), commands},
		{"a newer version's", "upgrade assay", changed(60, binary.BigEndian.AppendUint32(nil, 99)), commands},
		{"cut within its last page", "it is damaged", good[:len(good)-100], commands[:1]},
		{"no database", "not an assay store", []byte("some notes"), commands[:1]},
	} {
		j.write(".assay/assay.db", string(c.content))
		before := j.files(".assay")
		for _, command := range c.commands {
			_, stderr := j.run(exitFailed, strings.Fields(command)...)
			if !strings.Contains(stderr, "assay.db") || !strings.Contains(stderr, c.want) || !maps.Equal(j.files(".assay"), before) {
				t.Fatalf("%s: `assay %s` changed the store, or did not say %q: %s", c.name, command, c.want, stderr)
			}
		}
	}
}

// A limit on the size of files stands for a full disk, which only root could mount.
func TestRunningOutOfRoomSpoilsNothing(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("there is no ulimit")
	}
	j := job{t, t.TempDir()}
	row := func(id int) string {
		return fmt.Sprintf(`{"id": "%d%s", "reference": "4", "responses": ["4", "5"]}`+"\n", id, strings.Repeat("x", 8<<10))
	}
	var rows strings.Builder
	for id := range 700 { // enough to leave the spool's memory
		rows.WriteString(row(id))
	}
	j.write("rows.jsonl", rows.String())
	j.write("one.jsonl", row(0))
	j.write("whitened.yaml", "rewards: {a: {type: math}}\nadvantage: {estimator: gdpo}")
	earlier, _ := j.run(0, "score", "one.jsonl", "-r", "math")
	j.write("out.jsonl", earlier)

	for flags, want := range map[string]string{
		"-r math --store none -o out.jsonl":          "writing out.jsonl: file too large",
		"-r whitened.yaml --store none -o out.jsonl": "set TMPDIR",
		"-r math": "the disk is full",
	} {
		cmd := exec.Command("sh", "-c", "ulimit -f 2000 && exec assay score rows.jsonl "+flags)
		var stderr strings.Builder
		cmd.Dir, cmd.Stderr = j.dir, &stderr
		if err := cmd.Run(); cmd.ProcessState.ExitCode() != exitFailed || !strings.Contains(stderr.String(), want) {
			t.Errorf("%s: %v, without %q: %s", flags, err, want, &stderr)
		}
	}
	if out, _ := os.ReadFile(filepath.Join(j.dir, "out.jsonl")); string(out) != earlier || len(j.partials()) > 0 {
		t.Errorf("the earlier output has %d bytes, beside %q", len(out), j.partials())
	}
	if stored, _ := j.run(0, "runs", "show", "1", "--results"); stored != earlier {
		t.Errorf("the earlier run is now %.100q", stored)
	}
	j.run(0, "runs", "prune", "2")
	j.run(0, "score", "one.jsonl", "-r", "math")
}

func (j job) partials() []string {
	names, _ := filepath.Glob(filepath.Join(j.dir, ".assay-*.partial"))
	return names
}

func TestAKilledRunsOutputIsClearedByTheNext(t *testing.T) {
	const row = `{"reference": "4", "responses": ["4", "5"]}` + "\n"
	j := job{t, t.TempDir()}
	j.write("rows.jsonl", row)
	killed := j.command("score", "-", "-r", "math", "-o", "out.jsonl")
	stdin, _ := killed.StdinPipe()
	if err := killed.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = killed.Process.Kill() }()
	fmt.Fprint(stdin, strings.Repeat(row, 5000))
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		if names := j.partials(); len(names) == 1 {
			if info, err := os.Stat(names[0]); err == nil && info.Size() > 0 {
				break
			}
		}
		if time.Now().After(deadline) {
			t.Fatal("nothing was written")
		}
	}
	again := []string{"score", "rows.jsonl", "-r", "math", "-o", "out.jsonl"}
	if j.run(0, again...); len(j.partials()) != 1 {
		t.Error("a run lost its output to another while it was alive")
	}
	_, _ = killed.Process.Kill(), killed.Wait()
	if out, _ := os.ReadFile(filepath.Join(j.dir, "out.jsonl")); bytes.Count(out, []byte("\n")) != 1 {
		t.Errorf("the killed run changed the output: %.200s", out)
	}
	if j.run(0, again...); len(j.partials()) > 0 {
		t.Errorf("%q is left", j.partials())
	}
	if runs, _ := j.run(0, "runs"); strings.Count(runs, "unfinished") != 1 {
		t.Error(runs)
	}
}
