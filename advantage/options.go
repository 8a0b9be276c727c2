package advantage

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// Options choose an estimator. The zero value is unwhitened "gdpo" in verl's
// convention. An option that an estimator has no use for is ignored.
type Options struct {
	// Estimator is one of [Estimators].
	Estimator string
	// Convention is "verl", the default, or "trl". It decides the epsilons,
	// what a group of one gets, whether whitening counts tokens or rollouts,
	// and whether a sum takes a missing reward as the group's mean or as 0.
	Convention string
	// Whiten standardises the advantages over the batch. When nil it is on if
	// Estimator names "gdpo", "gd2po_hard", "gd2po_snr" or
	// "reinforce_pp_baseline", as published, and otherwise off.
	Whiten *bool
	// Tau is the least signal-to-noise ratio at which "gd2po_snr" keeps a
	// rollout in conflict. It is clamped to [0, 1]; nil means 0.8.
	Tau *float64
	// Scale says whose standard deviation "grpo" divides by: the "group"'s,
	// the default, or the "batch"'s.
	Scale string
	// MaxLength is the length in tokens at which the overlong penalty of
	// "dapo" reaches PenaltyFactor; 0 means 20480.
	MaxLength int
	// Buffer is how many tokens before MaxLength the penalty starts;
	// 0 means a fifth of MaxLength.
	Buffer int
	// PenaltyFactor scales the overlong penalty; nil means 1.
	PenaltyFactor *float64
	// FilterOn says which reward must vary for "dapo" to keep a group: the
	// "raw" one, the default, or the one "shaped" by the penalty.
	FilterOn string
	// MaxImbalance is the greatest |mean reward| at which "brpo" keeps a group;
	// nil means 0.6.
	MaxImbalance *float64
	// BalancePositions weights advantages against a judge's liking for one
	// position. With P as the share of the batch's [Group.Verdicts] that equal a
	// rollout's, clipped to [0.1, 0.9], it multiplies a positive advantage by
	// 0.5/P and divides a negative one by that. It follows any whitening.
	BalancePositions bool

	// UsePass asks for [Result.Passed]. A rollout passes if its value in
	// [Group.Pass] is above PassThreshold. Under Clip alone, its [Rollout.Reward]
	// is that value.
	UsePass       bool
	PassThreshold float64
	// Clip gives each rollout a [Clip], which grows with its advantage if this
	// is "signed", and with the size of its advantage if it is "magnitude".
	Clip string
	// ClipBase is the width before the two terms; nil means 0.2. ClipSignal and
	// ClipDifficulty are the most that each term adds; nil means 0.1.
	ClipBase, ClipSignal, ClipDifficulty *float64
}

// A method is what sets one estimator apart from the others.
type method struct {
	// decoupled methods standardise each reward before they add them up.
	decoupled bool
	whiten    bool
	// local turns what the rewards add up to into advantages within a group.
	local func(*Estimator, *tally)
}

var methods = map[string]method{
	"grpo":                  {local: (*Estimator).grpo},
	"dr_grpo":               {local: (*Estimator).centred},
	"rloo":                  {local: (*Estimator).rloo},
	"reinforce_pp_baseline": {local: (*Estimator).centred, whiten: true},
	"dapo":                  {local: (*Estimator).dapo},
	"brpo":                  {local: (*Estimator).brpo},
	"gdpo":                  {local: (*Estimator).centred, whiten: true, decoupled: true},
	"gd2po_hard":            {local: (*Estimator).gd2poHard, whiten: true, decoupled: true},
	"gd2po_snr":             {local: (*Estimator).gd2poSNR, whiten: true, decoupled: true},
}

// Estimators lists the names that [Options.Estimator] takes.
func Estimators() []string { return slices.Sorted(maps.Keys(methods)) }

// An Estimator turns rewards into advantages. It is safe for concurrent use.
type Estimator struct {
	method
	name    string
	weights []float64
	trl     bool
	eps     float64 // added to a standard deviation before dividing by it
	tau     float64

	batchScale bool
	balanced   bool

	maxLength, buffer int
	penaltyFactor     float64
	filterShaped      bool

	maxImbalance float64

	passByReward  bool
	passThreshold float64
	clip          *clipRule // nil for none
}

