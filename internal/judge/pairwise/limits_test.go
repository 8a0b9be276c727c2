package pairwise

import (
	"testing"
)

func TestBothOrdersTakes128Responses(t *testing.T) {
	// At the limit the calls would take seconds, so only their number is checked.
	if 128*127 > maxComparisons {
		t.Errorf("128 responses need more than %d comparisons", maxComparisons)
	}
	server := serve(perfect)
	if s := score(t, "schedule: both_orders", server, numbers(129))[0]; s.Cause() != "too many comparisons" || server.Stats().Requests > 0 {
		t.Errorf("129 responses got %+v, after %d calls", s, server.Stats().Requests)
	}
}
