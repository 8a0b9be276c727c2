package spreadsheet

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assay/assay/internal/limittest"
)

func TestStatedLimits(t *testing.T) {
	limittest.Hold(t, 256, "over 256 ranges", func(n int) error {
		_, err := parsePosition(strings.Repeat("A1,", n-1) + "A1")
		return err
	})

	// The counts start just short of their limits, as if other parts had been read.
	const part = "<a><b/></a>"
	scan := func(bytes, elements int) error {
		a, err := openArchive(pack(map[string]string{"part": part}))
		if err != nil {
			return err
		}
		a.bytes, a.elements = bytes, elements
		return a.scan("part", func(element) error { return nil })
	}
	limittest.Hold(t, 64<<20, "over 64 MiB", func(n int) error { return scan(n-len(part), 0) })
	limittest.Hold(t, 4_000_000, "over 4 million", func(n int) error { return scan(0, n-2) })

	dir := t.TempDir()
	root, err := os.OpenRoot(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	limittest.Hold(t, 16, "from 1 to 16", func(n int) error {
		for i := range n {
			if err := root.WriteFile(fmt.Sprint(i, ".xlsx"), nil, 0o666); err != nil {
				return err
			}
		}
		_, err := pattern{after: ".xlsx", wild: true}.names(root)
		return err
	})
	limittest.Hold(t, 32<<20, "over 32 MiB", func(n int) error {
		if err := os.Truncate(filepath.Join(dir, "0.xlsx"), int64(n)); err != nil {
			return err
		}
		_, err := readFile(root, "0.xlsx")
		return err
	})
}
