package reward

import "github.com/assay/assay"

// Failed stands for a rollout that a failed call left unwritten. It has no
// text, so that its scores are missing wherever it is scored.
func Failed(failure string) assay.Rollout {
	return assay.Rollout{NoText: true, Fields: map[string]any{"error": failure}}
}

// FailureOf returns why a rollout is [Failed], or "".
func FailureOf(r *assay.Rollout) string {
	failure, _ := r.Fields["error"].(string)
	return failure
}
