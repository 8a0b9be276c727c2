package engine

import (
	"github.com/assay/assay"
	"github.com/assay/assay/advantage"
	"github.com/assay/assay/internal/wire"
)

// critiqueType is the reward whose evidence says which response a rollout preferred.
const critiqueType = "judge_critique"

// verdictsOf reads them, from new scores or from those of a stored run.
func verdictsOf(scores []assay.Score) (verdicts []advantage.Verdict) {
	for _, score := range scores {
		verdict := advantage.NoVerdict
		switch wire.EvidenceJSON(score, "winner") {
		case "1":
			verdict = advantage.ForFirst
		case "2":
			verdict = advantage.ForSecond
		}
		verdicts = append(verdicts, verdict)
	}
	return verdicts
}
