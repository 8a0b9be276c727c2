// Package training holds the rule rewards for training a judge: [Critique], of
// Writing-Zero, and [AnswerFirst], of AFRL. Their rollouts are the judge's own
// replies, and no model is asked. The parsers also filter a teacher's traces.
package training

import (
	"errors"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/reward"
)

// maxScore is the top of a critique's scale.
const maxScore = 10

// ParseScores returns the scores that a critique gives to the first and the
// second response. After any thinking, it is either the JSON object that the
// pairwise reward's critique style asks for, with score_a and score_b, or prose
// with one box, as in \boxed{8.5, 6}. The error says what is amiss.
func ParseScores(text string) (scores [2]float64, err error) {
	reply, finished := reward.Reply(text)
	if !finished {
		return scores, errors.New("the think block never closes")
	}
	written := writtenScores(reply)
	if len(written) != len(scores) {
		return scores, errors.New(`it is neither an object with score_a and score_b, nor text with one \boxed{A, B}`)
	}
	for i, v := range written {
		word, _ := reward.Text(v)
		x, ok := assay.Number(strings.TrimSpace(word))
		if inRange := x >= 0 && x <= maxScore; !ok || !inRange || !jsonx.IsNumber(strings.TrimSpace(word)) {
			return [2]float64{}, errors.New("a score is not a number from 0 to 10")
		}
		scores[i] = x
	}
	return scores, nil
}

func writtenScores(reply string) []any {
	bare := strings.TrimSpace(reply)
	if fenced, ok := strings.CutPrefix(bare, "```"); ok {
		bare = strings.TrimSuffix(strings.TrimPrefix(fenced, "json"), "```")
	}
	if parsed, err := jsonx.Parse(bare); err == nil {
		object, _ := parsed.(map[string]any)
		return []any{object["score_a"], object["score_b"]}
	}
	if a, b, ok := strings.Cut(soleBox(reply), ","); ok {
		return []any{a, b}
	}
	return nil
}
