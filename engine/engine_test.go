package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/engine"
	internal "github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/weighting"
)

func build(t *testing.T, recipe string, opts engine.Options) *engine.Engine {
	t.Helper()
	e, err := engine.New("test", []byte(recipe), opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { e.Close() })
	return e
}

func score(t *testing.T, e *engine.Engine, row string) assay.Result {
	t.Helper()
	var g assay.Group
	if err := json.Unmarshal([]byte(row), &g); err != nil {
		t.Fatal(err)
	}
	results, err := e.Score(t.Context(), []*assay.Group{&g})
	if err != nil {
		t.Fatal(err)
	}
	return results[0]
}

type memoryCache struct{ replies sync.Map }

func (c *memoryCache) Get(_ context.Context, key [32]byte) ([]byte, bool, error) {
	value, found := c.replies.Load(key)
	reply, _ := value.([]byte)
	return reply, found, nil
}

func (c *memoryCache) Put(_ context.Context, key [32]byte, reply []byte) error {
	c.replies.Store(key, reply)
	return nil
}

func TestEnginesOfOneRunShareACache(t *testing.T) {
	server := httptest.NewServer(new(mock.Server))
	defer server.Close()
	recipe := fmt.Sprintf("models: {m: {url: %q, model: m, cache: step}}\nrewards: {quality: {type: grade}}", server.URL)
	cache := new(memoryCache)
	for _, tt := range []struct {
		run    string
		dry    bool
		reused int
	}{{"a", true, 0}, {"a", false, 0}, {"a", false, 2}, {"b", false, 0}} {
		scored := 0
		e := build(t, recipe, engine.Options{Cache: cache, Run: tt.run, DryRun: tt.dry, Progress: func(n int) { scored += n }})
		score(t, e, `{"step": 1, "prompt": "Why?", "responses": ["So.", "Thus."]}`)
		if u := e.Usage()[0]; u.Reused != tt.reused || u.Calls != 2-tt.reused || scored != 2 {
			t.Errorf("%+v: %d scored, with %+v", tt, scored, u)
		}
	}
}

// latestState serves one run whose steps come in order.
type latestState struct{ state []byte }

func (s *latestState) State(context.Context, string, int64) ([]byte, error) { return s.state, nil }

func (s *latestState) AdvanceState(_ context.Context, _ string, _ int64, next func([]byte) ([]byte, error)) (err error) {
	s.state, err = next(s.state)
	return err
}

func TestAdaptiveWeightsOutliveAnEngineOnlyInStates(t *testing.T) {
	const rewards = "rewards: {a: {type: given}, b: {type: given}}\n"
	plain, err := internal.New("", []byte(rewards), internal.Options{})
	if err != nil {
		t.Fatal(err)
	}
	frozen := weighting.Frozen{Std: 1, Count: 9, Scorer: plain.Rewards()[0].Fingerprint}
	text, _ := weighting.Reference{"a": frozen, "b": frozen}.Encode()
	path := filepath.Join(t.TempDir(), "reference.json")
	if err := os.WriteFile(path, text, 0o666); err != nil {
		t.Fatal(err)
	}
	recipe := fmt.Sprintf("%sweighting: {reference: %q, adaptive: true, min_rollouts: 2}", rewards, path)
	const responses = `"responses": [{"rewards": {"a": -1, "b": 1}}, {"rewards": {"a": 0, "b": 2}}]}`
	for _, states := range []engine.States{nil, new(latestState)} {
		score(t, build(t, recipe, engine.Options{States: states}), `{"step": 1, `+responses)
		later := score(t, build(t, recipe, engine.Options{States: states}), `{`+responses)
		if moved := later.Weighting.Rewards["a"].Weight > 0.5; moved != (states != nil) {
			t.Errorf("with %T: %+v", states, later.Weighting)
		}
	}
}

func TestScoreWarnsOfMissingScores(t *testing.T) {
	var warnings []string
	e := build(t, "rewards: {correct: {type: math}}", engine.Options{Warn: func(w string) { warnings = append(warnings, w) }})
	score(t, e, `{"responses": [{"text": "1", "tokens": 1}, {"text": "2", "tokens": 1}]}`)
	if len(warnings) != 1 || !strings.Contains(warnings[0], `correct is missing for all of its rollouts (2 of 2), most often as "no reference"`) {
		t.Errorf("got %q", warnings)
	}
}

func TestANilGroupIsAnError(t *testing.T) {
	e := build(t, "rewards: {a: {type: given}}", engine.Options{})
	if _, err := e.Score(t.Context(), []*assay.Group{{}, nil}); err == nil || err.Error() != "group 1 is nil" {
		t.Errorf("Score: %v", err)
	}
	if _, err := e.Stream(t.Context(), func(yield func(*assay.Group, error) bool) { yield(nil, nil) }, io.Discard); err == nil {
		t.Error("Stream: no error")
	}
}

func TestRewards(t *testing.T) {
	e := build(t, "rewards: {b: {type: math, gate: true}, a: {type: search_efficiency, weight: 2}}", engine.Options{})
	want := []engine.Reward{{Name: "b", Type: "math", Weight: 1, Gate: true}, {Name: "a", Type: "search_efficiency", Weight: 2, Groupwise: true}}
	if got := e.Rewards(); !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestBuiltInRecipes(t *testing.T) {
	if text, err := engine.Recipe(engine.Recipes()[0]); err != nil || !strings.HasPrefix(string(text), "# ") || !json.Valid(engine.Schema()) {
		t.Errorf("%s, %v", text, err)
	}
	_, unnamed := engine.Recipe("maths")
	_, unloaded := engine.Load("maths", engine.Options{})
	for _, err := range []error{unnamed, unloaded} {
		if fault, ok := errors.AsType[*engine.RecipeError](err); !ok || !strings.Contains(fault.Problem, `did you mean "math"?`) {
			t.Errorf("got %T: %[1]v", err)
		}
	}
}
