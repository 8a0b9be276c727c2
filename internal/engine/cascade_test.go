package engine_test

import (
	"math"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/llm/mock"
)

func TestGradeCascade(t *testing.T) {
	var handedOver atomic.Int64
	server := httptest.NewServer(&mock.Server{Script: func(r *mock.Request) mock.Reply {
		switch {
		case strings.Contains(string(r.Body), `"big-one"`):
			handedOver.Add(1)
			return mock.Reply{Content: "1", Logprobs: map[string]float64{"1": 0}}
		case strings.Contains(r.Prompt(), "PLAIN"):
			return mock.Reply{Content: "4", Logprobs: map[string]float64{"4": 0}}
		}
		return mock.Reply{Content: "4", Logprobs: map[string]float64{"4": math.Log(0.55), "0": math.Log(0.45)}}
	}})
	defer server.Close()
	t.Setenv("OPENAI_BASE_URL", server.URL)
	t.Setenv("OPENAI_MODEL", "big-one")
	t.Setenv("SMALL_MODEL", "little-one")
	e, err := engine.Load("grade-cascade", engine.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	results, err := e.Score(t.Context(), []*assay.Group{{Rollouts: []assay.Rollout{{Text: "PLAIN"}, {Text: "SUBTLE"}}}})
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []float64{1, 0.25} {
		if got := results[0].Rollouts[i]; got.Reward == nil || *got.Reward != want {
			t.Errorf("rollout %d: got %+v, want %v", i, got, want)
		}
	}
	if n := handedOver.Load(); n != 1 {
		t.Errorf("the large model was asked %d times, want once", n)
	}
}
