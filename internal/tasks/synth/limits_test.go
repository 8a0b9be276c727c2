package synth

import (
	"strings"
	"testing"

	"github.com/assay/assay/internal/limittest"
)

func TestANameHas500Bytes(t *testing.T) {
	limittest.Hold(t, 500, "limit of 500 bytes", func(n int) error {
		_, rejected, err := Read(t.Context(), strings.NewReader("a\tr\tb\nb\tr\tc\nc\tr\t"+strings.Repeat("d", n)))
		if len(rejected) > 0 {
			return rejected[0]
		}
		return err
	})
}
