package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/advantage"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/search"
	"github.com/assay/assay/internal/search/bm25"
	"github.com/assay/assay/internal/search/seek"
	"github.com/assay/assay/internal/tasks/selfplay/selfplaytest"
)

// The game's set-up. Each relation is a permutation of the people, so that a
// question has one answer. The last quarter of the people are never a target.
const (
	duelPeople  = 200
	duelTargets = 150
	duelHops    = 3
	duelBatch   = 16
	duelSolvers = 5
	duelSteps   = 60
	duelRuns    = 5
	duelRate    = 0.05
)

// Passages use the relations' names, and questions their synonyms.
var (
	duelRelations = []string{"mentor", "rival", "patron", "neighbour"}
	duelClues     = []string{"teacher", "enemy", "backer", "fellow"}
)

// A proposer's move is a sound question of one to three hops, or one of these.
const (
	wrongMove = duelHops + iota // the last clue leads to someone else
	vagueMove                   // it does not say where to start
)

// selfPlay trains softmax policies in both roles on the real proposer reward,
// with a scripted reader, and measures the solver on questions that it never saw.
func selfPlay(s *session) error {
	s.row("proposer\tunseen questions solved\tlikelihood of a broken question\tof three hops")
	var solved, broken [3][]float64
	for i, arm := range []struct {
		name          string
		learns, check bool
	}{{"trained", true, true}, {"frozen", false, true}, {"trained, no reading check", true, false}} {
		var deep []float64
		for seed := range uint64(duelRuns) {
			d := newDuel(seed)
			if err := d.train(arm.learns, arm.check); err != nil {
				return err
			}
			moves := softmax(d.proposer)
			solved[i], broken[i], deep = append(solved[i], d.accuracy()), append(broken[i], moves[wrongMove]+moves[vagueMove]), append(deep, moves[duelHops-1])
		}
		s.row("%s\t%s\t%s\t%s", arm.name, spread(solved[i]), spread(broken[i]), spread(deep))
	}
	start := softmax(newDuel(0).proposer)
	s.row("%s", s.verdict(slices.Min(solved[0]) > slices.Max(solved[1]), "every trained run beats every frozen one"))
	s.row("%s", s.verdict(slices.Min(broken[2]) > start[wrongMove]+start[vagueMove], "broken questions rise without the check"))
	return nil
}

// A duel is one run: a graph, its index, and the two policies.
type duel struct {
	rng      *rand.Rand
	graph    [][]int // graph[relation][person]
	index    search.Searcher
	found    map[string][]search.Hit
	proposer []float64
	// solver[hop][clue] holds the logits of searching for each relation.
	solver [duelHops][][]float64
}

// A riddle starts from a person, or from -1 if it is vague, and follows clues.
type riddle struct {
	start, answer int
	clues         []int
}

func duelName(person int) string { return fmt.Sprintf("p%03d", person) }

func newDuel(seed uint64) *duel {
	// An untrained proposer mostly asks what one search settles.
	d := &duel{rng: rand.New(rand.NewPCG(seed, 9)), proposer: []float64{2, 0, -1, 0, 0}, found: map[string][]search.Hit{}}
	var passages []search.Passage
	for _, relation := range duelRelations {
		to := d.rng.Perm(duelPeople)
		for from := range to {
			passages = append(passages, search.Passage{ID: relation + duelName(from), Title: duelName(from), Text: fmt.Sprintf("The %s of %s is %s.", relation, duelName(from), duelName(to[from]))})
		}
		d.graph = append(d.graph, to)
		for hop := range d.solver {
			d.solver[hop] = append(d.solver[hop], make([]float64, len(duelRelations)))
		}
	}
	d.index = bm25.Of(passages)
	return d
}

func (d *duel) search(relation, person int) seek.Search {
	query := duelRelations[relation] + " of " + duelName(person)
	if d.found[query] == nil {
		d.found[query], _ = d.index.Search(context.Background(), query, 1) // an index in memory does not fail
	}
	return seek.Search{Query: query, Hits: d.found[query], Observed: true}
}

// pose works backwards from an answer, and returns the question with the searches that support it.
func (d *duel) pose(answer, move int) (riddle, *seek.Record) {
	r, record := riddle{start: answer, answer: answer}, new(seek.Record)
	for range move%duelHops + 1 {
		relation := d.rng.IntN(len(duelRelations))
		r.start, r.clues = slices.Index(d.graph[relation], r.start), slices.Insert(r.clues, 0, relation)
		record.Searches = append(record.Searches, d.search(relation, r.start))
	}
	start := duelName(r.start)
	switch last := &r.clues[len(r.clues)-1]; move {
	case wrongMove:
		*last = (*last + 1) % len(duelRelations)
	case vagueMove:
		r.start, r.clues, start = -1, r.clues[len(r.clues)-1:], "someone"
	}
	record.Question = "Whom do you reach if you begin with " + start
	for _, clue := range r.clues {
		record.Question += " and go to their " + duelClues[clue]
	}
	return r, record
}

