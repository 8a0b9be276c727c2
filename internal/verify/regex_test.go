package verify_test

import (
	"testing"

	"github.com/assay/assay/internal/reward/rewardtest"
	"github.com/assay/assay/internal/verify"
)

func TestRegex(t *testing.T) {
	const compare = `{pattern: '#### (\d+)|Total: (\d+)', compare: true}`
	for _, tt := range []struct {
		why, yaml, response string
		want                float64
	}{
		{"found", "pattern: b+", "abba", 1},
		{"not found", "pattern: c", "abba", 0},
		{"the thinking is left out", "pattern: b", "<think>b</think>a", 0},
		{"unless asked for", "{pattern: b, part: all}", "<think>b</think>a", 1},
		{"a full match, trimmed", "{pattern: a|ab, full: true}", " ab\n", 1},
		{"a full match anchors every branch", "{pattern: a|b, full: true}", "ab", 0},
		{"the answer block", `{pattern: '\d+', part: answer, full: true}`, "So <answer>12</answer>", 1},
		{"no answer block", `{pattern: '\d+', part: answer}`, "12", 0},
		{"forbidden and absent", "{pattern: sorry, forbid: true}", "Yes.", 1},
		{"forbidden and present", "{pattern: (?i)sorry, forbid: true}", "Sorry.", 0},
		{"never replying avoids nothing", "{pattern: sorry, forbid: true}", "<think>Hm", 0},
		{"the last match counts", compare, "#### 41\n#### 42", 1},
		{"an earlier one does not", compare, "#### 42\n#### 41", 0},
		{"the group that matched", compare, "Total: 42", 1},
		{"nothing to compare", compare, "42", 0},
		{"the whole match without a group", `{pattern: '\d+', compare: true}`, "6 times 7 is 42", 1},
	} {
		wantValue(t, tt.why, rewardtest.One(t, rewardtest.New(t, &verify.Regex{}, tt.yaml), 42, tt.response), tt.want)
	}
	scorer := rewardtest.New(t, &verify.Regex{}, compare)
	wantValue(t, "pandas' whole number", rewardtest.One(t, scorer, "42.0", "#### 42"), 1)
	wantValue(t, "ten times it", rewardtest.One(t, scorer, "42.0", "#### 420"), 0)
	wantMissing(t, "absent", rewardtest.One(t, scorer, nil, "#### 42"), "no reference")
	wantMissing(t, "a list", rewardtest.One(t, scorer, []any{"42"}, "#### 42"), "bad reference")
}
