package cli

import (
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/limittest"
	"github.com/assay/assay/internal/llm/mock"
)

func TestAQuestionHas16KiB(t *testing.T) {
	limittest.Hold(t, 16<<10, "limit of 16 KiB", func(n int) error {
		return checkQuestion(&assay.Group{Prompt: []assay.Message{{Role: "user", Content: strings.Repeat("x", n)}}})
	})
}

func TestAPlannerTakes16Examples(t *testing.T) {
	j := newJob(t, serve(t, new(mock.Server)), "{plan: {type: tool_plan}}")
	j.write("items.jsonl", `{"query": "fresh"}`)
	plan := func(exit, examples int) (stderr string) {
		j.write("examples.jsonl", strings.Repeat(`{"query": "seen", "responses": ["worked"]}`+"\n", examples))
		_, stderr = j.run(exit, "plan", "items.jsonl", "-r", "recipe.yaml", "--examples", "examples.jsonl", "--store", "none")
		return stderr
	}
	if plan(0, 16); !strings.Contains(plan(exitUsage, 17), "limit of 16") {
		t.Error("17 examples are not refused by name")
	}
}

// Each flag's help states its range from the same tag.
func TestEveryRangeIsHeld(t *testing.T) {
	ranges := 0
	_ = kong.Visit(newParser(t.Context()).Model, func(node kong.Visitable, next kong.Next) error {
		v, ok := node.(*kong.Value)
		if !ok || !v.Tag.Has("range") {
			return next(nil)
		}
		ranges++
		b := boundsOf(v)
		if math.IsInf(b.least, 0) || b.least >= b.most || math.IsInf(b.most, 0) != strings.HasSuffix(v.Tag.Get("range"), "..") {
			t.Errorf("%s: the range %q is read as %v", v.Name, v.Tag.Get("range"), b)
		}
		most := min(b.most, 1e15)
		for x, taken := range map[float64]bool{b.least - 1: false, b.least: true, most: true, b.most + 1: false} {
			if err := checkValue(v, reflect.ValueOf(x)); (err == nil) != taken || err != nil && !strings.Contains(err.Error(), v.Name) {
				t.Errorf("%s at %v: %v", v.Name, x, err)
			}
		}
		return next(nil)
	})
	if ranges == 0 {
		t.Error("no flag has a range")
	}
}
