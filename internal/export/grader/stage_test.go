package grader

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/assay/assay/internal/export"
)

// pool returns n items of one label that the judge gets right so many times.
func pool(n, right int, gold string) (items []Measured) {
	for i := range n {
		id := fmt.Sprint(right, " ", gold, " ", i)
		items = append(items, Measured{Item: Item{ID: id, Gold: gold}, Prompt: export.Said(id), Right: right})
	}
	return items
}

func TestBuckets(t *testing.T) {
	for right, want := range []Bucket{"review", "hard", "medium", "medium", "medium", "easy", "easy", "easy", "solved"} {
		if got := (Measured{Right: right}).Bucket(); got != want {
			t.Errorf("%d right is %s, want %s", right, got, want)
		}
	}
}

func TestMixes(t *testing.T) {
	easy, medium, hard, useless := pool(100, 6, "1"), pool(100, 3, "1"), pool(100, 1, "1"), append(pool(50, 8, "1"), pool(50, 0, "1")...)
	all := slices.Concat(easy, medium, hard, useless)
	for _, c := range []struct {
		name        string
		items       []Measured
		stage, size int
		want        map[Bucket]int
		distinct    int
	}{
		{"first", all, 1, 100, map[Bucket]int{Easy: 60, Medium: 30, Hard: 10}, 100},
		{"second", all, 2, 100, map[Bucket]int{Easy: 30, Medium: 50, Hard: 20}, 100},
		{"third", all, 3, 100, map[Bucket]int{Easy: 10, Medium: 40, Hard: 50}, 100},
		{"remainders", all, 1, 7, map[Bucket]int{Easy: 4, Medium: 2, Hard: 1}, 7},
		{"a short bucket repeats", all, 1, 0, map[Bucket]int{Easy: 180, Medium: 90, Hard: 30}, 220},
		{"an empty one is shared out", slices.Concat(easy, medium), 1, 90, map[Bucket]int{Easy: 60, Medium: 30}, 90},
		{"nothing to learn", useless, 1, 10, map[Bucket]int{}, 0},
	} {
		got, ids := map[Bucket]int{}, map[string]bool{}
		for _, m := range Draw(c.items, c.stage, c.size, 0) {
			got[m.Bucket()]++
			ids[m.ID] = true
		}
		if !reflect.DeepEqual(got, c.want) || len(ids) != c.distinct {
			t.Errorf("%s: got %v of %d items, want %v of %d", c.name, got, len(ids), c.want, c.distinct)
		}
	}
}

func TestRareLabelsSurvive(t *testing.T) {
	items := slices.Concat(pool(200, 6, "0"), pool(2, 6, "4"), pool(100, 3, "0"), pool(100, 1, "0"), pool(1, 1, "3"))
	for seed := range int64(10) {
		got := map[string]int{}
		for _, m := range Draw(items, 1, 10, seed) {
			got[m.Gold]++
		}
		if got["4"] != 2 || got["3"] != 1 {
			t.Errorf("seed %d drew %v", seed, got)
		}
	}
}

func TestOnlyTheSeedMovesADraw(t *testing.T) {
	items := append(pool(30, 6, "0"), pool(30, 3, "1")...)
	first := Draw(items, 1, 20, 0)
	slices.Reverse(items)
	if !reflect.DeepEqual(first, Draw(items, 1, 20, 0)) || reflect.DeepEqual(first, Draw(items, 1, 20, 1)) {
		t.Error("the draw follows the order of the input, or not the seed")
	}
}

func TestGoldLabels(t *testing.T) {
	digits, words := []string{"1", "2", "3"}, []string{"no", "yes"}
	for _, c := range []struct {
		x      float64
		labels []string
		want   string
	}{{1, digits, "1"}, {0, digits, ""}, {2.5, digits, ""}, {1, words, "yes"}, {2, words, ""}, {-1, words, ""}, {0.5, words, ""}} {
		if got := goldLabel(c.x, c.labels); got != c.want {
			t.Errorf("%v among %v is %q, want %q", c.x, c.labels, got, c.want)
		}
	}
}
