package coach

import (
	"strings"
	"testing"
)

func TestACriterionIsCutByCharacters(t *testing.T) {
	whole := strings.Repeat("字", maxCriterion)
	if r := parseRubric("1. [0.5] " + whole + "\n2. [0.5] " + whole + "z"); r[0].Text != whole || r[1].Text != whole+"…" {
		t.Errorf("got %v", r)
	}
}
