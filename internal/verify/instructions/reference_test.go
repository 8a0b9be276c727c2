package instructions_test

import (
	"testing"

	"github.com/assay/assay/internal/reftest"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/reward/rewardtest"
	"github.com/assay/assay/internal/verify/instructions"
)

func TestFieldCases(t *testing.T) {
	scorer := rewardtest.New(t, &instructions.Settings{}, "")
	for _, g := range reftest.Groups(t, "field-cases", "instructions") {
		for i, score := range rewardtest.Group(t, scorer, g) {
			switch want, scored := reftest.Label(g, "expected", i); {
			case !scored && score.Cause() != reward.CauseBadReference:
				t.Errorf("%s, response %d: got %+v, want a bad reference", g.ID, i, score)
			case scored && (score.Value == nil || *score.Value != want):
				t.Errorf("%s, response %d: got %+v, want %v", g.ID, i, score, want)
			}
		}
	}
}

// inexact holds the rules that rest on splitting sentences or words, or on
// detecting a language. All others must give Google's verdict every time.
var inexact = map[any]bool{
	"length_constraints:number_sentences": true,
	"change_case:capital_word_frequency":  true,
	"change_case:english_capital":         true,
	"change_case:english_lowercase":       true,
	"language:response_language":          true,
}

func TestIFEval(t *testing.T) {
	for _, set := range []string{"ifeval", "ifeval-models"} {
		for _, mode := range []string{"strict", "loose"} {
			t.Run(set+"/"+mode, func(t *testing.T) {
				scorer := rewardtest.New(t, &instructions.Settings{}, "mode: "+mode)
				var total, falsePositives, falseNegatives int
				for _, g := range reftest.Groups(t, set, "instructions") {
					for i, score := range rewardtest.Group(t, scorer, g) {
						if score.Value == nil {
							t.Fatalf("%s: %s", g.ID, score.Error)
						}
						for j, want := range g.Fields[mode].([]any)[i].([]any) {
							total++
							got := verdict(score, j)
							if got["pass"] == want {
								continue
							}
							if want == true {
								falseNegatives++
							} else {
								falsePositives++
							}
							t.Logf("%s, response %d: %v", g.ID, i, got)
							if !inexact[got["id"]] {
								t.Fail()
							}
						}
					}
				}
				t.Logf("%d verdicts, %d false positives, %d false negatives", total, falsePositives, falseNegatives)
				if 200*(falsePositives+falseNegatives) > total {
					t.Error("under 99.5% agree")
				}
			})
		}
	}
}
