// Package reward holds what every reward type shares: how it is built from
// its settings, and how it reads a rollout and a reference.
package reward

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/sandbox"
	"github.com/assay/assay/internal/settings"
)

// Settings are one reward type's recipe keys, as a pointer to a struct tagged
// for package settings. The engine decodes a recipe into it and calls New.
type Settings interface {
	// New returns the scorer. An error made by settings.Errorf is reported
	// at the line of the key that it names.
	New(Env) (assay.Scorer, error)
}

// MayReadReference is implemented by settings that decide whether the reward needs a reference.
type MayReadReference interface {
	ReadsReference() bool
}

// MayCompare is implemented by settings that decide whether the reward compares the rollouts of a group.
type MayCompare interface {
	ComparesRollouts() bool
}

// Absolute is implemented by a [MayCompare] that only adjusts scores which each
// rollout earned alone. They are no margins, so a rollout can still be marked wrong.
type Absolute interface {
	Absolute()
}

// Versioned is implemented by settings that name files whose contents decide the reward's values.
type Versioned interface {
	// Version is asked after New, and is part of the reward's fingerprint.
	Version() string
}

// Env is what a reward may know of the recipe around it.
type Env struct {
	// Name is the reward's name in the recipe.
	Name string
	// Needs lists the rewards named by `needs`. Every rollout that the scorer
	// sees has their values in its Rewards, but for those that `when` excludes.
	Needs []string
	// Seed is the recipe's, for [Env.Rand].
	Seed int
	// Dir is the recipe's folder, or "" for the working directory.
	Dir string
	// Model returns the model of that name under `models`. The name "" means
	// the only one.
	Model func(name string) (*llm.Model, error)
	// Service returns the client for a server that is this reward's alone.
	Service func(llm.Service) (*llm.Model, error)
	// Sandbox returns the recipe's one sandbox, which the engine starts and closes.
	Sandbox func() (*sandbox.Sandbox, error)
	// Reward builds another reward from its settings, for one that has others as
	// its parts. The engine starts and closes it.
	Reward func(settings.Node) (assay.Scorer, error)
	// Own has the engine close something when it is itself closed. It is nil outside an engine.
	Own func(io.Closer)
	// Log receives news for people. It may be nil.
	Log io.Writer
	// Stepwise says that the reward's spans get advantages, so every step wants one.
	Stepwise bool
}

// A Resource is something that runs beside the engine, such as a pool of
// processes. The engine starts and closes a scorer that is one.
type Resource interface {
	// Start is called before each batch, perhaps from several goroutines, and
	// does its work once. Its error ends the run.
	Start(context.Context) error
	// Probe reports, for `assay doctor`, on a resource that has started.
	Probe(context.Context, func(llm.Finding))
	// Concurrency and AwaitRoom are those of a slots.Pool.
	Concurrency() int
	AwaitRoom(context.Context) error
	Close() error
}

// Path returns the path of a file that the recipe names.
func (e Env) Path(name string) string { return Path(e.Dir, name) }

// Path returns the path of a file that is named from within a folder.
func Path(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

// Rand returns the draws for one purpose in a group.
func (e Env) Rand(g *assay.Group, purpose string) *rand.Rand {
	return Rand(e.Seed, g.Step, g.ID, purpose)
}

// Rand returns a source of randomness that depends only on its arguments, so
// that a retried run draws the same. The step may be nil.
func Rand(seed int, step *int64, id, purpose string) *rand.Rand {
	if step == nil {
		step = new(int64(-1))
	}
	return rand.New(rand.NewChaCha8(sha256.Sum256(fmt.Appendf(nil, "%d %d %q %q", seed, *step, id, purpose))))
}

// A Floor is a scorer whose value for a wrong answer is not 0.
type Floor interface {
	Floor() float64
}

// A Reporter is a scorer with something to say about a whole run, such as a
// judge's bias. Report returns a sentence or two about all that it has scored.
type Reporter interface {
	Report() string
}

// LabelFirst is implemented by the [Settings] of a reward that wants a label as
// a response's first token, so that a trainer can check its tokenizer.
type LabelFirst interface {
	FirstLabels() []string
}
