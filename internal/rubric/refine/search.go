package refine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/rubric"
	"github.com/assay/assay/internal/slots"
)

// A version is a rubric, and what the search knows of it.
type version struct {
	*rubric.Rubric
	parent *version
	// origin is the proposal that made it, or nil for the start.
	origin *Proposal

	// fitness is its accuracy on the selection part.
	fitness float64
	recall  recalls

	// misses are on the feedback part, once heard is set.
	misses []Miss
	heard  bool
	// asked counts its requests to the proposer, and offspring are what they brought.
	asked     int
	offspring []*Proposal
}

// rounding is the size under which a difference in accuracy is none.
const rounding = 1e-9

// byMerit puts the fitter first, then the shorter.
func byMerit(a, b *version) int {
	if gap := b.fitness - a.fitness; gap > rounding || gap < -rounding {
		return cmp.Compare(b.fitness, a.fitness)
	}
	return cmp.Or(cmp.Compare(len(a.String()), len(b.String())), cmp.Compare(a.Hash(), b.Hash()))
}

// begin measures the start. Rows on which it has no verdict leave the selection
// part, or an edit would be credited with the end of an outage.
func (s *Search) begin(ctx context.Context) (*version, error) {
	start := &version{Rubric: s.judge.Start}
	s.result.Spent += s.trialCost()
	h, err := s.hear(ctx, start, s.selection, false, s.Stage("Judging the selection part", 0))
	if err != nil {
		return nil, err
	}
	s.noteFailures(h)
	if h, err = h.answered("selection"); err != nil {
		return nil, err
	}
	s.selection = h.set
	rare, err := s.assess(ctx, start, h)
	if err != nil {
		return nil, err
	}
	s.noteFailures(rare)
	s.record(start, 0)
	return start, nil
}

// climb runs the rounds, and returns the start unless some version is fitter.
func (s *Search) climb(ctx context.Context, start *version) (*version, error) {
	beam, best, stale := []*version{start}, start, 0
	for round := 1; ; round++ {
		switch {
		case best.fitness > 1-rounding:
			s.result.Stopped = "the selection part has no miss left"
		case !slices.ContainsFunc(beam, func(v *version) bool { return !v.heard || len(v.misses) > 0 }):
			s.result.Stopped = "the feedback part has no miss to learn from"
		case stale == patience:
			s.result.Stopped = fmt.Sprintf("%d rounds brought no gain", patience)
		case round > s.Rounds:
			s.result.Stopped = "the rounds are done"
		case s.left() < s.roundCost():
			s.result.Stopped = "the budget is spent"
		}
		if s.result.Stopped != "" {
			return best, nil
		}
		children, err := s.breed(ctx, round, beam)
		if err == nil {
			err = s.measure(ctx, round, children)
		}
		if err != nil {
			return nil, err
		}
		beam = s.survivors(beam, children, start)
		if stale++; beam[0].fitness > best.fitness+rounding {
			stale = 0
		}
		if beam[0].fitness > start.fitness+rounding {
			best = beam[0]
		}
		s.result.Rounds = append(s.result.Rounds, Round{Tried: len(children), Fitness: best.fitness})
	}
}

// breed returns the new versions that the proposer makes of the beam, as many
// as the budget can measure. Each parent's first comes before any parent's second.
func (s *Search) breed(ctx context.Context, round int, beam []*version) ([]*version, error) {
	var parents []*version
	var lessons [][]Miss
	for _, v := range beam {
		if s.left()-len(parents)*s.trialCost() < s.roundCost() {
			break
		}
		shown, err := s.lesson(ctx, round, v)
		if err != nil {
			return nil, err
		}
		if len(shown) > 0 {
			parents, lessons = append(parents, v), append(lessons, shown)
			s.result.Spent++
		}
	}
	if len(parents) == 0 {
		return nil, nil
	}
	step := s.Stage(fmt.Sprintf("Round %d: proposing edits", round), len(parents))
	broods, failures, err := judge.Try(ctx, len(parents), func(ctx context.Context, i int) ([]*Proposal, error) {
		defer step()
		return s.propose(ctx, round, parents[i], lessons[i])
	})
	if err != nil {
		return nil, err
	}
	for i, v := range parents {
		if v.asked++; failures[i] != nil {
			s.result.fail("proposer: "+failures[i].Cause, fmt.Sprintf("round %d: %s", round, failures[i].Detail))
		}
	}
	var children []*version
	for k := range s.children {
		for i, brood := range broods {
			if k >= len(brood) {
				continue
			}
			if child := s.admit(parents[i], brood[k]); child != nil {
				children = append(children, child)
			}
		}
	}
	return children, nil
}

// admit returns the version that a proposal makes, paid for, or nil if it is not to be measured.
func (s *Search) admit(parent *version, p *Proposal) *version {
	s.result.Proposals, parent.offspring = append(s.result.Proposals, p), append(parent.offspring, p)
	edited, err := parent.Apply(p.Edits...)
	if err != nil {
		p.Rejected = err.Error()
		return nil
	}
	switch p.Hash = edited.Hash(); {
	case s.versions[p.Hash] != nil:
		p.Rejected = "that version has been tried"
	case s.left() < s.trialCost():
		p.Rejected = "the budget is spent"
	default:
		s.result.Spent += s.trialCost()
		s.versions[p.Hash] = &version{Rubric: edited, parent: parent, origin: p}
		return s.versions[p.Hash]
	}
	return nil
}

// together is how many versions are judged at once, which bounds the evidence in memory.
const together = 8

// measure finds the fitness of some versions.
func (s *Search) measure(ctx context.Context, round int, children []*version) error {
	if len(children) == 0 {
		return nil
	}
	step := s.Stage(fmt.Sprintf("Round %d: trying versions", round), len(children))
	for batch := range slices.Chunk(children, together) {
		hearings, err := slots.All(ctx, len(batch), func(ctx context.Context, i int) ([]*hearing, error) {
			defer step()
			h, err := s.hear(ctx, batch[i], s.selection, false, func() {})
			if err != nil {
				return nil, err
			}
			rare, err := s.assess(ctx, batch[i], h)
			return []*hearing{h, rare}, err
		})
		if err != nil {
			return err
		}
		for i, v := range batch {
			s.noteFailures(hearings[i]...)
			s.record(v, round)
		}
	}
	return nil
}

// survivors returns the next beam, best first.
func (s *Search) survivors(beam, children []*version, start *version) []*version {
	for _, v := range children {
		// Recall is held against the start too, so that small losses cannot add up.
		v.origin.Rejected = cmp.Or(s.forgotten(v.parent, v), s.forgotten(start, v))
		if s.beam == 1 && v.fitness <= v.parent.fitness+rounding {
			v.origin.Rejected = "accuracy did not rise"
		}
		if v.origin.Rejected == "" {
			beam = append(beam, v)
		}
	}
	slices.SortFunc(beam, byMerit)
	beam = beam[:min(len(beam), s.beam)]
	for _, v := range children {
		if v.origin.Kept = slices.Contains(beam, v); !v.origin.Kept {
			v.origin.Rejected = cmp.Or(v.origin.Rejected, "other versions did better")
		}
	}
	return beam
}

func (s *Search) record(v *version, round int) {
	entry := Version{Hash: v.Hash(), Parent: v.Parent, Round: round, Fitness: v.fitness, Text: v.String()}
	if v.origin != nil {
		entry.Edits, v.origin.Fitness = v.origin.Edits, &v.fitness
	}
	s.versions[entry.Hash], s.result.Versions = v, append(s.result.Versions, entry)
}
