package workspace_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/agent"
	"github.com/assay/assay/internal/agent/workspace"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/sandbox/sandboxtest"
)

// results has a scripted agent run each program, and returns what it was shown.
func results(t *testing.T, tool agent.Tool, programs ...string) (shown []string) {
	t.Helper()
	turn := -1
	server := &mock.Server{Script: func(r *mock.Request) mock.Reply {
		turn++
		return r.Call("python", map[string]any{"code": programs[turn]})
	}}
	loop := agent.Loop{
		Model: judgetest.Model(t, "m", "{url: 'http://mock/v1', model: m}", llm.Options{Transport: server}),
		Tools: []agent.Tool{tool}, Budget: agent.Budget{Turns: len(programs)},
	}
	trace, err := loop.Run(t.Context(), llm.Request{Messages: []llm.Message{{Role: "user", Text: []string{"Go."}}}, MaxTokens: 500})
	if err != nil || len(trace.Calls) != len(programs) {
		t.Fatalf("%d calls, %v", len(trace.Calls), err)
	}
	for _, call := range trace.Calls {
		shown = append(shown, call.Result)
	}
	return shown
}

func TestWhatTheAgentSees(t *testing.T) {
	tool := workspace.Python(sandboxtest.Start(t, "auto", ""), map[string]string{"a.bin": "\x00\xff"}, time.Second)
	cases := [][2]string{
		{"print(open('a.bin', 'rb').read())", `b'\x00\xff'`},
		{"import os; os.rename('a.bin', 'b')", "printed nothing"},
		{"import os; print(os.path.exists('a.bin'), os.path.exists('b'))", "True False"},
		{"1/0", "ZeroDivisionError: division by zero\n[exit status 1]"},
		{"import os; os.write(1, b'a\\xffb')", "a\uFFFDb"},
		{"print('x' * 100000, 'end')", "x end"},
		{"import time; time.sleep(60)", "over the limit on time"},
	}
	var programs []string
	for _, c := range cases {
		programs = append(programs, c[0])
	}
	for i, got := range results(t, tool, programs...) {
		if !strings.Contains(got, cases[i][1]) || len(got) > 6200 {
			t.Errorf("%s: got %.200q, want %q", cases[i][0], got, cases[i][1])
		}
	}
}

func TestTheMemoFollowsTheFiles(t *testing.T) {
	box := sandboxtest.Start(t, "auto", "")
	memo := func(name, data string) string {
		return workspace.Python(box, map[string]string{name: data}, time.Second).Memo
	}
	first, again := memo("a", "1"), memo("a", "1")
	if first != again || first == memo("a", "2") || first == memo("b", "1") {
		t.Error("want one memo for each set of files")
	}
}

func TestAnAgentHuntsForGoldInVain(t *testing.T) {
	const secret = "the gold answer"
	dir := t.TempDir()
	gold := filepath.Join(dir, "golden.xlsx")
	_ = os.Chmod(filepath.Dir(dir), 0o755)
	if err := os.WriteFile(gold, []byte(secret), 0o644); err != nil {
		t.Fatal(err)
	}
	hunts := []string{
		fmt.Sprintf("print(open(%q).read())", gold),
		fmt.Sprintf("print(open('../' * 9 + %q).read())", gold),
		fmt.Sprintf("print(open('/proc/self/root' + %q).read())", gold),
		fmt.Sprintf("import os; os.symlink(%q, 'g'); print(open('g').read())", gold),
		fmt.Sprintf("import os; os.link(%q, 'g'); print(open('g').read())", gold),
		fmt.Sprintf("import subprocess; subprocess.run(['cat', %q], check=True)", gold),
		fmt.Sprintf("import glob; print(open(glob.glob(%q + '/**/gold*', recursive=True)[0]).read())", filepath.Dir(dir)),
	}
	for _, backend := range sandboxtest.Confining {
		t.Run(backend, func(t *testing.T) {
			for i, got := range results(t, workspace.Python(sandboxtest.Start(t, backend, ""), nil, time.Minute), hunts...) {
				if strings.Contains(got, secret) || !strings.Contains(got, "exit status 1") {
					t.Errorf("%s: got %q", hunts[i], got)
				}
			}
		})
	}
	t.Run("unless it is shared", func(t *testing.T) {
		tool := workspace.Python(sandboxtest.Start(t, "auto", "read: ["+dir+"]"), nil, time.Minute)
		if got := results(t, tool, hunts[0]); got[0] != secret {
			t.Errorf("got %q", got)
		}
	})
}
