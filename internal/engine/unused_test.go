package engine_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/kit"
)

func TestAnUnknownKeyIsAnErrorInABlockThatGoesUnused(t *testing.T) {
	const rule = "rewards: {a: {type: math}}\n"
	file := filepath.Join(t.TempDir(), "r.yaml")
	for recipe, want := range map[string]string{
		rule + "sandbox: {memroy: 1GiB}":                                 `:2: sandbox.memroy: unknown key; did you mean "memory"?`,
		rule + "models: {spare: {modle: m}}":                             `:2: models.spare.modle: unknown key; did you mean "model"?`,
		rule + "models: {spare: {budget: {cals: 1}}}":                    `:2: models.spare.budget.cals: unknown key; did you mean "calls"?`,
		"rewards:\n  a: {type: math, wieght: 2}":                         `:2: rewards.a.wieght: unknown key; did you mean "weight"?`,
		"rewards:\n  a: {type: math, fallback: {type: given, feild: x}}": `:2: rewards.a.fallback.feild: unknown key; did you mean "field"?`,
		rule + "sandbox: {url: '${ASSAY_TEST_NOT_SET}'}":                 "",
	} {
		if err := os.WriteFile(file, []byte(recipe), 0o600); err != nil {
			t.Fatal(err)
		}
		_, scoring := engine.Load(file, engine.Options{})
		_, replaying := engine.Load(file, engine.Options{Replay: true})
		for use, err := range map[string]error{"scoring": scoring, "replaying": replaying, "lending models": engine.Stock(kit.New(kit.Options{}), file)} {
			if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
				t.Errorf("%s with %s: got %v, want %s", use, recipe, err, want)
			}
		}
	}
}
