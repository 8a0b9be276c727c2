package engine

import (
	"strconv"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/wire"
)

// critiqueType is the reward whose evidence says which response a rollout preferred.
const critiqueType = "judge_critique"

// verdictsOf reads them, from new scores or from those of a stored run.
func verdictsOf(scores []assay.Score) []int {
	verdicts := make([]int, len(scores))
	for i, score := range scores {
		if winner, _ := strconv.Atoi(wire.EvidenceJSON(score, "winner")); winner == 1 || winner == 2 {
			verdicts[i] = winner
		}
	}
	return verdicts
}
