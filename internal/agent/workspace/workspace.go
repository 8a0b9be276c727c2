// Package workspace gives an agent a place to run code: the sandbox, with a
// task's files in it and nothing else.
//
// Where Trace2Skill's agent has a shell on the host that keeps its files, each
// call here starts afresh. A result then depends on the program alone, so it can
// be cached, and a final program is known to need nothing from earlier turns.
package workspace

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/agent"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/sandbox"
)

// shown is the most characters of a program's output that are kept: its start and its end.
const shown = 6000

// Python returns a tool that runs a program in a fresh sandbox holding only
// these files, and shows its output. It is stateless, so it sets Memo.
func Python(box *sandbox.Sandbox, files map[string]string, timeout time.Duration) agent.Tool {
	names := slices.Sorted(maps.Keys(files))
	description := fmt.Sprintf("Run a Python program and see what it prints. Each call starts in a new folder that holds %s; "+
		"nothing is kept between calls, and there is no network.", cmp.Or(strings.Join(names, ", "), "no files"))
	type arguments struct{ Code string }
	tool := agent.Func("python", description, llm.Object(llm.Field("code", llm.Whole("the whole program"))),
		func(ctx context.Context, a arguments) (string, error) {
			outcome, err := Run(ctx, box, files, sandbox.Program{Python: a.Code, Name: "main.py"}, timeout)
			if err != nil {
				return "", err
			}
			return describe(outcome), nil
		})
	hash := sha256.New()
	for _, name := range names {
		fmt.Fprintf(hash, "%q %d %s", name, len(files[name]), files[name])
	}
	tool.Memo = fmt.Sprintf("%x %v %s", hash.Sum(nil), timeout, box.Identity())
	return tool
}

// Run runs a tool's program among some files. A fault of the sandbox is not the
// agent's doing: it is an [*llm.Failure], which ends the loop and is not cached.
func Run(ctx context.Context, box *sandbox.Sandbox, files map[string]string, program sandbox.Program, timeout time.Duration) (outcome sandbox.Outcome, err error) {
	for o, failed := range box.Run(ctx, &sandbox.Job{Files: files, Steps: []sandbox.Step{{Program: program, Timeout: timeout}}}) {
		if outcome, err = o, failed; err != nil {
			break
		}
	}
	if fault, ok := errors.AsType[*sandbox.Fault](err); ok {
		err = &llm.Failure{Cause: "sandbox fault", Detail: fault.Detail}
	}
	return outcome, err
}

// describe puts an outcome as the model sees it.
func describe(o sandbox.Outcome) string {
	var parts []string
	if o.Stdout != "" {
		parts = append(parts, prose.Abridge(strings.TrimRight(o.Stdout, "\n"), shown))
	}
	if o.Stderr != "" {
		parts = append(parts, "[standard error]\n"+strings.TrimRight(o.Stderr, "\n"))
	}
	if !o.OK() {
		parts = append(parts, "["+o.String()+"]")
	}
	return strings.ToValidUTF8(cmp.Or(strings.Join(parts, "\n"), "[the program printed nothing]"), "\uFFFD")
}
