package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/dataset/records"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/search"
	"github.com/assay/assay/internal/search/bm25"
	"github.com/assay/assay/internal/search/coach"
	"github.com/assay/assay/internal/search/seek"
)

const (
	rubricSeeds    = 5
	rubricUpdates  = 300
	rubricsPerStep = 8
	rubricRate     = 2.0
	rubricTurns    = 4
	rubricEpisodes = 4 // for each unseen question
)

// stepRubrics trains a toy generator of step rubrics on MuSiQue's hops, and has it coach a scripted agent.
func stepRubrics(s *session) error {
	w, err := newRubricWorld()
	if err != nil {
		return err
	}
	kinds, err := w.rubricKinds()
	if err != nil {
		return err
	}
	s.row("reward at %d points\tnames the entity %s\tgeneric %s\tmisleading %s", len(kinds[0]), spread(kinds[0]), spread(kinds[1]), spread(kinds[2]))
	var rho [2][]float64
	var recall, searches [3][]float64
	for seed := range uint64(rubricSeeds) {
		rng := rand.New(rand.NewPCG(seed, 0))
		questions := slices.Clone(w.questions)
		rng.Shuffle(len(questions), func(i, j int) { questions[i], questions[j] = questions[j], questions[i] })
		seen, unseen := w.points(questions[:len(questions)/2]), questions[len(questions)/2:]
		policies := []rubricPolicy{nil, make(rubricPolicy, len(rubricTemplates)), trainRubricPolicy(rng, seen)}
		for i, policy := range policies {
			if i > 0 {
				rho[i-1] = append(rho[i-1], policy.correlation(rng, w.points(unseen)))
			}
			found, used, err := w.coached(seed, policy, unseen)
			if err != nil {
				return err
			}
			recall[i], searches[i] = append(recall[i], found), append(searches[i], used)
		}
	}
	s.row("unseen questions\tno rubrics\tuntrained\ttrained")
	s.row("correlation\t\t%s\t%s", spread(rho[0]), spread(rho[1]))
	s.row("recall\t%s\t%s\t%s", spread(recall[0]), spread(recall[1]), spread(recall[2]))
	s.row("searches\t%s\t%s\t%s", spread(searches[0]), spread(searches[1]), spread(searches[2]))
	above := func(a, b []float64) bool {
		x, _ := interval(a)
		y, _ := interval(b)
		return x > y
	}
	s.row("%s", s.verdict(above(kinds[0], kinds[1]) && above(kinds[1], kinds[2]), "naming beats generic, which beats misleading"))
	s.row("%s", s.verdict(above(rho[1], rho[0]), "training raises the correlation"))
	return nil
}

type hopQuestion struct {
	Query string
	Hops  []struct{ Question, Answer, Pid string }
}

// actions returns the right query for a hop, a vague one, a repeat and an early stop, which is their true order.
func (q *hopQuestion) actions(hop int, last string) []string {
	right := strings.ReplaceAll(q.Hops[hop].Question, ">>", "")
	for i, earlier := range q.Hops[:hop] {
		right = strings.ReplaceAll(right, "#"+strconv.Itoa(i+1), earlier.Answer)
	}
	words := strings.Fields(q.Query)
	return []string{right, strings.Join(words[:min(4, len(words))], " "), last, ""}
}

func stepAction(query string) string {
	if query == "" {
		return coach.Finish
	}
	return coach.Search(query)
}

type rubricWorld struct {
	questions []hopQuestion
	passages  map[string]search.Passage
	index     search.Searcher
}

func newRubricWorld() (*rubricWorld, error) {
	path, err := referenceFile("multihop-qa", "dev.jsonl")
	if err != nil {
		return nil, err
	}
	w := &rubricWorld{passages: map[string]search.Passage{}}
	if w.questions, err = readLines[hopQuestion](path); err != nil {
		return nil, err
	}
	w.questions = slices.DeleteFunc(w.questions, func(q hopQuestion) bool { return len(q.Hops) < 2 })
	path, _ = referenceFile("multihop-qa", "corpus.jsonl.gz")
	corpus, err := records.Open(path, records.Options{Expects: func(column string) bool { return column == "text" }})
	if err != nil {
		return nil, err
	}
	defer corpus.Close()
	var passages []search.Passage
	for row, err := range corpus.All() {
		if err != nil {
			return nil, err
		}
		p := search.Passage{ID: fmt.Sprint(row.Fields["pid"]), Title: fmt.Sprint(row.Fields["title"]), Text: fmt.Sprint(row.Fields["text"])}
		passages, w.passages[p.ID] = append(passages, p), p
	}
	w.index = bm25.Of(passages)
	return w, nil
}

// A hopPoint is a branching point, with the entity that the hop before it found.
type hopPoint struct {
	coach.Point
	entity string
	truths [][]bool // [action][template]
}

