package judging

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/settings"
	"github.com/assay/assay/internal/skill"
)

// manifestFile lists a judging skill's resources. It is optional.
const manifestFile = "resources.yaml"

// A manifest is what a skill says of its resources and of how to score.
type manifest struct {
	Scoring string    `key:"scoring" default:"overall" enum:"overall,checklist"`
	Caps    []ceiling `key:"caps"`
	entries []entry
}

// A ceiling is the most that a response scores when something is wrong with it.
// The verifier that has its id says whether that is so, or else the model does.
type ceiling struct {
	ID   string  `key:"id" required:""`
	Max  float64 `key:"max" required:"" min:"0" max:"1"`
	When string  `key:"when"`
}

// An entry is a file to read, a Python script to run, or a reward.
type entry struct {
	ID          string        `key:"id"`
	Path        string        `key:"path"`
	Reward      settings.Node `key:"reward"`
	Type        string        `key:"type"`
	Description string        `key:"description"`
	Needs       []string      `key:"needs"`
	Leakage     string        `key:"leakage_level" default:"sample_visible" enum:"sample_visible,benchmark_visible,oracle_only"`
	Settings    []string      `key:"allowed_setting"`
	Kind        string        `key:"implementation_kind"`
}

func (e entry) isScript() bool { return path.Ext(e.Path) == ".py" && e.Kind != "reference" }

// readManifest reads the skill's manifest. The files that SKILL.md links to
// count as listed, and so does every text file of a skill that has no manifest.
func readManifest(s *skill.Skill) (*manifest, error) {
	m, unlisted := new(manifest), s.Paths()
	if text, ok := s.Files[manifestFile]; ok {
		if err := m.parse(s, text); err != nil {
			return nil, err
		}
		unlisted = nil
		for _, link := range skill.Links(s.Body) {
			target, _ := skill.Resolve(skill.Main, link)
			unlisted = append(unlisted, target)
		}
	} else if i := slices.IndexFunc(unlisted, func(name string) bool { return hasName([]string{manifestFile, "resources.yml"}, name) }); i >= 0 {
		return nil, fmt.Errorf("rename %s to this; otherwise every file is on offer, even one that it bars", unlisted[i])
	}
	for _, name := range unlisted {
		text, ok := s.Files[name]
		isListed := slices.ContainsFunc(m.entries, func(e entry) bool { return e.Path == name })
		if ok && !isListed && name != skill.Main && name != manifestFile && skill.IsText(text) {
			m.entries = append(m.entries, entry{ID: name, Path: name})
		}
	}
	return m, nil
}

func (m *manifest) parse(s *skill.Skill, text string) error {
	root, err := settings.Parse([]byte(text))
	if err != nil {
		return err
	}
	items, isList := root.Value().([]any)
	if !isList && root.Present() {
		if err := decodeKnown(root, m, "resources"); err != nil {
			return err
		}
		for _, key := range []string{"resources", "runtime_resources"} {
			more, ok := root.Get(key).Value().([]any)
			if !ok && root.Get(key).Present() {
				return root.Get(key).Errorf("want a list of resources")
			}
			items = append(items, more...)
		}
	}
	if len(items) > skill.MaxFiles {
		return fmt.Errorf("it lists %d resources; the most is %d", len(items), skill.MaxFiles)
	}
	for i, item := range items {
		if err := m.add(s, item); err != nil {
			return fmt.Errorf("resource %d: %w", i+1, err)
		}
	}
	for _, c := range m.Caps {
		if c.When == "" && !slices.ContainsFunc(m.entries, func(e entry) bool { return e.ID == c.ID && e.Reward.Present() }) {
			return fmt.Errorf("the cap %q needs a when, or the id of a resource that is a reward", c.ID)
		}
	}
	return nil
}

