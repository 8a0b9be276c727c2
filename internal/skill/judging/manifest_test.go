package judging

import (
	"testing"

	"github.com/assay/assay/internal/skill"
)

func FuzzManifest(f *testing.F) {
	for _, name := range skill.Builtins() {
		s, _ := skill.Builtin(name)
		f.Add(s.Files[manifestFile])
	}
	f.Add("- {path: a.md}\n- {id: m, reward: {type: math}}")
	f.Fuzz(func(t *testing.T, text string) {
		s, err := skill.FromFiles(map[string]string{skill.Main: "---\ndescription: d\n---", "a.md": "a", manifestFile: text})
		if err != nil {
			return
		}
		m, err := readManifest(s)
		if err != nil {
			return
		}
		for _, e := range m.entries {
			if _, isFile := s.Files[e.Path]; isFile == e.Reward.Present() {
				t.Errorf("%+v is not one file or one reward", e)
			}
		}
	})
}
