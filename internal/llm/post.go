package llm

import (
	"cmp"
	"context"
	"maps"
	"sync/atomic"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/prose"
)

// Post sends JSON to a route other than chat, such as "embeddings" under the
// base URL or "/classify" beside it, with the same cache, retries and limits
// as [Ask]. The model's name and its `body` fields are added to the request.
// Read receives the response in the types of package jsonx.
func Post[T any](ctx context.Context, m *Model, path string, body map[string]any, read func(response any) (T, error)) (T, error) {
	var result T
	c := &post{route: path, body: body, config: &m.config, lastGood: &m.lastGood, accept: func(response any) error {
		value, err := read(response)
		if err == nil {
			result = value
		}
		return err
	}}
	err := m.do(ctx, c)
	return result, err
}

// A post is a call whose request cannot be varied.
type post struct {
	route    string
	body     map[string]any
	config   *Config
	accept   func(any) error
	lastGood *atomic.Pointer[post]
}

func (p *post) path() string { return p.route }

func (*post) sample() int { return 0 }

func (*post) hasSchema() bool { return false }

func (p *post) appendBody(b []byte, name string, _ quirks) []byte {
	body := maps.Clone(p.body)
	if name != "" {
		body["model"] = name
	}
	extra, _ := p.config.Body.(map[string]any)
	maps.Copy(body, extra)
	maps.DeleteFunc(body, func(key string, v any) bool {
		_, configured := extra[key]
		return configured && v == nil
	})
	return jsonx.Append(b, body)
}

func (p *post) receive(body []byte) ([]byte, Usage, *fault) {
	response, err := jsonx.Parse(string(body))
	if err != nil {
		return nil, Usage{}, &fault{Failure: Failure{Cause: causeServer, Detail: "status 200 without JSON: " + err.Error()}, remedy: resend}
	}
	usage := Usage{InputTokens: len(p.appendBody(nil, "", 0)) / 4}
	if object, ok := response.(map[string]any); ok {
		counts, _ := object["usage"].(map[string]any)
		if n, ok := assay.Number(counts["prompt_tokens"]); ok && n > 0 {
			usage.InputTokens = int(n)
		}
	}
	if err := p.accept(response); err != nil {
		return nil, usage, &fault{Failure: Failure{Cause: causeUnusable, Detail: err.Error(), Reply: prose.Shorten(string(body), 500)}, remedy: reask}
	}
	p.lastGood.Store(p)
	return body, usage, nil
}

func (p *post) restore(cached []byte) error {
	response, err := jsonx.Parse(string(cached))
	if err != nil {
		return err
	}
	return p.accept(response)
}

// ping repeats the last request that worked, or else this one.
func (p *post) ping() call {
	known := *cmp.Or(p.lastGood.Load(), p)
	known.accept = func(any) error { return nil }
	return &known
}
