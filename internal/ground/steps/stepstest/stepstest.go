// Package stepstest makes chart problems whose truth is known, and scripts
// the models that visual_steps asks about them. It proves the mechanism, and
// says nothing of any real model.
package stepstest

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/ground/chart"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm/mock"
)

// A Problem asks for the sum of two of a chart's five bars.
type Problem struct {
	assay.Group
	Bars []chart.Bar
	// Right says whether each response's answer is right, and Steps whether each of its steps is.
	Right []bool
	Steps [][]bool
}

// Problems draws n problems. Each response reads two bars and adds them. It
// misreads a bar 30% of the time and slips in the sum 20%, by 1 to 6 either way.
func Problems(seed uint64, n, responses int) []*Problem {
	rng := rand.New(rand.NewPCG(seed, 0))
	report := func(truth int, errs float64) int {
		if rng.Float64() >= errs {
			return truth
		}
		return truth + (1+rng.IntN(6))*(2*rng.IntN(2)-1)
	}
	problems := make([]*Problem, n)
	for i := range problems {
		p := new(Problem)
		for _, label := range "ABCDE" {
			p.Bars = append(p.Bars, chart.Bar{Label: string(label), Value: 7 + rng.IntN(14)})
		}
		order := rng.Perm(len(p.Bars))
		a, b := p.Bars[order[0]], p.Bars[order[1]]
		p.ID = fmt.Sprint("chart-", i+1)
		p.Prompt = []assay.Message{{Role: "user", Content: fmt.Sprintf("What is the sum of bars %s and %s?", a.Label, b.Label), Images: []string{chart.DataURI(p.Bars...)}}}
		for range responses {
			x, y := report(a.Value, 0.3), report(b.Value, 0.3)
			sum := report(x+y, 0.2)
			const read = `{"text": "Bar %[1]s reads %[2]d.", "premise": "%[1]s is %[2]d"}`
			p.Rollouts = append(p.Rollouts, assay.Rollout{Text: fmt.Sprintf(`{"steps": [%s, %s, {"text": "%d + %d = %d", "premise": null}], "answer": "%[5]d"}`,
				fmt.Sprintf(read, a.Label, x), fmt.Sprintf(read, b.Label, y), x, y, sum)})
			p.Right = append(p.Right, sum == a.Value+b.Value)
			p.Steps = append(p.Steps, []bool{x == a.Value, y == b.Value, sum == x+y})
		}
		problems[i] = p
	}
	return problems
}

// Row returns the problem as a line of input, with its labels in expected and step_labels.
func (p *Problem) Row() []byte {
	var responses []any
	for i, r := range p.Rollouts {
		responses = append(responses, map[string]any{"text": r.Text, "expected": p.Right[i], "step_labels": p.Steps[i]})
	}
	content := []any{
		map[string]any{"type": "image_url", "image_url": map[string]any{"url": p.Prompt[0].Images[0]}},
		map[string]any{"type": "text", "text": p.Prompt[0].Content},
	}
	row, _ := json.Marshal(map[string]any{"id": p.ID, "prompt": []any{map[string]any{"role": "user", "content": content}}, "responses": responses})
	return append(row, '\n')
}

var (
	image   = regexp.MustCompile(`data:image/png;base64,[^"]*`)
	reading = regexp.MustCompile(`([A-E]) (?:is|reads) (-?\d+)`)
	sum     = regexp.MustCompile(`(-?\d+) \+ (-?\d+) = (-?\d+)`)
)

type object = map[string]any

// Script plays every model. Its extractor is faultless, but knows a chart only
// if the bytes arrive intact. Its step judge checks arithmetic and nothing else.
func Script(problems []*Problem) func(*mock.Request) mock.Reply {
	charts := map[string][]chart.Bar{}
	for _, p := range problems {
		charts[p.Prompt[0].Images[0]] = p.Bars
	}
	return func(r *mock.Request) mock.Reply {
		asks, _ := r.Schema["properties"].(object)
		if asks["facts"] != nil {
			return extract(charts[string(image.Find(r.Body))], asks["caption"] != nil)
		}
		data, items := judgetest.Data(r), []any{}
		switch {
		case asks["verdict"] != nil:
			if m := sum.FindStringSubmatch(data["step"]); m != nil && atoi(m[1])+atoi(m[2]) != atoi(m[3]) {
				return mock.Reply{JSON: object{"reason": "The sum is off.", "verdict": "wrong"}}
			}
			return mock.Reply{JSON: object{"reason": "No slip in the arithmetic.", "verdict": "right"}}
		case asks["contradictions"] != nil:
			for i, said := range reading.FindAllStringSubmatch(data["premises"], -1) {
				for _, seen := range reading.FindAllStringSubmatch(data["description"], -1) {
					if seen[1] == said[1] && seen[2] != said[2] {
						items = append(items, object{"premise": i + 1, "reason": seen[0], "severity": "high"})
					}
				}
			}
			return mock.Reply{JSON: object{"contradictions": items}}
		case data["steps"] != "":
			for line := range strings.Lines(data["steps"]) {
				items = append(items, reading.FindString(line))
			}
		default:
			for _, m := range reading.FindAllStringSubmatch(data["premises"], -1) {
				items = append(items, object{"claims": []any{numeric(m[1], m[2])}})
			}
		}
		return mock.Reply{JSON: object{"premises": items}}
	}
}

func extract(bars []chart.Bar, inProse bool) mock.Reply {
	facts := []any{}
	for _, b := range bars {
		if inProse {
			facts = append(facts, fmt.Sprintf("%s is %d", b.Label, b.Value))
		} else {
			facts = append(facts, numeric(b.Label, strconv.Itoa(b.Value)))
		}
	}
	return mock.Reply{JSON: object{"caption": "A bar chart.", "facts": facts, "uncertainties": []any{}}}
}

func numeric(entity, value string) object {
	return object{"kind": "numeric", "entities": []any{entity}, "attribute": "value", "value": value, "confidence": 10}
}

func atoi(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}
