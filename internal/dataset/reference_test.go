package dataset

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reftest"
)

func TestLabelledSetsReadAsTheyAre(t *testing.T) {
	for _, set := range []string{"gsm8k-rollouts", "math-rollouts", "choice-rollouts", "field-cases", "short-answers", "toolrl"} {
		data := reftest.Read(t, "data/"+set+"/cases.jsonl")
		var want []*assay.Group
		for line := range bytes.Lines(data) {
			want = append(want, new(assay.Group))
			if err := json.Unmarshal(line, want[len(want)-1]); err != nil {
				t.Fatal(err)
			}
		}
		if got := read(bytes.NewReader(data), Options{NeedReference: true}); !reflect.DeepEqual(got.groups, want) || len(got.notes) > 0 {
			t.Errorf("%s differs from what encoding/json reads: %v, notes %q", set, got.err, got.notes)
		}
	}
}

func TestVerlParquet(t *testing.T) {
	data := reftest.Read(t, "data/verl-parquet/aime.parquet")
	got := read(bytes.NewReader(data), Options{NeedReference: true})
	if _, ok := errors.AsType[*UsageError](got.err); !ok || got.items != nil || !strings.Contains(got.err.Error(), `"reward_model"`) {
		t.Errorf("with no responses: got %v after %d items", got.err, len(got.items))
	}

	got = read(bytes.NewReader(data), mapped("response=reward_model.style"))
	if got.err != nil || len(got.groups) != 30 || got.groups[0].ID != "0" || got.groups[0].Prompt[0].Role != "user" {
		t.Fatalf("got %d groups, %v", len(got.groups), got.err)
	}
	if !slices.ContainsFunc(got.groups, func(g *assay.Group) bool { return g.Reference == "025" }) {
		t.Error("no reference is 025")
	}
}

func BenchmarkRead(b *testing.B) {
	for _, set := range []string{"gsm8k-rollouts", "math-rollouts"} {
		b.Run(set, func(b *testing.B) {
			data := reftest.Read(b, "data/"+set+"/cases.jsonl")
			b.SetBytes(int64(len(data)))
			rollouts := 0
			for b.Loop() {
				r, err := NewReader(bytes.NewReader(data), set, Options{})
				if err != nil {
					b.Fatal(err)
				}
				for g, err := range r.Groups() {
					if err != nil {
						b.Fatal(err)
					}
					rollouts += len(g.Rollouts)
				}
				r.Close()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(rollouts), "ns/rollout")
		})
	}
}
