package dense

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
)

const (
	// batchSize is the most texts embedded in one request, and the most that every server takes by default.
	batchSize = 32
	// maxTextBytes is about 8,000 tokens of English. No more of a text is sent.
	maxTextBytes = 32 << 10
	// minTextBytes is the length from which a text is cut no further.
	minTextBytes = 32
)

// fit gets one result for each text from a model whose limit on tokens is
// unknown. A batch that is too long is halved, and a text that is too long on
// its own loses its last quarter, until the server takes it.
func fit[T any](ctx context.Context, texts []string, ask func(context.Context, []any) ([]T, error)) ([]T, error) {
	inputs := make([]any, len(texts))
	for i, text := range texts {
		if inputs[i] = prose.Start(text, maxTextBytes); text == "" {
			inputs[i] = "." // Some servers refuse a whole batch for one empty text.
		}
	}
	whole := func(ctx context.Context) ([]T, error) { return ask(ctx, inputs) }
	if len(texts) == 1 {
		return llm.OrShorter(ctx, len(texts[0]) > minTextBytes, whole, func() ([]T, error) {
			return fit(ctx, []string{prose.Start(texts[0], min(len(texts[0]), maxTextBytes)*3/4)}, ask)
		})
	}
	return llm.OrShorter(ctx, len(texts) > 1, whole, func() ([]T, error) {
		first, err := fit(ctx, texts[:len(texts)/2], ask)
		if err != nil {
			return nil, err
		}
		second, err := fit(ctx, texts[len(texts)/2:], ask)
		return slices.Concat(first, second), err
	})
}

// byIndex returns a response's n items in the order of the request, which
// servers do not keep. The list is under key, or is the response itself.
func byIndex(response any, key string, n int) ([]map[string]any, error) {
	if object, ok := response.(map[string]any); ok {
		response = object[key]
	}
	list, _ := response.([]any)
	if len(list) != n {
		return nil, fmt.Errorf("it has %d items under %s for %d texts", len(list), key, n)
	}
	items := make([]map[string]any, n)
	for at, v := range list {
		item, _ := v.(map[string]any)
		i, ok := finite(item["index"])
		if !ok || i != math.Trunc(i) || i < 0 || i >= float64(n) || items[int(i)] != nil {
			return nil, fmt.Errorf("%s[%d].index is absent, repeated or out of range", key, at)
		}
		items[int(i)] = item
	}
	return items, nil
}

func finite(v any) (float64, bool) {
	x, ok := assay.Number(v)
	return x, ok && !math.IsNaN(x) && !math.IsInf(x, 0)
}
