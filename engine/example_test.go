package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/engine"
)

func Example() {
	e, err := engine.Load("math", engine.Options{})
	if err != nil {
		panic(err)
	}
	defer e.Close()
	results, err := e.Score(context.Background(), []*assay.Group{{
		Reference: `\frac{1}{2}`,
		Rollouts:  []assay.Rollout{{Text: `So it is \boxed{0.5}.`}, {Text: "The answer is 2."}},
	}})
	if err != nil {
		panic(err)
	}
	for _, o := range results[0].Rollouts {
		fmt.Printf("%v %+.2f %v\n", *o.Reward, o.Advantage, o.Scores["correct"].Evidence["reason"])
	}
	// Output:
	// 1 +0.71 equal to the reference
	// 0 -0.71 differs from the reference
}

// mentions pays a rollout that contains the reference.
type mentions struct{}

func (mentions) Score(_ context.Context, g *assay.Group) ([]assay.Score, error) {
	word, _ := g.Reference.(string)
	scores := make([]assay.Score, len(g.Rollouts))
	for i, r := range g.Rollouts {
		switch {
		case word == "":
			scores[i] = assay.Missing("bad reference", "want a word")
		case strings.Contains(r.Text, word):
			scores[i].Value = new(1.0)
		default:
			scores[i].Value = new(0.0)
		}
	}
	return scores, nil
}

// A scorer of your own takes every reward's keys. Here it is a gate.
func Example_ownScorer() {
	const recipe = `
rewards:
  on_topic: {type: mentions, gate: true}
  concise: {type: length, max: 100}
advantage: {estimator: dr_grpo}`
	e, err := engine.New("recipe", []byte(recipe), engine.Options{Types: map[string]assay.Scorer{"mentions": mentions{}}})
	if err != nil {
		panic(err)
	}
	defer e.Close()
	results, err := e.Score(context.Background(), []*assay.Group{{Reference: "moon", Rollouts: []assay.Rollout{
		{Text: "the moon", Tokens: new(20)}, {Text: "the moon, at length", Tokens: new(60)}, {Text: "no", Tokens: new(1)},
	}}})
	if err != nil {
		panic(err)
	}
	for _, o := range results[0].Rollouts {
		fmt.Printf("%+.1f %q\n", o.Advantage, o.FailedGate)
	}
	// Output:
	// +0.2 ""
	// -0.2 ""
	// -1.2 "on_topic"
}

// A row that cannot be read gets a line of its own, and the rest go on.
func ExampleEngine_Stream() {
	e, err := engine.New("recipe", []byte("{rewards: {rm: {type: given}}, advantage: {estimator: dr_grpo}}"), engine.Options{})
	if err != nil {
		panic(err)
	}
	defer e.Close()
	rows := []string{`{"id": "a", "responses": []}`, `{"id": "b", "responses": [{"rewards": {"rm": 1}}, {"rewards": {"rm": 0}}]}`}
	summary, err := e.Stream(context.Background(), func(yield func(*assay.Group, error) bool) {
		for i, row := range rows {
			var g *assay.Group
			err := json.Unmarshal([]byte(row), &g)
			if err != nil {
				g, err = nil, &assay.RowError{Line: i + 1, Cause: "bad row", Detail: err.Error()}
			}
			if !yield(g, err) {
				return
			}
		}
	}, os.Stdout)
	if err != nil {
		panic(err)
	}
	fmt.Println(summary.Rollouts, summary.Rewards[0].Mean, summary.Complete())
	// Output:
	// {"line":1,"error":"bad row: responses: the list is empty"}
	// {"id":"b","rollouts":[{"reward":1,"advantage":0.5,"kept":true,"scores":{"rm":{"value":1,"evidence":{"reason":"given in rewards.rm"}}}},{"reward":0,"advantage":-0.5,"kept":true,"scores":{"rm":{"value":0,"evidence":{"reason":"given in rewards.rm"}}}}]}
	// 2 0.5 false
}

// Values that were computed elsewhere still go through the recipe's estimator.
func ExampleEngine_Advantages() {
	e, err := engine.Load("math", engine.Options{})
	if err != nil {
		panic(err)
	}
	defer e.Close()
	name := e.Rewards()[0].Name
	results, err := e.Advantages(context.Background(), []*assay.Group{{Rollouts: []assay.Rollout{
		{Rewards: map[string]float64{name: 0}}, {Rewards: map[string]float64{name: 1}}, {},
	}}})
	if err != nil {
		panic(err)
	}
	for _, o := range results[0].Rollouts {
		fmt.Printf("%+.2f %q\n", o.Advantage, o.Scores[name].Cause())
	}
	// Output:
	// -0.71 ""
	// +0.71 ""
	// +0.00 "not given"
}

func ExampleRecipeError() {
	_, err := engine.New("recipe.yaml", []byte("rewards:\n  concise: {type: length, max: many}"), engine.Options{})
	if fault, ok := errors.AsType[*engine.RecipeError](err); ok {
		fmt.Println(fault.Line)
		fmt.Println(fault)
	}
	// Output:
	// 2
	// recipe.yaml:2: rewards.concise.max: found "many", want a number
}
