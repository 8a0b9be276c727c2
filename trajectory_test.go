package assay_test

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/assay/assay"
)

func TestATrajectoryKeepsItsRewardThroughJSON(t *testing.T) {
	for _, reward := range []float64{0, -0.5, math.NaN()} {
		text, err := json.Marshal(assay.Trajectory{Role: "checker", Reward: reward})
		if err != nil {
			t.Fatal(err)
		}
		var got assay.Trajectory
		if err := json.Unmarshal(text, &got); err != nil || math.Float64bits(got.Reward) != math.Float64bits(reward) {
			t.Errorf("%s came back as %v, %v", text, got.Reward, err)
		}
	}
}
