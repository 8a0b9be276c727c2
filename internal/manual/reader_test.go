package manual

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"

	"github.com/assay/assay/internal/llm/mock"
)

// A reader follows one page in one shell, in a scratch copy of examples/.
type reader struct {
	t        *testing.T
	clone    string
	shell    *interp.Runner
	printed  bytes.Buffer
	model    mock.Server
	standIns []string // pairs: what the page writes, and what is used in its place
	network
}

func newReader(t *testing.T, p page) *reader {
	t.Helper()
	r := &reader{t: t, clone: t.TempDir()}
	if prepare := needs[p.path]; prepare != nil {
		prepare(r)
	}
	env := append(r.connect(), "HOME="+t.TempDir())
	for _, name := range []string{"PATH", "TMPDIR", "ASSAY_PYTHON", "GOCOVERDIR"} {
		env = append(env, name+"="+os.Getenv(name))
	}
	var err error
	r.shell, err = interp.New(interp.Dir(r.clone), interp.Env(expand.ListEnviron(env...)),
		interp.Params("-o", "pipefail"), interp.StdIO(nil, &r.printed, &r.printed), interp.ExecHandlers(r.execute))
	r.must(err)
	r.copyExamples()
	if given, err := txtar.ParseFile(p.fixture()); !errors.Is(err, fs.ErrNotExist) {
		r.must(err)
		for _, file := range given.Files {
			r.write(filepath.Join(r.clone, file.Name), file.Data)
		}
		for _, s := range (block{path: p.fixture(), line: 1, language: "sh", text: string(given.Comment)}).statements(t) {
			r.run(s)
		}
	}
	return r
}

func (r *reader) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *reader) copyExamples() {
	r.must(fs.WalkDir(repository, "examples", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && strings.ContainsAny(entry.Name()[:1], "._") {
			return fs.SkipDir // Such as the store of someone who tried an example.
		}
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := fs.ReadFile(repository, path)
		r.write(filepath.Join(r.clone, path), data)
		return err
	}))
}

func (r *reader) write(path string, data []byte) {
	if filepath.Ext(path) == ".yaml" {
		data = []byte(r.redirect(string(data)))
	}
	r.must(os.MkdirAll(filepath.Dir(path), 0o777))
	r.must(os.WriteFile(path, data, 0o666))
}

var fileName = regexp.MustCompile(`^# (\S+\.yaml)\n`)

// save writes a block to the file that its first line names, if any.
func (r *reader) save(b block) {
	if name := fileName.FindStringSubmatch(b.text); name != nil {
		r.write(filepath.Join(r.shell.Dir, name[1]), []byte(b.text))
	}
}

// follow runs a block, and looks for each line that it is shown to print, however that is spaced.
func (r *reader) follow(b, shown block) {
	b.text = r.redirect(strings.NewReplacer(r.standIns...).Replace(b.text))
	printed, whole := "", true
	for _, s := range b.statements(r.t) {
		if runsHere(s) {
			printed += r.run(s)
		} else {
			whole = false
		}
	}
	if printed == "" && !whole {
		return // What is shown is from a command that runs elsewhere.
	}
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), "") }
	for i, line := range strings.Split(shown.text, "\n") {
		pattern := strings.ReplaceAll(regexp.QuoteMeta(squeeze(line)), "…", ".*")
		if !regexp.MustCompile(pattern).MatchString(squeeze(printed)) {
			r.t.Fatalf("%s: the page shows\n%s\nbut its commands printed\n%s", shown.place(i), line, printed)
		}
	}
}

var exitsWith = regexp.MustCompile(`exits with (\d)`)

// run checks a statement's exit code, and returns what it printed.
func (r *reader) run(s statement) string {
	want := 0
	for _, comment := range s.Comments {
		if code := exitsWith.FindStringSubmatch(comment.Text); code != nil {
			want, _ = strconv.Atoi(code[1])
		}
	}
	r.printed.Reset()
	s.Background = false // A server is left running in any case, once it is ready.
	err := r.shell.Run(r.t.Context(), s.Stmt)
	if got, exited := errors.AsType[interp.ExitStatus](err); err != nil && !exited || int(got) != want {
		r.t.Fatalf("%s: %s\ngot %v, want exit status %d:\n%s", s.place, s.commands, err, want, &r.printed)
	}
	r.t.Logf("%s: %s\n%.1000s", s.place, s.commands, &r.printed)
	return r.printed.String()
}

// execute starts the shell's programs.
func (r *reader) execute(next interp.ExecHandlerFunc) interp.ExecHandlerFunc {
	return func(ctx context.Context, args []string) error {
		shell := interp.HandlerCtx(ctx)
		if args[0] == "go" && args[1] == "run" {
			args = append([]string{r.build(filepath.Join(shell.Dir, args[2]))}, args[3:]...)
		}
		if _, err := exec.LookPath(args[0]); err != nil {
			r.t.Skip(err)
		}
		if isServer.MatchString(strings.Join(args, " ")) {
			return r.start(shell, args)
		}
		if args[0] == "curl" {
			args = slices.Insert(args, 1, "--fail", "--silent", "--show-error")
		}
		return next(ctx, args)
	}
}

// build returns the program for a folder of the clone.
func (r *reader) build(dir string) string {
	dir, err := filepath.Rel(r.clone, dir)
	r.must(err)
	if filepath.ToSlash(dir) == "cmd/assay" {
		return "assay"
	}
	program := filepath.Join(r.t.TempDir(), filepath.Base(dir))
	if out, err := exec.Command("go", "build", "-C", root, "-o", program, "./"+dir).CombinedOutput(); err != nil {
		r.t.Fatalf("go build ./%s: %v\n%s", dir, err, out)
	}
	return program
}
