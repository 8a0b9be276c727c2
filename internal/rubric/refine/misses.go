package refine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/eval"
)

// maxMisses is the most that the proposer is shown at once.
const maxMisses = 8

// A Miss is a response, or a better and a worse one, that the judge got wrong.
type Miss struct {
	Case      *eval.Case
	responses []int
	// kind says how, in our own words. Misses of one kind are shown together.
	kind    string
	grounds string
}

// lesson returns the misses to show the proposer for a version, which are never the last time's if it has others.
func (s *Search) lesson(ctx context.Context, round int, v *version) ([]Miss, error) {
	if !v.heard {
		s.result.Spent += len(s.feedback.Cases)
		h, err := s.hear(ctx, v, s.feedback, false, s.Stage(fmt.Sprintf("Round %d: finding the misses of %s", round, v.Hash()), 0))
		if err != nil {
			return nil, err
		}
		s.noteFailures(h)
		v.misses, v.heard = s.misses(h), true
	}
	shown := choose(v.misses, v.asked)
	if s.judge.Labels == nil || len(shown) == 0 {
		return shown, nil
	}
	// An explanation costs far more than a grade, so only these get one.
	set := s.feedback.With()
	for _, m := range shown {
		set.Cases = append(set.Cases, m.Case)
	}
	s.result.Spent += len(shown)
	h, err := s.hear(ctx, v, set, true, s.Stage(fmt.Sprintf("Round %d: explaining misses", round), 0))
	if err != nil {
		return nil, err
	}
	for i, m := range shown {
		shown[i].grounds = h.grounds(m.Case, m.responses)
	}
	return shown, nil
}

// misses returns each row's first of each kind. A failure is no miss.
func (s *Search) misses(h *hearing) (misses []Miss) {
	type key struct {
		at   int
		kind string
	}
	seen := map[key]bool{}
	for _, u := range s.units(h) {
		if u.Right || u.Error != "" || len(u.Responses) == 0 {
			continue
		}
		c, i := h.set.Cases[u.Case], u.Responses[0]
		m := Miss{c, u.Responses, "the judge did not prefer the better response", h.grounds(c, u.Responses)}
		switch given := h.remarks[c][subject{i, i}].grade; {
		case len(u.Responses) == 2:
		case s.grades != nil && given >= 0:
			m.kind = fmt.Sprintf("the right label is %s, and the judge gave %s", s.labelName(c.Labels[i]), s.judge.Labels[given])
		case s.grades != nil:
			continue // another reward barred it
		case c.Labels[i] == 1:
			m.kind = "the response is good, and the judge graded it low"
		default:
			m.kind = "the response is bad, and the judge graded it high"
		}
		if k := (key{u.Case, m.kind}); !seen[k] {
			seen[k], misses = true, append(misses, m)
		}
	}
	return misses
}

// choose returns misses of one kind: the commonest on the first turn, and
// then each other in turn. When a kind comes round again it shows further misses.
func choose(misses []Miss, turn int) []Miss {
	var kinds [][]Miss
	for _, m := range misses {
		k := slices.IndexFunc(kinds, func(kind []Miss) bool { return kind[0].kind == m.kind })
		if k < 0 {
			k, kinds = len(kinds), append(kinds, nil)
		}
		kinds[k] = append(kinds[k], m)
	}
	if len(kinds) == 0 {
		return nil
	}
	slices.SortStableFunc(kinds, func(a, b []Miss) int { return cmp.Compare(len(b), len(a)) })
	// Striding spreads them over a file that is sorted by subject.
	kind, lap := kinds[turn%len(kinds)], turn/len(kinds)
	shown := make([]Miss, min(len(kind), maxMisses))
	for i := range shown {
		shown[i] = kind[(i*len(kind)/len(shown)+lap)%len(kind)]
	}
	return shown
}
