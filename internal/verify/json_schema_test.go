package verify_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/assay/assay/internal/reward/rewardtest"
	"github.com/assay/assay/internal/verify"
)

const person = `{"type": "object", "required": ["age"], "additionalProperties": false, "properties": {
"age": {"type": "integer", "minimum": 0}, "tags": {"items": {"type": "string"}, "uniqueItems": true}}}`

func TestJSONSchema(t *testing.T) {
	inRecipe := rewardtest.New(t, &verify.JSONSchema{}, "schema: "+strings.ReplaceAll(person, "\n", ""))
	inRow := rewardtest.New(t, &verify.JSONSchema{}, "")
	var wg sync.WaitGroup
	for _, tt := range []struct {
		why, response string
		want          float64
		path          any
	}{
		{"bare", ` {"age": 3} `, 1, nil},
		{"after thinking", `<think>{}</think>{"age": 3.0}`, 1, nil},
		{"fenced", "Here:\n```json\n{\"age\": 3}\n```\nDone.", 1, nil},
		{"fenced on one line", "```{\"age\": 3}```", 1, nil},
		{"the last JSON fence", "```\n{}\n```\n```JSON\n{\"age\": 3}\n```\n```python\nprint()\n```", 1, nil},
		{"a fence in an answer block", "<answer>```json\n{\"age\": 3}\n```</answer>", 1, nil},
		{"a tag in a string", `{"age": 3, "tags": ["<answer>"]}`, 1, nil},
		{"a fence in a string", "```json\n{\"age\": 3, \"tags\": [\"```\"]}\n```", 1, nil},

		{"blank", " ", 0, nil},
		{"unfinished thinking", `<think>{"age": 3}`, 0, nil},
		{"prose around it", `It is {"age": 3}`, 0, nil},
		{"a trailing comma", `{"age": 3,}`, 0, nil},
		{"NaN", `{"age": NaN}`, 0, nil},
		{"a huge exponent", `{"age": 1e999999999}`, 0, nil},
		{"a tiny one", `{"age": 1E-999999}`, 0, nil},
		{"too many digits", `{"age": ` + strings.Repeat("9", 1<<20) + `}`, 0, nil},
		{"too deep", strings.Repeat("[", 999) + strings.Repeat("]", 999), 0, nil},
		{"a property is absent", `{}`, 0, ""},
		{"the first of two violations", `{"tags": [1], "age": -1}`, 0, "/age"},
		{"items in order", `{"age": 3, "tags": ["a", "b", 1, "c", "d", "e", "f", "g", "h", "i", 2]}`, 0, "/tags/2"},
	} {
		wantValue(t, tt.why, rewardtest.One(t, inRow, person, tt.response), tt.want)
		wg.Go(func() {
			s := rewardtest.One(t, inRecipe, "ignored", tt.response)
			wantValue(t, tt.why, s, tt.want)
			if s.Evidence["path"] != tt.path {
				t.Errorf("%s: path %v, want %v", tt.why, s.Evidence["path"], tt.path)
			}
		})
	}
	wg.Wait()
}

func TestJSONSchemaFeatures(t *testing.T) {
	const (
		tree = `{"type": "array", "items": {"$ref": "#"}}`
		date = `{"$schema": "http://json-schema.org/draft-07/schema#", "format": "date"}`
	)
	scorer := rewardtest.New(t, &verify.JSONSchema{}, "")
	wantValue(t, "any JSON", rewardtest.One(t, scorer, "{}", "null"), 1)
	wantValue(t, "recursion", rewardtest.One(t, scorer, tree, "[[], [[]]]"), 1)
	wantValue(t, "recursion broken", rewardtest.One(t, scorer, tree, "[[], [1]]"), 0)
	wantValue(t, "steps grow with the response", rewardtest.One(t, scorer, tree, "["+strings.Repeat("[],", 99_999)+"[]]"), 1)
	wantValue(t, "draft 7 asserts formats", rewardtest.One(t, scorer, date, `"soon"`), 0)
}

func TestJSONSchemaUnusable(t *testing.T) {
	file := filepath.Join(t.TempDir(), "schema.json")
	if err := os.WriteFile(file, []byte("{}"), 0o600); err != nil {
		t.Fatal(err)
	}
	var doubling strings.Builder
	for i := range 60 {
		fmt.Fprintf(&doubling, `, "%d": {"anyOf": [{"$ref": "#/$defs/%d"}, {"$ref": "#/$defs/%[2]d"}]}`, i, i+1)
	}
	scorer := rewardtest.New(t, &verify.JSONSchema{}, "")
	for _, tt := range []struct{ why, schema, want string }{
		{"absent", "", "no reference"},
		{"broken", `{"type": `, "not JSON"},
		{"an answer, not a schema", `{"age": 3}`, "want a JSON Schema"},
		{"a wrapped schema", `{"name": "person", "schema": ` + person + `}`, "want a JSON Schema"},
		{"a file", fmt.Sprintf(`{"$ref": %q}`, "file://"+filepath.ToSlash(file)), "only to itself"},
		{"a relative file", `{"$ref": "other.json"}`, "only to itself"},
		{"a huge number", `{"multipleOf": 1e-999999999}`, "too large"},
		{"huge", `{"allOf": [` + strings.Repeat("{},", 20_000) + `{}]}`, "more than 20000 values"},
		{"dynamic", `{"$dynamicAnchor": "a", "items": {"$dynamicRef": "#a"}}`, "not supported"},
		{"cyclic", `{"$ref": "#"}`, "leads back to itself"},
		{"exploding", `{"$ref": "#/$defs/0", "$defs": {"60": false` + doubling.String() + "}}", "too many steps"},
	} {
		wantMissing(t, tt.why, rewardtest.One(t, scorer, tt.schema, "1"), tt.want)
	}
}

func TestNoReplyMakesJSONSchemaMissing(t *testing.T) {
	var alternatives strings.Builder
	for i := range 40 {
		fmt.Fprintf(&alternatives, `{"minimum": %d}, `, 100+i)
	}
	list := `{"items": {"anyOf": [` + alternatives.String() + `{"maximum": 1}]}}`
	const ambiguous = `{"type": "array", "anyOf": [{"items": {"$ref": "#"}}, {"items": {"$ref": "#"}}]}`
	long := "[" + strings.Repeat("1,", 30_000)
	scorer := rewardtest.New(t, &verify.JSONSchema{}, "")
	wantValue(t, "long and right", rewardtest.One(t, scorer, list, long+"1]"), 1)
	wantValue(t, "long and wrong at its end", rewardtest.One(t, scorer, list, long+"2]"), 0)
	wantValue(t, "long and wrong throughout", rewardtest.One(t, scorer, list, strings.ReplaceAll(long, "1", "2")+"2]"), 0)
	wantValue(t, "nested to double the work", rewardtest.One(t, scorer, ambiguous, strings.Repeat("[", 99)+"1"+strings.Repeat("]", 99)), 0)
	// A fault of the schema costs every reply its score, not only those that seek it out.
	const trap = `{"properties": {"a": {"$ref": "#/properties/a"}}}`
	for _, reply := range []string{`{}`, `{"a": 1}`, "no JSON"} {
		wantMissing(t, reply, rewardtest.One(t, scorer, trap, reply), "leads back to itself")
	}
}
