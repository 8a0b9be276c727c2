package engine_test

import (
	"fmt"
	"net/http/httptest"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/llm/mock"
)

func TestShapedRubricMarksCutOffWrong(t *testing.T) {
	server := httptest.NewServer(&mock.Server{Script: func(*mock.Request) mock.Reply {
		return mock.Reply{JSON: map[string]any{"item1": map[string]any{"reason": "r", "grade": "yes"}}}
	}})
	defer server.Close()
	for _, keys := range []string{"stretch: 1", "stretch: 2", "dead_zone: 0.1"} {
		recipe := fmt.Sprintf("{truncated: wrong, models: {judge: {url: %q, model: m}}, rewards: {q: {type: rubric, criteria: [It helps.], %s}}}", server.URL, keys)
		e, err := engine.New("", []byte(recipe), engine.Options{})
		if err != nil {
			t.Fatal(err)
		}
		results, err := e.Score(t.Context(), []*assay.Group{{Rollouts: []assay.Rollout{{Text: "whole"}, {Text: "cut", FinishReason: "length"}}}})
		if e.Close(); err != nil {
			t.Fatal(err)
		}
		for i, want := range []float64{1, 0} {
			if got := results[0].Rollouts[i]; got.Reward == nil || *got.Reward != want {
				t.Errorf("%s, rollout %d: got %+v, want %v", keys, i, got, want)
			}
		}
	}
}
