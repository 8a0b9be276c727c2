// Package kit holds a recipe's models and its sandbox.
//
// An engine has a kit of its own. A command that asks models itself, or builds
// several engines from one recipe, makes one and lends it, so that a model has
// one server, one limit on concurrency and one budget.
package kit

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/sandbox"
	"github.com/assay/assay/internal/settings"
)

// Options are as in the engine's. The zero value is ready to use.
type Options struct {
	Cache                   llm.Cache
	Log                     io.Writer
	DryRun, AllowUnconfined bool
}

// A Kit makes its sandbox, and any model from the environment, when first asked.
// It is safe for concurrent use.
type Kit struct {
	opts Options

	mu        sync.Mutex
	stocked   bool
	dir       string
	models    []*Model
	boxConfig settings.Node
	box       *sandbox.Sandbox
}

// A Model is one entry under `models`.
type Model struct {
	*llm.Model
	// Identity names its weights, wherever they are served.
	Identity string
}

// New returns an empty kit.
func New(opts Options) *Kit { return &Kit{opts: opts} }

// CheckKeys finds an unknown key in a recipe's models or sandbox, used or not.
func CheckKeys(recipe settings.Node) error {
	models, err := recipe.Get("models").Entries()
	for _, model := range models {
		err = cmp.Or(err, model.CheckKeys(new(llm.Config)))
	}
	return cmp.Or(err, recipe.Get("sandbox").CheckKeys(new(sandbox.Config)))
}

// Stock takes the models and the sandbox of a recipe whose files are relative
// to dir. Only the first call has an effect.
func (k *Kit) Stock(recipe settings.Node, dir string) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.stocked {
		return nil
	}
	k.stocked, k.dir, k.boxConfig = true, dir, recipe.Get("sandbox")
	// An expanded api_key_env would be the key itself.
	node, err := recipe.Get("models").Expand("api_key_env")
	if err != nil {
		return err
	}
	entries, err := node.Entries()
	for _, entry := range entries {
		if _, err := k.add(entry.Key, entry); err != nil {
			return entry.Locate(err)
		}
	}
	return err
}

func (k *Kit) path(name string) string { return reward.Path(k.dir, name) }

func (k *Kit) add(name string, node settings.Node) (*Model, error) {
	var config llm.Config
	if err := node.Decode(&config); err != nil {
		return nil, err
	}
	identity := cmp.Or(config.Name, config.GGUF, os.Getenv("OPENAI_MODEL"))
	if config.Revision != "" {
		identity += "@" + config.Revision
	}
	for _, file := range []*string{&config.GGUF, &config.Projector} {
		if _, err := os.Stat(k.path(*file)); *file != "" && err == nil {
			*file = k.path(*file)
		}
	}
	if k.opts.DryRun {
		config.Budget, config.MaxFailureRate = llm.Budget{}, 1
	}
	client, err := llm.New(name, config, k.ClientOptions())
	if err != nil {
		return nil, err
	}
	k.models = append(k.models, &Model{Model: client, Identity: identity})
	return k.models[len(k.models)-1], nil
}

// ClientOptions are those of the kit's models, for another client to share.
func (k *Kit) ClientOptions() llm.Options {
	if k.opts.DryRun {
		// Made-up replies let the calls that depend on a reply be counted too.
		return llm.Options{Cache: &overlay{under: k.opts.Cache}, Log: k.opts.Log, Transport: &mock.Server{Lenient: true}}
	}
	return llm.Options{Cache: k.opts.Cache, Log: k.opts.Log}
}

// Model finds a model by name; "" means the only one. With none in the recipe,
// the environment supplies one under whatever name is first asked for.
func (k *Kit) Model(name string) (*Model, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	names := make([]string, len(k.models))
	for i, m := range k.models {
		names[i] = m.Label()
	}
	switch i := slices.Index(names, name); {
	case i >= 0:
		return k.models[i], nil
	case len(names) == 0:
		m, err := k.add(cmp.Or(name, "judge"), settings.Node{})
		if problem, ok := errors.AsType[*settings.Error](err); ok {
			err = settings.Errorf("model", "%s", problem.Problem)
		}
		return m, err
	case name != "":
		return nil, settings.Errorf("model", "there is no %.60q under models; %s", name, settings.Suggest(name, names))
	case len(names) > 1:
		return nil, settings.Errorf("model", "required when there are several models; use one of %s", strings.Join(names, ", "))
	}
	return k.models[0], nil
}

// Models returns the models so far, in the recipe's order.
func (k *Kit) Models() []*Model {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Clone(k.models)
}

// Usage says what each model has been asked so far.
func (k *Kit) Usage() (all []assay.ModelSummary) {
	for _, m := range k.Models() {
		u := m.Usage()
		all = append(all, assay.ModelSummary{
			Name: m.Label(), Calls: u.Calls, Reused: u.Reused, Failed: u.Failed, Faults: u.Faults,
			InputTokens: u.InputTokens, CachedTokens: u.CachedTokens, OutputTokens: u.OutputTokens, Cost: u.Cost,
			BudgetSpent: m.Spent(),
		})
	}
	return all
}

// Sandbox returns the one sandbox, which may not have been started.
func (k *Kit) Sandbox() (*sandbox.Sandbox, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.box != nil {
		return k.box, nil
	}
	var config sandbox.Config
	node, err := k.boxConfig.Expand("api_key_env")
	if err == nil {
		err = node.Decode(&config)
	}
	if err == nil && strings.Contains(config.Python, "/") {
		config.Python, err = filepath.Abs(k.path(config.Python))
	}
	for i := 0; i < len(config.Read) && err == nil; i++ {
		config.Read[i], err = filepath.Abs(k.path(config.Read[i]))
	}
	if err != nil {
		return nil, err
	}
	if k.box, err = sandbox.New(config, sandbox.Options{AllowUnconfined: k.opts.AllowUnconfined, Log: k.opts.Log}); err != nil {
		return nil, node.Locate(err)
	}
	return k.box, nil
}

// Close stops the processes that the kit started.
func (k *Kit) Close() (err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, m := range k.models {
		err = errors.Join(err, m.Close())
	}
	if k.box != nil {
		err = errors.Join(err, k.box.Close())
	}
	return err
}
