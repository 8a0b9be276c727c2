package verify_test

import (
	"strings"
	"testing"

	"github.com/assay/assay/internal/reward/rewardtest"
	"github.com/assay/assay/internal/verify"
)

func TestRepetition(t *testing.T) {
	for _, tt := range []struct {
		why, yaml, response string
		want                float64
	}{
		{"empty", "", "", 1},
		{"shorter than an n-gram", "", "no no no", 1},
		{"no repeats", "", "one two three four five six", 1},
		{"a loop of words", "", strings.Repeat("wait let me think ", 25), 4.0 / 97},
		{"case and spacing are ignored", "n: 2", "Go on\n go  ON", 2.0 / 3},
		{"order matters", "n: 2", "a b b a", 1},
		{"Chinese", "", strings.Repeat("我想想", 11), 3.0 / 30},
		{"a loop without spaces", "", "0." + strings.Repeat("18", 205), 2.0 / 100},
		{"a loop of emoji", "", strings.Repeat("🙂", 103), 1.0 / 100},
		{"a long address is no loop", "", "https://example.org/library/2024/spring/catalogue?page=17&sort=title", 1},
		{"invalid UTF-8", "n: 1", "\xff \xff", 0.5},
	} {
		wantValue(t, tt.why, rewardtest.One(t, rewardtest.New(t, &verify.Repetition{}, tt.yaml), nil, tt.response), tt.want)
	}
	s := rewardtest.One(t, rewardtest.New(t, &verify.Repetition{}, "n: 2"), nil, "so go on and go on")
	if got := s.Evidence["extracted"]; got != "go on" {
		t.Errorf("extracted %q, want the commonest n-gram", got)
	}
}
