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
//
// A fault of the sandbox is not the agent's doing. It ends the loop as an
// [*llm.Failure], and is not cached.
func Python(box *sandbox.Sandbox, files map[string]string, timeout time.Duration) agent.Tool {
	names := slices.Sorted(maps.Keys(files))
	description := fmt.Sprintf("Run a Python program and see what it prints. Each call starts in a new folder that holds %s; "+
		"nothing is kept between calls, and there is no network.", cmp.Or(strings.Join(names, ", "), "no files"))
	type arguments struct{ Code string }
	tool := agent.Func("python", description, llm.Object(llm.Field("code", llm.Whole("the whole program"))),
		func(ctx context.Context, a arguments) (result string, _ error) {
			step := sandbox.Step{Program: sandbox.Program{Python: a.Code, Name: "main.py"}, Timeout: timeout}
			for outcome, err := range box.Run(ctx, &sandbox.Job{Files: files, Steps: []sandbox.Step{step}}) {
				if fault, ok := errors.AsType[*sandbox.Fault](err); ok {
					return "", &llm.Failure{Cause: "sandbox fault", Detail: fault.Detail}
				} else if err != nil {
					return "", err
				}
				result = describe(outcome)
			}
			return result, nil
		})
	hash := sha256.New()
	for _, name := range names {
		fmt.Fprintf(hash, "%q %d %s", name, len(files[name]), files[name])
	}
	tool.Memo = fmt.Sprintf("%x %v %s", hash.Sum(nil), timeout, box.Identity())
	return tool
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
