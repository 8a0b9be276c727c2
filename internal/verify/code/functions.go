package code

import (
	"crypto/rand"
	_ "embed" // for the harness
	"encoding/json"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/sandbox"
)

var (
	//go:embed values.py
	values string
	//go:embed link.py
	link string
	//go:embed tester.py
	tester string

	responseSide = sync.OnceValue(func() string { return script(values, link, "serve()") })
	testSide     = sync.OnceValue(func() string { return script(values, link, tester, "test()") })
)

var future = regexp.MustCompile(`(?m)^from __future__ import [\w, ]+`)

// script joins Python sources into one, which may ask for the future only at its top.
func script(sources ...string) string {
	joined := strings.Join(sources, "\n")
	if !strings.Contains(joined, "__future__") {
		return joined
	}
	return strings.Join(append(future.FindAllString(joined, -1), future.ReplaceAllString(joined, "")), "\n")
}

// source reads the members that hold Python, each as text or a list of lines.
func source(object map[string]any, names ...string) (text string, err error) {
	for _, name := range names {
		if v := member(object, name); v != nil {
			part, ok := stream(reward.Structured(v))
			if !ok {
				return "", reward.BadReference("%s is neither text nor a list of lines", name)
			}
			text += part + "\n"
		}
	}
	return text, nil
}

// errIdle marks tests that passed without calling the response.
var errIdle = reward.BadReference("the tests never call the response")

// readTests reads one source, or a list of them that each pass or fail alone.
func readTests(object map[string]any) (tests []string, err error) {
	found := reward.Structured(member(object, "tests", "test", "test_list"))
	list, ok := found.([]any)
	if !ok && found != nil {
		list = []any{found}
	}
	setup, err := source(object, "test_imports", "setup", "test_setup_code")
	if err != nil {
		return nil, err
	}
	for i, item := range list {
		test, _ := item.(string)
		if test = strings.TrimPrefix(test, "\uFEFF"); strings.TrimSpace(test) == "" {
			return nil, reward.BadReference("test %d is not Python source; "+shapes, i+1)
		}
		tests = append(tests, script(setup, test))
	}
	return tests, nil
}

// address is what Python's repr gives away of a run.
var address = regexp.MustCompile(` at 0x[0-9a-f]+`)

func (t *task) functionCheck(program, tests string, timeout time.Duration) check {
	nonce := rand.Text()
	order, _ := json.Marshal(map[string]string{"tests": tests, "entry_point": t.entryPoint, "nonce": nonce})
	step := sandbox.Step{
		Program: sandbox.Program{Python: testSide(), Name: "tester", Stdin: string(order)},
		Peer:    &sandbox.Program{Python: responseSide(), Name: "harness", Stdin: program},
		Timeout: timeout,
	}
	return check{step, func(o sandbox.Outcome) (assay.Evidence, error) {
		var said map[string]string
		switch {
		case o.Limit != "":
			return assay.Evidence{"reason": o.String()}, nil
		case json.Unmarshal([]byte(o.Stdout), &said) != nil || said["nonce"] != nonce:
			return assay.Evidence{"reason": "the tests did not run to their end: " + o.String()}, nil
		case said["verdict"] == "pass":
			return nil, nil
		case said["verdict"] == "idle":
			return nil, errIdle
		case said["verdict"] == "reference":
			return nil, reward.BadReference("%s", reward.Excerpt(said["reason"]))
		}
		failure := assay.Evidence{}
		for _, key := range []string{"reason", "test", "error", "returned"} {
			if said[key] != "" {
				failure[key] = reward.Excerpt(address.ReplaceAllString(said[key], ""))
			}
		}
		return failure, nil
	}}
}