// New returns an estimator for groups with one reward for each weight.
// An error names the option at fault by its key in a recipe, such as max_length.
func New(o Options, weights []float64) (*Estimator, error) {
	e := &Estimator{
		name:          cmp.Or(o.Estimator, "gdpo"),
		weights:       slices.Clone(weights),
		trl:           o.Convention == "trl",
		eps:           1e-6,
		tau:           min(max(valueOr(o.Tau, 0.8), 0), 1),
		batchScale:    o.Estimator == "grpo" && o.Scale == "batch",
		balanced:      o.BalancePositions,
		maxLength:     cmp.Or(o.MaxLength, 20480),
		penaltyFactor: valueOr(o.PenaltyFactor, 1),
		filterShaped:  o.FilterOn == "shaped",
		maxImbalance:  valueOr(o.MaxImbalance, 0.6),
		passByReward:  o.UsePass,
		passThreshold: o.PassThreshold,
	}
	clip := clipRule{o.Clip == "magnitude", valueOr(o.ClipBase, 0.2), valueOr(o.ClipSignal, 0.1), valueOr(o.ClipDifficulty, 0.1)}
	if o.Clip != "" {
		e.clip = &clip
	}
	e.method = methods[e.name]
	e.whiten = valueOr(o.Whiten, e.whiten && o.Estimator != "")
	e.buffer = cmp.Or(o.Buffer, max(e.maxLength/5, 1))
	if e.trl {
		e.eps = 1e-4
	}

	err := cmp.Or(
		oneOf("estimator", o.Estimator, Estimators()...),
		oneOf("convention", o.Convention, "verl", "trl"),
		oneOf("scale", o.Scale, "group", "batch"),
		oneOf("filter_on", o.FilterOn, "raw", "shaped"),
		oneOf("clip", o.Clip, "signed", "magnitude"),
		share("clip_base", clip.base), share("clip_signal", clip.signal), share("clip_difficulty", clip.difficulty),
		require(!math.IsNaN(e.passThreshold), "pass_threshold is NaN"),
		require(!math.IsNaN(e.tau), "tau is NaN"),
		require(0 < e.buffer && e.buffer <= e.maxLength, "buffer is %d, want 1 to max_length, %d", e.buffer, e.maxLength),
		require(0 <= e.penaltyFactor && e.penaltyFactor <= MaxMagnitude, "penalty_factor is %v, want 0 to %v", e.penaltyFactor, MaxMagnitude),
		require(e.maxImbalance >= 0, "max_imbalance is %v, want 0 or more", e.maxImbalance),
		require(e.name != "brpo" || len(weights) == 1, "brpo passes one reward through, but there are %d; make the others gates", len(weights)),
		require(!e.batchScale || !e.whiten, "whitening would undo scale: batch; choose one"),
	)
	for k, w := range weights {
		err = cmp.Or(err, require(math.Abs(w) <= MaxMagnitude, "weight %d is %v, want at most ±%v", k, w, MaxMagnitude))
	}
	if err != nil {
		return nil, err
	}
	return e, nil
}

// Whitened reports whether advantages are standardised over the batch.
func (e *Estimator) Whitened() bool { return e.whiten }

// Decoupled reports whether each reward is standardised before they are added up.
func (e *Estimator) Decoupled() bool { return e.decoupled }

// String describes the estimator, as in "gd2po_snr, verl convention, whitened".
func (e *Estimator) String() string {
	s := e.name + ", verl convention"
	if e.trl {
		s = e.name + ", trl convention"
	}
	if e.whiten {
		s += ", whitened"
	}
	if e.balanced {
		s += ", positions balanced"
	}
	return s
}

func valueOr[T any](p *T, fallback T) T {
	if p == nil {
		return fallback
	}
	return *p
}

func oneOf(option, value string, valid ...string) error {
	return require(value == "" || slices.Contains(valid, value), "%s is %q, want one of %s", option, value, strings.Join(valid, ", "))
}

func share(option string, value float64) error {
	return require(0 <= value && value <= 1, "%s is %v, want 0 to 1", option, value)
}

func require(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}
