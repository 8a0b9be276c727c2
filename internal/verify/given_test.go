package verify_test

import (
	"testing"

	"github.com/assay/assay/internal/reward/rewardtest"
	"github.com/assay/assay/internal/verify"
)

func TestGiven(t *testing.T) {
	for _, tt := range []struct {
		why, yaml, row string
		want           float64
	}{
		{"the reward's name", "", `{"responses": [{"rewards": {"test": 0.7}}]}`, 0.7},
		{"rewards come first", "field: rm", `{"rm": [3], "responses": [{"rm": 2, "rewards": {"rm": 0}}]}`, 0},
		{"then the response's field", "field: rm", `{"rm": [3], "responses": [{"rm": 2}]}`, 2},
		{"then the row's list", "field: rm", `{"rm": [3, 4], "responses": ["a", "b"]}`, 3},
		{"a list as text", "field: rm", `{"rm": "[3]", "responses": ["a"]}`, 3},
		{"a number as text", "field: rm", `{"responses": [{"RM": "-1.5"}]}`, -1.5},
		{"beside a failed reward", "field: b", `{"responses": [{"rewards": {"a": "timeout", "b": 2}}]}`, 2},
		{"a nested boolean", "field: info.ok", `{"responses": [{"info": {"ok": true}}]}`, 1},
	} {
		wantValue(t, tt.why, scoreRow(t, rewardtest.New(t, &verify.Given{}, tt.yaml), tt.row)[0], tt.want)
	}
}

func TestGivenMissing(t *testing.T) {
	scorer := rewardtest.New(t, &verify.Given{}, "field: rm")
	for row, want := range map[string]string{
		`{"responses": [{"text": "a", "acc": 1, "rewards": {"rm": null, "len": 2}}]}`: "not given: rm is null or absent; the response has acc, len",
		`{"responses": ["a"]}`:                            "the response has no numbers",
		`{"rm": [null, 1], "responses": ["a", "b"]}`:      "not given",
		`{"rm": [1, 2], "responses": ["a"]}`:              "lists 2 values for 1 responses",
		`{"responses": [{"rm": "NaN"}]}`:                  "not a number: rm is NaN",
		`{"responses": [{"rewards": {"rm": -1e999}}]}`:    "not a number: rm is -Inf",
		`{"responses": [{"rewards": {"rm": "timeout"}}]}`: `not a number: rm is "timeout"`,
		`{"rm": [1], "responses": [{"rm": "excellent"}]}`: `not a number: rm is "excellent"`,
	} {
		wantMissing(t, row, scoreRow(t, scorer, row)[0], want)
	}
}
