package eval

import (
	"fmt"
	"math"
	"testing"
)

func pick(t *testing.T, set *Set, opts SelectOptions) *Selection {
	t.Helper()
	s, err := newJudge(t, givenRM, Options{}).Select(t.Context(), set, opts)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestKnockoutExample(t *testing.T) {
	c := load(t, object{"responses": rated(3, 7, 5, 9), "expected": []int{3, 7, 5, 9}}).Cases[0]
	recipe, _ := scripted(t, byNumber)
	judge, played, s := newJudge(t, recipe, Options{}), &contest{Case: c, entrants: []int{0, 1, 2, 3}}, new(Selection)
	if err := judge.byKnockout(t.Context(), []*contest{played}, s); err != nil {
		t.Fatal(err)
	}
	if fmt.Sprint(played.champions) != "[0 1 1 3]" || s.Comparisons != 3 || judge.cost().Calls != 6 {
		t.Errorf("got champions %v in %d comparisons and %d calls", played.champions, s.Comparisons, judge.cost().Calls)
	}
}

func TestTiesIgnoreLabelsAndPlaces(t *testing.T) {
	const rows = 600
	same := object{"rewards": object{"rm": 1}}
	for name, row := range map[string]object{
		"right first":     {"responses": rated(1, 1, 1, 1), "expected": []int{1, 0, 0, 0}},
		"right last":      {"responses": rated(1, 1, 1, 1), "expected": []int{0, 0, 0, 1}},
		"no text":         {"responses": []any{same, same, same, same}, "expected": []int{1, 0, 0, 0}},
		"chosen first":    {"chosen": same, "rejected": []any{same, same, same}},
		"nothing to rank": {"responses": rated(nan, nan, nan, nan), "expected": []int{1, 0, 0, 0}},
	} {
		all := make([]object, rows)
		for i := range all {
			all[i] = row
		}
		set := load(t, all...)
		for _, method := range []Method{ByScore, ByKnockout} {
			if s := pick(t, set, SelectOptions{Method: method}); math.Abs(s.Accuracy-0.25) > 0.06 || s.Draws < rows {
				t.Errorf("%s by %s: got %v with %d draws, want chance", name, method, s.Accuracy, s.Draws)
			}
		}
		if s := pick(t, set, SelectOptions{N: 1}); set.Form == Pairs && math.Abs(s.Baselines[0].Accuracy-0.25) > 0.06 {
			t.Errorf("%s: the first candidate is right in %v", name, s.Baselines[0].Accuracy)
		}
	}
}

func TestBaselines(t *testing.T) {
	set := load(t, object{
		"responses": []string{`\boxed{1}`, `so \boxed{2}`, `thus \boxed{ 2 }`, `\boxed{3}`, "unlabelled, and past N"},
		"expected":  []any{0, 1, 1, 0, nil}, "rm": []any{-5, -4, nil, -1, 9},
	})
	s := pick(t, set, SelectOptions{N: 4})
	var got []float64
	for _, b := range s.Baselines {
		got = append(got, b.Accuracy)
	}
	if p := s.Picks[0]; p.Index != 3 || *p.Reward != -1 || p.Drawn || p.Error == "" || s.Accuracy != 0 || fmt.Sprint(got) != "[0 0.5 1 1]" {
		t.Errorf("got %+v, beside %v", p, got)
	}
	if s := pick(t, set, SelectOptions{}); s.Rate != nil || s.Picks[0].Index != 4 {
		t.Errorf("a group with an unlabelled candidate was measured: %+v", s)
	}
}
