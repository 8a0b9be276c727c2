package pairwise

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/reward/rewardtest"
)

var gradedSchedules = []string{"schedule: ring", "schedule: both_orders", "schedule: anchor"}

func TestCallCounts(t *testing.T) {
	for _, c := range []struct {
		yaml  string
		group *assay.Group
		calls int
	}{
		{"{}", numbers(2), 2},
		{"{}", numbers(4), 12},
		{"{}", numbers(5), 10},
		{"{}", numbers(16), 32},
		{"{}", numbers(1), 0},
		{"{}", group("7", " 7\n", "<think>Hm.</think>7"), 0},
		{"{}", group("1", "2", "1", "2", "2"), 2},
		{"{model: [a, b], votes: 3}", numbers(2), 12},
		{"style: two_call", numbers(8), 32},
		{"style: critique", numbers(8), 16},
		{"schedule: both_orders", numbers(8), 56},
		{"schedule: both_orders", numbers(129), 0},
		{"schedule: anchor", numbers(8), 14},
		{"schedule: bootstrap", numbers(8), 14},
		{"{schedule: bootstrap, votes: 2}", numbers(8), 14},
		{"{schedule: bootstrap, votes: 4}", numbers(8), 28},
	} {
		server := new(mock.Server)
		if score(t, c.yaml, server, c.group); server.Stats().Requests != c.calls {
			t.Errorf("%s on %d rollouts: %d calls, want %d", c.yaml, len(c.group.Rollouts), server.Stats().Requests, c.calls)
		}
	}
}

func TestOneRound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, start := &mock.Server{Latency: func(*mock.Request) time.Duration { return time.Second }}, time.Now()
		if score(t, "votes: 2", server, numbers(5)); time.Since(start) >= 2*time.Second {
			t.Errorf("20 calls of a second took %v", time.Since(start))
		}
	})
}

func TestDuplicatesShareAScore(t *testing.T) {
	expect(t, score(t, "{}", serve(perfect), group("1", "0", "1")), 4.0/9, -4.0/9, 4.0/9)
	expect(t, score(t, "{}", serve(perfect), group("1", "1")), 0, 0)
}

func TestSwappingNegates(t *testing.T) {
	biased := serve(func(a, b int) mock.Reply { return graded(map[bool]int{true: 2, false: -1}[a > b]) })
	for _, yaml := range gradedSchedules {
		x, y := values(score(t, yaml, biased, group("1", "0"))), values(score(t, yaml, biased, group("0", "1")))
		if lead := x[0] - x[1]; lead <= 0 || !near(lead, y[1]-y[0]) {
			t.Errorf("%s: %v, and %v when swapped", yaml, x, y)
		}
	}
}

func TestAlwaysFirstEarnsNothing(t *testing.T) {
	for _, yaml := range gradedSchedules {
		for _, n := range []int{2, 3, 4, 5, 6, 8, 16} {
			for _, every := range []int{1000, 7, 3, 2} {
				server := serve(func(a, b int) mock.Reply {
					if (a*a+5*b+1)%every == 0 {
						return lost
					}
					return graded(1)
				})
				got := values(score(t, yaml, server, numbers(n)))
				if slices.ContainsFunc(got, func(x float64) bool { return x != 0 && !math.IsNaN(x) }) {
					t.Errorf("%s, losing about one call in %d: %v", yaml, every, got)
				}
			}
		}
	}
}

func TestNoVerdictIsMissing(t *testing.T) {
	server := serve(func(a, b int) mock.Reply {
		if a == 2 || b == 2 {
			return lost
		}
		return perfect(a, b)
	})
	for _, yaml := range append(gradedSchedules, "schedule: bootstrap", "style: two_call") {
		for i, s := range score(t, yaml, server, anchoredAt(t, numbers(6), 0)) {
			if want := map[int]string{2: "model refused"}[i]; s.Cause() != want {
				t.Errorf("%s: rollout %d has the cause %q, want %q", yaml, i, s.Cause(), want)
			}
		}
	}
}

func TestFaultsChangeNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		faulty := serve(perfect)
		faulty.FaultRate = 0.2
		got, _ := json.Marshal(score(t, "{}", faulty, numbers(16)))
		want, _ := json.Marshal(score(t, "{}", serve(perfect), numbers(16)))
		if string(got) != string(want) {
			t.Errorf("with faults:\n%s\nwithout:\n%s", got, want)
		}
	})
}

func TestPanelsActPerComparison(t *testing.T) {
	server := &mock.Server{Script: func(r *mock.Request) mock.Reply {
		margin := map[any]int{"ma": 2, "mb": 1, "mc": -2}[r.Fields["model"]]
		if judgetest.Data(r)["response A"] == "0" {
			margin = -margin
		}
		return graded(margin)
	}}
	for combine, want := range map[string]float64{"mean": 1.0 / 3, "median": 1, "majority": 1} {
		expect(t, score(t, "{model: [a, b, c], schedule: both_orders, combine: "+combine+"}", server, numbers(2)), -want, want)
	}
}

func TestEvidence(t *testing.T) {
	scores := score(t, "{}", serve(func(a, b int) mock.Reply { return graded(a - b + 1) }), numbers(2))
	own := scores[0].Evidence
	comparisons := own["comparisons"].([]any)
	second := comparisons[1].(object)
	reason := second["criteria"].([]any)[0].(object)["reason"]
	got := fmt.Sprintln(own["bias"], own["rubric"], len(comparisons), second["position"], second["margin"], second["opponent_starts"], reason)
	if want := "1 general 2 B -2 1 By the number.\n"; got != want || second["opponent"] != scores[1].Evidence["hash"] {
		t.Errorf("evidence %v, want %s", own, want)
	}
}

func TestReport(t *testing.T) {
	scorer := judgetest.New(t, new(Settings), "schedule: both_orders", serve(func(a, b int) mock.Reply { return perfect(a+1, b) }))
	rewardtest.Group(t, scorer, numbers(3))
	want := "Position bias: of 6 comparisons, the response shown first won 50% and the second 17%; 33% were ties. In 67% of pairs neither response won both orders."
	if got := scorer.(reward.Reporter).Report(); got != want {
		t.Errorf("report %q, want %q", got, want)
	}
}

func TestBadSettings(t *testing.T) {
	for yaml, want := range map[string]string{
		"combine: min":                  "shown second",
		"undecided: neutral":            "bootstrap",
		"{style: critique, ties: drop}": "no criteria",
		"rubric: medecine":              `did you mean "medicine"`,
		"rubric: absent.txt":            "relative to the recipe",
	} {
		if _, err := rewardtest.Build(new(Settings), yaml, judgetest.Env(t, nil)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error %v, want %q", yaml, err, want)
		}
	}
}
