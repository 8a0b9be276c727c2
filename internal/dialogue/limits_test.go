package dialogue

import (
	"slices"
	"testing"

	"github.com/assay/assay/internal/dataset/records"
	"github.com/assay/assay/internal/limittest"
)

func TestADialogueHas1000Turns(t *testing.T) {
	limittest.Hold(t, 1000, "the limit is 1000", func(n int) error {
		turns := slices.Repeat([]any{map[string]any{"query": "q", "response": "a"}}, n)
		_, err := Parse(records.Record{Fields: map[string]any{"turns": turns}}, false)
		return err
	})
}