func (w *rubricWorld) points(questions []hopQuestion) (points []hopPoint) {
	for _, q := range questions {
		var history []string
		for hop := 1; hop < len(q.Hops); hop++ {
			last, found := q.actions(hop-1, "")[0], w.passages[q.Hops[hop-1].Pid]
			history = append(history, coach.Search(last)+"\n[1] "+found.Title+": "+found.Text)
			p := hopPoint{entity: q.Hops[hop-1].Answer}
			p.Question, p.History, p.Borda = q.Query, strings.Join(history, "\n\n"), []float64{1, 2, 3, 4}
			for _, query := range q.actions(hop, last) {
				p.Actions = append(p.Actions, stepAction(query))
				var truths []bool
				for _, t := range rubricTemplates {
					truths = append(truths, t.holds(p.State, stepAction(query)))
				}
				p.truths = append(p.truths, truths)
			}
			points = append(points, p)
		}
	}
	return points
}

var capitalised = regexp.MustCompile(`\p{Lu}\pL+`)

// A rubricTemplate is a criterion with the rule that checks it. None knows the hops.
type rubricTemplate struct {
	text  string
	holds func(s coach.State, action string) bool
}

var rubricTemplates = []rubricTemplate{
	{"It is a search", func(_ coach.State, a string) bool { return a != coach.Finish }},
	{"No earlier query is the same", func(s coach.State, a string) bool { return a != coach.Finish && !strings.Contains(s.History, a) }},
	{"The query has a name from the results that the question lacks", func(s coach.State, a string) bool {
		return slices.ContainsFunc(capitalised.FindAllString(a, -1), func(name string) bool {
			return strings.Contains(s.History, " "+name) && !strings.Contains(s.Question, name)
		})
	}},
	{"The agent finishes", func(_ coach.State, a string) bool { return a == coach.Finish }},
	{"An earlier search is made again", func(s coach.State, a string) bool { return a != coach.Finish && strings.Contains(s.History, a) }},
	{"Under five words are used", func(_ coach.State, a string) bool { return len(strings.Fields(a)) < 5 }},
	{"Over seven words are used", func(_ coach.State, a string) bool { return len(strings.Fields(a)) > 7 }},
	{"There is a question mark", func(_ coach.State, a string) bool { return strings.Contains(a, "?") }},
	{"No digit appears", func(_ coach.State, a string) bool { return !strings.ContainsAny(a, "0123456789") }},
}

const namesPrefix = "The query names "

func templateRubric(chosen ...int) (r coach.Rubric) {
	for i, t := range chosen {
		r = append(r, coach.Criterion{Weight: []float64{0.5, 0.3, 0.2}[i], Text: rubricTemplates[t].text})
	}
	return r
}

// checkByRule plays the verifier, and the reward's judge.
func checkByRule(r *mock.Request) mock.Reply {
	data := judgetest.Data(r)
	var findings, atomic []any
	for line := range strings.Lines(data["criteria"]) {
		_, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		entity, named := strings.CutPrefix(text, namesPrefix)
		holds := named && strings.Contains(data["action"], entity) || slices.ContainsFunc(rubricTemplates, func(t rubricTemplate) bool {
			return t.text == text && t.holds(coach.State{Question: data["question"], History: data["history"]}, data["action"])
		})
		findings, atomic = append(findings, map[string]any{"reason": "", "true": map[bool]string{true: "yes", false: "no"}[holds]}), append(atomic, "yes")
	}
	return mock.Reply{JSON: map[string]any{"criteria": findings, "atomic": atomic}}
}

var oneVote = judge.Panel{Votes: 1, MaxTokens: 1024}

// rubricKinds returns rewards[kind][point] of a rubric that names the needed entity, a generic one and a misleading one.
func (w *rubricWorld) rubricKinds() (rewards [3][]float64, _ error) {
	env, done, err := scriptedEnv(checkByRule)
	if err != nil {
		return rewards, err
	}
	defer done()
	scorer, err := (&coach.Settings{Panel: oneVote}).New(env)
	if err != nil {
		return rewards, err
	}
	for _, p := range w.points(w.questions) {
		naming := templateRubric(0, 1, 0)
		naming[0].Text = namesPrefix + p.entity
		g := &assay.Group{Reference: p.Point, Rollouts: []assay.Rollout{{Text: naming.String()}, {Text: templateRubric(0, 1, 8).String()}, {Text: templateRubric(4, 3, 8).String()}}}
		scores, err := scorer.Score(context.Background(), g)
		if err != nil {
			return rewards, err
		}
		for kind, score := range scores {
			if score.Value == nil {
				return rewards, fmt.Errorf("%s: %s", p.Question, score.Error)
			}
			rewards[kind] = append(rewards[kind], *score.Value)
		}
	}
	return rewards, nil
}

// A rubricPolicy is logits over the templates, of which it draws three without replacement.
type rubricPolicy []float64

