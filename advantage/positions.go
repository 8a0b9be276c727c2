package advantage

// A Verdict is the response that a rollout preferred, when the policy is a
// judge of pairs. [Options.BalancePositions] reads it.
type Verdict uint8

// The verdicts. A tie is none, and so is a reply that cannot be read.
const (
	NoVerdict Verdict = iota
	ForFirst
	ForSecond
)

// verdicts counts a batch's rollouts by their verdict.
type verdicts [ForSecond + 1]int

func (v *verdicts) observe(g Group, result Result) {
	for i, verdict := range g.Verdicts {
		if result.Rollouts[i].compared {
			v[verdict]++
		}
	}
}

// balance is Writing-Zero's weight against position bias, by a formula of ours.
// The commoner verdict gains less when it is right, and loses more when it is wrong.
func (v *verdicts) balance(g Group, result *Result) {
	decided := v[ForFirst] + v[ForSecond]
	for i, verdict := range g.Verdicts {
		if verdict == NoVerdict || decided == 0 {
			continue
		}
		factor := 0.5 / min(max(float64(v[verdict])/float64(decided), 0.1), 0.9)
		if r := &result.Rollouts[i]; r.Advantage > 0 {
			r.Advantage *= factor
		} else {
			r.Advantage /= factor
		}
	}
}
