package code

import (
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/sandbox"
)

// An ioCase is a program's input and the output that it should give.
type ioCase struct{ stdin, stdout string }

// readCases reads {cases: [{stdin, stdout}]}, or the parallel lists of APPS and TACO.
func readCases(object map[string]any) ([]ioCase, error) {
	if member(object, "fn_name") != nil {
		return nil, reward.BadReference("cases with fn_name are written differently in each data set; write them as tests, such as `assert f(1) == 2`")
	}
	inputs, _ := reward.Structured(member(object, "inputs")).([]any)
	outputs, _ := reward.Structured(member(object, "outputs")).([]any)
	if len(inputs) != len(outputs) {
		return nil, reward.BadReference("it has %d inputs and %d outputs", len(inputs), len(outputs))
	}
	listed, _ := reward.Structured(member(object, "cases")).([]any)
	for i, item := range listed {
		fields, _ := item.(map[string]any)
		pick := func(name, other string) any {
			if v, _ := assay.Field(fields, name); v != nil {
				return v
			}
			v, _ := assay.Field(fields, other)
			return v
		}
		if kind := member(fields, "testtype", "type"); kind == "functional" || kind == "function_call" {
			return nil, reward.BadReference("case %d calls a function; write it as a test, such as `assert f(1) == 2`", i+1)
		}
		inputs, outputs = append(inputs, pick("stdin", "input")), append(outputs, pick("stdout", "output"))
	}
	cases := make([]ioCase, len(inputs))
	for i := range cases {
		stdin, hasInput := stream(inputs[i])
		stdout, hasOutput := stream(outputs[i])
		if !hasInput || !hasOutput {
			return nil, reward.BadReference(`case %d needs text for both stdin and stdout, which may be ""`, i+1)
		}
		cases[i] = ioCase{strings.ReplaceAll(stdin, "\r\n", "\n"), stdout}
	}
	return cases, nil
}

// stream reads text, or a list of its lines.
func stream(v any) (string, bool) {
	lines, ok := v.([]any)
	if !ok {
		return reward.Text(v)
	}
	var b strings.Builder
	for _, item := range lines {
		line, ok := reward.Text(item)
		if !ok {
			return "", false
		}
		b.WriteString(line + "\n")
	}
	return b.String(), true
}

func (c ioCase) judge(index int, o sandbox.Outcome) assay.Evidence {
	failure := assay.Evidence{"case": index + 1, "stdin": reward.Excerpt(c.stdin), "reason": o.String()}
	if !o.OK() {
		if complaint := prose.LastLine(o.Stderr); complaint != "" {
			failure["error"] = reward.Excerpt(complaint)
		}
		return failure
	}
	line, got, want := firstDifference(o.Stdout, c.stdout)
	if line == 0 {
		return nil
	}
	failure["reason"], failure["line"], failure["got"], failure["want"] = "wrong output", line, reward.Excerpt(got), reward.Excerpt(want)
	return failure
}

// firstDifference compares two outputs word by word and line by line, apart from
// blank lines at the end. It returns the first lines that differ and their number, or 0.
func firstDifference(a, b string) (number int, lineA, lineB string) {
	for number = 1; a != "" || b != ""; number++ {
		lineA, a, _ = strings.Cut(a, "\n")
		lineB, b, _ = strings.Cut(b, "\n")
		if lineA != lineB && !slices.Equal(strings.Fields(lineA), strings.Fields(lineB)) {
			return number, lineA, lineB
		}
	}
	return 0, "", ""
}
