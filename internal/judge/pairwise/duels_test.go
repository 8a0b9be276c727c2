package pairwise

import (
	"math"
	"slices"
	"testing"

	"github.com/assay/assay/internal/llm/mock"
)

func TestPreference(t *testing.T) {
	for _, c := range []struct{ forth, back, want float64 }{{0.375, -0.5, 0.4375}, {0.375, 0.2, 0}, {0.375, 0, 0}, {0, -0.5, 0}} {
		forth, back := comparison{settled: true, margin: c.forth}, comparison{settled: true, margin: c.back}
		got, _ := preference(forth, back)
		swapped, _ := preference(back, forth)
		if got != c.want || swapped != -c.want {
			t.Errorf("margins %v and %v: %v, and %v when swapped; want %v", c.forth, c.back, got, swapped, c.want)
		}
	}
}

func TestBootstrapWorkedExample(t *testing.T) {
	// For each rollout and vote, its own score and the reference's.
	votes := map[int][2][2]float64{
		0: {{8, 6.5}, {7.5, 6}}, 1: {{5, 7}, {5.5, 7}}, 3: {{7, 6.5}, {6, 6.5}}, 4: {{6.5, 6.5}, {6.5, 6.5}}, 5: {{9, 6}, {8.5, 6.5}},
	}
	for undecided, want := range map[string][]float64{"penalize": {1, -1, 0, -1, -1, 1}, "neutral": {1, -1, 0, 0, 0, 1}} {
		server := serve(func(a, b int) mock.Reply {
			if b == 2 {
				return critiqued(votes[a][0][0], votes[a][0][1])
			}
			return critiqued(votes[b][1][1], votes[b][1][0])
		})
		expect(t, score(t, "{style: critique, schedule: bootstrap, undecided: "+undecided+"}", server, anchoredAt(t, numbers(6), 2)), want...)
		if calls := server.Stats().Requests; calls != 10 {
			t.Errorf("%d calls, want 10", calls)
		}
	}
}

func TestBootstrapOverEveryReference(t *testing.T) {
	totals, dropped := make([]float64, 16), 0
	for reference := range 16 {
		var sum float64
		for i, x := range values(score(t, "schedule: bootstrap", serve(perfect), anchoredAt(t, numbers(16), reference))) {
			sum, totals[i] = sum+x, totals[i]+x
		}
		if math.Abs(sum)/16 > 0.6 {
			dropped++
		}
	}
	if want := []float64{-15, -13, -11, -9, -7, -5, -3, -1, 1, 3, 5, 7, 9, 11, 13, 15}; dropped != 6 || !slices.Equal(totals, want) {
		t.Errorf("%d references drop the group, with totals %v; want 6 and %v", dropped, totals, want)
	}
}

func TestBootstrapAlwaysFirst(t *testing.T) {
	server := serve(func(int, int) mock.Reply { return graded(2) })
	expect(t, score(t, "schedule: bootstrap", server, anchoredAt(t, numbers(4), 1)), -1, 0, -1, -1)
}

func TestOneLostOrderLosesTheDuel(t *testing.T) {
	server := serve(func(a, b int) mock.Reply {
		if a == 3 && b == 1 {
			return lost
		}
		return perfect(a, b)
	})
	g := anchoredAt(t, group("0", "1", "2", "3", "1"), 1)
	expect(t, score(t, "schedule: anchor", server, g), -1, 0, 1, missing, 0)
	expect(t, score(t, "schedule: bootstrap", server, g), -1, 0, 1, missing, 0)
	expect(t, score(t, "schedule: both_orders", server, g), -5.0/3, 0, 2.0/3, 1.5, 0)
}
