package eval

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay"
)

func TestPreferencesAreEvenlySpacedAmongAll(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for trial := range 300 {
		c := &Case{Labels: make([]float64, trial%75)}
		for i := range c.Labels {
			c.Labels[i] = []float64{0, 1, math.NaN(), 2.5}[rng.IntN(2+trial%3)]
		}
		var all []Pair
		for i, better := range c.Labels {
			for j, worse := range c.Labels {
				if better > worse {
					all = append(all, Pair{i, j})
				}
			}
		}
		want := slices.Clone(all[:min(len(all), maxPairs)])
		for k := 0; len(all) > maxPairs && k < maxPairs; k++ {
			want[k] = all[k*(len(all)-1)/(maxPairs-1)]
		}
		if got := c.Preferences(); !slices.Equal(got, want) {
			t.Fatalf("labels %v: got %v, want %v", c.Labels, got, want)
		}
	}
}

func TestAnotherImageIsAnotherPrompt(t *testing.T) {
	// Each row is ranked perfectly, though the two rewards' scales overlap.
	set := load(t, object{"responses": rated(1, 2), "expected": []int{2, 3}}, object{"responses": rated(3, 4), "expected": []int{0, 1}})
	for i, image := range []string{"cat", "dog"} {
		set.Cases[i].Group.Prompt = []assay.Message{{Role: "user", Content: "What is this?", Images: []string{image}}}
	}
	if r := measure(t, set, givenRM); r.Prompts != 2 || r.Grading.Ranking.Queries != 2 || r.Grading.Ranking.PairAccuracy != 1 {
		t.Errorf("got %d prompts, and %+v", r.Prompts, r.Grading.Ranking)
	}
	if _, err := set.Split(0, 1, 1); err != nil {
		t.Error(err)
	}
}

func TestAnErrorListsOnlyTheUsersColumns(t *testing.T) {
	for row, want := range map[string]string{`{"x": 1}`: `found "x";`, `{"x": 1, "y": 2}`: `found "x" and "y";`} {
		if _, err := Load([]string{write(t, "rows.jsonl", row)}, LoadOptions{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", row, err)
		}
	}
}
