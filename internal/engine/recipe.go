package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/advantage"
	"github.com/assay/assay/internal/kit"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/settings"
	"github.com/assay/assay/internal/verify"
)

// A RecipeError is a fault in a recipe, or a recipe that cannot be found.
type RecipeError struct {
	// Recipe is the file or name, and Line the line in it, or 0.
	Recipe string
	Line   int
	// Problem names the key, what was found and what to try.
	Problem string
}

func (e *RecipeError) Error() string {
	if e.Line == 0 {
		return e.Recipe + ": " + e.Problem
	}
	return fmt.Sprintf("%s:%d: %s", e.Recipe, e.Line, e.Problem)
}

// New builds an engine from a recipe in YAML or JSON. The name is for errors,
// which are of type [*RecipeError].
// Files that it names are relative to the working directory.
func New(name string, recipe []byte, opts Options) (*Engine, error) {
	return newEngine(name, "", recipe, opts)
}

func newEngine(name, dir string, recipe []byte, opts Options) (*Engine, error) {
	b := builder{name: name, dir: dir, opts: opts, types: slices.Clone(rewardTypes), Engine: &Engine{
		recipe: recipe, run: opts.Run, progress: opts.Progress, onWarning: opts.Warn, replay: opts.Replay,
		kit: opts.Kit, borrowed: opts.Kit != nil, scalar: map[*kit.Model]assay.Scorer{},
	}}
	if !b.borrowed {
		b.kit = kit.New(kit.Options{Cache: opts.Cache, Log: opts.Log, DryRun: opts.DryRun, AllowUnconfined: opts.AllowUnconfined})
	}
	for _, typeName := range slices.Sorted(maps.Keys(opts.Types)) {
		own := func() reward.Settings { return &supplied{opts.Types[typeName]} }
		b.types = slices.Insert(b.types, 0, rewardType{name: typeName, settings: own, traits: judgesAnswer})
	}
	if err := b.build(recipe); err != nil {
		return nil, recipeError(name, err)
	}
	for _, m := range b.kit.Models() {
		b.queues = append(b.queues, m)
	}
	b.arithmetic = b.withGivenRewards()
	return b.Engine, nil
}

// A builder assembles an Engine.
type builder struct {
	*Engine
	name  string
	opts  Options
	dir   string
	seed  int
	types []rewardType
}

func recipeError(name string, err error) error {
	failure := &RecipeError{Recipe: name, Problem: err.Error()}
	if located, ok := errors.AsType[*settings.Error](err); ok {
		failure.Line = located.Line
	}
	return failure
}

func (b *builder) warn(format string, args ...any) {
	b.warnings = append(b.warnings, fmt.Sprintf(format, args...))
}

func (b *builder) build(recipe []byte) error {
	root, err := settings.Parse(recipe)
	if err != nil {
		return err
	}
	var keys recipeKeys
	if err := root.Decode(&keys); err != nil {
		return err
	}
	b.prefilled, b.truncated = keys.Thinking == "prefilled", keys.Truncated
	b.seed = keys.Seed
	b.objectives = Objectives{keys.Advantage.PassReward, keys.Advantage.Clip, keys.Advantage.SpanReward, keys.Advantage.BalancePositions}
	if !b.replay {
		if err := b.kit.Stock(root, b.dir); err != nil {
			return err
		}
	}

	entries, err := keys.Rewards.Entries()
	if err != nil {
		return err
	}
	if len(entries) == 0 {
		return keys.Rewards.Errorf("name at least one reward, as in {correct: {type: math}}")
	}
	var weights []float64
	for _, entry := range entries {
		c, err := b.column(entry)
		if err != nil {
			return err
		}
		if b.columns = append(b.columns, c); !c.gate {
			weights = append(weights, c.weight)
		}
	}
	if err := b.schedule(entries); err != nil {
		return err
	}
	if err := b.buildEstimator(root.Get("advantage"), keys.Advantage, weights); err != nil {
		return err
	}
	return b.buildWeigher(root.Get("weighting"), keys.Weighting, keys.Advantage.options())
}

