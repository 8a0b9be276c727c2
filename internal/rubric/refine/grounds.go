package refine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/jsonx"
)

// grounds returns what the judge said of a response, or of a better and a worse one.
func (h *hearing) grounds(c *eval.Case, responses []int) string {
	remarks := h.remarks[c]
	if r, ok := remarks[about(responses)]; ok || len(responses) == 1 {
		return r.grounds
	}
	better, worse := responses[0], responses[1]
	return "On the better: " + remarks[subject{better, better}].grounds + "\nOn the worse: " + remarks[subject{worse, worse}].grounds
}

// firstVote returns the evidence of a lone juror, or of the first of several.
func firstVote(e assay.Evidence) assay.Evidence {
	if votes := jsonx.Objects(e["votes"]); len(votes) > 0 {
		return votes[0]
	}
	return e
}

func gradeGrounds(e assay.Evidence) string {
	e = firstVote(e)
	return strings.TrimSpace(text(e, "reason") + "\n" + text(e, "explanation"))
}

// duelGrounds tells of the order that went worst for the better response, whose evidence this is.
func duelGrounds(e assay.Evidence) string {
	orders := jsonx.Objects(e["comparisons"])
	if len(orders) == 0 {
		return text(e, "reason")
	}
	order := slices.MinFunc(orders, func(a, b assay.Evidence) int {
		x, _ := a["margin"].(float64)
		y, _ := b["margin"].(float64)
		return cmp.Compare(x, y)
	})
	vote := firstVote(order)
	lines := []string{"The better response was shown as " + text(order, "position") + ".", cmp.Or(text(vote, "differences"), text(vote, "critique"))}
	for _, c := range jsonx.Objects(vote["criteria"]) {
		lines = append(lines, fmt.Sprintf("%s (%s), %s: %s", text(c, "principle"), text(c, "tier"), text(c, "verdict"), text(c, "reason")))
	}
	return strings.Join(lines, "\n")
}

func text(e assay.Evidence, key string) string {
	s, _ := e[key].(string)
	return s
}
