package verify

import (
	"fmt"
	"strings"
	"testing"

	"github.com/assay/assay/internal/limittest"
)

func TestStatedLimitsOfSchemas(t *testing.T) {
	read := func(values string) error {
		_, err := readSchema(`{"enum": [` + values + `]}`)
		return err
	}
	limittest.Hold(t, 20_000, "more than 20000 values", func(n int) error { return read(strings.Repeat("1,", n-3) + "1") })
	limittest.Hold(t, 400, "too long", func(n int) error { return read(strings.Repeat("9", n)) })
	limittest.Hold(t, 400, "too large", func(n int) error { return read(fmt.Sprint("1e-", n)) })
}
