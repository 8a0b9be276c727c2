package code

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/sandbox"
)

// A task is a reference: function tests, or else cases.
type task struct {
	language   *Language
	entryPoint string
	prelude    string
	tests      []string
	cases      []ioCase
}

const shapes = "want {entry_point, tests} or {cases: [{stdin, stdout}]}"

func (s *scorer) readTask(reference any) (t *task, err error) {
	if reward.Absent(reference) {
		return nil, reward.NoReference()
	}
	reference = reward.Structured(reference)
	object, ok := reference.(map[string]any)
	if !ok {
		object = map[string]any{"tests": reference}
		if list, _ := reference.([]any); len(list) > 0 {
			if _, ok := list[0].(map[string]any); ok {
				object = map[string]any{"cases": list}
			}
		}
	}
	t = new(task)
	language, _ := member(object, "language").(string)
	if t.language, err = s.languages.find(cmp.Or(language, s.Language)); err != nil {
		return nil, reward.BadReference("%v", err)
	}
	entryPoint, _ := member(object, "entry_point").(string)
	t.entryPoint = strings.TrimSpace(entryPoint)
	if t.prelude, err = source(object, "prelude"); err != nil {
		return nil, err
	}
	if t.language.name == python {
		t.prelude = strings.TrimSpace(s.Prelude + "\n" + t.prelude)
	}
	if t.tests, err = readTests(object); err != nil {
		return nil, err
	}
	if t.cases, err = readCases(object); err != nil {
		return nil, err
	}
	switch {
	case len(t.tests) == 0 && len(t.cases) == 0:
		return nil, reward.BadReference("it has no test and no case; " + shapes)
	case len(t.tests) > 0 && len(t.cases) > 0:
		return nil, reward.BadReference("it has both tests and cases; " + shapes)
	case len(t.tests) > 0 && t.language.name != python:
		return nil, reward.BadReference("function tests are for Python only; give cases for %s", t.language.name)
	}
	return t, nil
}

// member returns the first of the named members that is not blank, in any letter case.
func member(object map[string]any, names ...string) any {
	for _, name := range names {
		if v, _ := assay.Field(object, name); !reward.Absent(v) {
			return v
		}
	}
	return nil
}

// complete returns the whole program that a response's code is part of.
func (t *task) complete(code string) string {
	switch {
	case t.prelude == "":
		return strings.TrimLeft(code, " \t\r\n")
	case t.language.name == python:
		return script(t.prelude, code)
	}
	return t.prelude + code
}

// checks returns what a program must pass, after any step that builds it.
func (t *task) checks(program string, timeout time.Duration) (all []check) {
	if l := t.language; len(l.Compile) > 0 {
		all = append(all, check{sandbox.Step{Program: sandbox.Program{Command: l.Compile}, Timeout: l.CompileTimeout, Builds: true}, judgeBuild})
	}
	for _, tests := range t.tests {
		all = append(all, t.functionCheck(program, tests, timeout))
	}
	run := sandbox.Program{Command: t.language.Run}
	if t.language.name == python {
		run = sandbox.Program{Python: program, Name: t.language.File}
	}
	for i, c := range t.cases {
		run.Stdin = c.stdin
		all = append(all, check{sandbox.Step{Program: run, Timeout: timeout}, func(o sandbox.Outcome) (assay.Evidence, error) { return c.judge(i, o), nil }})
	}
	return all
}

func judgeBuild(o sandbox.Outcome) (assay.Evidence, error) {
	if o.OK() {
		return nil, nil
	}
	return assay.Evidence{"reason": "it does not compile: " + o.String(), "error": reward.Excerpt(cmp.Or(o.Stderr, o.Stdout))}, nil
}

// harmless are the modules that are worth importing once for all cases, and
// that do nothing else as they load.
var harmless = []string{
	"array", "bisect", "collections", "copy", "dataclasses", "decimal", "fractions", "functools", "heapq", "itertools",
	"math", "numpy", "operator", "queue", "random", "re", "statistics", "string", "threading", "typing",
}

var importLine = regexp.MustCompile(`(?m)^\s*(?:from\s+(\w+)|import\s+([\w ,.]+))`)

func (t *task) preload(program string) (modules []string) {
	if t.language.name != python {
		return nil
	}
	if len(t.tests) > 0 {
		modules = []string{"ast", "importlib", "json"}
		// The tester seeds it.
		if slices.ContainsFunc(t.tests, func(tests string) bool { return strings.Contains(tests, "random") }) {
			modules = append(modules, "random")
		}
	}
	for _, m := range importLine.FindAllStringSubmatch(program, 64) {
		for name := range strings.FieldsFuncSeq(m[1]+m[2], func(r rune) bool { return r == ' ' || r == ',' }) {
			if slices.Contains(harmless, name) {
				modules = append(modules, name)
			}
		}
	}
	return modules
}
