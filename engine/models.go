package engine

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/settings"
)

// A model is one entry under `models`.
type model struct {
	*llm.Model
	// scalar is the reward that uses it, if it gives numbers and not chat.
	scalar assay.Scorer
	// identity names its weights, wherever they are served.
	identity string
}

func (b *builder) buildModels(node settings.Node) error {
	// An expanded api_key_env would be the key itself.
	node, err := node.Expand("api_key_env")
	if err != nil {
		return err
	}
	entries, err := node.Entries()
	for _, entry := range entries {
		if _, err := b.addModel(entry.Key, entry); err != nil {
			return entry.Locate(err)
		}
	}
	return err
}

func (b *builder) addModel(name string, node settings.Node) (*model, error) {
	var config llm.Config
	if err := node.Decode(&config); err != nil {
		return nil, err
	}
	identity := cmp.Or(config.Name, config.GGUF, os.Getenv("OPENAI_MODEL"))
	if config.Revision != "" {
		identity += "@" + config.Revision
	}
	if beside := (reward.Env{Dir: b.dir}).Path(config.GGUF); config.GGUF != "" {
		if _, err := os.Stat(beside); err == nil {
			config.GGUF = beside
		}
	}
	if b.opts.DryRun {
		config.Budget, config.MaxFailureRate = llm.Budget{}, 1
	}
	client, err := llm.New(name, config, b.clientOptions())
	if err != nil {
		return nil, err
	}
	b.models, b.queues = append(b.models, &model{Model: client, identity: identity}), append(b.queues, client)
	return b.models[len(b.models)-1], nil
}

func (b *builder) clientOptions() llm.Options {
	if b.opts.DryRun {
		// Made-up replies let the calls that depend on a reply be counted too.
		return llm.Options{Cache: &overlay{under: b.opts.Cache}, Log: b.opts.Log, Transport: &mock.Server{Lenient: true}}
	}
	return llm.Options{Cache: b.opts.Cache, Log: b.opts.Log}
}

// model finds the model that a reward names. With none in the recipe, the
// environment supplies one under whatever name is first asked for.
func (b *builder) model(name string) (*model, error) {
	names := make([]string, len(b.models))
	for i, m := range b.models {
		names[i] = m.Label()
	}
	switch i := slices.Index(names, name); {
	case i >= 0:
		return b.models[i], nil
	case len(names) == 0:
		m, err := b.addModel(cmp.Or(name, "judge"), settings.Node{})
		if problem, ok := errors.AsType[*settings.Error](err); ok {
			err = settings.Errorf("model", "%s", problem.Problem)
		}
		return m, err
	case name != "":
		return nil, settings.Errorf("model", "there is no %.60q under models; %s", name, settings.Suggest(name, names))
	case len(names) > 1:
		return nil, settings.Errorf("model", "required when there are several models; use one of %s", strings.Join(names, ", "))
	}
	return b.models[0], nil
}

// An overlay is a cache that keeps new replies to itself.
type overlay struct {
	under Cache // may be nil
	added sync.Map
}

func (o *overlay) Get(ctx context.Context, key [32]byte) ([]byte, bool, error) {
	if reply, ok := o.added.Load(key); ok || o.under == nil {
		text, _ := reply.([]byte)
		return text, ok, nil
	}
	return o.under.Get(ctx, key)
}

func (o *overlay) Put(_ context.Context, key [32]byte, reply []byte) error {
	o.added.Store(key, reply)
	return nil
}

// Usage says what each model has been asked so far, also after a failed run.
func (e *Engine) Usage() []ModelSummary {
	var all []ModelSummary
	for _, m := range e.models {
		u := m.Usage()
		all = append(all, ModelSummary{
			Name: m.Label(), Calls: u.Calls, Reused: u.Reused, Failed: u.Failed, Faults: u.Faults,
			InputTokens: u.InputTokens, CachedTokens: u.CachedTokens, OutputTokens: u.OutputTokens, Cost: u.Cost,
		})
	}
	return all
}
