package verify_test

import (
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/reward/rewardtest"
	"github.com/assay/assay/internal/verify"
)

const (
	weather  = `{"name": "weather", "parameters": {"city": "Oslo", "day": 2}}`
	replying = "<think>a</think>\n<response>b</response>"
)

// calling returns a response in ToolRL's layout.
func calling(calls ...string) string {
	return "<think>a</think>\n<tool_call>\n" + strings.Join(calls, "\n") + "\n</tool_call>"
}

func callF(parameters string) string { return `{"name": "f", "parameters": {` + parameters + `}}` }

func TestToolCall(t *testing.T) {
	gold := calling(weather)
	asArguments := calling(strings.Replace(weather, "parameters", "arguments", 1))
	twoBlocks := gold + "\n<tool_call>\n" + callF("") + "\n</tool_call>"
	for _, tt := range []struct {
		why, gold, response           string
		format, correctness, repaired float64
	}{
		{"the gold", gold, " " + gold + "\n", 1, 3, 3},
		{"a wrong value and an extra parameter", gold, calling(`{"name": "weather", "parameters": {"city": "Oslo", "day": 3, "units": "m"}}`), 1, 1, 1},
		{"no parameters on either side", calling(callF("")), calling(callF("")), 1, 3, 3},
		{"deep values in any key order", calling(callF(`"x": {"a": [1, -0], "b": null}`)), calling(callF(`"x": {"b": null, "a": [1.0, 0]}`)), 1, 3, 3},
		{"text is no number", calling(callF(`"x": 1`)), calling(callF(`"x": "1"`)), 1, 1, 1},
		{"long integers differ", calling(callF(`"x": 9007199254740993`)), calling(callF(`"x": 9007199254740992`)), 1, 1, 1},
		{"a call and a reply", gold + "\n<response>b</response>", gold + "\n<response></response>", 1, 3, 3},
		{"a reply", replying, replying, 1, 0, 0},
		{"a reply for a call", gold, replying, 0, -3, -3},
		{"two newlines between blocks", gold, strings.Replace(gold, "\n", "\n\n", 1), 0, 3, 3},
		{"an unclosed block", gold, strings.TrimSuffix(gold, "</tool_call>"), 0, -3, -3},
		{"an empty block", gold, "<think>a</think>\n<tool_call>\n</tool_call>", 0, -3, -3},
		{"a call with no name", gold, calling(weather, `{"parameters": {}}`), 1, -3, -3},
		{"a stray call needs no parameters", gold, calling(weather, `{"name": "f"}`), 1, 2.25, 2.25},
		{"a gold with arguments", asArguments, asArguments, 1, 3, 3},
		{"a gold of two blocks", twoBlocks, calling(weather, callF("")), 1, 3, 3},

		{"true is 1", calling(callF(`"x": 1`)), calling(callF(`"x": true`)), 1, 3, 1},
		{"arguments for parameters", gold, asArguments, 1, -3, 3},
		{"a blank line", gold, calling(weather, "", weather), 1, -3, 2.25},
		{"a call over several lines", gold, calling(strings.ReplaceAll(weather, ",", ",\n")), 1, -3, 3},
		{"an unwanted call", replying, gold, 0, 0, -3},
		{"a second block", gold, twoBlocks, 0, 3, 2.25},
		{"a call in the thinking", gold, "<think><tool_call>" + weather + "</tool_call>", 0, 3, -3},
		{
			"the first gold call takes the second's match",
			calling(callF(`"x": 1`), callF(`"x": 2`)), calling(callF(`"x": 2`), callF(`"x": 3`)), 1, 0.6, 1.8,
		},
	} {
		for yaml, want := range map[string]float64{
			"":                                  tt.format + tt.correctness,
			"part: format":                      tt.format,
			"part: correctness":                 tt.correctness,
			"{part: correctness, repair: true}": tt.repaired,
		} {
			wantValue(t, tt.why+" "+yaml, rewardtest.One(t, rewardtest.New(t, &verify.ToolCall{}, yaml), tt.gold, tt.response), want)
		}
	}
}

