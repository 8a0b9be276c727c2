package coach

import (
	"encoding/json"
	"fmt"
	"strconv"
	"testing"

	"github.com/assay/assay/internal/limittest"
)

func TestStatedLimits(t *testing.T) {
	limittest.Hold(t, 12, "want 3 to 12", func(n int) error {
		var actions, borda []any
		for i := range n {
			actions, borda = append(actions, fmt.Sprint("search ", i)), append(borda, json.Number(strconv.Itoa(i)))
		}
		_, err := readPoint(map[string]any{"question": "Where?", "actions": actions, "borda": borda})
		return err
	})
}
