package judging

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/sandbox"
	"github.com/assay/assay/internal/settings"
	"github.com/assay/assay/internal/skill"
)

// A bank is a skill as one recipe offers it. What is not allowed is not in it.
type bank struct {
	*Settings
	skill       *skill.Skill
	hash        string
	seed        int
	resources   []resource
	caps        []ceiling
	byChecklist bool
	box         *sandbox.Sandbox  // nil unless code may run
	files       map[string]string // what a script finds in its folder
}

// A resource is text to read, a script to run or a verifier.
type resource struct {
	id, about string
	needs     []string // the shown columns without which it is of no use
	text      string
	script    string // its path
	verifier  assay.Scorer
	// fromRecipe marks a verifier that reads the row as any reward would. A skill's own sees only what is shown.
	fromRecipe bool
}

func (r resource) runs() bool { return r.script != "" || r.verifier != nil }

func newBank(env reward.Env, s *Settings, folder *skill.Skill) (*bank, error) {
	inSkill := func(err error) error { return settings.Errorf("skill", "%s: %s: %v", s.Skill, manifestFile, err) }
	m, err := readManifest(folder)
	if err != nil {
		return nil, inSkill(err)
	}
	b := &bank{Settings: s, skill: folder, hash: folder.Hash(), seed: env.Seed, byChecklist: m.Scoring == "checklist", files: maps.Clone(folder.Files)}
	if s.RunCode {
		if b.box, err = env.Sandbox(); err != nil {
			return nil, err
		}
	}
	if err := b.addVerifiers(env); err != nil {
		return nil, err
	}
	allowed, err := b.allow(m.entries)
	if err != nil {
		return nil, err
	}
	for _, e := range allowed {
		if err := b.add(env, e); err != nil {
			return nil, inSkill(err)
		}
	}
	return b, b.addCaps(m.Caps)
}

func (b *bank) addVerifiers(env reward.Env) error {
	if !b.Verifiers.Present() {
		return nil
	}
	nodes, err := b.Verifiers.Entries()
	if err != nil {
		return err
	}
	for _, node := range nodes {
		verifier, err := env.Reward(node)
		if err != nil {
			return err
		}
		about := fmt.Sprintf("a verifier of type %s; higher is better", node.Get("type").Text())
		b.resources = append(b.resources, resource{id: node.Key, about: about, verifier: verifier, fromRecipe: true})
	}
	return nil
}

// allow returns the entries that both the skill and the recipe allow, and
// takes the files of the others out of the scripts' reach too.
func (b *bank) allow(entries []entry) (allowed []entry, err error) {
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.ID
	}
	for _, pattern := range b.Resources {
		if !slices.ContainsFunc(entries, func(e entry) bool { return e.matches(pattern) }) {
			return nil, settings.Errorf("resources", "%q matches nothing in the skill; %s", pattern, settings.Suggest(pattern, names))
		}
	}
	setting := "skill_fair"
	if len(b.Show) > 0 || b.Verifiers.Present() {
		setting = "skill_operational"
	}
	for _, e := range entries {
		if e.Leakage == "oracle_only" || len(e.Settings) > 0 && !hasName(e.Settings, setting) || b.Resources != nil && !slices.ContainsFunc(b.Resources, e.matches) {
			delete(b.files, e.Path)
		} else {
			allowed = append(allowed, e)
		}
	}
	return slices.DeleteFunc(allowed, func(e entry) bool {
		_, kept := b.files[e.Path] // a file listed twice is barred by either entry
		unmet := slices.ContainsFunc(e.Needs, func(column string) bool { return !hasName(b.Show, column) })
		return e.Path != "" && !kept || unmet || e.isScript() && !b.RunCode
	}), nil
}

func (e entry) matches(pattern string) bool {
	byID, _ := path.Match(pattern, e.ID) // a bad pattern matches nothing, which is reported
	byPath, _ := path.Match(pattern, e.Path)
	return byID || byPath
}

func (b *bank) add(env reward.Env, e entry) (err error) {
	text := b.skill.Text(e.Path)
	r := resource{id: e.ID, about: cmp.Or(e.Description, summary(text), e.Type), needs: e.Needs}
	switch {
	case e.Reward.Present():
		if r.verifier, err = env.Reward(e.Reward); err != nil {
			return fmt.Errorf("%s: %w", e.ID, withoutLine(err))
		}
	case e.isScript():
		r.script = e.Path
	default:
		r.id, r.text = e.Path, text // as SKILL.md links to it
	}
	if _, taken := find(b.resources, r.id); !taken { // the recipe's verifier replaces the skill's
		b.resources = append(b.resources, r)
	}
	return nil
}

// addCaps keeps the skill's caps that something can decide, then applies the recipe's.
func (b *bank) addCaps(caps []ceiling) error {
	var names []string
	for _, r := range b.resources {
		if r.verifier != nil {
			names = append(names, r.id)
		}
	}
	for _, c := range caps {
		if c.When != "" || slices.Contains(names, c.ID) {
			b.caps = append(b.caps, c)
		}
	}
	if !b.Caps.Present() {
		return nil
	}
	nodes, err := b.Caps.Entries()
	if err != nil {
		return err
	}
	for _, c := range b.caps {
		names = append(names, c.ID)
	}
	for _, node := range nodes {
		most, ok := assay.Number(node.Value())
		switch {
		case !ok || !(most >= 0 && most <= 1):
			return node.Errorf("want a score from 0 to 1")
		case len(names) == 0:
			return node.Errorf("there is no verifier or cap of this name; add one under verifiers")
		case !slices.Contains(names, node.Key):
			return node.Errorf("there is no verifier or cap of this name; %s", settings.Suggest(node.Key, names))
		}
		if i := slices.IndexFunc(b.caps, func(c ceiling) bool { return c.ID == node.Key }); i >= 0 {
			b.caps[i].Max = most
		} else {
			b.caps = append(b.caps, ceiling{ID: node.Key, Max: most})
		}
	}
	return nil
}

func find(resources []resource, id string) (resource, bool) {
	i := slices.IndexFunc(resources, func(r resource) bool { return r.id == id })
	if i < 0 {
		return resource{}, false
	}
	return resources[i], true
}