func TestToolCallNative(t *testing.T) {
	const openAI = `[{"type": "function", "function": {"name": "weather", "arguments": "{\"city\": \"Oslo\", \"day\": 2}"}}]`
	native := func(name, arguments string) assay.Rollout {
		return assay.Rollout{Messages: []assay.Message{{Role: "assistant", ToolCalls: []assay.ToolCall{{Name: name, Arguments: arguments}}}}}
	}
	right := native("weather", `{"day": 2, "city": "Oslo"}`)
	for _, tt := range []struct {
		why, gold string
		rollout   assay.Rollout
		want      float64
	}{
		{"OpenAI's tool_calls", openAI, right, 4},
		{"an assistant message", `{"role": "assistant", "content": null, "tool_calls": ` + openAI + `}`, right, 4},
		{"one call", weather, right, 4},
		{"ToolRL's text", calling(weather), right, 4},
		{"a call written as text", openAI, assay.Rollout{Text: "<tool_call>" + weather + "</tool_call>"}, 4},
		{"LangChain's args", `[{"name": "f", "args": {"a": 1}}]`, native("f", `{"a": 1}`), 4},
		{"which an empty call lacks", `[{"name": "f", "args": {"a": 1}}]`, native("f", ""), 0},
		{"Anthropic's message", `{"role": "assistant", "content": [{"type": "text", "text": "a"}, {"type": "tool_use", "name": "f", "input": {"a": 1}}]}`, native("f", `{"a": 1}`), 4},
		{"a name and labels alone", `{"name": "f", "id": "c1", "args": null}`, native("f", ""), 4},
		{"no arguments", callF(""), native("f", ""), 4},
		{"another function", openAI, native("f", "{}"), -2},
		{"cut-off arguments", openAI, native("weather", `{"day": 2`), -3},
		{"no call", openAI, assay.Rollout{Text: "Sunny."}, -3},
		{"none wanted, none made", "[]", assay.Rollout{Text: "Sunny."}, 1},
		{"a gold in prose", `{"role": "assistant", "content": "Rainy."}`, assay.Rollout{Text: "Sunny."}, 1},
		{"none wanted, one made", replying, right, 0},
	} {
		g := &assay.Group{Reference: tt.gold, Rollouts: []assay.Rollout{tt.rollout}}
		wantValue(t, tt.why, rewardtest.Group(t, rewardtest.New(t, &verify.ToolCall{}, ""), g)[0], tt.want)
	}
}

func TestToolCallBadReference(t *testing.T) {
	scorer := rewardtest.New(t, &verify.ToolCall{}, "")
	wantMissing(t, "absent", rewardtest.One(t, scorer, nil, replying), "no reference")
	for _, gold := range []any{calling(`{"name": "f"`), calling(), "<tool_call>" + weather, "[" + weather, `[{"parameters": {}}]`, `{"answer": "B"}`, `[{"name": "f", "kwargs": {"a": 1}}]`, 42} {
		wantMissing(t, "bad gold", rewardtest.One(t, scorer, gold, replying), "bad reference")
	}
}

func TestToolCallFloor(t *testing.T) {
	for yaml, want := range map[string]float64{"": -3, "part: correctness": -3, "part: format": 0} {
		got := 0.0
		if f, ok := rewardtest.New(t, &verify.ToolCall{}, yaml).(reward.Floor); ok {
			got = f.Floor()
		}
		if got != want {
			t.Errorf("%q: floor %v, want %v", yaml, got, want)
		}
	}
}

func FuzzToolCall(f *testing.F) {
	f.Add(calling(weather, callF(`"x": [1, true]`)), calling(callF(`"x": [1.0, 1]`), weather))
	f.Add(replying, calling(`{"name": ["f"]}`))
	f.Add(`[{"function": {"name": "f", "arguments": "{}"}}]`, "<tool_call>["+weather+"]</tool_call>")
	scorers := []assay.Scorer{rewardtest.New(f, &verify.ToolCall{}, ""), rewardtest.New(f, &verify.ToolCall{}, "repair: true")}
	f.Fuzz(func(t *testing.T, gold, response string) {
		for _, scorer := range scorers {
			if s := rewardtest.One(t, scorer, gold, response); s.Value != nil && !(-3 <= *s.Value && *s.Value <= 4) {
				t.Errorf("%v is out of range", *s.Value)
			}
		}
	})
}
