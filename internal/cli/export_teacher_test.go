package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/assay/assay/internal/llm/mock"
)

func teacherJob(t *testing.T, server *mock.Server) job {
	t.Helper()
	j := newJob(t, serve(t, server), "{relevant: {type: grade, labels: [0, 1, 2, 3], guideline: GUIDE}}")
	var rows strings.Builder
	for i := range 6 {
		fmt.Fprintf(&rows, `{"prompt": "lamp %d", "note": "PRIVATE", "responses": ["one", "two"], "expected": [3, 1]}`+"\n", i)
	}
	j.write("rows.jsonl", rows.String())
	j.write("corpus.jsonl", `{"id": "p", "text": "The lamp is Maud's."}`)
	return j
}

func teaching(flags string) []string {
	return strings.Fields("export teacher rows.jsonl -r recipe.yaml " + flags)
}

func TestATeacherExportResumes(t *testing.T) {
	for method, sent := range map[string]string{
		"writing-zero": "score_a", "proxy-grm": "justification", "rag-match --search corpus.jsonl": "Maud", "afrl": "GUIDE",
	} {
		t.Run(method, func(t *testing.T) {
			var mended atomic.Bool
			server := &mock.Server{Record: true, Script: func(r *mock.Request) mock.Reply {
				if !mended.Load() && strings.Contains(r.Prompt(), "lamp 5") {
					return mock.Reply{Status: 400, Content: "not now"}
				}
				return mock.Reply{}
			}}
			j := teacherJob(t, server)
			export := func(code int, flags string) (stdout, stderr string) {
				return j.run(code, teaching("--method "+method+" "+flags)...)
			}
			stdout, stderr := export(3, "-o resumed")
			wantInOutput(t, stdout, "Missing", "rows.jsonl:6")
			wantInOutput(t, stderr, "ing ", " (")
			before := server.Requests()
			wantInOutput(t, before[0].Prompt(), sent)

			mended.Store(true)
			export(0, "-o resumed")
			for _, r := range server.Requests()[len(before):] {
				if p := r.Prompt(); !strings.Contains(p, "lamp 5") || strings.Contains(p, "PRIVATE") {
					t.Errorf("asked again, or shown too much:\n%s", p)
				}
			}
			stdout, _ = export(0, "-o fresh --store none --json")
			wantInOutput(t, stdout, `{"rows":{"`)
			files, _ := filepath.Glob(filepath.Join(j.dir, "fresh", "*"))
			for _, file := range files {
				fresh, _ := os.ReadFile(file)
				if resumed, err := os.ReadFile(filepath.Join(j.dir, "resumed", filepath.Base(file))); err != nil || string(resumed) != string(fresh) {
					t.Errorf("%s differs after resuming: %v", filepath.Base(file), err)
				}
			}
		})
	}
}

func TestATeacherExportRefusesBeforeAnyCall(t *testing.T) {
	server := new(mock.Server)
	j := teacherJob(t, server)
	for flags, want := range map[string]string{
		"--method afrl --search corpus.jsonl":      "--search is for --method rag-match",
		"--method afrl --checkpoints a,A":          "--checkpoints:",
		"--method writing-zero --rubric writting":  "--rubric: no file or built-in",
		"--method rag-match --student nobody":      "--student:",
		"--method rag-match --hybrid":              "need --search",
		"--method proxy-grm --labels not_a_column": "not_a_column",
	} {
		_, stderr := j.run(2, teaching("-o out "+flags)...)
		wantInOutput(t, stderr, want)
	}
	if n := server.Stats().Requests; n > 0 {
		t.Errorf("%d calls were made", n)
	}
}
