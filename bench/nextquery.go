package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/advantage"
	"github.com/assay/assay/internal/dialogue"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/reward/rewardtest"
)

// The next query of a toy dialogue returns to the topic of one unmet need, k
// turns from the end. Every other turn is a distraction, and one in ten of those is unmet too.
const (
	recallRuns   = 5
	recallSteps  = 180
	recallBatch  = 4
	recallGroup  = 8
	recallRate   = 1.0
	recallSlots  = 3
	recallDecoys = 0.1
	recallTests  = 100 // dialogues of each length, in each run
)

var (
	recallLengths = []float64{2, 5, 10, 15, 20}
	// recallFeedback is all that tells turns apart. A learner is not told that the first marks an unmet need.
	recallFeedback = []string{"retried", "liked", "copied", "shared"}
)

// A recaller keeps or drops each turn's topic by its feedback. A full memory loses its oldest.
type recaller struct {
	name   string
	window int
	// lastOnly gives the advantage to the last turn alone, and tied has that turn share the others' weights.
	lastOnly, tied bool
	// logits is indexed [is last][feedback]. Policies with a window do not learn.
	logits [2][4]float64
}

// A recallChoice is one decision, and the gradient of its log-probability.
type recallChoice struct {
	logit    *float64
	gradient float64
	last     bool
}

// nextQuery trains keep-or-drop policies through the real loop, reward and
// estimator, and draws accuracy and prompt size in docs/next-query.svg.
func nextQuery(s *session) error {
	env, done, err := scriptedEnv(recallJudge)
	if err != nil {
		return err
	}
	defer done()
	scorer, err := rewardtest.Build(new(dialogue.Settings), "{}", env)
	if err != nil {
		return err
	}
	last := recallLengths[len(recallLengths)-1]
	panels := []panel{
		{title: "accuracy, by turns in the dialogue", at: recallLengths, span: last, tick: 0.2},
		{title: "tokens in the largest prompt, by turns", at: recallLengths, span: last, tick: 500},
	}
	s.row("policy\tk = 1\tk = 2 or 3\tk > 3\tk > 1\ttokens at %v turns: largest prompt\tall prompts", last)
	distant := map[string][]float64{}
	for _, method := range []recaller{
		{name: "memory"},
		{name: "full history", window: dialogue.MaxTurns},
		{name: "last turn", window: 1},
		{name: "final credit", lastOnly: true},
		{name: "final credit, tied weights", lastOnly: true, tied: true},
		{name: "last 3 turns", window: 3},
	} {
		accuracy, tokens := make([][]float64, len(recallLengths)), make([][]float64, len(recallLengths))
		var byDistance [4][]float64
		var total []float64
		for seed := range uint64(recallRuns) {
			policy := method
			if err := policy.train(scorer, seed); err != nil {
				return err
			}
			e, err := policy.examine(scorer, seed)
			if err != nil {
				return err
			}
			for i := range recallLengths {
				accuracy[i], tokens[i] = append(accuracy[i], e.accuracy[i]), append(tokens[i], e.largest[i])
			}
			for i := range byDistance {
				byDistance[i] = append(byDistance[i], e.right[i]/e.asked[i])
			}
			total = append(total, e.total[len(e.total)-1])
		}
		cells := []string{method.name}
		for _, runs := range byDistance {
			cells = append(cells, spread(runs))
		}
		largest, _ := interval(tokens[len(tokens)-1])
		all, _ := interval(total)
		s.row("%s\t%.0f\t%.0f", strings.Join(cells, "\t"), largest, all)
		if distant[method.name] = byDistance[3]; len(panels[0].curves) < 4 {
			panels[0].curves = append(panels[0].curves, curve{method.name, accuracy})
		}
		if len(panels[1].curves) < 3 {
			panels[1].curves = append(panels[1].curves, curve{method.name, tokens})
		}
	}
	gap := func(a, b string) float64 { return slices.Min(distant[a]) - slices.Max(distant[b]) }
	s.row("%s", s.verdict(gap("memory", "last turn") > 0, "for k > 1, the memory beats the last turn"))
	s.row("%s", s.verdict(gap("memory", "full history") > -0.1, "it comes within 0.1 of the full history"))
	s.row("%s", s.verdict(gap("memory", "final credit") > 0.1, "crediting only the last turn falls over 0.1 short of it"))
	return os.WriteFile("docs/next-query.svg", plot(panels), 0o666)
}

// recallJudge is a rule: the true topic earns the top grade, and any other 0.
func recallJudge(r *mock.Request) mock.Reply {
	prompt := r.Prompt()
	topic, _, _ := strings.Cut(fencedTexts(prompt, "true_query")[0], ":")
	var grades []any
	for _, name := range []string{"candidate_1", "candidate_2", "candidate_3"} {
		for _, guess := range fencedTexts(prompt, name) {
			grade := 0
			if strings.HasPrefix(guess, topic+":") {
				grade = 4
			}
			grades = append(grades, map[string]any{"reason": "by rule", "grade": grade})
		}
	}
	return mock.Reply{JSON: map[string]any{"candidates": grades}}
}

func fencedTexts(prompt, name string) (texts []string) {
	for _, rest := range strings.Split(prompt, `<data name="`+name+"\">\n")[1:] {
		text, _, _ := strings.Cut(rest, "\n</data>")
		texts = append(texts, text)
	}
	return texts
}

