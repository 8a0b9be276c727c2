package math

import (
	"testing"

	"github.com/assay/assay/internal/reftest"
	"github.com/assay/assay/internal/reward/rewardtest"
)

func TestLabelledSets(t *testing.T) {
	scorer := rewardtest.New(t, new(Settings), "")
	for _, tt := range []struct {
		set  string
		want float64
	}{
		{"gsm8k-rollouts", 1},
		{"math-rollouts", 1},
		{"field-cases", 1},
		{"math-golds", 1},
		{"math-equivalence", 0.96},
		{"math-hard-pairs", 0.88},
	} {
		t.Run(tt.set, func(t *testing.T) {
			var total, falseNegatives int
			for _, g := range reftest.Groups(t, tt.set, "math") {
				for i, s := range rewardtest.Group(t, scorer, g) {
					want, labelled := reftest.Label(g, "expected", i)
					total++
					switch {
					case labelled != (s.Value != nil):
						t.Errorf("%s[%d]: labelled = %v, but got %+v", g.ID, i, labelled, s)
					case labelled && *s.Value > want:
						t.Errorf("%s[%d]: false positive: %v", g.ID, i, s.Evidence)
					case labelled && *s.Value < want:
						falseNegatives++
						t.Logf("%s[%d]: false negative: %v", g.ID, i, s.Evidence)
					}
				}
			}
			accuracy := 1 - float64(falseNegatives)/float64(total)
			t.Logf("%d of %d right (%.1f%%)", total-falseNegatives, total, 100*accuracy)
			if accuracy < tt.want {
				t.Errorf("accuracy is below %v", tt.want)
			}
		})
	}
}

// A gold has a value if comparing its tree with a second reading of it
// succeeds without recourse to text or structure.
func TestGoldsParseToValues(t *testing.T) {
	golds, values := reftest.Groups(t, "math-golds", "math"), 0
	for _, g := range golds {
		text, err := referenceText(g.Reference)
		a, b := read(text, groupThousands), read(text, groupThousands)
		if c := (comparer{digits: 5}); err == nil && a.tree != nil && !a.inWords() && c.equal(a.tree, b.tree) && !c.unsettled {
			values++
		} else {
			t.Logf("%s has no value: %q", g.ID, g.Reference)
		}
	}
	t.Logf("%d of %d parse to a value", values, len(golds))
	if 100*values < 99*len(golds) {
		t.Error("that is under 99%")
	}
}
