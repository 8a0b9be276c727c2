package pairwise

import (
	"embed"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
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
	name string
	// principles is the list as the judge sees it.
	principles string
	// ids are all that a criterion may cite: the list's, the vetoable ones and "other".
	ids   []string
	forms analysisSchemas
}

var principleLine = regexp.MustCompile(`^(?:[-*] +)?([\pL\pN_.-]{1,40})[:：]\s*(\S.*)$`)

// parseRubric reads lines of the form "id: principle". An indented line
// continues the one above, and a line that starts with # is a comment.
func parseRubric(name, text string) (*rubric, error) {
	var ids, principles []string
	for i, line := range strings.Split(text, "\n") {
		trimmed := strings.TrimSpace(line)
		switch match := principleLine.FindStringSubmatch(trimmed); {
		case trimmed == "" || trimmed[0] == '#':
		case !strings.HasPrefix(line, trimmed) && len(principles) > 0:
			principles[len(principles)-1] += " " + trimmed
		case match == nil:
			return nil, fmt.Errorf("line %d is not a principle; write one as `id: what a good response does`, and indent its further lines", i+1)
		case slices.Contains(ids, strings.ToLower(match[1])):
			return nil, fmt.Errorf("line %d repeats the id %s", i+1, match[1])
		default:
			id := strings.ToLower(match[1])
			ids, principles = append(ids, id), append(principles, "- "+id+": "+match[2])
		}
	}
	if len(ids) == 0 {
		return nil, errors.New("it has no principles; write one a line, as `id: what a good response does`")
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { return id == "other" || slices.Contains(vetoable, id) })
	return &rubric{name: name, principles: strings.Join(principles, "\n"), ids: slices.Concat(vetoable, ids, []string{"other"})}, nil
}
