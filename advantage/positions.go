package advantage

// verdicts counts a batch's rollouts by their entry in [Group.Verdicts].
type verdicts [3]int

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
	decided := v[1] + v[2]
	for i, verdict := range g.Verdicts {
		if verdict == 0 || decided == 0 {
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
