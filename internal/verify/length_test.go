package verify_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/reward/rewardtest"
	"github.com/assay/assay/internal/verify"
)

func TestLengthShapes(t *testing.T) {
	lengths := [...]int{0, 50, 90, 100, 200}
	for _, tt := range []struct {
		yaml    string
		correct float64
		want    [len(lengths)]float64
	}{
		{"max: 100", 1, [...]float64{1, 0.5, 0.1, 0, 0}},
		{"max: 100", 0, [len(lengths)]float64{}},
		{"{shape: budget, max: 100}", 0, [len(lengths)]float64{}},
		{"{shape: target, target: 80}", 0, [len(lengths)]float64{}},
		{"{shape: overlong, max: 100, buffer: 20}", 0, [...]float64{0, 0, -0.5, -1, -1}},
		{"{shape: budget, max: 100}", 1, [...]float64{1, 1, 1, 1, 0}},
		{"{shape: overlong, max: 100, buffer: 20}", 1, [...]float64{0, 0, -0.5, -1, -1}},
		{"{shape: target, target: 80}", 1, [...]float64{0, 0.625, 0.875, 0.75, 0}},
		{"{shape: cosine, max: 100}", 1, [...]float64{1, 0.75, 0.5122358709, 0.5, 0.5}},
		{"{shape: cosine, max: 100}", 0, [...]float64{-1, -0.75, -0.5122358709, -0.5, -0.5}},
		{"shape: relative", 1, [...]float64{0.5, 0.25, 0.05, 0, -0.5}},
		{"shape: relative", -3, [...]float64{0, 0, 0, 0, -0.5}},
	} {
		scorer, err := rewardtest.Build(&verify.Length{}, tt.yaml, reward.Env{Needs: []string{"correct"}})
		if err != nil {
			t.Fatal(err)
		}
		g := &assay.Group{Rollouts: []assay.Rollout{{NoText: true}}}
		for _, n := range lengths {
			g.Rollouts = append(g.Rollouts, assay.Rollout{NoText: true, Tokens: &n, Rewards: map[string]float64{"correct": tt.correct}})
		}
		scores := rewardtest.Group(t, scorer, g)
		wantMissing(t, tt.yaml, scores[0], "no length")
		for i, s := range scores[1:] {
			wantValue(t, fmt.Sprint(tt.yaml, " at ", lengths[i]), s, tt.want[i])
			if f, ok := scorer.(reward.Floor); *s.Value < 0 && (!ok || *s.Value < f.Floor()) {
				t.Errorf("%s: %v is below the floor", tt.yaml, *s.Value)
			}
		}
	}
}

func TestLengthRelativeAllEqual(t *testing.T) {
	scorer, err := rewardtest.Build(&verify.Length{}, "shape: relative", reward.Env{Needs: []string{"correct"}})
	if err != nil {
		t.Fatal(err)
	}
	wantValue(t, "a lone rollout", scoreRow(t, scorer, `{"responses": [{"tokens": 5, "rewards": {"correct": 1}}]}`)[0], 0)
}

func TestLengthEstimated(t *testing.T) {
	scores := scoreRow(t, rewardtest.New(t, &verify.Length{}, "max: 4"), `{"responses": ["12345678", {"text": "12345678", "tokens": 1}]}`)
	wantValue(t, "estimated", scores[0], 0.5)
	wantValue(t, "counted", scores[1], 0.75)
	if scores[0].Evidence["estimated"] != true || scores[1].Evidence["estimated"] != nil {
		t.Errorf("only the first is estimated, but got %v and %v", scores[0].Evidence, scores[1].Evidence)
	}
}

func TestLengthThinking(t *testing.T) {
	scorer := rewardtest.New(t, &verify.Length{}, "{shape: thinking, max: 512}")
	// 64 and 192 words fall on ties, which Python rounds to even.
	for words, want := range map[int]float64{0: 0, 3: 0.01, 64: 0.12, 192: 0.38, 600: 1} {
		response := "<think>" + strings.Repeat("word ", words) + "</think> not counted"
		wantValue(t, fmt.Sprint(words, " words"), rewardtest.One(t, scorer, nil, response), want)
	}
	wantValue(t, "unfinished", rewardtest.One(t, scorer, nil, "<think>"+strings.Repeat("word ", 99)), 0)
	wantMissing(t, "tokens alone", scoreRow(t, scorer, `{"responses": [{"tokens": 5}]}`)[0], "no text")
}
