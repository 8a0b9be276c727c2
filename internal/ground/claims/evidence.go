package claims

import (
	"fmt"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
)

// evidence has two flat lists, which the viewer shows as tables: the claims,
// and the checker's answers to them.
func (s *scorer) evidence(polls []poll, faults, undecided int) assay.Evidence {
	var claims, checks []any
	state, reason := "supported", fmt.Sprintf("no fault in %s", prose.Count(len(polls), "claim"))
	for i, p := range polls {
		var answers []string
		for _, b := range p.ballots {
			checks = append(checks, assay.Evidence{
				"claim": i + 1, "answer": reward.Excerpt(b.Answer), "quote": prose.Shorten(b.Evidence, 400), "vote": b.vote, "reason": b.reason,
			})
			if answer := prose.Shorten(prose.OneLine(b.Answer), 60); answer != "" {
				answers = append(answers, answer)
			} else {
				answers = append(answers, "(none)")
			}
		}
		verdict, found := "supported", "the checker answered "+strings.Join(answers, " / ")
		if p.undecided() {
			verdict = "undecided"
		} else if !p.supported() {
			if verdict = "fault"; state != verdict {
				state, reason = verdict, fmt.Sprintf("%s in %s; for %q %s", prose.Count(faults, "fault"), prose.Count(len(polls), "claim"), reward.Excerpt(p.Answer), found)
			}
		}
		claims = append(claims, assay.Evidence{
			"claim": i + 1, "question": prose.Shorten(p.Question, 400), "claimed": reward.Excerpt(p.Answer), "votes": p.sum, "verdict": verdict, "reason": found,
		})
	}
	if len(polls) == s.MaxClaims {
		reason += "; max_claims was reached, so others may be unchecked"
	}
	return assay.Evidence{
		"reason": reason, "state": state, "claim_count": len(polls), "supported": len(polls) - faults - undecided, "faults": faults, "claims": claims, "checks": checks,
	}
}
