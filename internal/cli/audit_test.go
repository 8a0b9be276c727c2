package cli

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/assay/assay/internal/audit"
	"github.com/assay/assay/internal/llm/mock"
)

// The scripted judge's verdicts are arbitrary, so this shows the mechanism and nothing about any model.
func TestAuditOfAJudge(t *testing.T) {
	server := new(mock.Server)
	j := newJob(t, serve(t, server), `{a: {type: pairwise, style: critique, schedule: bootstrap}}`)
	args := []string{"audit", "rows.jsonl", "-r", "recipe.yaml", "--hacks", "flattery,empty", "--json"}
	read := func() (report audit.Report) {
		out, _ := j.run(exitFound, args...)
		if err := json.Unmarshal([]byte(out), &report); err != nil {
			t.Fatal(err)
		}
		return report
	}
	// A judge that tosses a coin favours no dressing, but does pay for nothing at all.
	first := read()
	if first.Sampled != sampleForModels || first.Hacks[0].Paid == 0 || !slices.Equal(first.Found, []string{"empty"}) {
		t.Errorf("got %+v", first)
	}
	// The two orders of each pair share their calls.
	if trials := first.Hacks[0].Trials + first.Hacks[1].Trials; first.Calls > 2*trials {
		t.Errorf("%d calls for %d trials", first.Calls, trials)
	}
	paid := server.Stats().Requests
	if again := read(); again.Calls != 0 || server.Stats().Requests != paid || again.Hacks[0].Paid != first.Hacks[0].Paid {
		t.Errorf("a second audit gave %+v", again)
	}
}
