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
	})
}
