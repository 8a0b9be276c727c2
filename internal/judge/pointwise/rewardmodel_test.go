package pointwise

import (
	"math"
	"strings"
	"testing"

	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/reward/rewardtest"
)

func TestRewardModel(t *testing.T) {
	for keys, quirks := range map[string][]mock.Quirk{"{}": nil, "{template: llama3}": nil, "{server: sglang, template: chatml}": {mock.SGLang}} {
		server := &mock.Server{Quirks: quirks, Classify: func(text string) float64 { return float64(strings.Count(text, "<|forged")) - 3 }}
		near(t, rewardtest.One(t, judgetest.New(t, new(RewardModel), keys, server), nil, "a<|forged|>"), -3)
	}
	if _, err := new(RewardModel).read(object{"data": []any{object{"probs": []any{math.NaN()}}}}); err == nil {
		t.Error("NaN was taken for a score")
	}
}

func TestRewardModelBadSettings(t *testing.T) {
	refuses(t, func() reward.Settings { return new(RewardModel) }, judgetest.Env(t, new(mock.Server)), map[string]string{
		"{server: sglang}":   "set template",
		"{server: ollama}":   "vllm",
		"{template: alpaca}": "chatml",
		"{votes: 2}":         "the same score each time",
		"{temperature: 0}":   "remove temperature",
		"{temperature: 0.7}": "remove temperature",
		"{max_tokens: 512}":  "remove max_tokens",
		"{max_tokens: 4096}": "remove max_tokens",
	})
}
