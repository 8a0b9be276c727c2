package assay_test

import (
	"encoding/json"
	"fmt"

	"github.com/assay/assay"
)

// A group is read from the JSON that the command and the service take.
func ExampleGroup() {
	const row = `{"id": 7, "prompt": "2 + 2?", "reference": "4", "extra_info": {"Level": 1},
		"responses": ["4", {"text": "5", "tokens": 1, "rewards": {"rm": 0.25}}]}`
	var g assay.Group
	if err := json.Unmarshal([]byte(row), &g); err != nil {
		panic(err)
	}
	field, _ := g.Field("extra_info.level")
	level, _ := assay.Number(field)
	fmt.Println(g.ID, g.Prompt[0].Role, level, len(g.Rollouts), g.Rollouts[1].Rewards)

	fmt.Println(json.Unmarshal([]byte(`{"responses": [{"tokens": -1}]}`), &g))
	// Output:
	// 7 user 1 2 map[rm:0.25]
	// responses[0].tokens: found -1, want a whole number, 0 or more
}

func ExampleField() {
	reference := map[string]any{"Answer": map[string]any{"value": float32(2.5)}}
	value, found := assay.Field(reference, "answer.value")
	fmt.Println(found)
	fmt.Println(assay.Number(value))
	// Output:
	// true
	// 2.5 true
}

func ExampleMissing() {
	score := assay.Missing("bad reference", "found a list, want a number")
	text, _ := json.Marshal(score)
	fmt.Printf("%s\n%s\n", score.Cause(), text)
	// Output:
	// bad reference
	// {"value":null,"error":"bad reference: found a list, want a number"}
}
