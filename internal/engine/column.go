package engine

import (
	"io"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/settings"
	"github.com/assay/assay/internal/verify"
)

// A column is one named reward of a recipe.
type column struct {
	name      string
	index     int // in the recipe
	scorer    *scorer
	weight    float64
	category  string
	when      *condition // nil for always
	groupwise bool       // it or a fallback compares rollouts
	ifNamed   bool       // it applies only to groups whose rollouts name it
	gate      bool
	needNames []string
	needs     []*column

	hasVerdicts bool   // its type givesVerdicts
	field       string // under which a given reward's value comes, if not its name

	target, risk float64 // for adaptive weights
	fingerprint  string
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
	t, err := typeOf(node, b.types)
	if err != nil {
		return nil, err
	}
	keys, own := scorerKeys{ReferenceField: referenceField}, t.settings()
	if err := decodeReward(node, &keys, own, column); err != nil {
		return nil, err
	}
	s := &scorer{
		typeName: t.name, settings: own, traits: t.traitsOf(own),
		referenceField: keys.ReferenceField, threshold: keys.Threshold, askRejected: keys.FallbackOn == "rejected",
	}
	s.cutOffIsWrong = b.truncated == "wrong" && s.traits&judgesAnswer != 0
	if column != nil {
		env.Needs = column.Needs
	}
	if column != nil && b.opts.Adjust != nil {
		b.opts.Adjust(env.Name, own)
	}
	if err := b.buildInner(s, b.envOf(s, env)); err != nil {
		return nil, node.Locate(err)
	}
	switch {
	case s.threshold != nil && !s.askRejected && (column == nil || !column.Gate):
		err = node.Get("threshold").Errorf("only a gate or fallback_on: rejected reads it; add one of those")
	case keys.Fallback.Present():
		s.fallback, err = b.scorer(keys.Fallback, nil, env, keys.ReferenceField)
	case s.askRejected:
		err = node.Get("fallback_on").Errorf("there is no fallback to ask; add one")
	}
	if err != nil {
		return nil, err
	}
	s.identity = b.identity(node, s, settings.Fields(&keys, own))
	return s, nil
}

// decodeReward shares out a reward's keys. The column may be nil.
func decodeReward(node settings.Node, keys *scorerKeys, own reward.Settings, column *columnKeys) error {
	targets := []any{keys, own}
	if column != nil {
		targets = append(targets, column)
	}
	for _, f := range settings.Fields(new(recipeKeys)) {
		if misplaced := node.Get(f.Key); misplaced.Present() && !settings.Takes(f.Key, targets...) {
			return misplaced.Errorf("this key belongs at the top of the recipe, beside rewards")
		}
	}
	return node.Decode(targets...)
}

// envOf returns what a scorer's type is built with, which notes in the scorer
// the models and parts that it takes.
func (b *builder) envOf(s *scorer, env reward.Env) reward.Env {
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
	env.Own = func(c io.Closer) { b.owned = append(b.owned, c) }
	env.Reward = func(part settings.Node) (assay.Scorer, error) {
		if s.referenceField != "" {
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
	return env
}

// buildInner builds the type's own scorer, or what stands for it in a replay or a dry run.
func (b *builder) buildInner(s *scorer, env reward.Env) (err error) {
	own := s.settings
	if first, ok := own.(reward.LabelFirst); ok {
		s.labels = first.FirstLabels()
	}
	if b.replay && s.typeName != "given" {
		own = new(verify.Given)
	}
	if s.inner, err = own.New(env); err != nil {
		return err
	}
	if files, ok := own.(reward.Versioned); ok {
		s.versions = append(s.versions, files.Version())
	}
	if s.traits&runsElsewhere != 0 && b.opts.DryRun {
		s.inner = reward.Pointwise(func(*assay.Rollout) assay.Score { return reward.Verdict(true, nil) })
	}
	if r, ok := s.inner.(reward.Resource); ok {
		b.addResource("reward "+env.Name, r)
	}
	if len(s.models) == 1 && s.traits&asksNoChat != 0 {
		b.scalar[s.models[0]] = s.inner
	}
	b.needsReference = b.needsReference || !b.replay && s.traits&readsReference != 0 && s.referenceField == ""
	return nil
}

func typeOf(node settings.Node, types []rewardType) (rewardType, error) {
	names := make([]string, len(types))
	for i, t := range types {
		names[i] = t.name
	}
	if _, err := node.Entries(); err != nil {
		return rewardType{}, node.Errorf("want a reward's settings, as in {type: math}")
	}
	given := node.Get("type")
	switch i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, given.Text()) }); {
	case i >= 0:
		return types[i], nil
	case given.Present():
		return rewardType{}, given.Errorf("unknown type %.60q; %s", given.Text(), settings.Suggest(given.Text(), names))
	}
	if misspelt, ok := node.Resembling("type"); ok {
		return rewardType{}, misspelt.Errorf(`unknown key; did you mean "type"?`)
	}
	return rewardType{}, given.Errorf("required; use one of %s", strings.Join(names, ", "))
}
