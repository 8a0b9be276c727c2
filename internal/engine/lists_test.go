package engine_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/sandbox/sandboxtest"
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
		if got := valuesOfRM(score(t, tt.recipe, nil, "{"+tt.column+", "+responses+"}")); got != tt.want {
			t.Errorf("%s: got %v, want %s", tt.why, got, tt.want)
		}
	}
}

func TestYourOwnRewardsGetTheItemsOfTheirRollouts(t *testing.T) {
	// The function and the server both give each rollout 10 times its item, plus the number of options.
	file := filepath.Join(t.TempDir(), "own.py")
	const source = `def compute_score(completions, Info, options):
    return [10 * Info[i]["v"][i] + len(options[i]) for i in range(len(completions))]`
	if err := os.WriteFile(file, []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body struct{ V, Options []float64 }
		_ = json.NewDecoder(r.Body).Decode(&body)
		for i := range body.V {
			body.V[i] = 10*body.V[i] + float64(len(body.Options))
		}
		_ = json.NewEncoder(w).Encode(body.V)
	}))
	defer server.Close()
	const row = `{"Info": {"v": [1, 2, 3]}, "options": [7, 8, 9], "reference": "ok 1", "responses": ["ok 1", {"text": "no", "finish_reason": "length"}, "ok 3"]}`
	for name, own := range map[string]string{
		"python": fmt.Sprintf("{type: python, file: %q, per_response: [info.v]}", file),
		"http":   fmt.Sprintf("{type: http, url: %q, per: group, body: {v: $info.v, options: $options}, per_response: info.v}", server.URL),
	} {
		t.Run(name, func(t *testing.T) {
			if name == "python" {
				t.Setenv("ASSAY_PYTHON", sandboxtest.Python(t, "json"))
			}
			for recipe, want := range map[string]string{
				"rewards: {rm: %s}": "13 23 33",
				"rewards: {ok: {type: regex, pattern: ok, gate: true}, rm: %s}":            "13 - 33",
				"{truncated: mask, rewards: {rm: %s}}":                                     "13 - 33",
				"rewards: {rm: {type: short_answer, fallback_on: rejected, fallback: %s}}": "1 23 33",
			} {
				if got := valuesOfRM(score(t, fmt.Sprintf(recipe, own), nil, row)); got != want {
					t.Errorf("%s: got %s, want %s", recipe, got, want)
				}
			}
		})
	}
}

func valuesOfRM(outcomes []assay.Outcome) string {
	got := slices.Repeat([]string{"-"}, len(outcomes))
	for i, o := range outcomes {
		if value := o.Scores["rm"].Value; value != nil {
			got[i] = fmt.Sprint(*value)
		}
	}
	return strings.Join(got, " ")
}
