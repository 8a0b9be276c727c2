package refine

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/rubric"
)

func plantedWorld() *world {
	return &world{reward: "{type: pairwise}", rows: pairs(50, "units", "dates", "units", "dates", "easy"), judge: planted, proposer: learner}
}

func TestPlantedPrinciplesAreFound(t *testing.T) {
	w := plantedWorld()
	s, r := w.run(t)
	want := len(r.Start.Rules) + 2
	if text := r.Best.String(); !r.Improved || r.After.Accuracy != 1 || len(r.Best.Rules) != want || !strings.Contains(text, "Check units.") || !strings.Contains(text, "Check dates.") {
		t.Fatalf("ended with %+v", r)
	}
	if !slices.IsSortedFunc(r.Rounds, func(a, b Round) int { return int(math.Copysign(1, a.Fitness-b.Fitness+rounding)) }) {
		t.Errorf("the best fitness fell: %v", r.Rounds)
	}

	known := map[string]*rubric.Rubric{r.StartHash: r.Start}
	for _, v := range r.Versions[1:] {
		child, err := known[v.Parent].Apply(v.Edits...)
		if must(t, err); child.Hash() != v.Hash || known[v.Hash] != nil {
			t.Errorf("version %s is repeated, or does not follow from its parent", v.Hash)
		}
		known[v.Hash] = child
	}
	for i, want := range []string{"", "no rule", "", "has been tried"} {
		if p := r.Proposals[i]; p.Kept != (want == "") || !strings.Contains(p.Rejected, want) || !strings.Contains(p.Prompt[1].Content, "It sounds sure.") {
			t.Errorf("proposal %d is %+v", i, p)
		}
	}

	// Only feedback reaches the proposer, and the test is two versions in two orders, after all else.
	requests := w.server.Requests()
	for _, c := range slices.Concat(s.selection.Cases, s.test.Cases) {
		held, judged := c.Group.Prompt[0].Content, 0
		for i, request := range requests {
			switch {
			case !strings.Contains(request.Prompt(), held):
			case proposing(request):
				t.Fatalf("the proposer saw %s", held)
			case i >= len(requests)-4*len(s.test.Cases):
				judged++
			case slices.Contains(s.test.Cases, c):
				t.Fatalf("%s was judged during the search", held)
			}
		}
		if slices.Contains(s.test.Cases, c) && judged != 4 {
			t.Errorf("%s was judged %d times", held, judged)
		}
	}

	_, again := plantedWorld().run(t)
	first, _ := json.Marshal([]any{r, r.Versions, r.Proposals})
	second, _ := json.Marshal([]any{again, again.Versions, again.Proposals})
	if string(first) != string(second) {
		t.Error("a replay differs")
	}
}

func TestARandomJudgeGainsNothing(t *testing.T) {
	edited := 0
	for seed := range 20 {
		w := &world{reward: "{type: pairwise}", rows: pairs(30, fmt.Sprint("seed", seed)), proposer: learner, judge: func(*mock.Request) mock.Reply { return mock.Reply{} }}
		w.Rounds, w.Judging.Seed = 1, int64(seed)
		_, r := w.run(t)
		if r.Improved {
			t.Errorf("seed %d: %+v", seed, r)
		}
		if r.Hash != r.StartHash {
			edited++
		}
	}
	if edited < 5 {
		t.Errorf("luck won the selection only %d times, so the test part had little to refuse", edited)
	}
}

func TestRowsOfOnePromptAreOneWitness(t *testing.T) {
	w := plantedWorld()
	w.rows = strings.Repeat(pairs(10, "units"), 5)
	if _, r := w.run(t); r.Improved || r.Difference != 1 || r.Better != 3 || r.After.N != 15 {
		t.Errorf("got %+v", r)
	}
}

func TestAnOutageIsNoGain(t *testing.T) {
	w := plantedWorld()
	w.rows = pairs(40, "easy", "units", "down", "down")
	w.judge = func(r *mock.Request) mock.Reply {
		switch down := strings.HasPrefix(judgetest.Data(r)["question"], "down"); {
		case down && strings.Contains(r.Messages[0], "Check units."):
			return prefer(r, "GOOD")
		case down:
			return mock.Reply{Fault: mock.Refusal}
		}
		return planted(r)
	}
	s, r := w.run(t)
	down := strings.Count(prompts(s.test), "down")
	if down == 0 || r.After.N != r.Rows.Test-down || r.Better != strings.Count(prompts(s.test), "units") || len(r.Missing) != 1 {
		t.Errorf("with %d rows down, got %+v", down, r)
	}
}

func prompts(set *eval.Set) (all string) {
	for _, c := range set.Cases {
		all += c.Group.Prompt[0].Content + "\n"
	}
	return all
}

func TestBudget(t *testing.T) {
	w := plantedWorld()
	w.Budget = 80
	if _, err := w.search(t); err == nil || !strings.Contains(err.Error(), "at least 81") {
		t.Errorf("too small a budget: %v", err)
	}
	for _, w.Budget = range []int{81, 140} {
		_, r := w.run(t)
		if calls := len(w.server.Requests()); r.Spent > w.Budget || calls > 2*r.Spent || r.Stopped != "the budget is spent" || len(r.Versions) < 2 {
			t.Errorf("%d calls, and %+v", calls, r)
		}
	}
}