func (b *builder) buildEstimator(node settings.Node, keys advantageKeys, weights []float64) (err error) {
	for _, key := range slices.Sorted(maps.Keys(estimatorOf)) {
		if node.Get(key).Present() && keys.Estimator != estimatorOf[key] {
			b.warn("advantage.%s has no effect: only the estimator %s reads it.", key, estimatorOf[key])
		}
	}
	if keys.BalancePositions && !slices.ContainsFunc(b.columns, func(c *column) bool { return c.hasVerdicts }) {
		b.warn("advantage.balance_positions has no effect: no reward is of the type %s.", typesWith(givesVerdicts))
	}
	if tau := *keys.Tau; tau < 0 || tau > 1 {
		b.warn("advantage.tau is %v, and is clamped to between 0 and 1.", tau)
	}
	if b.estimator, err = advantage.New(keys.options(), weights); err != nil {
		return node.Locate(err)
	}
	return b.buildObjectives(node, keys, weights)
}

func (b *builder) column(node settings.Node) (*column, error) {
	var keys columnKeys
	c := &column{name: node.Key, index: len(b.columns)}
	var err error
	env := reward.Env{Name: c.name, Seed: b.seed, Dir: b.dir, Log: b.opts.Log, Sandbox: b.sandbox, Stepwise: c.name == b.objectives.SpanReward}
	if c.scorer, err = b.scorer(node, &keys, env, ""); err != nil {
		return nil, err
	}
	c.weight, c.gate, c.needNames = keys.Weight, keys.Gate, keys.Needs
	c.category = strings.ToLower(strings.TrimSpace(keys.Category))
	c.target, c.risk, c.fingerprint = keys.Target, keys.Risk, fingerprintOf(c, keys.When)
	c.hasVerdicts = c.scorer.traits&givesVerdicts != 0
	if given, ok := c.scorer.settings.(*verify.Given); ok {
		c.field = given.Field
	}
	for s := c.scorer; s != nil; s = s.fallback {
		c.groupwise = c.groupwise || s.traits&comparesRollouts != 0
	}
	if b.replay {
		// Fallbacks, and the rules for cut-off or absent text, had their say when the values were made.
		c.scorer = &scorer{typeName: c.scorer.typeName, inner: c.scorer.inner, threshold: c.scorer.threshold}
	}
	if c.gate && node.Get("weight").Present() {
		b.warn("rewards.%s.weight has no effect: a gate is not added to the reward.", c.name)
	}
	if keys.When != "" {
		if c.when, err = compileCondition(keys.When); err != nil {
			return nil, node.Get("when").Locate(err)
		}
	}
	return c, nil
}