// solve follows a riddle by searching, and returns its reward and the relation searched for at each hop.
func (d *duel) solve(r riddle) (reward float64, chosen []int) {
	person := r.start
	if person < 0 {
		person = d.rng.IntN(duelPeople)
	}
	for hop, clue := range r.clues {
		chosen = append(chosen, draw(d.rng, softmax(d.solver[hop][clue])))
		text := d.search(chosen[hop], person).Hits[0].Text
		_, _ = fmt.Sscanf(text[strings.LastIndex(text, " "):], " p%d", &person) // every passage ends with a name
	}
	if person == r.answer {
		reward = 1
	}
	return reward, chosen
}

var duelFact = regexp.MustCompile(`The (\w+) of (\w+) is (\w+)\.`)

// duelReader follows a question's clues through the facts that it is shown.
func duelReader(r *mock.Request) mock.Reply {
	data := judgetest.Data(r)
	path := strings.Split(strings.TrimPrefix(data["question"], "Whom do you reach if you begin with "), " and go to their ")
	facts, at := duelFact.FindAllStringSubmatch(data["documents"], -1), path[:1]
	for _, clue := range path[1:] {
		var next []string
		for _, fact := range facts {
			if fact[1] == duelRelations[slices.Index(duelClues, clue)] && (slices.Contains(at, fact[2]) || slices.Contains(at, "someone")) {
				next = append(next, fact[3])
			}
		}
		at = next
	}
	return selfplaytest.Reading(r, at)
}

func (d *duel) train(proposerLearns, check bool) error {
	reader, done, err := scriptedEnv(duelReader)
	if err != nil {
		return err
	}
	defer done()
	scorer, err := proposerReward(reader, fmt.Sprintf("min_queries: 1, check: %t", check))
	if err != nil {
		return err
	}
	grpo, err := advantage.New(advantage.Options{Estimator: "grpo"}, []float64{1})
	if err != nil {
		return err
	}
	for range duelSteps {
		if err := d.step(scorer, grpo, proposerLearns); err != nil {
			return err
		}
	}
	return nil
}

// step samples a batch, and then updates both policies by REINFORCE.
func (d *duel) step(scorer assay.Scorer, grpo *advantage.Estimator, proposerLearns bool) error {
	var moves []int
	var riddles []riddle
	var rollouts []assay.Rollout
	var bundles []any
	for range duelBatch {
		move := draw(d.rng, softmax(d.proposer))
		r, record := d.pose(d.rng.IntN(duelTargets), move)
		rollout := record.Rollout()
		moves, riddles, rollouts, bundles = append(moves, move), append(riddles, r), append(rollouts, rollout), append(bundles, seek.Read(&rollout).Evidence())
	}
	var updates []func()
	reinforce := func(logits []float64, chosen int, advantage float64) {
		chances := softmax(logits)
		updates = append(updates, func() {
			logits[chosen] += duelRate * advantage
			for i, chance := range chances {
				logits[i] -= duelRate * advantage * chance
			}
		})
	}
	for i, r := range riddles {
		rewards, chosen := make([]float64, duelSolvers), make([][]int, duelSolvers)
		for j := range rewards {
			rewards[j], chosen[j] = d.solve(r)
		}
		row := map[string]any{"noise": bundles, "solutions": rewards}
		scores, err := scorer.Score(context.Background(), &assay.Group{Reference: duelName(r.answer), Rollouts: rollouts[i : i+1], Fields: row})
		if err != nil || scores[0].Value == nil {
			return fmt.Errorf("scoring a proposal: %w", cmp.Or(err, errors.New(scores[0].Error)))
		}
		if proposerLearns {
			reinforce(d.proposer, moves[i], *scores[0].Value)
		}
		if scores[0].Evidence["accepted"] != true {
			continue
		}
		results, err := grpo.Estimate([]advantage.Group{{Rewards: [][]float64{rewards}, Tokens: make([]int, duelSolvers)}})
		if err != nil {
			return err
		}
		for j, rollout := range results[0].Rollouts {
			for hop, relation := range chosen[j] {
				reinforce(d.solver[hop][r.clues[hop]], relation, rollout.Advantage)
			}
		}
	}
	for _, update := range updates {
		update()
	}
	return nil
}

// accuracy asks as many sound questions of each depth, about the people who were never a target.
func (d *duel) accuracy() float64 {
	const questions = 1500
	var right float64
	for i := range questions {
		r, _ := d.pose(duelTargets+i%(duelPeople-duelTargets), i%duelHops)
		reward, _ := d.solve(r)
		right += reward
	}
	return right / questions
}
