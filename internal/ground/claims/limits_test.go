package claims

import (
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/limittest"
)

func TestDocumentsHold4MiB(t *testing.T) {
	limittest.Hold(t, 4<<20, "limit of 4 MiB", func(n int) error {
		_, err := readDocuments(&assay.Group{Fields: map[string]any{"d": []any{"x", strings.Repeat("x", n-1)}}}, "d")
		return err
	})
}
