package steps

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/assay/assay"
)

// A Damage is what the corruption experiment does to a fact.
type Damage string

// The kinds of damage.
const (
	Drop Damage = "drop" // removes it
	Flip Damage = "flip" // changes one of its numbers or, with none, a comparison
)

// Ratios are the shares of facts that the experiment hits, from the clean run up.
var Ratios = [...]float64{0, 0.1, 0.2, 0.4, 0.6, 0.8, 1}

// An Experiment scores the same groups several times with damaged facts. It
// keeps what was extracted, so that all its trials start from the same facts
// even without a cache. The zero value is ready to use.
type Experiment struct {
	scenes sync.Map // of func() (scene, error), by extraction
}

type extraction struct {
	by     *scorer
	prompt [sha256.Size]byte
}

// A Trial is one run of an [Experiment]. It travels in a context and not in
// a recipe, so that no training run can be left with it on.
type Trial struct {
	experiment     *Experiment
	damage         Damage
	ratio          float64
	items, changed atomic.Int64
}

type trialKey struct{}

// Trial returns a context under which each fact is hit with a probability of ratio.
func (e *Experiment) Trial(ctx context.Context, damage Damage, ratio float64) (context.Context, *Trial) {
	t := &Trial{experiment: e, damage: damage, ratio: ratio}
	return context.WithValue(ctx, trialKey{}, t), t
}

// Facts counts those that the trial has met, and those that it really changed.
// A flip may find nothing to change, or land on the value that it started from.
func (t *Trial) Facts() (all, changed int) { return int(t.items.Load()), int(t.changed.Load()) }

// look returns a group's scene, as any trial leaves it.
func (s *scorer) look(ctx context.Context, g *assay.Group) (scene, error) {
	t, ok := ctx.Value(trialKey{}).(*Trial)
	if !ok {
		return s.extract(ctx, g.Prompt)
	}
	key := extraction{s, sha256.Sum256(fmt.Appendf(nil, "%q", g.Prompt))}
	once, _ := t.experiment.scenes.LoadOrStore(key, sync.OnceValues(func() (scene, error) { return s.extract(ctx, g.Prompt) }))
	clean, err := once.(func() (scene, error))()
	if err != nil {
		return nil, err
	}
	item := 0
	return clean.corrupted(func(text string) (string, bool) {
		// The ratio is no part of the key, so what one ratio hits, every higher one hits alike.
		item++
		rng := s.env.Rand(g, fmt.Sprint("corrupt ", item))
		if t.items.Add(1); rng.Float64() >= t.ratio {
			return text, true
		}
		flipped := flip(text, rng)
		if t.damage == Drop || flipped != text {
			t.changed.Add(1)
		}
		return flipped, t.damage != Drop
	}), nil
}

var (
	// A digit that ends a name, such as Q1, is no number.
	anyNumber     = regexp.MustCompile(`(?:\B-)?\b(?:\d{1,3}(?:,\d{3})+\b|\d+)(?:\.\d+)?`)
	anyComparison = regexp.MustCompile(`[<>!]=|[<>=]`)
)

// flip changes one number v to v·f + d or, if there is none, one comparison to another.
func flip(text string, rng *rand.Rand) string {
	if places := anyNumber.FindAllStringIndex(text, -1); places != nil {
		at := pick(rng, places...)
		old := text[at[0]:at[1]]
		v, _ := number(old)
		// The conversion keeps the result the same on processors that fuse the two operations.
		x := float64(v*pick(rng, 0.5, 0.8, 1.2, 1.5, 2)) + pick(rng, -2.0, -1, 1, 2)
		if v == 0 {
			x = pick(rng, 1.0, 2, 3, 5, 10)
		}
		_, decimals, _ := strings.Cut(old, ".")
		if decimals == "" {
			x = float64(int64(math.Round(x)))
		}
		if x == v {
			return text
		}
		return text[:at[0]] + strconv.FormatFloat(x, 'f', len(decimals), 64) + text[at[1]:]
	}
	if places := anyComparison.FindAllStringIndex(text, -1); places != nil {
		at := pick(rng, places...)
		others := slices.DeleteFunc([]string{"<", ">", "<=", ">=", "=", "!="}, func(op string) bool { return op == text[at[0]:at[1]] })
		return text[:at[0]] + pick(rng, others...) + text[at[1]:]
	}
	return text
}

func pick[T any](rng *rand.Rand, among ...T) T { return among[rng.IntN(len(among))] }
