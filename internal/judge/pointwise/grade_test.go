package pointwise

import (
	"math"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/reward/rewardtest"
)

func TestGrade(t *testing.T) {
	spaced := " 3"
	grade := func(logprobs map[string]float64) assay.Score {
		return rewardtest.One(t, judgetest.New(t, new(Grade), "{}", always(mock.Reply{Content: "3", Logprobs: logprobs})), nil, "a")
	}
	near(t, grade(map[string]float64{"0": -6, "1": -4, "2": -1.6, "3": -0.7 - math.Ln2, spaced: -0.7 - math.Ln2, "4": -1.9}), 0.722)
	near(t, grade(nil), 0.75)
	if s := grade(map[string]float64{"3": -1, "The": -0.5}); s.Value != nil {
		t.Errorf("low mass gave %+v", s)
	}
}

func TestGradeBadSettings(t *testing.T) {
	refuses(t, func() reward.Settings { return new(Grade) }, judgetest.Env(t, new(mock.Server)), map[string]string{
		"{labels: [A]}": "give 2 to 20",
		"{labels: [" + strings.Repeat("A, ", 20) + "B]}": "give 2 to 20",
		"{labels: [A, a]}":           "is repeated",
		"{labels: [bad, very good]}": "not one word",
		"{labels: ['', A]}":          "not one word",
		"{labels: [1, 10]}":          "several tokens",

		"{min_confidence: 0.6, votes: 2}":      "in the fallback",
		"{min_confidence: 0.6, model: [a, b]}": "in the fallback",
	})
}

func TestGradeConfidence(t *testing.T) {
	example := map[string]float64{"0": -6, "1": -4, "2": -1.6, "3": -0.7, "4": -1.9} // 3 has 0.572
	for _, tt := range []struct {
		name, settings string
		logprobs       map[string]float64
		unsettled      bool
	}{
		{"no limit", "{}", example, false},
		{"under the limit", "{min_confidence: 0.6}", example, true},
		{"over it, as a share of the labels' mass", "{min_confidence: 0.55}", example, false},
		{"at it", "{min_confidence: 1}", map[string]float64{"3": 0}, false},
		{"no probabilities are no certainty", "{min_confidence: 0.6}", nil, true},
		{"a limit of 0", "{min_confidence: 0}", nil, false},
	} {
		scorer := judgetest.New(t, new(Grade), tt.settings, always(mock.Reply{Content: "3", Logprobs: tt.logprobs}))
		if s := rewardtest.One(t, scorer, nil, "a"); s.Value == nil || s.Unsettled != tt.unsettled {
			t.Errorf("%s: got %+v", tt.name, s)
		}
	}
}
