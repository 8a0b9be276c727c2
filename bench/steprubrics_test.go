package main

import (
	"strings"
	"testing"
	"text/tabwriter"

	"github.com/assay/assay/internal/reftest"
)

func TestStepRubricsMeetTheirTargets(t *testing.T) {
	reftest.Path(t, "data/multihop-qa/dev.jsonl")
	var report strings.Builder
	s := &session{table: tabwriter.NewWriter(&report, 0, 0, 2, ' ', 0)}
	if err := stepRubrics(s); err != nil || s.missed > 0 {
		t.Errorf("%d targets missed, %v", s.missed, err)
	}
	s.table.Flush()
	t.Log("\n" + report.String())
}
