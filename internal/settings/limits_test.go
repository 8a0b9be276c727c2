package settings

import (
	"strings"
	"testing"

	"github.com/assay/assay/internal/limittest"
)

func TestARecipeHas1MiB(t *testing.T) {
	limittest.Hold(t, 1<<20, "limit of 1 MiB", func(n int) error {
		_, err := Parse([]byte("a: " + strings.Repeat("x", n-3)))
		return err
	})
}
