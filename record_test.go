package assay_test

import (
	"encoding/json"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/assay/assay"
)

const everyField = `{"id": 7, "step": 12.0, "reference": {"answer": 1e3}, "Extra": {"Split": "test"},
	"prompt": [{"role": "System", "content": "Be brief."}, {"role": "user", "content": [{"type": "text", "text": "a"}, {"type": "image_url", "image_url": {"url": "data:,"}}, {"type": "text", "text": "b"}]}],
	"responses": ["plain", "", null, 42,
		{"text": "cut", "tokens": 0, "finish_reason": "length", "rewards": {"rm": 0.7, "pass": true, "lost": null, "late": "timeout"}},
		{"role": "assistant", "content": null, "reasoning_content": "hm", "tool_calls": [{"id": "c1", "function": {"name": "f", "arguments": {"x": 1}}}]},
		{"tokens": 3}]}`

func decode(t *testing.T, text string) *assay.Group {
	t.Helper()
	g := new(assay.Group)
	if err := json.Unmarshal([]byte(text), g); err != nil {
		t.Fatal(err)
	}
	return g
}

func withoutFields(g *assay.Group) *assay.Group {
	g.Fields = nil
	for i := range g.Rollouts {
		g.Rollouts[i].Fields = nil
	}
	return g
}

func TestGroupJSON(t *testing.T) {
	want := &assay.Group{
		ID: "7", Step: new(int64(12)), Reference: map[string]any{"answer": json.Number("1e3")},
		Prompt: []assay.Message{{Role: "system", Content: "Be brief."}, {Role: "user", Content: "a\nb", Images: []string{"data:,"}}},
		Rollouts: []assay.Rollout{
			{Text: "plain"}, {}, {NoText: true}, {Text: "42"},
			{Text: "cut", Tokens: new(0), FinishReason: "length", Rewards: map[string]float64{"rm": 0.7, "pass": 1}},
			{Messages: []assay.Message{{Role: "assistant", Reasoning: "hm", ToolCalls: []assay.ToolCall{{ID: "c1", Name: "f", Arguments: `{"x":1}`}}}}},
			{NoText: true, Tokens: new(3)},
		},
	}
	encoded, err := json.Marshal(decode(t, everyField))
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{everyField, string(encoded)} {
		g := decode(t, text)
		if split, _ := g.Field("extra.split"); split != "test" {
			t.Errorf("extra.split = %v", split)
		}
		if _, ok := g.Field("extra.split.deeper"); ok {
			t.Error("found a field inside text")
		}
		if !reflect.DeepEqual(withoutFields(g), want) {
			t.Errorf("%s\ngot  %+v\nwant %+v", text, g, want)
		}
	}
}

func TestResponseForms(t *testing.T) {
	said := func(role string) assay.Message { return assay.Message{Role: role, Content: "a"} }
	calling := []assay.Message{{Role: "assistant", Content: "a", ToolCalls: []assay.ToolCall{{Name: "f", Arguments: `{"x":1}`}}}}
	const text, use = `{"type": "text", "text": "a"}`, `{"type": "tool_use", "name": "f", "input": {"x": 1}}`
	for _, tt := range []struct {
		response string
		want     assay.Rollout
	}{
		{`[{"role": "human", "content": "a"}, {"role": "AI", "content": "a"}]`, assay.Rollout{Messages: []assay.Message{said("user"), said("assistant")}}},
		{`{"from": "gpt", "value": "a"}`, assay.Rollout{Messages: []assay.Message{said("assistant")}}},
		{`{"role": "model", "parts": [{"text": "a"}]}`, assay.Rollout{Messages: []assay.Message{said("assistant")}}},
		{`[{"role": "user", "content": "a"}]`, assay.Rollout{NoText: true, Messages: []assay.Message{said("user")}}},
		{`{"text": "", "messages": [{"role": "tool", "content": "a"}]}`, assay.Rollout{NoText: true, Messages: []assay.Message{said("tool")}}},
		{`{"text": "", "tool_calls": []}`, assay.Rollout{}},
		{`{"text": "a", "tool_calls": [{"name": "f", "args": {"x": 1}}]}`, assay.Rollout{Text: "a", Messages: calling}},
		{`{"content": "a", "tool_calls": [{"name": "f", "parameters": {"x": 1}}]}`, assay.Rollout{Messages: calling}},
		{`{"content": [` + text + `, ` + use + `]}`, assay.Rollout{Messages: calling}},
		{`{"content": [` + text + `, ` + use + `], "tool_calls": [` + use + `]}`, assay.Rollout{Messages: calling}},
	} {
		row := `{"responses": [` + tt.response + `]}`
		encoded, err := json.Marshal(decode(t, row))
		if err != nil {
			t.Fatal(err)
		}
		for _, row := range []string{row, string(encoded)} {
			if got := withoutFields(decode(t, row)).Rollouts[0]; !reflect.DeepEqual(got, tt.want) {
				t.Errorf("%s\ngot  %+v\nwant %+v", row, got, tt.want)
			}
		}
	}
}

func TestNaNIsNoText(t *testing.T) {
	for _, nan := range []any{json.Number("NaN"), math.NaN()} {
		object := map[string]any{"text": nan, "messages": nan, "tool_calls": nan, "finish_reason": nan, "rewards": nan}
		g, err := assay.ParseGroup(map[string]any{"prompt": nan, "responses": []any{nan, object, "NaN"}})
		want := &assay.Group{Rollouts: []assay.Rollout{{NoText: true}, {NoText: true}, {Text: "NaN"}}}
		if err != nil || !reflect.DeepEqual(withoutFields(g), want) {
			t.Errorf("%T: got %+v, %v", nan, g, err)
		}
	}
}

func TestErrorsNameTheField(t *testing.T) {
	for text, want := range map[string]string{
		`{"id": "a", "outputs": []}`:                               "responses: absent from a row with id, outputs",
		`{"responses": "a"}`:                                       `responses: found the text "a", want a list`,
		`{"responses": []}`:                                        "responses: the list is empty",
		`{"responses": ["a"], "step": "last"}`:                     "step: found the text",
		`{"responses": ["a"], "id": []}`:                           "id: found a list",
		`{"responses": ["a", {"tokens": -1}]}`:                     "responses[1].tokens: found -1, want a whole number",
		`{"responses": [{"tokens": 1e12}]}`:                        "responses[0].tokens: 1000000000000 is too many",
		`{"responses": [{"rewards": [1]}]}`:                        "responses[0].rewards: found a list",
		`{"responses": [{"messages": [{"tool_calls": [1]}]}]}`:     "responses[0].messages[0].tool_calls[0]: found 1",
		`{"responses": ["a"], "prompt": [{"from": "a", "v": ""}]}`: "prompt[0]: found an object with from, v",
	} {
		if err := json.Unmarshal([]byte(text), new(assay.Group)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
