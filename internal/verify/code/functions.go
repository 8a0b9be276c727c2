package code

import (
	"crypto/rand"
	_ "embed" // for the harness
	"encoding/json"
	"regexp"
	"strings"
	"time"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/sandbox"
)

var (
	//go:embed link.py
	link string
	//go:embed tester.py
	tester string

	responseSide = link + "\nserve()"
	// A script may ask for the future only at its top.
	testSide = link + strings.Replace(tester, "from __future__ import annotations", "", 1) + "\ntest()"
)

// readTests reads one source, or a list of them that each pass or fail alone.
func readTests(object map[string]any) (tests []string, err error) {
	found := reward.Structured(member(object, "tests", "test", "test_list"))
	list, ok := found.([]any)
	if !ok && found != nil {
		list = []any{found}
	}
	setup, _ := member(object, "setup", "test_setup_code").(string)
	for i, item := range list {
		source, _ := item.(string)
		if source = strings.TrimPrefix(source, "\uFEFF"); strings.TrimSpace(source) == "" {
			return nil, reward.BadReference("test %d is not Python source; "+shapes, i+1)
		}
		tests = append(tests, setup+"\n"+source)
	}
	return tests, nil
}

// address is what Python's repr gives away of a run.
var address = regexp.MustCompile(` at 0x[0-9a-f]+`)

func (t *task) functionCheck(program, tests string, timeout time.Duration) check {
	nonce := rand.Text()
	order, _ := json.Marshal(map[string]string{"tests": tests, "entry_point": t.entryPoint, "nonce": nonce})
	step := sandbox.Step{
		Program: sandbox.Program{Python: testSide, Name: "tester", Stdin: string(order)},
		Peer:    &sandbox.Program{Python: responseSide, Name: "harness", Stdin: program},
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
