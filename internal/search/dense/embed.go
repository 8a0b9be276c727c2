package dense

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/assay/assay/internal/llm"
)

// An Embedder is a model behind OpenAI's embeddings route.
type Embedder struct {
	Model *llm.Model
	// The prefixes go before each text, for a model such as E5 that was trained with them.
	QueryPrefix, PassagePrefix string
}

// embed returns a vector of length 1 for each text. Each must have so many
// dimensions, unless that is 0.
func (e Embedder) embed(ctx context.Context, dimensions int, texts ...string) ([][]float32, error) {
	return fit(ctx, texts, func(ctx context.Context, inputs []any) ([][]float32, error) {
		return llm.Post(ctx, e.Model, "embeddings", map[string]any{"input": inputs}, func(response any) ([][]float32, error) {
			return readVectors(response, len(inputs), dimensions)
		})
	})
}

func readVectors(response any, n, dimensions int) ([][]float32, error) {
	items, err := byIndex(response, "data", n)
	if err != nil {
		return nil, err
	}
	vectors := make([][]float32, n)
	for i, item := range items {
		if vectors[i], err = unit(item["embedding"]); err != nil {
			return nil, fmt.Errorf("embedding %d %w", i, err)
		}
		if dimensions > 0 && len(vectors[i]) != dimensions {
			return nil, fmt.Errorf("embedding %d has %d dimensions, and the others %d", i, len(vectors[i]), dimensions)
		}
	}
	return vectors, nil
}

// unit scales a list of numbers to length 1, so that a dot product is a cosine.
func unit(v any) ([]float32, error) {
	list, _ := v.([]any)
	var squares float64
	for _, item := range list {
		x, ok := finite(item)
		if !ok {
			return nil, errors.New("is not a flat list of finite numbers; check that the server pools the tokens")
		}
		squares += x * x
	}
	if squares < 1e-300 || math.IsInf(squares, 0) { // smaller squares lose their digits
		return nil, errors.New("is absent, all zero or too large")
	}
	vector, length := make([]float32, len(list)), math.Sqrt(squares)
	for i, item := range list {
		x, _ := finite(item)
		vector[i] = float32(x / length)
	}
	return vector, nil
}

// dot keeps four sums, so that the processor can overlap the additions.
func dot(a, b []float32) float64 {
	var s0, s1, s2, s3 float32
	for ; len(a) >= 4 && len(b) >= 4; a, b = a[4:], b[4:] {
		s0 += a[0] * b[0]
		s1 += a[1] * b[1]
		s2 += a[2] * b[2]
		s3 += a[3] * b[3]
	}
	for i, x := range a {
		s0 += x * b[i]
	}
	return float64(s0 + s1 + s2 + s3)
}
