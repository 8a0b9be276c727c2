package reward

import (
	"strings"
	"testing"
)

func TestQuarterTokensAtEveryOffset(t *testing.T) {
	for text, want := range map[string]int{"": 0, "é": 2, "日本": 8, "😀": 4, "\xff": 3, "\uFFFD": 3, "\xe6\x97": 6} {
		for before := range 18 {
			padded := strings.Repeat("a", before) + text + "abcdefghi"
			if got := quarterTokens(padded); got != before+want+9 {
				t.Errorf("%q counts for %d, want %d", padded, got, before+want+9)
			}
		}
	}
}
