package advantage_test

import (
	"fmt"
	"math"

	"github.com/assay/assay/advantage"
)

// The second and third rollouts beat the group on one reward and lose on the
// other, so GD²PO masks them and halves the group's weight.
func Example() {
	e, err := advantage.New(advantage.Options{Estimator: "gd2po_snr", Whiten: new(false)}, []float64{1, 1})
	if err != nil {
		panic(err)
	}
	results, err := e.Estimate([]advantage.Group{{
		Rewards: [][]float64{{1, 1, 0, 0}, {0.9, 0.2, 0.6, 0.1}},
		Tokens:  []int{10, 20, 30, 40},
	}})
	if err != nil {
		panic(err)
	}
	for _, r := range results[0].Rollouts {
		fmt.Printf("%5.2f kept=%v\n", r.Advantage, r.Kept)
	}
	// Output:
	//  1.04 kept=true
	//  0.00 kept=false
	//  0.00 kept=false
	// -0.91 kept=true
}

// A rollout that failed a gate ranks below all that passed, and one whose
// reward is missing is left out.
func ExampleStatus() {
	e, err := advantage.New(advantage.Options{Estimator: "dr_grpo"}, []float64{1})
	if err != nil {
		panic(err)
	}
	results, err := e.Estimate([]advantage.Group{{
		Rewards: [][]float64{{1, 0, math.NaN(), 1}},
		Tokens:  []int{10, 10, 10, 10},
		Status:  []advantage.Status{advantage.Passed, advantage.Passed, advantage.Passed, advantage.Failed},
	}})
	if err != nil {
		panic(err)
	}
	for _, r := range results[0].Rollouts {
		fmt.Printf("%4.1f kept=%v\n", r.Advantage, r.Kept)
	}
	// Output:
	//  0.5 kept=true
	// -0.5 kept=true
	//  0.0 kept=false
	// -1.5 kept=true
}

// Groups that are read twice need never be in memory together.
func ExampleBatch() {
	e, err := advantage.New(advantage.Options{Estimator: "grpo", Scale: "batch"}, []float64{1})
	if err != nil {
		panic(err)
	}
	groups := []advantage.Group{
		{Rewards: [][]float64{{1, 0}}, Tokens: []int{10, 10}},
		{Rewards: [][]float64{{0.6, 0.4}}, Tokens: []int{10, 10}},
	}
	batch := e.NewBatch()
	for _, g := range groups {
		if err := batch.Add(g); err != nil {
			panic(err)
		}
	}
	for _, g := range groups {
		result, err := batch.Result(g)
		if err != nil {
			panic(err)
		}
		fmt.Printf("%.2f %.2f\n", result.Rollouts[0].Advantage, result.Rollouts[1].Advantage)
	}
	// Output:
	// 1.20 -1.20
	// 0.24 -0.24
}
