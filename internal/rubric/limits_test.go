package rubric

import (
	"fmt"
	"strings"
	"testing"

	"github.com/assay/assay/internal/limittest"
)

func TestStatedLimits(t *testing.T) {
	add := func(rules, length int) error {
		var edits []Edit
		for i := range rules {
			edits = append(edits, Edit{Op: Add, ID: fmt.Sprint("r", i), Text: fmt.Sprintf("%02d", i) + strings.Repeat("é", length-2)})
		}
		_, err := new(Rubric).Apply(edits...)
		return err
	}
	limittest.Hold(t, 40, "limit is 40", func(n int) error { return add(n, 10) })
	limittest.Hold(t, 600, "limit of 600", func(n int) error { return add(1, n) })
}
