package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/advantage"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/search"
	"github.com/assay/assay/internal/search/bm25"
	"github.com/assay/assay/internal/stats"
	"github.com/assay/assay/internal/tasks/synth"
	"github.com/assay/assay/internal/tasks/synth/synthtest"
)

const (
	synthEntities  = 2000
	synthQuestions = 500
	synthTopK      = 3

	seekerRuns  = 10
	seekerSteps = 400
	seekerGroup = 8
	seekerRate  = 0.3
	seekerCalls = 16 // after which it must answer
)

// synthesis makes questions about an invented graph, checks them by brute force,
// and trains a search policy on them with and without the call penalty.
func synthesis(s *session) error {
	ctx := context.Background()
	world := synthtest.New(synthEntities, 1)
	graph, _, err := synth.Read(ctx, strings.NewReader(world.CSV()))
	if err != nil {
		return err
	}
	index := bm25.Of(world.Passages)
	tasks, yields, err := synth.Run(ctx, graph, synth.Options{Count: synthQuestions, Searcher: index, TopK: synthTopK})
	if err != nil {
		return err
	}
	for _, y := range yields {
		s.row("phase %s\t%d of %d\t%v", y.Phase, y.Kept, y.In, y.Dropped)
	}
	var train, test [][]int
	var searched, atOnce, byHops, kept, confirmed int
	for _, t := range tasks {
		if len(t.Evidence) == 0 {
			continue
		}
		pages, err := hopPages(ctx, index, t)
		if err != nil {
			return err
		}
		hits, err := index.Search(ctx, t.Prompt, synthTopK)
		if err != nil {
			return err
		}
		if searched++; slices.Max(pages) == 1 {
			byHops++
		}
		if !slices.ContainsFunc(t.Chain, func(l synth.Link) bool { return !slices.ContainsFunc(hits, l.StatedIn) }) {
			atOnce++
		}
		if !t.Kept() {
			continue
		}
		if kept++; slices.Equal(world.Answers(t.Prompt), t.Reference) {
			confirmed++
		}
		if t.HeldOut(0.2) {
			test = append(test, pages)
		} else {
			train = append(train, pages)
		}
	}
	share := func(n int) string {
		low, high := stats.Wilson(float64(n)/float64(searched), float64(searched))
		return fmt.Sprintf("%d of %d\t%.1f%% to %.1f%%", n, searched, 100*low, 100*high)
	}
	s.row("one answer by brute force\t%d of %d\t%s", confirmed, kept, s.verdict(confirmed == kept && kept > 0, "all"))
	s.row("all evidence in one search\t%s", share(atOnce))
	s.row("all evidence hop by hop\t%s", share(byHops))
	return compareSeekers(s, train, test)
}

// hopPages returns, for each clue, the page of results that has its passage,
// for a search with the true sub-question. The last page stands for never.
func hopPages(ctx context.Context, index search.Searcher, t *synth.Task) (pages []int, _ error) {
	inner := []string{t.Reference[0]}
	for _, l := range t.Chain {
		known := l.Subject
		if slices.Contains(inner, known) {
			known = l.Object
		}
		inner = append(inner, known)
		hits, err := index.Search(ctx, known+" "+l.Relation+strings.ReplaceAll(l.Quote, l.Subject, ""), synthTopK*seekerCalls)
		if err != nil {
			return nil, err
		}
		page := seekerCalls + 1
		if rank := slices.IndexFunc(hits, l.StatedIn); rank >= 0 {
			page = rank/synthTopK + 1
		}
		pages = append(pages, page)
	}
	return pages, nil
}

