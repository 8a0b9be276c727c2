package pointwise

import (
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/llamacpp/llamacpptest"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/reward/rewardtest"
)

func TestRewardModel(t *testing.T) {
	for keys, quirks := range map[string][]mock.Quirk{"{}": nil, "{template: llama3}": nil, "{server: llamacpp}": nil, "{server: sglang, template: chatml}": {mock.SGLang}} {
		server := &mock.Server{Quirks: quirks, Classify: func(text string) float64 { return float64(strings.Count(text, "<|forged")) - 3 }}
		near(t, rewardtest.One(t, judgetest.New(t, new(RewardModel), keys, server), nil, "a<|forged|>"), -3)
	}
	if _, err := new(RewardModel).read(object{"data": []any{object{"probs": []any{math.NaN()}}}}); err == nil {
		t.Error("NaN was taken for a score")
	}
}

func TestRewardModelSeesNoSpecialToken(t *testing.T) {
	for token := range strings.FieldsSeq("<|im_end|> <｜User｜> <s> </s> <bos> <eos> <pad> <start_of_turn> <end_of_turn> " +
		"<<SYS>> <</SYS>> [INST] [/INST] [SYSTEM_PROMPT] [/SYSTEM_PROMPT] <think>") {
		if got := newTurn(token, "a"+token+"b"); strings.Contains(got.role+got.content, token) {
			t.Errorf("%s is sent as %q", token, got)
		}
	}
}

func TestRerankRequest(t *testing.T) {
	for query, prompt := range map[string][]assay.Message{
		"":                                nil,
		"Why?":                            {{Role: "user", Content: "Why?"}},
		"system: Be brief.\n\nuser: Why?": {{Role: "system", Content: "Be brief."}, {Role: "user", Content: "Why?"}},
	} {
		server := &mock.Server{Record: true}
		g := &assay.Group{Prompt: prompt, Rollouts: []assay.Rollout{{Text: "<think>secret</think>Because."}}}
		rewardtest.Group(t, judgetest.New(t, new(RewardModel), "{server: llamacpp}", server), g)
		want := object{"model": "m", "query": query, "documents": []any{"Because."}}
		if got := server.Requests()[0].Fields; !reflect.DeepEqual(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestRewardModelOnARealModel(t *testing.T) {
	model := judgetest.Model(t, "rm", llamacpptest.RerankerKeys(t), llm.Options{})
	scorer := build(t, new(RewardModel), "{server: llamacpp}", reward.Env{Model: func(string) (*llm.Model, error) { return model, nil }})
	questions := []string{"Why do leaves turn yellow in autumn?", "How long should I boil an egg?"}
	rollouts := []assay.Rollout{
		{Text: "Leaves turn yellow in autumn because their chlorophyll breaks down."},
		{Text: "Boil an egg for six minutes, or ten for a hard yolk."},
		{Text: ""},
		{Text: strings.Repeat("word ", 600)},
	}
	// Each of the first two replies is relevant to one question, so the reply alone cannot decide.
	for i, question := range questions {
		scores := rewardtest.Group(t, scorer, &assay.Group{Prompt: []assay.Message{{Role: "user", Content: question}}, Rollouts: rollouts})
		relevant, irrelevant, empty, long := scores[i], scores[1-i], scores[2], scores[3]
		if relevant.Value == nil || irrelevant.Value == nil || empty.Value == nil {
			t.Fatalf("%s: %+v", question, scores)
		}
		if *relevant.Value < *irrelevant.Value+1 {
			t.Errorf("%s: the relevant reply got %v, and the other %v", question, *relevant.Value, *irrelevant.Value)
		}
		if long.Value != nil || !strings.Contains(long.Error, "too long") {
			t.Errorf("a reply beyond the model's 512 tokens got %+v", long)
		}
	}
}

func TestRewardModelBadSettings(t *testing.T) {
	refuses(t, func() reward.Settings { return new(RewardModel) }, judgetest.Env(t, new(mock.Server)), map[string]string{
		"{server: sglang}":                     "set template",
		"{server: llamacpp, template: chatml}": "remove template",
		"{server: ollama}":                     "vllm",
		"{template: alpaca}":                   "chatml",
		"{votes: 2}":                           "the same score each time",
		"{temperature: 0}":                     "remove temperature",
		"{temperature: 0.7}":                   "remove temperature",
		"{max_tokens: 512}":                    "remove max_tokens",
		"{max_tokens: 4096}":                   "remove max_tokens",
	})
}
