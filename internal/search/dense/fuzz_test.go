package dense

import (
	"math"
	"strings"
	"testing"

	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/llm/mock"
)

func FuzzEmbeddings(f *testing.F) {
	f.Add(`{"data": [{"index": 1, "embedding": [3, 4]}, {"index": 0, "embedding": [0, -1e-100]}]}`)
	f.Add(`{"data": [{"index": 0, "embedding": [1e-162, 3e-162]}, {"index": 1, "embedding": [1, 0]}]}`)
	f.Add(`{"data": [{"index": 0, "embedding": [1e308, 1e308]}, {"index": 1, "embedding": [[1, 0]]}]}`)
	f.Add(`[{"index": 0, "embedding": [0, 0]}, {"index": 0, "embedding": [NaN]}]`)
	f.Fuzz(func(t *testing.T, body string) {
		response, _ := jsonx.Parse(body)
		vectors, err := readVectors(response, 2, 2)
		if err == nil && len(vectors) != 2 {
			t.Errorf("got %v for two texts", vectors)
		}
		for _, v := range vectors {
			if len(v) != 2 || !(math.Abs(dot(v, v)-1) < 1e-5) {
				t.Errorf("%v is no unit vector of two dimensions", v)
			}
		}
	})
}

func FuzzRerank(f *testing.F) {
	f.Add(`{"results": [{"index": 1, "relevance_score": -2}, {"index": 0, "relevance_score": "0.5"}]}`)
	f.Add(`[{"index": 0, "score": 1}, {"index": 1, "score": Infinity}]`)
	f.Add(`{"results": [{"index": 0.5, "score": 1}, {"index": 2}]}`)
	f.Fuzz(func(t *testing.T, body string) {
		response, _ := jsonx.Parse(body)
		scores, err := readScores(response, 2)
		if err == nil && (len(scores) != 2 || math.IsNaN(scores[0]*0+scores[1]*0)) {
			t.Errorf("got %v, want two finite scores", scores)
		}
	})
}

// vast is a corpus too large to hold.
type vast struct{ texts }

func (vast) Len() int { return 1<<29 + 1 }

func TestAnIndexOver8GiBIsRefusedBeforeItIsMade(t *testing.T) {
	server := &mock.Server{Embed: func(string) []float64 { return []float64{1, 0, 0, 0} }}
	if _, err := Build(t.Context(), vast{}, Embedder{Model: model(t, server)}, func() {}); err == nil || !strings.Contains(err.Error(), "8 GiB") {
		t.Errorf("got %v", err)
	}
}
