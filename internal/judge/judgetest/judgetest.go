// Package judgetest connects judges to the mock server, or to a real model, in tests.
package judgetest

import (
	"context"
	"regexp"
	"sync"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/reward/rewardtest"
	"github.com/assay/assay/internal/settings"
)

// Model returns a model with these recipe keys, closed when the test ends.
func Model(t testing.TB, label, yaml string, opts llm.Options) *llm.Model {
	t.Helper()
	var config llm.Config
	node, err := settings.Parse([]byte(yaml))
	if err == nil {
		err = node.Decode(&config)
	}
	if err != nil {
		t.Fatal(err)
	}
	m, err := llm.New(label, config, opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { m.Close() })
	return m
}

// Env returns a recipe's surroundings in which every model is the server,
// reached without a network or a cache. No rate of failures stops a run.
func Env(t testing.TB, server *mock.Server) reward.Env {
	t.Helper()
	return reward.Env{Name: "test", Model: func(name string) (*llm.Model, error) {
		return Model(t, name, "{url: 'http://mock/v1', max_failure_rate: 1, model: 'm"+name+"'}", llm.Options{Transport: server}), nil
	}}
}

// New builds a judge from settings that must be valid.
func New(t testing.TB, s reward.Settings, yaml string, server *mock.Server) assay.Scorer {
	t.Helper()
	scorer, err := rewardtest.Build(s, yaml, Env(t, server))
	if err != nil {
		t.Fatalf("settings %q: %v", yaml, err)
	}
	return scorer
}

var fence = regexp.MustCompile(`(?s)<data name="([^"]*)">\n(.*?)\n</data>`)

// Data returns the fenced texts of a request by name.
func Data(r *mock.Request) map[string]string {
	data := map[string]string{}
	for _, match := range fence.FindAllStringSubmatch(r.Prompt(), -1) {
		data[match[1]] = match[2]
	}
	return data
}

// A Cache is an [llm.Cache] in memory. The zero value is empty.
type Cache struct{ replies sync.Map }

// Get implements [llm.Cache].
func (c *Cache) Get(_ context.Context, key [32]byte) ([]byte, bool, error) {
	kept, found := c.replies.Load(key)
	reply, _ := kept.([]byte)
	return reply, found, nil
}

// Put implements [llm.Cache].
func (c *Cache) Put(_ context.Context, key [32]byte, reply []byte) error {
	c.replies.Store(key, reply)
	return nil
}
