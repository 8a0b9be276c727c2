package judging_test

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/skill"
)

type (
	object = map[string]any
	files  = map[string]string
	script = func(*mock.Request) mock.Reply
)

// demo has a marker in each file, so that a test can tell what was sent.
var demo = files{
	skill.Main:  "---\nname: demo\ndescription: >-\n  Judges\n  things.\n---\nPROCEDURE: see [more](linked.md) and [the key](oracle.md).",
	"a.md":      "TEXT-A",
	"b.md":      "TEXT-B" + strings.Repeat(" and so on", 100),
	"linked.md": "TEXT-LINKED",
	"stray.md":  "TEXT-STRAY",
	"oracle.md": "TEXT-ORACLE",
	"task.md":   "TEXT-TASK",
	"resources.yaml": `
- {id: a, path: a.md, type: rubric, subtype: generic, cost: low}
- {id: b, path: b.md}
- {id: oracle, path: oracle.md, leakage_level: oracle_only}
- {id: task, path: task.md, allowed_setting: [skill_operational]}
- {id: match, reward: {type: choice}}
- {id: theirs, implementation_kind: runtime_llm_pipeline}`,
}

// A rig is an engine whose one reward is a skill, and the server that it asks.
type rig struct {
	*engine.Engine
	server *mock.Server
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// build writes the skill, if there is one, beside a recipe with these keys.
func build(t *testing.T, folder files, keys, model string) (*engine.Engine, error) {
	t.Helper()
	dir := t.TempDir()
	if folder != nil {
		s, err := skill.FromFiles(folder)
		must(t, err)
		must(t, s.Write(filepath.Join(dir, "demo")))
		keys = "skill: demo, " + keys
	}
	if !strings.Contains(keys, "run_code") {
		keys = "run_code: false, " + keys
	}
	recipe := filepath.Join(dir, "recipe.yaml")
	must(t, os.WriteFile(recipe, fmt.Appendf(nil, "models: {m: %s}\nrewards: {s: {type: skill, %s}}", model, keys), 0o600))
	e, err := engine.Load(recipe, engine.Options{})
	if err == nil {
		t.Cleanup(func() { e.Close() })
	}
	return e, err
}

func newRig(t *testing.T, folder files, keys string, s script, quirks ...mock.Quirk) rig {
	t.Helper()
	server := &mock.Server{Record: true, Script: s, Quirks: quirks}
	listener := httptest.NewServer(server)
	t.Cleanup(listener.Close)
	e, err := build(t, folder, keys, fmt.Sprintf("{url: '%s/v1', model: m, max_failure_rate: 1}", listener.URL))
	must(t, err)
	return rig{e, server}
}

const oneRow = `{"prompt": "Pick one.", "responses": ["The answer is B."]}`

func (g rig) scores(t *testing.T, row string) (scores []assay.Score) {
	t.Helper()
	group := new(assay.Group)
	must(t, json.Unmarshal([]byte(row), group))
	results, err := g.Score(t.Context(), []*assay.Group{group})
	must(t, err)
	for _, r := range results[0].Rollouts {
		scores = append(scores, r.Scores["s"])
	}
	return scores
}

// sent returns the body of every request, sorted.
func (g rig) sent() string {
	var bodies []string
	for _, r := range g.server.Requests() {
		bodies = append(bodies, string(r.Body))
	}
	slices.Sort(bodies)
	return strings.Join(bodies, "\n")
}

func call(tool string, arguments object) script {
	return func(r *mock.Request) mock.Reply { return r.Call(tool, arguments) }
}

func say(text string) script {
	return func(*mock.Request) mock.Reply { return mock.Reply{Content: text} }
}

var load = call("use_skill", nil)

func view(id string) script { return call("view_resource", object{"id": id}) }
func run(id string) script  { return call("run_resource", object{"id": id}) }

func grade(score any) script {
	return call("final_answer", object{"reason": "I read stray.md", "score": score, "confidence": "high"})
}

// inTurn plays each step once, and the last from then on.
func inTurn(steps ...script) script {
	var turn atomic.Int64
	return func(r *mock.Request) mock.Reply { return steps[min(int(turn.Add(1)), len(steps))-1](r) }
}

// perfect loads the skill, opens the reference if it may, and picks the response that sorts last.
func perfect(r *mock.Request) mock.Reply {
	switch {
	case slices.Contains(r.Tools(), "use_skill"):
		return load(r)
	case strings.Contains(r.Prompt(), "case/reference") && !strings.Contains(r.Prompt(), "Material from the case"):
		return view("case/reference")(r)
	}
	data, best := judgetest.Data(r), "A"
	for _, label := range []string{"B", "C", "D"} {
		if data["response "+label] > data["response "+best] {
			best = label
		}
	}
	return r.Call("final_answer", object{"reason": "larger", "verdict": best, "score": 5, "confidence": "high"})
}

func value(s assay.Score) string {
	if s.Value == nil {
		return "missing: " + s.Cause()
	}
	return fmt.Sprint(*s.Value)
}

func contains(t *testing.T, got any, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(fmt.Sprint(got), want) {
			t.Errorf("no %q in %.3000s", want, fmt.Sprint(got))
		}
	}
}

func lacks(t *testing.T, got string, unwanted ...string) {
	t.Helper()
	for _, text := range unwanted {
		if strings.Contains(got, text) {
			t.Errorf("%q was sent", text)
		}
	}
}
