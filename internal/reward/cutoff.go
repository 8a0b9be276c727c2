package reward

import (
	"slices"
	"strings"

	"github.com/assay/assay"
)

// IsCutOff reports whether generation hit its limit, in the words of OpenAI,
// Anthropic or slime.
func IsCutOff(r *assay.Rollout) bool {
	return r.FinishReason != "" && slices.ContainsFunc([]string{"length", "max_tokens", "truncated"}, func(reason string) bool {
		return strings.EqualFold(r.FinishReason, reason)
	})
}
