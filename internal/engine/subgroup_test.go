package engine_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestARowsListFollowsTheRolloutsThatAreScored(t *testing.T) {
	const (
		gate      = "ok: {type: regex, pattern: ok, gate: true}, "
		responses = `"reference": "ok 1", "responses": ["ok 1", {"text": "no", "finish_reason": "length"}, "ok 3"]`
	)
	for _, tt := range []struct{ why, recipe, column, want string }{
		{"a gate", "rewards: {" + gate + "rm: {type: given}}", `"rm": [1, 2, 3]`, "1 - 3"},
		{"a mask", "{truncated: mask, rewards: {rm: {type: given}}}", `"RM": "[1, 2, 3]"`, "1 - 3"},
		{"a nested list", "rewards: {" + gate + "rm: {type: given, field: info.v}}", `"info": {"v": [1, 2, 3]}`, "1 - 3"},
		{"a fallback", "rewards: {rm: {type: short_answer, fallback: {type: given}}}", `"rm": [7, 8, 9]`, "1 8 9"},
		{"a fallback behind a gate", "rewards: {" + gate + "rm: {type: short_answer, fallback: {type: given}}}", `"rm": [7, 8, 9]`, "1 - 9"},
		{"a list as long as the passers", "rewards: {" + gate + "rm: {type: given}}", `"rm": [1, 2]`, "- - -"},
	} {
		var got []string
		for _, o := range score(t, tt.recipe, nil, "{"+tt.column+", "+responses+"}") {
			if value := o.Scores["rm"].Value; value != nil {
				got = append(got, fmt.Sprint(*value))
			} else {
				got = append(got, "-")
			}
		}
		if strings.Join(got, " ") != tt.want {
			t.Errorf("%s: got %v, want %s", tt.why, got, tt.want)
		}
	}
}
