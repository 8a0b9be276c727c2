package pairwise

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/llm/mock"
)

func TestEveryRubricHasItsNames(t *testing.T) {
	if names := slices.Sorted(maps.Keys(aliases)); !slices.Equal(Rubrics(), names) {
		t.Errorf("files for %v, names for %v", Rubrics(), names)
	}
	for name, others := range aliases {
		for _, other := range others {
			if canonical(other) != name {
				t.Errorf("%s names both %s and %s", other, name, canonical(other))
			}
		}
	}
	if _, ok := Rubric("../prompts/plan"); ok {
		t.Error("a path names a built-in rubric")
	}
}

func TestRubricOfARow(t *testing.T) {
	file := filepath.Join(t.TempDir(), "house.txt")
	if err := os.WriteFile(file, []byte("# Ours.\r\n- 简洁：不说废话，\r\n  也不重复。\r\nharm: Names no rival.\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		yaml               string
		domain             any
		evidence, inPrompt string
	}{
		{"rubric: maths", "code", "math", "- steps: "},
		{"domain_field: domain", "Creative Writing", "creative_writing", "- voice: "},
		{"domain_field: domain", "医学", "medicine", "- urgency: "},
		{"domain_field: domain", "law", `general, since the domain "law" has no rubric`, "- need: "},
		{"domain_field: domain", nil, "general, since the row names no domain in domain", "- need: "},
		{"rubric: '" + file + "'", nil, file, "- 简洁: 不说废话， 也不重复。\n- harm: "},
	} {
		server, g := &mock.Server{Record: true}, numbers(2)
		g.Fields = object{"domain": c.domain}
		got := score(t, c.yaml, server, g)[0].Evidence["rubric"]
		if prompt := server.Requests()[0].Prompt(); got != c.evidence || !strings.Contains(prompt, c.inPrompt) {
			t.Errorf("%s for %v: rubric %q, want %q with %q in\n%s", c.yaml, c.domain, got, c.evidence, c.inPrompt, prompt)
		}
	}
}

func TestBadRubrics(t *testing.T) {
	for text, want := range map[string]string{
		"# Nothing yet.\n":        "no principles",
		"a: One.\nBe very good.":  "line 2 is not a principle",
		"a: One.\nb:":             "line 2 is not a principle",
		"tone: One.\n\nTone: Two": "line 3 repeats",
	} {
		if _, err := parseRubric("", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: error %v, want %q", text, err, want)
		}
	}
}