func recallDialogue(rng *rand.Rand, turns int) (d *dialogue.Dialogue, k int) {
	d, k = new(dialogue.Dialogue), 1+rng.IntN(turns)
	for i, topic := range rng.Perm(100)[:turns] {
		t := dialogue.Turn{Query: fmt.Sprint("topic", topic), Response: strings.Repeat("Some words in reply. ", 20), Feedback: recallFeedback[1+rng.IntN(3)]}
		if rng.Float64() < recallDecoys || i == turns-k {
			t.Feedback = recallFeedback[0]
		}
		if d.Turns = append(d.Turns, t); i == turns-k {
			d.Next = t.Query + ": is there another way?"
		}
	}
	return d, k
}

// roll plays one rollout, knowing nothing but each prompt.
func (p *recaller) roll(rng *rand.Rand, d *dialogue.Dialogue) (r assay.Rollout, choices []recallChoice, err error) {
	loop := dialogue.Loop{Memory: dialogue.DefaultMemory, Window: p.window}
	r, err = loop.Roll(context.Background(), func(_ context.Context, _, prompt string) (*llm.Reply, error) {
		last, feedback := strings.HasSuffix(prompt, "<prediction>."), fencedTexts(prompt, "feedback")
		kept := strings.Fields(strings.TrimPrefix(strings.Join(fencedTexts(prompt, "memory"), ""), "Open:"))
		for i, topic := range fencedTexts(prompt, "query") {
			kind := slices.Index(recallFeedback, feedback[i])
			keep := kind == 0
			if p.window == 0 {
				logit := &p.logits[0][kind]
				if last && !p.tied {
					logit = &p.logits[1][kind]
				}
				chance := 1 / (1 + math.Exp(-*logit))
				choice := recallChoice{logit, -chance, last}
				if keep = rng.Float64() < chance; keep {
					choice.gradient++
				}
				choices = append(choices, choice)
			}
			if keep {
				kept = append(kept, topic)
			}
		}
		kept = kept[max(len(kept)-recallSlots, 0):]
		text := "<memory>Open: " + strings.Join(kept, " ") + "</memory>"
		if last {
			// The stock phrase earns nothing, and keeps the block from being empty.
			text += "<prediction>\n" + strings.Join(append(kept, "Anything else?"), ": what else could I try?\n") + "\n</prediction>"
		}
		return &llm.Reply{Text: text}, nil
	}, d)
	return r, choices, err
}

// train runs REINFORCE with GRPO's advantage, on dialogues of 2 to 12 turns.
func (p *recaller) train(scorer assay.Scorer, seed uint64) error {
	estimator, err := advantage.New(advantage.Options{Estimator: "grpo"}, []float64{1})
	if err != nil || p.window > 0 {
		return err
	}
	world, rng := rand.New(rand.NewPCG(seed, 1)), rand.New(rand.NewPCG(seed, 2))
	for range recallSteps {
		groups := make([]advantage.Group, recallBatch)
		var choices [recallBatch][recallGroup][]recallChoice
		for g := range groups {
			d, _ := recallDialogue(world, 2+world.IntN(11))
			rollouts := make([]assay.Rollout, recallGroup)
			for i := range rollouts {
				if rollouts[i], choices[g][i], err = p.roll(rng, d); err != nil {
					return err
				}
			}
			scores, err := recallScores(scorer, d, rollouts...)
			if err != nil {
				return err
			}
			groups[g] = advantage.Group{Rewards: make([][]float64, 1), Tokens: slices.Repeat([]int{1}, recallGroup)}
			for _, score := range scores {
				groups[g].Rewards[0] = append(groups[g].Rewards[0], *score.Value)
			}
		}
		results, err := estimator.Estimate(groups)
		if err != nil {
			return err
		}
		for g, result := range results {
			for i, r := range result.Rollouts {
				for _, c := range choices[g][i] {
					if c.last || !p.lastOnly {
						*c.logit += recallRate * r.Advantage * c.gradient / (recallBatch * recallGroup)
					}
				}
			}
		}
	}
	return nil
}

func recallScores(scorer assay.Scorer, d *dialogue.Dialogue, rollouts ...assay.Rollout) ([]assay.Score, error) {
	scores, err := scorer.Score(context.Background(), d.Group(rollouts))
	for _, score := range scores {
		if score.Value == nil {
			return nil, fmt.Errorf("a score is missing: %s", score.Error)
		}
	}
	return scores, err
}

// A recallExam has means for each length, and counts for each column of k in the report.
type recallExam struct {
	accuracy, largest, total []float64
	right, asked             [4]float64
}

// examine samples the policy on new dialogues, which are the same for every policy.
func (p *recaller) examine(scorer assay.Scorer, seed uint64) (e recallExam, err error) {
	world, rng := rand.New(rand.NewPCG(seed, 3)), rand.New(rand.NewPCG(seed, 4))
	for _, turns := range recallLengths {
		var accuracy, largest, total float64
		for range recallTests {
			d, k := recallDialogue(world, int(turns))
			r, _, err := p.roll(rng, d)
			if err != nil {
				return e, err
			}
			scores, err := recallScores(scorer, d, r)
			if err != nil {
				return e, err
			}
			right, _ := scores[0].Evidence["intent"].(float64)
			for i, counts := range []bool{k == 1, k == 2 || k == 3, k > 3, k > 1} {
				if counts {
					e.right[i], e.asked[i] = e.right[i]+right, e.asked[i]+1
				}
			}
			most := 0.0
			for call := range slices.Chunk(r.Messages, 3) {
				size := float64(reward.EstimateTokens(call[0].Content + call[1].Content))
				most, total = max(most, size), total+size
			}
			accuracy, largest = accuracy+right, largest+most
		}
		e.accuracy, e.largest, e.total = append(e.accuracy, accuracy/recallTests), append(e.largest, largest/recallTests), append(e.total, total/recallTests)
	}
	return e, nil
}
