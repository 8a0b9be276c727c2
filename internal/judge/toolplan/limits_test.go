package toolplan

import (
	"strconv"
	"strings"
	"testing"

	"github.com/assay/assay/internal/limittest"
)

func TestStatedLimits(t *testing.T) {
	limittest.Hold(t, 64, "only 64 images", func(n int) (err error) {
		var it item
		for i := range n {
			err = it.add(image{id: strconv.Itoa(i)})
		}
		return err
	})
	for _, n := range []int{200, 201} {
		if p := standard.parse(strings.Repeat("Text.\n\n", n), nil); p.paragraphs != 200 {
			t.Errorf("%d paragraphs became %d", n, p.paragraphs)
		}
	}
}
