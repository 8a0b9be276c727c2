package pointwise

import (
	"testing"

	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/reward/rewardtest"
)

func TestReference(t *testing.T) {
	for verdict, want := range map[string]float64{"agrees": 1, "incomplete": 0, "hedges": 0} {
		scorer := judgetest.New(t, new(Reference), "{}", always(mock.Reply{JSON: object{"answer": "a", "reason": "r", "verdict": verdict}}))
		near(t, rewardtest.One(t, scorer, []any{1, "b"}, "a"), want)
	}
	for reference, cause := range map[string]string{"": "no reference", "a": "model refused"} {
		scorer := judgetest.New(t, new(Reference), "{}", always(mock.Reply{Fault: mock.Refusal}))
		if got := rewardtest.One(t, scorer, reference, "a"); got.Cause() != cause {
			t.Errorf("got %+v, want %s", got, cause)
		}
	}
}
