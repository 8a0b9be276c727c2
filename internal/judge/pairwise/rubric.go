package pairwise

import (
	"embed"
	"slices"
	"strings"

	rules "github.com/assay/assay/internal/rubric"
)

//go:embed rubrics/*.txt
var builtins embed.FS

// Rubrics lists the names of the built-in rubrics, sorted.
func Rubrics() []string {
	entries, _ := builtins.ReadDir("rubrics")
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = strings.TrimSuffix(entry.Name(), ".txt")
	}
	return names
}

// Rubric returns the text of a built-in rubric, as a file that the key
// `rubric` can name. It knows a rubric by its other names too, such as 数学.
func Rubric(name string) (string, bool) {
	text, err := builtins.ReadFile("rubrics/" + canonical(name) + ".txt")
	return string(text), err == nil
}

// A rubric is what OpenRS calls a meta-rubric: the principles from which a
// judge derives the criteria for one pair.
type rubric struct {
	name   string
	source *rules.Rubric
	// principles is the list as the judge sees it.
	principles string
	// ids are all that a criterion may cite: the list's, the vetoable ones and "other".
	ids   []string
	forms analysisSchemas
}

// parseRubric reads a rubric's file.
func parseRubric(name, text string) (*rubric, error) {
	source, err := rules.Parse(text)
	if err != nil {
		return nil, err
	}
	return newRubric(name, source), nil
}

func newRubric(name string, source *rules.Rubric) *rubric {
	var ids, principles []string
	for _, r := range source.Rules {
		ids, principles = append(ids, r.ID), append(principles, "- "+r.ID+": "+r.Text)
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { return id == "other" || slices.Contains(vetoable, id) })
	return &rubric{name: name, source: source, principles: strings.Join(principles, "\n"), ids: slices.Concat(vetoable, ids, []string{"other"})}
}
