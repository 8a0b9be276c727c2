package seek

import (
	"strings"
	"testing"

	"github.com/assay/assay/internal/search"
)

func TestAPassageIsCutTo2000Characters(t *testing.T) {
	whole := strings.Repeat("é", 2000)
	if line(search.Passage{Text: whole}) != whole || strings.Contains(line(search.Passage{Text: whole + "z"}), "z") {
		t.Error("the cut is not after 2,000 characters")
	}
}
