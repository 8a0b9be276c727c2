package math

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/assay/assay/internal/limittest"
	"github.com/assay/assay/internal/reward/rewardtest"
)

// Each answer equals its reference, which can be seen only within the cap.
func TestStatedCaps(t *testing.T) {
	scorer := rewardtest.New(t, new(Settings), "")
	equal := func(reference, answer string) error {
		if s := rewardtest.One(t, scorer, reference, `\boxed{`+answer+`}`); s.Value == nil || *s.Value != 1 {
			return fmt.Errorf("%v %s", s.Evidence["reason"], s.Error)
		}
		return nil
	}
	limittest.Hold(t, 5000, "cap hit", func(n int) error { return equal("0", fmt.Sprintf(`0 \cdot %d!`, n)) })
	limittest.Hold(t, 100, "cap hit", func(n int) error { // The answer and its number take three levels.
		return equal("2", "1+"+strings.Repeat("(", n-3)+"1"+strings.Repeat(")", n-3))
	})
	limittest.Hold(t, 2048/2, "cap hit", func(n int) error { return equal(strconv.Itoa(n), strings.Repeat("+1", n)) })
	limittest.Hold(t, 8<<10, "cap hit", func(n int) error { return equal("2", "1+"+strings.Repeat(" ", n-3)+"1") })
}
