package pointwise

import (
	"slices"
	"testing"

	"github.com/assay/assay/internal/limittest"
)

func TestStatedLimits(t *testing.T) {
	limittest.Hold(t, 100, "limit of 100", func(n int) error {
		_, err := readCriteria(slices.Repeat([]any{"is kind"}, n), false)
		return err
	})
}
