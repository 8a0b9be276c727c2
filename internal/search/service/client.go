package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/search"
	"github.com/assay/assay/internal/settings"
)

// tokenVariable names the bearer token that a client sends. It is not
// ASSAY_TOKEN, which guards our own servers and is no business of another's.
const tokenVariable = "ASSAY_SEARCH_TOKEN"

// A Client is a [search.Searcher] that asks a service, with a model's retries.
// It caches nothing, since a URL does not say which corpus is behind it.
type Client struct{ service *llm.Model }

// NewClient makes no request. A URL without a path stands for its /retrieve.
func NewClient(address string, opts llm.Options) (*Client, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("want a URL such as http://127.0.0.1:8000/retrieve")
	}
	if u.User != nil {
		return nil, errors.New("keep credentials out of the URL; put the token in " + tokenVariable)
	}
	if u.Path == "" || u.Path == "/" {
		u.Path = route
	}
	s := llm.Service{URLs: []string{u.String()}, KeyAdvice: "put its token in " + tokenVariable, Outage: 2 * time.Minute, MaxFailureRate: 0.5, Cache: "off"}
	if os.Getenv(tokenVariable) != "" {
		s.APIKeyEnv = tokenVariable
	}
	service, err := llm.NewService("the search service", s, opts)
	if err != nil {
		return nil, err
	}
	return &Client{service}, nil
}

// ForReward returns the client that a reward's key `search` names. The engine closes it.
func ForReward(env reward.Env, address string) (search.Searcher, error) {
	client, err := NewClient(address, llm.Options{Log: env.Log})
	if err != nil {
		return nil, settings.Errorf("search", "%v", err)
	}
	if env.Own != nil {
		env.Own(client)
	}
	return client, nil
}

// Close drops idle connections.
func (c *Client) Close() error { return c.service.Close() }

// Search implements [search.Searcher]. An error that concerns this query alone
// is an [*llm.Failure].
func (c *Client) Search(ctx context.Context, query string, k int) ([]search.Hit, error) {
	if strings.TrimSpace(query) == "" || k <= 0 {
		return nil, nil
	}
	hits, err := llm.Post(ctx, c.service, "", map[string]any{"queries": []any{query}, "topk": k, "return_scores": true}, readHits)
	return hits[:min(k, len(hits))], err
}

// readHits trusts the service's order, and drops a passage that it repeats. If
// its scores are absent or rise, as distances do, they become 1/rank.
func readHits(response any) ([]search.Hit, error) {
	object, _ := response.(map[string]any)
	lists, _ := object["result"].([]any)
	if len(lists) != 1 {
		return nil, errors.New(`want {"result": [[…]]}, with one list for the one query`)
	}
	items, ok := lists[0].([]any)
	if !ok {
		return nil, errors.New("result[0] is not a list")
	}
	var hits []search.Hit
	seen, scored := map[string]bool{}, true
	for i, item := range items {
		fields, _ := item.(map[string]any)
		if document, wrapped := fields["document"]; wrapped {
			item = document
		}
		p, err := passageOf(item)
		if err != nil {
			return nil, fmt.Errorf("result[0][%d] %w", i, err)
		}
		if seen[p.ID] {
			continue
		}
		score, ok := assay.Number(fields["score"])
		seen[p.ID], scored = true, scored && ok && !math.IsNaN(score) && !math.IsInf(score, 0)
		hits = append(hits, search.Hit{Passage: p, Score: score})
	}
	if !scored || !slices.IsSortedFunc(hits, func(a, b search.Hit) int { return cmp.Compare(b.Score, a.Score) }) {
		for i := range hits {
			hits[i].Score = 1 / float64(i+1)
		}
	}
	return hits, nil
}
