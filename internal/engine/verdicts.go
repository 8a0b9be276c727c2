package engine

import (
	"strconv"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/wire"
)

// verdictsOf reads which response each rollout preferred, from the new or stored
// scores of a type that [givesVerdicts].
func verdictsOf(scores []assay.Score) []int {
	verdicts := make([]int, len(scores))
	for i, score := range scores {
		if winner, _ := strconv.Atoi(wire.EvidenceJSON(score, "winner")); winner == 1 || winner == 2 {
			verdicts[i] = winner
		}
	}
	return verdicts
}