func compareSeekers(s *session, train, test [][]int) error {
	s.row("policy, on %d unseen questions\taccuracy\tcalls", len(test))
	var accuracy, calls [2][]float64
	show := func(name string, accuracy, calls []float64) {
		a, aMargin := interval(accuracy)
		c, cMargin := interval(calls)
		s.row("%s\t%.3f ± %.3f\t%.2f ± %.2f", name, a, aMargin, c, cMargin)
	}
	for i, penalty := range []float64{0, 0.1} {
		for seed := range uint64(seekerRuns) {
			p := &seeker{rng: rand.New(rand.NewPCG(seed, 0))}
			if err := p.train(train, penalty); err != nil {
				return err
			}
			a, c := p.test(test)
			accuracy[i], calls[i] = append(accuracy[i], a), append(calls[i], c)
		}
		show(fmt.Sprint("penalty ", penalty), accuracy[i], calls[i])
	}
	for run := range seekerRuns {
		accuracy[1][run] -= accuracy[0][run]
		calls[1][run] -= calls[0][run]
	}
	show("difference", accuracy[1], calls[1])
	return nil
}

// A seeker has a softmax over three actions for each of three states: it has
// just begun or found a clue, its last search missed, or it has every clue.
type seeker struct {
	logits [3][3]float64
	rng    *rand.Rand
}

const (
	searchOn = iota
	searchAgain
	answerNow
)

// play returns the pairs of state and action in one episode. Each clue that is
// unfound halves the chance of a right answer, so a lucky guess is the cheapest way to one.
func (p *seeker) play(pages []int) (moves [][2]int, calls int, right bool) {
	found, page := 0, 0
	for ; calls < seekerCalls; calls++ {
		state := min(page, 1)
		if found == len(pages) {
			state = 2
		}
		action := draw(p.rng, softmax(p.logits[state][:]))
		if moves = append(moves, [2]int{state, action}); action == answerNow {
			break
		}
		if action == searchOn && found < len(pages) {
			if page++; page == pages[found] {
				found, page = found+1, 0
			}
		}
	}
	return moves, calls, p.rng.Float64() < math.Pow(0.5, float64(len(pages)-found))
}

// train runs REINFORCE with the real reward and GRPO's advantages, one group a step.
func (p *seeker) train(questions [][]int, penalty float64) error {
	scorer, err := (&synth.Efficiency{Penalty: penalty}).New(reward.Env{})
	if err != nil {
		return err
	}
	estimator, err := advantage.New(advantage.Options{Estimator: "grpo"}, []float64{1})
	if err != nil {
		return err
	}
	for range seekerSteps {
		pages, g := questions[p.rng.IntN(len(questions))], &assay.Group{Reference: "true"}
		var episodes [][][2]int
		for range seekerGroup {
			moves, calls, right := p.play(pages)
			episodes = append(episodes, moves)
			g.Rollouts = append(g.Rollouts, assay.Rollout{Text: fmt.Sprintf("%s<answer>%t</answer>", strings.Repeat("<search>q</search>", calls), right)})
		}
		scores, err := scorer.Score(context.Background(), g)
		if err != nil {
			return err
		}
		rewards := make([]float64, len(scores))
		for i, score := range scores {
			rewards[i] = *score.Value
		}
		results, err := estimator.Estimate([]advantage.Group{{Rewards: [][]float64{rewards}, Tokens: slices.Repeat([]int{1}, seekerGroup)}})
		if err != nil {
			return err
		}
		before := p.logits
		for i, moves := range episodes {
			size := seekerRate * results[0].Rollouts[i].Advantage / seekerGroup
			for _, move := range moves {
				p.logits[move[0]][move[1]] += size
				for action, chance := range softmax(before[move[0]][:]) {
					p.logits[move[0]][action] -= size * chance
				}
			}
		}
	}
	return nil
}

func (p *seeker) test(questions [][]int) (accuracy, calls float64) {
	const tries = 20
	weight := 1 / float64(tries*len(questions))
	for _, pages := range slices.Repeat(questions, tries) {
		_, n, right := p.play(pages)
		if calls += weight * float64(n); right {
			accuracy += weight
		}
	}
	return accuracy, calls
}
