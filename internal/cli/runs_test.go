package cli

import (
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/assay/assay/internal/store"
)

func TestServedRunIsShownAndAgedByItsLastRequest(t *testing.T) {
	now := time.Date(2026, 3, 9, 12, 0, 0, 0, time.UTC)
	served := store.Run{
		ID: 2, Outcome: store.Outcome{Status: store.Served, Groups: 1, Rollouts: 4},
		Started: now.AddDate(0, 0, -7), Finished: now,
	}
	for want, got := range map[string]string{
		`served +4 +0 +- `: runsTable([]store.Run{served}),
		`latest +2026-03-09 12:00:00 UTC\n +scored +4 rollouts in 1 group, .*\n +results`: describeRun(served),
	} {
		if !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("want %s in:\n%s", want, got)
		}
	}
	scored := served
	scored.ID, scored.Status = 1, store.Complete
	prune := runsPruneCommand{OlderThan: new(age)}
	if ids, err := prune.choose([]store.Run{served, scored}, now.Add(-time.Hour)); !slices.Equal(ids, []int64{1}) {
		t.Errorf("chose %v, %v", ids, err)
	}
}
