package pairwise

import "testing"

func TestAddUp(t *testing.T) {
	row := func(tier, verdict string) criterion {
		return criterion{Principle: "factuality", Tier: tier, Verdict: verdict}
	}
	example := func(vetoVerdict string) []criterion {
		return []criterion{row(veto, vetoVerdict), row("core", "A slightly"), row("core", "tie"), row("important", "B clearly"), row("highlight", "A clearly")}
	}
	for _, c := range []struct {
		name             string
		criteria         []criterion
		dropped, counted float64
	}{
		{"the worked example", example("tie"), 0.375, 3.0 / 13},
		{"a veto overrules the rest", example("B slightly"), -1, -1},
		{"one merit among ties", []criterion{row("core", "tie"), row("highlight", "A clearly")}, 2, 2.0 / 6},
		{"all tied", []criterion{row(veto, "tie"), row("core", "tie")}, 0, 0},
		{"vetoes stay in range", []criterion{row(veto, "A clearly"), row(veto, "A clearly")}, 2, 2},
		{"opposite vetoes are a tie", []criterion{row(veto, "A clearly"), row(veto, "B clearly"), row("core", "A clearly")}, 0, 0},
		{"style is no veto", []criterion{{Principle: "tone", Tier: veto, Verdict: "B slightly"}, row("core", "A clearly")}, 0.5, 0.5},
	} {
		dropped, _ := addUp(c.criteria, false)
		counted, _ := addUp(c.criteria, true)
		if !near(dropped, c.dropped) || !near(counted, c.counted) {
			t.Errorf("%s: %v with ties dropped and %v with them counted, want %v and %v", c.name, dropped, counted, c.dropped, c.counted)
		}
	}
}