func (m *manifest) add(s *skill.Skill, item any) error {
	var e entry
	node, err := settings.Parse(jsonx.Append(nil, item))
	if err != nil {
		return err
	}
	if err := decodeKnown(node, &e); err != nil {
		return err
	}
	e.Path = strings.TrimPrefix(e.Path, "./")
	e.ID = cmp.Or(e.ID, e.Path)
	text, isFile := s.Files[e.Path]
	switch {
	case e.Reward.Present() && (e.Path != "" || e.ID == ""):
		return errors.New("a reward needs an id, and has no path")
	case e.Reward.Present():
		if err := e.vetReward(); err != nil {
			return err
		}
	case !isFile && strings.HasPrefix(e.Kind, "runtime_"):
		return nil // part of Skill-RM's own harness; here the recipe supplies such things
	case !isFile:
		return fmt.Errorf("path %q is not a file inside the skill's folder", e.Path)
	case !skill.IsText(text):
		return fmt.Errorf("%s is not UTF-8 text", e.Path)
	}
	if slices.ContainsFunc(m.entries, func(other entry) bool { return strings.EqualFold(other.ID, e.ID) }) {
		return fmt.Errorf("the id %q is taken", e.ID)
	}
	m.entries = append(m.entries, e)
	return nil
}

// vetReward admits only the rules that touch no file, process, server or
// column, since a skill may be someone else's.
func (e *entry) vetReward() error {
	withReference := []string{"math", "choice", "short_answer", "tool_call"}
	harmless := append([]string{"instructions", "format", "length", "regex", "repetition"}, withReference...)
	kind := e.Reward.Get("type").Text()
	if !hasName(harmless, kind) {
		return fmt.Errorf("a skill's own reward may be %s; put %q under verifiers in the recipe", strings.Join(harmless, ", "), kind)
	}
	keys, _ := e.Reward.Entries() // it has a type, so it is a mapping
	for _, key := range keys {
		if name := strings.ToLower(key.Key); strings.HasPrefix(name, "fallback") || strings.HasSuffix(name, "field") {
			return fmt.Errorf("a skill's own reward may not set %s; put it under verifiers in the recipe", key.Key)
		}
	}
	if hasName(withReference, kind) || strings.EqualFold(kind, "instructions") && !e.Reward.Get("constraints").Present() {
		e.Needs = append(e.Needs, reference)
	}
	return nil
}

// decodeKnown decodes the keys that the target has and passes over the rest,
// since other tools' manifests have many. But a misspelt key is an error: it
// might have been the one that hid an answer.
func decodeKnown(node settings.Node, target any, alsoKnown ...string) error {
	all, ok := node.Value().(map[string]any)
	if !ok {
		return errors.New("want keys and values, as in {path: references/notes.md}")
	}
	known := map[string]any{}
	for _, f := range settings.Fields(target) {
		if alsoKnown = append(alsoKnown, f.Key); all[f.Key] != nil {
			known[f.Key] = all[f.Key]
		}
	}
	for _, key := range alsoKnown {
		near, ok := node.Resembling(key)
		if ok && all[key] == nil && !slices.Contains(alsoKnown, near.Key) && near.Key != "subtype" && near.Key != "runtime_resources" {
			return fmt.Errorf("unknown key %q; did you mean %q?", near.Key, key)
		}
	}
	narrowed, err := settings.Parse(jsonx.Append(nil, known))
	if err == nil {
		err = narrowed.Decode(target)
	}
	return withoutLine(err)
}

// withoutLine drops the line from an error about settings that were encoded anew.
func withoutLine(err error) error {
	if located, ok := errors.AsType[*settings.Error](err); ok {
		return errors.New(strings.TrimPrefix(located.Path+": "+located.Problem, ": "))
	}
	return err
}

// summary says in a line what a file is: its heading, or a script's opening comment.
func summary(text string) string {
	for line := range strings.Lines(text) {
		if title := strings.Trim(line, "#\"' \t\n"); strings.IndexAny(line, `#"'`) == 0 && title != "" && title[0] != '!' {
			return prose.Shorten(title, 100)
		} else if title != "" && !strings.HasPrefix(line, "#!") {
			break
		}
	}
	return ""
}

// Check returns what is wrong with a skill's manifest, if it has one. The keys
// of its rewards are checked when a recipe builds them.
func Check(s *skill.Skill) []skill.Problem {
	if _, err := readManifest(s); err != nil {
		return []skill.Problem{{File: manifestFile, Message: err.Error()}}
	}
	return nil
}
