package server

import (
	"fmt"
	"strings"
	"testing"

	"github.com/assay/assay/internal/llm/mock"
)

func TestOneNumber(t *testing.T) {
	r := start(t, `rewards:
  terse: {type: length, shape: budget, max: 9, gate: true}
  correct: {type: math, weight: 2}
  hedges: {type: regex, pattern: maybe, weight: -1}`, options{})
	const long = "the answer, after very much thought, is 4"
	for _, c := range []struct {
		status           int
		path, body, want string
	}{
		{200, "/slime", `{"prompt": "2+2?", "response": "4<|im_end|>", "label": "4"}`, "2"},
		{200, "/slime?reply=object", `{"prompt": [{"role": "user", "content": "?"}], "response": "5", "label": 4}`, `{"missing":false,"reward":0,"scores":{"correct":0,"hedges":0,"terse":1}}`},
		{200, "/slime?on_failed_gate=-5", `{"response": "` + long + `", "label": "4"}`, "-5"},
		{200, "/slime?on_missing=0.5", `{"response": "4", "label": null}`, "0.5"},
		{200, "/slime", `{"response": "maybe", "label": "4"}`, "-1"},
		{200, "/v1/reward?on_missing=-1", `{"group": {"responses": ["4"]}, "run": "v"}`, `{"missing":true,"reward":-1,"scores":{"correct":null,"hedges":0,"terse":1}}`},
		// The prompt holds the answer, which must not be paid.
		{200, "/openrlhf", `{"query": ["<s>Is it \\boxed{4}? No.</s>"], "prompts": ["Is it \\boxed{4}?"], "labels": ["4"]}`, `{"extra_logs":{"correct":0,"hedges":0,"terse":1},"rewards":0,"scores":0}`},
		{200, "/openrlhf", `{"query": ["a 4", "a 5"], "prompts": ["a", "a"], "labels": ["4", "4"]}`, `{"extra_logs":{"correct":[1,0],"hedges":[0,0],"terse":[1,1]},"rewards":[2,0],"scores":[2,0]}`},
		{200, "/openrlhf", `{"query": [], "prompts": [], "labels": []}`, `{"extra_logs":{"correct":[],"hedges":[],"terse":[]},"rewards":[],"scores":[]}`},
		{422, "/slime", `{"response": "4"}`, "correct is missing: no reference"},
		{422, "/openrlhf?on_missing=error", `{"query": ["a 4"], "prompts": ["a"]}`, "?on_missing=0"},
		{400, "/slime?on_mising=0", `{"response": "4"}`, `did you mean \"on_missing\"`},
		{400, "/slime?on_missing=NaN", `{"response": "4"}`, "want a number"},
		{400, "/slime", `{"prompt": {"a": 1}, "response": "4"}`, "invalid field: prompt"},
		{400, "/openrlhf", `{"query": ["b 4"], "prompts": ["a"]}`, "cannot be told from the prompt"},
		{400, "/openrlhf", `{"queries": ["a"]}`, "of one length"},
		{400, "/v1/reward", `{"group": {"responses": ["4", "5"]}}`, "one response"},
	} {
		if got := r.do(c.status, "POST "+c.path, c.body); c.status == 200 && got != c.want || !strings.Contains(got, c.want) {
			t.Errorf("%s %s: got %s, want %s", c.path, c.body, got, c.want)
		}
	}
	for range 2 {
		r.has(r.do(200, "POST /v1/reward", `{"group": {"reference": 4, "responses": ["4"]}}`, retryHeader, "k"), `"reward":2`)
	}
	r.do(200, "POST /slime", `{"prompt": "<|im_start|>user\n?<|im_end|>\n<|im_start|>assistant\n<think>\n", "response": "4", "label": 4}`)
	r.has(r.logs(), "thinking: prefilled")
	r.metric("on_missing_total 2", "replayed_requests_total 1")
	r.has(r.logs(), "failing a gate pays better")
}

func TestAGroupwiseRecipeIsRefused(t *testing.T) {
	for _, rewards := range []string{"{type: pairwise}", "{type: length, shape: relative, needs: [b]}", "{type: math, fallback: {type: pairwise}}"} {
		r := start(t, "models: {judge: {JUDGE}}\nrewards: {b: {type: math}, a: "+rewards+"}", options{judge: new(mock.Server)})
		for _, path := range []string{"/slime", "/openrlhf", "/v1/reward"} {
			r.has(r.do(422, "POST "+path, "{}"), "the reward a compares the rollouts of a group")
		}
	}
}

func TestTheResponseIsCutFromTheQuery(t *testing.T) {
	const question = "Natalia sold clips to 48 of her friends. How many are left?"
	const chat = "<|im_start|>user\n" + question + "<|im_end|>\n<|im_start|>assistant\n"
	for _, c := range [][3]string{
		{chat, chat + "<think>a < b</think> 4<|im_end|>\n<|endoftext|>", "<think>a < b</think> 4\n"},
		{chat, "<|begin_of_text|>" + chat + "4<|eot_id|>", "4"},
		{chat, chat[30:] + "4", "4"},
		{"<｜User｜>" + question + "<｜Assistant｜>", "<｜begin▁of▁sentence｜><｜User｜>" + question + "<｜Assistant｜>四<｜end▁of▁sentence｜>", "四"},
		{"[INST] Say it . [/INST]", "<s> [INST] Say it. [/INST] a <s>b</s> c</s><pad><pad>", "a <s>b</s> c"},
		{"一二三四五六七八九十？", "\uFFFD三四五六七八九十？好", "好"},
		{question, "<s>" + question + question, question},
		{"1 \u2126, cafe\u0301?", "1 \u03A9, caf\u00E9?Yes", "Yes"},
		{question, "left? 4", "not found"},
	} {
		got, found := afterPrompt(c[1], c[0])
		if got = withoutSpecialTokens(got); found && got != c[2] || !found && c[2] != "not found" {
			t.Errorf("%q: got %q, %v; want %q", c[1], got, found, c[2])
		}
	}
}

func TestAPromptIsSplitIntoMessages(t *testing.T) {
	const want = "[map[content:Be brief. role:system] map[content:Hi role:user]]"
	for _, prompt := range []string{
		"<|im_start|>system\nBe brief.<|im_end|>\n<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n",
		"<|begin_of_text|><|start_header_id|>system<|end_header_id|>\n\nBe brief.<|eot_id|><|start_header_id|>user<|end_header_id|>\n\nHi<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\n",
		"<bos><start_of_turn>system\nBe brief.<end_of_turn>\n<start_of_turn>user\nHi<end_of_turn>\n<start_of_turn>model\n",
	} {
		if got := fmt.Sprint(conversation(prompt)); got != want {
			t.Errorf("%q: got %s", prompt, got)
		}
	}
}

func FuzzDecoded(f *testing.F) {
	f.Add("<|im_start|>user\nabab", "ab<|im_end|>", 3)
	f.Fuzz(func(t *testing.T, a, b string, cut int) {
		conversation(a)
		afterPrompt(a[min(uint(cut), uint(len(a))):]+b, a)
		want := min(len(a), len(b))
		for !strings.HasSuffix(a, b[:want]) {
			want--
		}
		if got := overlap(a, b); got != want {
			t.Errorf("overlap(%q, %q) is %d, want %d", a, b, got, want)
		}
	})
}
