package skill_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/assay/assay/internal/limittest"
	"github.com/assay/assay/internal/skill"
)

func TestStatedLimits(t *testing.T) {
	large := strings.Repeat("x", 8<<20+1)
	load := func(sizes ...int) error {
		all := files{skill.Main: plain}
		for i, size := range sizes {
			all[strconv.Itoa(i)] = large[:size]
		}
		_, err := skill.FromFiles(all)
		return err
	}
	limittest.Hold(t, 1000, "at most 1000 files", func(n int) error { return load(make([]int, n-1)...) })
	limittest.Hold(t, 8<<20, "limit of 8 MiB", func(n int) error { return load(n) })
	limittest.Hold(t, 32<<20, "at most 32 MiB", func(n int) error { return load(8<<20, 8<<20, 8<<20, n-24<<20-len(plain)) })
	limittest.Hold(t, 16<<10, "limit of 16 KiB", func(n int) error {
		const keys = "name: demo\ndescription: d\n#"
		_, err := skill.FromFiles(files{skill.Main: "---\n" + keys + large[:n-len(keys)-1] + "\n---\nBody.\n"})
		return err
	})
}
