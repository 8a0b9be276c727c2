package distill

import (
	"context"
	"testing"

	"github.com/assay/assay"
)

func TestAFailedGateIsNeverAGain(t *testing.T) {
	h := harness(newWorld().distiller(t, "", nil))
	try := func(o assay.Outcome) []*float64 {
		h.Score = func(context.Context, []*assay.Group) ([]assay.Result, error) {
			return []assay.Result{{Rollouts: []assay.Outcome{o}}}, nil
		}
		return must(h.Trial(tasks(1, 1))(t.Context(), sums()))
	}
	gated := try(assay.Outcome{Reward: new(0.0), FailedGate: "format"})
	for earned, want := range map[float64]Comparison{
		-1: {Compared: 1, Before: -1, After: -1},
		1:  {Compared: 1, Before: 1, Lost: 1},
	} {
		if got := compare(try(assay.Outcome{Reward: &earned}), gated); *got != want {
			t.Errorf("after a reward of %v: got %+v, want %+v", earned, *got, want)
		}
	}
	if got := compare(gated, gated); *got != (Comparison{Compared: 1}) {
		t.Errorf("beside itself: got %+v", *got)
	}
}