// scorer builds a reward with its fallbacks. For a fallback, column is nil,
// and env and referenceField are inherited.
func (b *builder) scorer(node settings.Node, column *columnKeys, env reward.Env, referenceField string) (*scorer, error) {
	t, err := b.typeOf(node)
	if err != nil {
		return nil, err
	}
	keys, own := scorerKeys{ReferenceField: referenceField}, t.settings()
	targets := []any{&keys, own}
	if column != nil {
		targets = append(targets, column)
	}
	for _, f := range settings.Fields(new(recipeKeys)) {
		if misplaced := node.Get(f.Key); misplaced.Present() && !settings.Takes(f.Key, targets...) {
			return nil, misplaced.Errorf("this key belongs at the top of the recipe, beside rewards")
		}
	}
	if err := node.Decode(targets...); err != nil {
		return nil, err
	}
	if column != nil {
		env.Needs = column.Needs
	}

	if may, ok := own.(reward.MayReadReference); ok && may.ReadsReference() {
		t.traits |= readsReference
	}
	if may, ok := own.(reward.MayCompare); ok && may.ComparesRollouts() {
		t.traits |= comparesRollouts
		if _, ok := own.(reward.Absolute); !ok {
			t.traits &^= judgesAnswer // 0 is no floor for a margin
		}
	}
	s := &scorer{
		typeName:       t.name,
		settings:       own,
		traits:         t.traits,
		referenceField: keys.ReferenceField,
		threshold:      keys.Threshold,
		cutOffIsWrong:  b.truncated == "wrong" && t.traits&judgesAnswer != 0,
		askRejected:    keys.FallbackOn == "rejected",
	}
	env.Model = func(name string) (*llm.Model, error) {
		m, err := b.kit.Model(name)
		if err != nil {
			return nil, err
		}
		s.models = append(s.models, m)
		return m.Model, nil
	}
	env.Service = func(service llm.Service) (*llm.Model, error) {
		return llm.NewService("server of "+env.Name, service, b.kit.ClientOptions())
	}
	env.Reward = func(part settings.Node) (assay.Scorer, error) {
		if keys.ReferenceField != "" {
			// A part is handed that column as the reference, so it needs no other.
			defer func(needed bool) { b.needsReference = needed }(b.needsReference)
		}
		inner, err := b.scorer(part, nil, env, "")
		if err != nil {
			return nil, err
		}
		s.models = append(s.models, inner.models...)
		s.versions = append(s.versions, inner.versions...)
		return inner, nil
	}
	if adjust := b.opts.Adjust; adjust != nil && column != nil {
		if err := adjust(env.Name, own); err != nil {
			return nil, node.Locate(err)
		}
	}
	if first, ok := own.(reward.LabelFirst); ok {
		s.labels = first.FirstLabels()
	}
	if b.replay && t.name != "given" {
		own = new(verify.Given)
	}
	if s.inner, err = own.New(env); err != nil {
		return nil, node.Locate(err)
	}
	if files, ok := own.(reward.Versioned); ok {
		s.versions = append(s.versions, files.Version())
	}
	if t.traits&runsElsewhere != 0 && b.opts.DryRun {
		s.inner = reward.Pointwise(func(*assay.Rollout) assay.Score { return reward.Verdict(true, nil) })
	}
	if r, ok := s.inner.(reward.Resource); ok {
		b.addResource("reward "+env.Name, r)
	}
	if len(s.models) == 1 && t.traits&asksNoChat != 0 {
		b.scalar[s.models[0]] = s.inner
	}
	b.needsReference = b.needsReference || !b.replay && t.traits&readsReference != 0 && s.referenceField == ""
	switch {
	case keys.Fallback.Present():
		s.fallback, err = b.scorer(keys.Fallback, nil, env, keys.ReferenceField)
	case s.askRejected:
		err = node.Get("fallback_on").Errorf("there is no fallback to ask; add one")
	}
	if s.threshold != nil && !s.askRejected && (column == nil || !column.Gate) {
		err = node.Get("threshold").Errorf("only a gate or fallback_on: rejected reads it; add one of those")
	}
	s.identity = b.identity(node, s, settings.Fields(targets[:2]...))
	return s, err
}

func (b *builder) typeOf(node settings.Node) (rewardType, error) {
	names := make([]string, len(b.types))
	for i, t := range b.types {
		names[i] = t.name
	}
	if _, err := node.Entries(); err != nil {
		return rewardType{}, node.Errorf("want a reward's settings, as in {type: math}")
	}
	given := node.Get("type")
	switch i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, given.Text()) }); {
	case i >= 0:
		return b.types[i], nil
	case given.Present():
		return rewardType{}, given.Errorf("unknown type %.60q; %s", given.Text(), settings.Suggest(given.Text(), names))
	}
	if misspelt, ok := node.Resembling("type"); ok {
		return rewardType{}, misspelt.Errorf(`unknown key; did you mean "type"?`)
	}
	return rewardType{}, given.Errorf("required; use one of %s", strings.Join(names, ", "))
}

// schedule orders the columns for scoring: gates first, and each reward after
// those that it needs.
func (b *builder) schedule(nodes []settings.Node) error {
	names := make([]string, len(b.columns))
	for i, c := range b.columns {
		names[i] = c.name
	}
	var visit func(c *column, path []string) error
	visit = func(c *column, path []string) error {
		if slices.Contains(b.order, c) {
			return nil
		}
		needs := nodes[c.index].Get("needs")
		if slices.Contains(path, c.name) {
			return needs.Errorf("these rewards need each other: %s", strings.Join(append(path, c.name), " → "))
		}
		for _, name := range c.needNames {
			i := slices.Index(names, name)
			if i < 0 {
				return needs.Errorf("no reward is named %.60q; %s", name, settings.Suggest(name, names))
			}
			if err := visit(b.columns[i], append(path, c.name)); err != nil {
				return err
			}
			c.needs = append(c.needs, b.columns[i])
		}
		if b.order = append(b.order, c); c.gate {
			b.lastGate = c
		}
		return nil
	}
	for _, gates := range []bool{true, false} {
		for _, c := range b.columns {
			if c.gate != gates {
				continue
			}
			if err := visit(c, nil); err != nil {
				return err
			}
		}
	}
	return nil
}
