package pointwise

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/settings"
)

// RewardModel gives the raw output of a scalar reward model. That has no
// lowest value, so an empty reply is sent like any other.
type RewardModel struct {
	judge.Panel
	Server   string `key:"server" default:"vllm" enum:"vllm,sglang,llamacpp" help:"What serves the model."`
	Template string `key:"template" enum:"chatml,llama3" help:"The chat template to apply here. SGLang needs one and llama.cpp takes none; without it, vLLM applies the model's own."`
}

// New implements [reward.Settings].
func (s *RewardModel) New(env reward.Env) (assay.Scorer, error) {
	if s.Server == "sglang" && s.Template == "" {
		return nil, settings.Errorf("server", "SGLang takes text, not messages; set template to chatml or llama3")
	}
	if s.Server == "llamacpp" && s.Template != "" {
		return nil, settings.Errorf("template", "llama.cpp joins the prompt and the reply as the model's file says; remove template")
	}
	if s.Votes > 1 {
		return nil, settings.Errorf("votes", "a reward model gives the same score each time; for a panel, list several under model")
	}
	if s.Temperature != nil {
		return nil, settings.Errorf("temperature", "a reward model samples nothing; remove temperature")
	}
	if s.MaxTokens != defaultMaxTokens {
		return nil, settings.Errorf("max_tokens", "a reward model writes no reply; remove max_tokens")
	}
	return s.Scorer(env, method(s.after).score)
}

func (s *RewardModel) after(g *assay.Group) (assessor, error) {
	var prompt []turn
	for _, m := range g.Prompt {
		if len(m.Images) > 0 {
			return nil, errors.New("unsupported prompt: it has images, and reward_model sends only text")
		}
		if m.Role == "assistant" {
			m.Content = judge.Response(&assay.Rollout{Text: m.Content, Messages: []assay.Message{m}})
		}
		prompt = append(prompt, newTurn(m.Role, m.Content))
	}
	return func(ctx context.Context, j judge.Juror, r *assay.Rollout) (assay.Score, error) {
		turns := append(slices.Clip(prompt), newTurn("assistant", judge.Response(r)))
		x, err := llm.Post(ctx, j.Model, s.route(), s.request(turns), s.read)
		return reward.Value(x, assay.Evidence{"reason": "the reward model's raw score"}), err
	}, nil
}

func (s *RewardModel) route() string {
	if s.Server == "llamacpp" {
		return "rerank"
	}
	// Not /v1/classify, whose softmax on SGLang gives a one-output model 1 every time.
	return "/classify"
}

// request asks for the score of the last turn.
func (s *RewardModel) request(turns []turn) map[string]any {
	switch {
	case s.Server == "llamacpp":
		reply := len(turns) - 1
		return map[string]any{"query": query(turns[:reply]), "documents": []any{turns[reply].content}}
	case s.Server == "sglang":
		return map[string]any{"text": []any{templates[s.Template].render(turns)}}
	case s.Template != "":
		return map[string]any{"input": templates[s.Template].render(turns), "use_activation": false}
	}
	messages := make([]any, len(turns))
	for i, t := range turns {
		messages[i] = map[string]any{"role": t.role, "content": t.content}
	}
	return map[string]any{"messages": messages, "use_activation": false}
}

func (s *RewardModel) read(response any) (float64, error) {
	score, place := last(member(first(member(response, "data")), "probs")), "data[0].probs"
	switch s.Server {
	case "sglang":
		score, place = first(member(first(response), "embedding")), "[0].embedding"
	case "llamacpp":
		score, place = member(first(member(response, "results")), "relevance_score"), "results[0].relevance_score"
	}
	x, ok := assay.Number(score)
	if !ok || math.IsNaN(x) || math.IsInf(x, 0) {
		return 0, errors.New("it has no finite number at " + place)
	}
	return x, nil
}

// member, first and last step into a JSON value, and give nil if they cannot.

func member(v any, key string) any {
	object, _ := v.(map[string]any)
	return object[key]
}

func first(v any) any {
	if list, _ := v.([]any); len(list) > 0 {
		return list[0]
	}
	return nil
}

func last(v any) any {
	if list, _ := v.([]any); len(list) > 0 {
		return list[len(list)-1]
	}
	return nil
}
