package engine

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/assay/assay/advantage"
	"github.com/assay/assay/internal/settings"
)

var update = flag.Bool("update", false, "rewrite the key tables in docs/, and add new keys to testdata/keys.txt")

// badRecipes maps each to part of its error. The schema catches those marked "schema: ".
var badRecipes = map[string]string{
	"models:\n  j: {url: 'http://a', concurency: 2}\nrewards: {a: {type: grade}}":            `schema: r.yaml:2: models.j.concurency: unknown key; did you mean "concurrency"?`,
	"models: {j: {url: 'http://a', timeout: '${ASSAY_UNSET}'}}\nrewards: {a: {type: grade}}": "the variable ASSAY_UNSET is not set",
	"models: {j: {url: 'localhost:8000'}}\nrewards: {a: {type: grade}}":                      "models.j.url: want a URL such as",
	"models: {j: {url: 'http://me:pw@a'}}\nrewards: {a: {type: grade}}":                      "keep credentials out of the URL",
	"models: {j: {url: 'http://a', api_key_env: sk-12}}\nrewards: {a: {type: grade}}":        "never the key itself",
	"models: {j: {gguf: absent.gguf}}\nrewards: {a: {type: grade}}":                          "models.j.gguf: ",
	"models: {jury: {url: 'http://a'}}\nrewards: {a: {type: grade, model: judge}}":           `rewards.a.model: there is no "judge" under models`,
	"rewards: {a: {type: math}, b: {type: given}}\nadvantage: {estimator: brpo}":             "make the others gates",
	"":                                "schema: r.yaml:1: rewards: required",
	"rewards: {}":                     "schema: r.yaml:1: rewards: name at least one",
	"reward: {a: {type: math}}":       `schema: r.yaml:1: reward: unknown key; did you mean "rewards"?`,
	"rewards:\n  a: math":             "schema: r.yaml:2: rewards.a: want a reward's settings",
	"rewards:\n  a: {weight: 1}":      "schema: r.yaml:2: rewards.a.type: required; use one of math, choice",
	"rewards:\n  a:\n    typ: math":   `schema: r.yaml:3: rewards.a.typ: unknown key; did you mean "type"?`,
	"rewards:\n  a:\n    type: maths": `schema: r.yaml:3: rewards.a.type: unknown type "maths"; did you mean "math"?`,
	"rewards:\n  a:\n    type: math\n    wieght: 2":                     `schema: r.yaml:4: rewards.a.wieght: unknown key; did you mean "weight"?`,
	"rewards: {a: {type: math, thinking: prefilled}}":                   "schema: belongs at the top of the recipe",
	"rewards: {a: {type: math, fallback: {type: given, weight: 2}}}":    "schema: rewards.a.fallback.weight: unknown key",
	"rewards: {a: {type: math}}\nadvantage: {estimator: gd2po}":         `schema: r.yaml:2: advantage.estimator: unknown value "gd2po"; did you mean`,
	"rewards: {a: {type: math}}\nadvantage: {max_length: 5, buffer: 9}": "r.yaml:2: advantage: buffer is 9",
	"rewards:\n  a: {type: length}":                                     "r.yaml:2: rewards.a.max: required",
	"rewards:\n  a:\n    type: math\n    when: source = 1":              "r.yaml:4: rewards.a.when: unexpected token",
	"rewards: {a: {type: math, when: '1 + 1'}}":                         "expected bool",
	"rewards: {a: {type: math, when: 'frobnicate(x)'}}":                 "unknown name frobnicate",
	"rewards: {a: {type: math, needs: bb}, b: {type: math}}":            `no reward is named "bb"; did you mean "b"?`,
	"rewards: {a: {type: math, needs: b}, b: {type: math, needs: a}}":   "need each other: a → b → a",
	"rewards: {a: {type: math, fallback_on: rejected}}":                 "no fallback to ask",
	"rewards: {a: {type: math, threshold: 1}}":                          "only a gate or fallback_on",
}

func TestBadRecipes(t *testing.T) {
	for recipe, want := range badRecipes {
		_, err := New("r.yaml", []byte(recipe), Options{})
		if want = strings.TrimPrefix(want, "schema: "); !errors.As(err, new(*RecipeError)) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q:\ngot  %v\nwant %s", recipe, err, want)
		}
	}
}

func TestSchemaAgreesWithTheDecoder(t *testing.T) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(Schema()))
	compiler := jsonschema.NewCompiler()
	if err := errors.Join(err, compiler.AddResource("recipe.json", document)); err != nil {
		t.Fatal(err)
	}
	schema := compiler.MustCompile("recipe.json")
	validate := func(recipe []byte) error {
		var v any
		text, err := yaml.YAMLToJSON(recipe)
		return errors.Join(err, json.Unmarshal(text, &v), schema.Validate(v))
	}
	t.Setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
	for _, name := range Recipes() {
		text, _ := Recipe(name)
		if e, err := Load(name, Options{}); err != nil || len(e.warnings) > 0 || validate(text) != nil {
			t.Errorf("%s: %v, %v", name, err, validate(text))
		}
	}
	for recipe, want := range badRecipes {
		if refused := validate([]byte(recipe)) != nil; refused != strings.HasPrefix(want, "schema: ") {
			t.Errorf("%q: refused by the schema = %v", recipe, refused)
		}
	}
}

func TestEveryEstimatorIsAKey(t *testing.T) {
	if got := slices.Sorted(slices.Values(settings.Fields(new(advantageKeys))[0].Enum)); !slices.Equal(got, advantage.Estimators()) {
		t.Errorf("got %v", got)
	}
}

func TestDocsListEveryKey(t *testing.T) {
	marked := regexp.MustCompile(`(?s)<!-- keys: (\w+) -->\n.*?<!-- end -->`)
	tables := map[string]string{}
	for _, s := range sections() {
		tables[s.name] = settings.Table(s.fields)
	}
	pages, _ := filepath.Glob("../../docs/*.md")
	for _, path := range pages {
		page, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		want := marked.ReplaceAllFunc(page, func(block []byte) []byte {
			name := string(marked.FindSubmatch(block)[1])
			defer delete(tables, name)
			return []byte("<!-- keys: " + name + " -->\n" + tables[name] + "<!-- end -->")
		})
		if *update {
			err = os.WriteFile(path, want, 0o666)
		} else if !bytes.Equal(page, want) {
			err = errors.New("out of date; run go test ./internal/engine -update")
		}
		if err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
	for name := range tables {
		t.Errorf("no page has the keys of %s", name)
	}
}

// A key that two structs took would be set in both, and checked against the bounds of both.
func TestNoTypeTakesASharedKey(t *testing.T) {
	for _, kind := range rewardTypes {
		for _, f := range settings.Fields(kind.settings()) {
			if settings.Takes(f.Key, new(scorerKeys), new(columnKeys)) {
				t.Errorf("%s has the key %s, as every reward does", kind.name, f.Key)
			}
		}
	}
}
