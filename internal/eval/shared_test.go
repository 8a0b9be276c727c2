package eval

import (
	"testing"

	"github.com/assay/assay"
)

func TestShared(t *testing.T) {
	row := func(prompt, response string, images ...string) *Set {
		g := &assay.Group{Prompt: []assay.Message{{Role: "user", Content: prompt, Images: images}}, Rollouts: []assay.Rollout{{Text: response}}}
		return &Set{Cases: []*Case{{Group: g}}}
	}
	for name, c := range map[string]struct {
		a, b *Set
		want int
	}{
		"one prompt":              {row("q", "a"), row("q", "b"), 1},
		"two prompts":             {row("q", "a"), row("r", "a"), 0},
		"one image":               {row("q", "a", "x"), row("q", "b", "x"), 1},
		"two images":              {row("q", "a", "x"), row("q", "a", "y"), 0},
		"no prompt, one response": {row("", "a"), row("", "a"), 1},
		"no prompt, two":          {row("", "a"), row("", "b"), 0},
	} {
		if got := len(c.a.Shared(c.b)); got != c.want {
			t.Errorf("%s: %d shared, want %d", name, got, c.want)
		}
	}
}