// sample also returns the gradient of the draw's log-probability.
func (p rubricPolicy) sample(rng *rand.Rand) (chosen []int, gradient []float64) {
	logits, gradient := slices.Clone(p), make([]float64, len(p))
	for range 3 {
		chances := softmax(logits)
		t := draw(rng, chances)
		for i, chance := range chances {
			gradient[i] -= chance
		}
		gradient[t]++
		chosen, logits[t] = append(chosen, t), -1e9
	}
	return chosen, gradient
}

// rho is what the reward finds through its judge, from verdicts that were worked out once.
func (p *hopPoint) rho(chosen []int) float64 {
	var scores []float64
	for _, truths := range p.truths {
		scores = append(scores, templateRubric(chosen...).Score([]bool{truths[chosen[0]], truths[chosen[1]], truths[chosen[2]]}))
	}
	return coach.Spearman(coach.Places(scores), p.Borda)
}

func trainRubricPolicy(rng *rand.Rand, points []hopPoint) rubricPolicy {
	policy := make(rubricPolicy, len(rubricTemplates))
	for range rubricUpdates {
		point := points[rng.IntN(len(points))]
		var rewards []float64
		var gradients [][]float64
		for range rubricsPerStep {
			chosen, gradient := policy.sample(rng)
			rewards, gradients = append(rewards, coach.Reward(point.rho(chosen), 1, 1)), append(gradients, gradient)
		}
		baseline, _ := interval(rewards)
		for k, gradient := range gradients {
			for i := range policy {
				policy[i] += rubricRate * (rewards[k] - baseline) * gradient[i] / rubricsPerStep
			}
		}
	}
	return policy
}

func (p rubricPolicy) correlation(rng *rand.Rand, points []hopPoint) (mean float64) {
	for _, point := range points {
		for range rubricsPerStep {
			chosen, _ := p.sample(rng)
			mean += point.rho(chosen) / float64(len(points)*rubricsPerStep)
		}
	}
	return mean
}

// coached returns the mean recall of supporting paragraphs, and the searches made. A nil policy writes no rubrics.
//
// The agent starts with the right query and then takes one of its four actions
// at random, where the right one is for the first hop whose paragraph it lacks.
// It cannot read a rubric: a retry only makes it draw again among the other three.
func (w *rubricWorld) coached(seed uint64, policy rubricPolicy, questions []hopQuestion) (recall, searches float64, _ error) {
	var q hopQuestion
	var acting, writing *rand.Rand
	log := &searchLog{Searcher: w.index}
	env, done, err := scriptedEnv(func(r *mock.Request) mock.Reply {
		if len(r.Tools()) == 0 && r.Schema != nil {
			return checkByRule(r)
		} else if len(r.Tools()) == 0 {
			chosen, _ := policy.sample(writing)
			return mock.Reply{Content: templateRubric(chosen...).String()}
		}
		hop := 0
		for hop < len(q.Hops)-1 && log.found[q.Hops[hop].Pid] {
			hop++
		}
		queries := q.actions(hop, log.last)
		query, refused := queries[0], judgetest.Data(r)["first choice"]
		if log.last != "" {
			queries = slices.DeleteFunc(queries, func(query string) bool { return stepAction(query) == refused })
			query = queries[acting.IntN(len(queries))]
		}
		if query == "" || !slices.Contains(r.Tools(), seek.SearchTool) {
			return r.Call(seek.AnswerTool, map[string]any{"answer": "-"})
		}
		return r.Call(seek.SearchTool, map[string]any{"query": query})
	})
	if err != nil {
		return 0, 0, err
	}
	defer done()
	jurors, err := oneVote.Jurors(env)
	if err != nil {
		return 0, 0, err
	}
	guide, episodes := coach.Coach{Generator: jurors[0], Verifier: &jurors[0]}, len(questions)*rubricEpisodes
	for i := range episodes {
		q, log.last, log.found = questions[i%len(questions)], "", map[string]bool{}
		acting, writing = rand.New(rand.NewPCG(seed, uint64(2*i+1))), rand.New(rand.NewPCG(seed, uint64(2*i+2)))
		o := seek.Options{Model: jurors[0].Model, Searcher: log, Turns: rubricTurns, Sample: i}
		var record *seek.Record
		if policy == nil {
			record, err = seek.Run(context.Background(), o, q.Query)
		} else {
			record, _, err = guide.Run(context.Background(), o, q.Query)
		}
		if err != nil {
			return 0, 0, err
		}
		for _, hop := range q.Hops {
			if log.found[hop.Pid] {
				recall += 1 / float64(len(q.Hops)*episodes)
			}
		}
		searches += float64(len(record.Searches)) / float64(episodes)
	}
	return recall, searches, nil
}

// A searchLog notes the last query, and every passage found.
type searchLog struct {
	search.Searcher
	last  string
	found map[string]bool
}

func (l *searchLog) Search(ctx context.Context, query string, k int) ([]search.Hit, error) {
	hits, err := l.Searcher.Search(ctx, query, k)
	for _, hit := range hits {
		l.found[hit.ID] = true
	}
	l.last = query
	return hits, err
}
