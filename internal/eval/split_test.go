package eval

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/assay/assay"
)

func TestSplitKeepsPromptsApart(t *testing.T) {
	twice := func(prompts int) *Set {
		s := new(Set)
		for i := range 2 * prompts {
			s.Cases = append(s.Cases, &Case{Group: &assay.Group{Prompt: []assay.Message{{Content: fmt.Sprint(i % prompts)}}}})
		}
		return s
	}
	deal := func(s *Set, seed int64) (partOf map[string]int, sizes []int) {
		parts, err := s.Split(seed, 2, 1, 1)
		if err != nil {
			t.Fatal(err)
		}
		partOf = map[string]int{}
		for k, part := range parts {
			sizes = append(sizes, len(part.Cases))
			for _, c := range part.Cases {
				prompt := c.Group.Prompt[0].Content
				if earlier, seen := partOf[prompt]; seen && earlier != k {
					t.Errorf("prompt %s is in parts %d and %d", prompt, earlier, k)
				}
				partOf[prompt] = k
			}
		}
		return partOf, sizes
	}
	s := twice(40)
	first, sizes := deal(s, 0)
	if !slices.Equal(sizes, []int{40, 20, 20}) {
		t.Errorf("sizes %v", sizes)
	}
	slices.Reverse(s.Cases)
	if reversed, _ := deal(s, 0); !maps.Equal(first, reversed) {
		t.Error("the order of the rows changed the deal")
	}
	if other, _ := deal(s, 1); maps.Equal(first, other) {
		t.Error("the seed changed nothing")
	}
	if _, sizes := deal(twice(3), 0); !slices.Equal(sizes, []int{2, 2, 2}) {
		t.Errorf("sizes of the fewest %v", sizes)
	}
	if _, err := twice(2).Split(0, 2, 1, 1); err == nil {
		t.Error("two prompts made three parts")
	}
}
