package reftest

import (
	"encoding/json"
	"math"
	"testing"
)

// A Vector is one batch with the advantages that upstream code gave it.
type Vector struct {
	Name      string
	Estimator string
	// Params are the estimator's options under their recipe keys, and "weights".
	Params map[string]any
	Groups []struct {
		Rewards map[string][]*float64
		Lengths []int
	}
	Expected [][]float64
	Kept     [][]bool // nil for estimators that keep everything
}

// Vectors returns the golden vectors for advantages.
func Vectors(t testing.TB) []Vector {
	t.Helper()
	var vectors []Vector
	if err := json.Unmarshal(Read(t, "vectors/advantages.json"), &vectors); err != nil {
		t.Fatal(err)
	}
	if len(vectors) == 0 {
		t.Fatal("no vectors")
	}
	return vectors
}

// Weight returns the weight of a reward.
func (v Vector) Weight(reward string) float64 {
	weights, _ := v.Params["weights"].(map[string]any)
	if w, ok := weights[reward].(float64); ok {
		return w
	}
	return 1
}

// Check compares one rollout's outcome with the vector's, to 1e-5.
func (v Vector) Check(t testing.TB, group, rollout int, advantage float64, kept bool) {
	t.Helper()
	want := v.Expected[group][rollout]
	if near := math.Abs(advantage-want) <= 1e-5*max(1, math.Abs(want)); !near {
		t.Errorf("%s: group %d, rollout %d: advantage %v, want %v", v.Name, group, rollout, advantage, want)
	}
	if v.Kept != nil && kept != v.Kept[group][rollout] {
		t.Errorf("%s: group %d, rollout %d: kept %v", v.Name, group, rollout, kept)
	}
}
