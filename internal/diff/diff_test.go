package diff

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestFiles(t *testing.T) {
	got := Files(
		map[string]string{"same": "x\n", "gone": "old\n", "long": "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12"},
		map[string]string{"same": "x\n", "new one": "new\n", "long": "one\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n"},
	)
	want := "--- a/gone\n+++ /dev/null\n@@ -1,1 +0,0 @@\n-old\n" +
		"--- a/long\n+++ b/long\n@@ -1,4 +1,4 @@\n-1\n+one\n 2\n 3\n 4\n" +
		"@@ -9,4 +9,4 @@\n 9\n 10\n 11\n-12\n\\ No newline at end of file\n+12\n" +
		"--- /dev/null\n+++ b/new one\t\n@@ -0,0 +1,1 @@\n+new\n"
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

// apply reads a diff as patch does, but allows no offset.
func apply(t *rapid.T, text, diff string) string {
	old, at := slices.Collect(strings.Lines(text)), 0
	var out []string
	for line := range strings.Lines(strings.TrimPrefix(diff, "--- a\n+++ b\n")) {
		var from, n int
		if _, err := fmt.Sscanf(line, "@@ -%d,%d", &from, &n); err == nil {
			from -= min(n, 1)
			out, at = append(out, old[at:from]...), from
			continue
		}
		if line[0] != '+' {
			if at++; old[at-1] != line[1:] {
				t.Fatalf("line %d is not %q", at, line)
			}
		}
		if line[0] != '-' {
			out = append(out, line[1:])
		}
	}
	return strings.Join(append(out, old[at:]...), "")
}

func TestADiffApplies(t *testing.T) {
	lines := rapid.SliceOfN(rapid.SampledFrom([]string{"a\n", "a\n", "a\n", "a\n", "b\n", "c\n", "\n"}), 0, 60)
	rapid.Check(t, func(t *rapid.T) {
		a, b := strings.Join(lines.Draw(t, "a"), ""), strings.Join(lines.Draw(t, "b"), "")
		if got := apply(t, a, Unified("a", "b", a, b)); got != b {
			t.Fatalf("got %q", got)
		}
	})
}