func TestAFailingProposerChangesNothing(t *testing.T) {
	w := plantedWorld()
	w.proposer = func(*mock.Request) mock.Reply { return mock.Reply{Fault: mock.Refusal} }
	if _, r := w.run(t); r.Hash != r.StartHash || r.Improved || len(r.Rounds) != patience || r.Missing[0].Count != patience {
		t.Errorf("got %+v", r)
	}
}

func TestShowingFewerMissesIsNoFailure(t *testing.T) {
	w := plantedWorld()
	propose := w.proposer
	w.proposer = func(r *mock.Request) mock.Reply {
		if strings.Contains(r.Prompt(), "Miss 2:") {
			return mock.Reply{Status: 400, Content: `{"error": {"code": "context_length_exceeded"}}`}
		}
		return propose(r)
	}
	w.Rounds = 1
	s, r := w.run(t)
	if u := s.proposer.Usage(); u.Faults == 0 || u.Failed != 0 || len(r.Missing) != 0 {
		t.Errorf("got %+v and %v; want some refusals, and none to count", u, r.Missing)
	}
}

func TestRareLabelsKeepTheirRecall(t *testing.T) {
	const blunt, exact = "Adverts and everything doubtful get 0.", "Adverts get 0."
	// The one rare row is guarded in the selection part, and in the feedback part too.
	guarded := map[bool]bool{}
	for seed := int64(0); len(guarded) < 2; seed++ {
		w := &world{reward: "{type: grade, guideline: Grade relevance.}"}
		w.Judging.Seed = seed
		for i := range 50 {
			response, gold := []string{"advert", "answer", "advert"}[i%3], []int{0, 3, 0}[i%3]
			if i == 0 {
				response, gold = "gem", 4
			}
			w.rows += fmt.Sprintf(`{"prompt": "q%d", "responses": [%q], "expected": [%d]}`+"\n", i, response, gold)
		}
		w.judge = func(r *mock.Request) mock.Reply {
			if r.Schema != nil {
				return mock.Reply{JSON: object{"explanation": "It names the product."}}
			}
			response := judgetest.Data(r)["response"]
			label := map[string]string{"advert": "2", "answer": "3", "gem": "4"}[response]
			if strings.Contains(r.Prompt(), blunt) && response != "answer" || strings.Contains(r.Prompt(), exact) && response == "advert" {
				label = "0"
			}
			return mock.Reply{Content: label, Logprobs: map[string]float64{label: -0.4, "1": -1.2}}
		}
		w.proposer = func(r *mock.Request) mock.Reply {
			if p := r.Prompt(); strings.Count(p, "the right label is 0, and the judge gave 2") != maxMisses || !strings.Contains(p, "It names the product.") {
				t.Errorf("the proposer was shown\n%s", p)
			}
			if strings.Contains(r.Prompt(), "recall of label 4 fell") {
				return suggest(add("adverts", exact))
			}
			return suggest(add("adverts", blunt))
		}
		s, err := w.search(t)
		must(t, err)
		inSelection := counts(s.selection)[4] == 1
		if counts(s.test)[4] == 1 || guarded[inSelection] {
			continue
		}
		guarded[inSelection] = true
		r, err := s.Run(t.Context())
		must(t, err)
		if want := "rule-1: Grade relevance.\nadverts: " + exact + "\n"; r.Best.String() != want || !r.Improved || r.Recall[0].Before != 0 || r.Recall[0].After != 1 {
			t.Errorf("seed %d: %+v", seed, r)
		}
		if p := r.Proposals[0]; p.Kept || *p.Fitness <= r.Versions[0].Fitness {
			t.Errorf("the blunt rule should be fitter, and refused: %+v", p)
		}
	}
}

func TestGradesOf(t *testing.T) {
	for _, c := range []struct{ labels, gold, want string }{
		{"1 2 3", "1, 3", "[1 2 3]"},
		{"bad ok good", "0, 2", "[0 1 2]"},
		{"0 1 2", "0.5, 1", "[0 0.5 1]"},
		{"0 1 2", "0, 1", "[]"},
		{"0 1 2", "0, 7", "from 0 to 7"},
	} {
		set, err := eval.Load([]string{"-"}, eval.LoadOptions{Stdin: strings.NewReader(`{"prompt": "q", "responses": ["a", "b"], "expected": [` + c.gold + `]}`)})
		must(t, err)
		if got, err := gradesOf(set, strings.Fields(c.labels)); !strings.Contains(fmt.Sprint(got, err), c.want) {
			t.Errorf("%+v: got %v, %v", c, got, err)
		}
	}
}

func TestChooseTakesKindsInTurn(t *testing.T) {
	misses := []Miss{{kind: "rare"}}
	for i := range 16 {
		misses = append(misses, Miss{kind: "common", responses: []int{i}})
	}
	first, second, third := choose(misses, 0), choose(misses, 1), choose(misses, 2)
	if len(first) != maxMisses || first[7].responses[0] != 14 || second[0].kind != "rare" || third[7].responses[0] != 15 {
		t.Errorf("chose %v, %v and %v", first, second, third)
	}
}

func TestSignTest(t *testing.T) {
	for counts, want := range map[[2]int]float64{{0, 0}: 1, {6, 0}: 1. / 64, {7, 0}: 1. / 128, {9, 1}: 11. / 1024, {1, 1}: 0.75, {5001, 5000}: 0.5} {
		if got := signTest(counts[0], counts[1]); math.Abs(got-want) > 1e-9 {
			t.Errorf("%v: %v, want %v", counts, got, want)
		}
	}
}
