package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reftest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"assay": func() { os.Exit(Main(os.Args[1:])) }})
}

func TestScripts(t *testing.T) {
	examples, err := filepath.Abs("../../examples")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:   "testdata",
		Setup: func(env *testscript.Env) error { env.Setenv("EXAMPLES", examples); return nil },
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// "exits N command args…" runs a command that must end with that code.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				code := 0
				if exit, ok := errors.AsType[*exec.ExitError](ts.Exec(args[1], args[2:]...)); ok {
					code = exit.ExitCode()
				}
				if strconv.Itoa(code) != args[0] {
					ts.Fatalf("exit code %d, want %s", code, args[0])
				}
			},
		},
	})
}

func TestGoldenVectors(t *testing.T) {
	t.Setenv("GOGC", "100") // leave this process's collector alone
	dir := t.TempDir()
	input, recipe, output := filepath.Join(dir, "in.jsonl"), filepath.Join(dir, "recipe.json"), filepath.Join(dir, "out.jsonl")
	write := func(path string, values ...any) {
		var text bytes.Buffer
		for _, v := range values {
			if err := json.NewEncoder(&text).Encode(v); err != nil {
				t.Fatal(err)
			}
		}
		if err := os.WriteFile(path, text.Bytes(), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	type object = map[string]any
	for _, v := range reftest.Vectors(t) {
		rewards, options := object{}, maps.Clone(v.Params)
		options["estimator"] = v.Estimator
		delete(options, "weights")
		var rows []any
		var wantErr error
		for _, g := range v.Groups {
			responses := make([]object, len(g.Lengths))
			for i, tokens := range g.Lengths {
				given := object{}
				for name, values := range g.Rewards {
					given[name], rewards[name] = values[i], object{"type": "given", "weight": v.Weight(name)}
					if slices.Contains(values, nil) {
						wantErr = errIncomplete
					}
				}
				responses[i] = object{"tokens": tokens, "rewards": given}
			}
			rows = append(rows, object{"responses": responses})
		}
		write(input, rows...)
		write(recipe, object{"rewards": rewards, "advantage": options})
		if err := run(t.Context(), []string{"score", input, "--recipe", recipe, "--store", "none", "-o", output, "-q"}); !errors.Is(err, wantErr) {
			t.Fatalf("%s: got %v, want %v", v.Name, err, wantErr)
		}

		text, err := os.ReadFile(output)
		if err != nil {
			t.Fatal(err)
		}
		results := json.NewDecoder(bytes.NewReader(text))
		for i, expected := range v.Expected {
			var result assay.Result
			if err := results.Decode(&result); err != nil || len(result.Rollouts) != len(expected) {
				t.Fatalf("%s: group %d: %+v, %v", v.Name, i, result, err)
			}
			for j, o := range result.Rollouts {
				v.Check(t, i, j, o.Advantage, o.Kept)
			}
		}
	}
}
