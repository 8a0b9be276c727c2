package engine_test

import (
	"strings"
	"testing"

	"github.com/assay/assay"
)

func TestAnOftenMissingRewardIsTheFirstWarning(t *testing.T) {
	judge := &scripted{score: func(r *assay.Rollout) assay.Score {
		if r.Text != "" {
			return assay.Missing(r.Text, "a detail")
		}
		return assay.Score{Value: new(1.0)}
	}}
	e := build(t, "rewards: {quality: {type: judge}}\nadvantage: {tau: 0.5}", judge)
	for _, tt := range []struct {
		cutOff, refused, scored int
		want                    string
	}{
		{0, 1, 19, ""},
		{0, 1, 18, `over a twentieth of its rollouts (1 of 19), most often as "model refused"`},
		{1, 2, 7, `over a fifth of its rollouts (3 of 10), most often as "model refused"`},
		{2, 1, 2, `over half of its rollouts (3 of 5), most often as "reply cut off"`},
		{2, 0, 0, "all of its rollouts (2 of 2)"},
		{1, 0, 0, ""}, // one rollout makes no rate
	} {
		responses := strings.Repeat(`,"reply cut off"`, tt.cutOff) + strings.Repeat(`,"model refused"`, tt.refused) + strings.Repeat(`,""`, tt.scored)
		_, summary := stream(t, e, groups(t, `{"responses": [`+responses[1:]+`]}`))
		if got, warned := strings.CutPrefix(summary.Warnings[0], "The reward quality is missing for "); warned != (tt.want != "") || !strings.HasPrefix(got, tt.want) {
			t.Errorf("%+v: %s", tt, summary.Warnings[0])
		}
	}
}
