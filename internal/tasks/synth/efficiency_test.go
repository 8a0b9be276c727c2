package synth

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/reward/rewardtest"
)

func flat(calls int, answer string) assay.Rollout {
	return assay.Rollout{Text: strings.Repeat("<search>q</search><information>found</information>", calls) + "<answer>" + answer + "</answer>"}
}

// turns is a rollout that makes one call, gets a result, and ends with a text.
func turns(tool, arguments, result, last string) assay.Rollout {
	return assay.Rollout{Text: last, Messages: []assay.Message{
		{Role: "assistant", ToolCalls: []assay.ToolCall{{ID: "1", Name: tool, Arguments: arguments}}},
		{Role: "tool", ToolCallID: "1", Content: result},
		{Role: "assistant", Content: last},
	}}
}

const paris = "<answer>Paris</answer>"

func TestEfficiency(t *testing.T) {
	for name, c := range map[string]struct {
		rollouts []assay.Rollout
		want     []float64
	}{
		"the worked example":   {[]assay.Rollout{flat(4, "Paris"), flat(8, "paris."), flat(6, "Lutetia"), flat(1, "Rome")}, []float64{1, 0.9, 0.95, 0}},
		"equal calls":          {[]assay.Rollout{flat(3, "Paris"), flat(3, "Paris"), flat(9, "Rome")}, []float64{1, 1, 0}},
		"giving up":            {[]assay.Rollout{flat(0, ""), flat(0, "I do not know"), flat(99, "Paris"), flat(1, "Paris")}, []float64{0, 0, 0.9, 1}},
		"hedges":               {[]assay.Rollout{flat(1, "Paris or Rome"), {Text: "<answer>Rome</answer>" + paris}, {Text: paris + "<answer>paris</answer>"}}, []float64{0, 0, 1}},
		"thinking is no hedge": {[]assay.Rollout{{Text: "<think><answer>Rome</answer>? No.</think>" + paris}}, []float64{1}},
		"malformed": {[]assay.Rollout{
			{Text: "Paris"}, {Text: paris + "<think>"}, {Text: strings.Repeat(paris, 11)},
			turns("search", `{"query": `, "found", paris), turns("search", `{"query": "q"}`, "found", "<information>Paris</information>"+paris),
		}, []float64{0, 0, 0, 0, 0}},
		"no call can be hidden": {[]assay.Rollout{
			flat(0, "Paris"),
			{Text: "<think><search>q</search><information>found</information></think>" + paris},
			{Text: paris, Messages: []assay.Message{
				{Role: "assistant", Content: "<think><search>q</search>"}, {Role: "user", Content: "<information>found</information>"}, {Role: "assistant", Content: paris},
			}},
			{Text: paris, Messages: turns("search", `{"query": "q"}`, "Error: no", paris).Messages, Fields: object{"searches": []any{}}},
			flat(2, "Paris"),
		}, []float64{1, 0.95, 0.95, 0.95, 0.9}},
		"each query and tool counts": {[]assay.Rollout{
			flat(0, "Paris"), turns("open", `{"page": 1}`, "found", paris), turns("search", `{"queries": ["a", "b"]}`, "found", paris),
		}, []float64{1, 0.95, 0.9}},
	} {
		g := &assay.Group{Reference: []any{"Paris", "Lutetia"}, Rollouts: c.rollouts}
		for i, s := range rewardtest.Group(t, rewardtest.New(t, new(Efficiency), "{}"), g) {
			if s.Value == nil || math.Abs(*s.Value-c.want[i]) > 1e-12 {
				t.Errorf("%s, rollout %d: %+v, want %v", name, i, s, c.want[i])
			}
		}
	}
}

func TestEfficiencyWithAJudge(t *testing.T) {
	scorer := judgetest.New(t, new(Efficiency), "{model: judge}", &mock.Server{Script: func(r *mock.Request) mock.Reply {
		verdict := map[string]string{"the French capital": "agrees", "Paris or Rome": "hedges"}[judgetest.Data(r)["response"]]
		return mock.Reply{JSON: object{"answer": "", "reason": "", "verdict": verdict}}
	}})
	g := &assay.Group{Reference: "Paris", Rollouts: []assay.Rollout{flat(2, "the French capital"), flat(3, "Paris"), flat(1, "Paris or Rome"), flat(0, "no verdict")}}
	if s := rewardtest.Group(t, scorer, g); *s[0].Value != 1 || *s[1].Value != 0.9 || *s[2].Value != 0 || s[3].Value != nil {
		t.Errorf("%+v", s)
	}
	if s := rewardtest.One(t, scorer, nil, paris); s.Cause() != reward.CauseNoReference {
		t.Errorf("%+v", s)
	}
}

func TestExport(t *testing.T) {
	g := &assay.Group{ID: "q", Prompt: []assay.Message{{Role: "user", Content: "Where?"}}}
	good := turns("search", `{"query": "q"}`, "found", paris)
	example, _ := Export(g, &good)
	const want = `[{"role":"user","content":"Where?"},{"role":"assistant","content":"","tool_calls":[{"id":"1","type":"function",` +
		`"function":{"name":"search","arguments":{"query":"q"}}}]},{"role":"tool","content":"found","tool_call_id":"1"},`
	if got, _ := json.Marshal(example.Messages); !strings.HasPrefix(string(got), want) || len(example.Messages) != 4 {
		t.Errorf("%s", got)
	}
	cut := good
	cut.FinishReason = "length"
	for want, r := range map[string]assay.Rollout{
		"cut off": cut, "one flat text": flat(1, "Paris"), "no search": flat(0, "Paris"),
		"malformed":          turns("search", `{"query": "q"}`, "found", "<information>Paris</information>"+paris),
		"a call was refused": turns("search", `{"query": "q"}`, "Error: no", paris),
	} {
		if example, flaw := Export(g, &r); example != nil || !strings.HasPrefix(flaw, want) {
			t.Errorf("%q, want %q", flaw, want)
		}
	}
}
