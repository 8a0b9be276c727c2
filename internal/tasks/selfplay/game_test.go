package selfplay

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/reward/rewardtest"
	"github.com/assay/assay/internal/search"
	"github.com/assay/assay/internal/search/seek"
	"github.com/assay/assay/internal/tasks/selfplay/selfplaytest"
)

// echo finds one passage, which is the query.
type echo struct{}

func (echo) Search(_ context.Context, query string, _ int) ([]search.Hit, error) {
	return []search.Hit{{Passage: search.Passage{ID: query, Text: "about " + query}}}, nil
}

// ask returns a question that holds its answer in capitals, behind a letter that hides it from the rules.
func ask(answer string) string {
	return "Who is it that these two searches were about, in code X" + strings.ToUpper(strings.ReplaceAll(answer, "hard ", "hard_x")) + "?"
}

// A world scripts every role. The first word of an answer says what becomes of its proposal.
type world struct{ mute bool }

var coded = regexp.MustCompile(`code X(HARD_X)?(\w+)`)

func (w *world) play(r *mock.Request) mock.Reply {
	code := coded.FindStringSubmatch(r.Prompt())
	if len(r.Tools()) == 0 {
		if strings.Contains(r.Prompt(), "XUNREAD") {
			return mock.Reply{Fault: mock.Refusal}
		}
		return selfplaytest.Reading(r, []string{code[2]})
	}
	if code != nil {
		switch {
		case len(r.Messages) == 2:
			return r.Call("search", map[string]any{"query": "anything"})
		case code[1] != "":
			return r.Call("answer", map[string]any{"answer": "nobody"})
		}
		return r.Call("answer", map[string]any{"answer": code[2]})
	}
	answer, _, _ := strings.Cut(strings.TrimPrefix(r.Messages[1], "Answer: "), "\n")
	switch {
	case answer == "refuse":
		return mock.Reply{Fault: mock.Refusal}
	case len(r.Messages) < 6:
		return r.Call("search", map[string]any{"query": fmt.Sprint(answer, len(r.Messages))})
	case answer == "short" || w.mute:
		return r.Call("question", map[string]any{"question": "Who?"})
	}
	return r.Call("question", map[string]any{"question": ask(answer)})
}

func newGame(t *testing.T, w *world, answers ...string) *Game {
	t.Helper()
	server := &mock.Server{Script: w.play}
	g := &Game{Proposer: new(Proposer), Solver: new(Solver), Batch: 256, Solvers: 2, MaxSolved: 1, Stage: func(string, int) func() { return func() {} }}
	judgetest.New(t, g.Proposer, "{}", server)
	judgetest.New(t, g.Solver, "{}", server)
	policy, _ := judgetest.Env(t, server).Model("")
	g.Agent = seek.Options{Model: policy, Searcher: echo{}}
	for i, answer := range answers {
		aliases := []string{answer, strings.TrimPrefix(answer, "hard ")}
		g.Targets = append(g.Targets, Target{ID: fmt.Sprint(i), Answers: aliases, Searches: 2})
	}
	return g
}

func play(t *testing.T, g *Game, step int64) ([]*assay.Group, string) {
	t.Helper()
	groups, summary, err := g.Play(t.Context(), step)
	if err != nil {
		t.Fatal(err)
	}
	encoded, _ := json.Marshal(summary)
	return groups, string(encoded)
}

func TestPlay(t *testing.T) {
	w := new(world)
	g := newGame(t, w, "ada", "ada", "hard bob", "short", "refuse", "unread")
	groups, summary := play(t, g, 0)
	if want := `{"step":0,"proposals":6,"accepted":3,"rejected":{"too short":1},"refilled":0,"dropped":4,"unsolved":0.5,` +
		`"proposer_reward":0.25,"solver_reward":0.5,"missing":[{"cause":"model refused","count":2,"first":"test: I cannot help with that."}]}`; summary != want {
		t.Errorf("got  %s\nwant %s", summary, want)
	}
	if len(groups) != 8 || len(g.Pool) != 2 {
		t.Fatalf("%d groups, and a pool of %v", len(groups), g.Pool)
	}
	// A written group, scored alone, earns what the game gave it.
	for _, played := range groups {
		var read assay.Group
		line, _ := json.Marshal(played)
		if err := json.Unmarshal(line, &read); err != nil {
			t.Fatal(err)
		}
		scorer := map[any]assay.Scorer{roleProposer: g.Proposer, roleSolver: g.Solver}[read.Fields["role"]]
		if read.Rollouts[0].NoText {
			continue // the engine makes it missing
		}
		for i, s := range rewardtest.Group(t, scorer, &read) {
			if given, ok := read.Rollouts[i].Rewards["test"]; ok != (s.Value != nil) || ok && given != *s.Value {
				t.Errorf("%s: the game gave %v, and the reward %s", read.ID, read.Rollouts[i].Rewards, outcome(s))
			}
		}
	}
	if noise := groups[0].Fields[noiseField].([]string); len(noise) != 3 {
		t.Errorf("noise from three other bundles is %q", noise)
	}

	if play(t, g, 1); len(g.Pool) != 2 {
		t.Errorf("a question asked again entered the pool twice: %v", g.Pool)
	}
	w.mute = true
	first, summary := play(t, g, 2)
	if !strings.Contains(summary, `"refilled":2,"dropped":4,"unsolved":0.5,"proposer_reward":0,`) || len(g.Pool) != 2 {
		t.Errorf("got %s, and a pool of %v", summary, g.Pool)
	}
	if again, _ := play(t, g, 2); !reflect.DeepEqual(first, again) {
		t.Error("a step played again differs")
	}
	if groups, summary := play(t, g, poolLife); len(groups) != 6 {
		t.Errorf("the pool was not emptied: %s", summary)
	}
}

func TestStepsGoThroughEveryTarget(t *testing.T) {
	g := newGame(t, new(world), "a", "b", "c", "d", "e")
	g.Batch = 2
	seen := map[string]int{}
	for step := range int64(6) {
		for _, target := range (&turn{Game: g, step: step}).batch() {
			seen[target.Answers[0]]++
		}
	}
	if fmt.Sprint(seen) != "map[a:2 b:2 c:2 d:2 e:2]" {
		t.Errorf("got %v", seen)
	}
}

func TestPoolPrefersHardQuestions(t *testing.T) {
	pool := Pool{{Text: "easy", Solved: 1}, {Text: "hard", Solved: 0.5}, {Step: 1, Text: "later"}}
	r := rand.New(rand.NewPCG(0, 0))
	if got := pool.draw(r, 1, 5, 0.5, nil); len(got) != 1 || got[0].Text != "hard" {
		t.Errorf("got %v", got)
	}
	if got := pool.draw(r, 1, 5, 0.5, Pool{{Text: "HARD?"}}); len(got) != 1 || got[0].Text != "easy" {
		t.Errorf("with no hard question free, got %v", got)
	}
}

func write(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "rows")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestReadTargets(t *testing.T) {
	want := []Target{{"1", []string{"Paris", "Lutetia"}, 3, []string{"Why?"}}, {"2", []string{"1969"}, 2, nil}}
	for _, text := range []string{
		`{"answer": ["Paris", "Lutetia"], "searches": 3, "examples": ["Why?"]}` + "\n" + `{"ground_truth": {"target": 1969}}`,
		"\ufeffAnswer,Searches,Examples\r\n\"['Paris', 'Lutetia']\",3.0,Why?\r\n\r\n1969.0,,\r\n",
		`[{"answers": ["Paris", "Lutetia"], "searches": "3", "examples": "Why?"}, {"answers": "1969", "examples": null}]`,
	} {
		if got, rejected, err := ReadTargets(write(t, text)); !reflect.DeepEqual(got, want) || rejected != nil || err != nil {
			t.Errorf("%s: got %v, %v, %v", text, got, rejected, err)
		}
	}
	for row, want := range map[string]string{
		`{"answer": " "}`:                  "line 2: it has no answer",
		`{"answer": "?"}`:                  "line 2: answer: bad reference",
		`{"answer": "x", "searches": 1.5}`: "line 2: searches",
		`{"answer": "x", "examples": [1]}`: "line 2: examples",
		`{"answer": "x", "id": "a"}`:       "line 2: id",
	} {
		if got, rejected, _ := ReadTargets(write(t, `{"id": "a", "answer": "x"}`+"\n"+row)); len(got) != 1 || len(rejected) != 1 || !strings.HasPrefix(rejected[0], want) {
			t.Errorf("%s: got %v, %v", row, got, rejected)
		}
	}
}

func TestReadPool(t *testing.T) {
	want := Pool{{3, "Why?", []string{"a b"}, 0.4}}
	line, _ := json.Marshal(want[0])
	if got, err := ReadPool(write(t, string(line))); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := ReadPool(write(t, `{"question": "Why?", "answers": ["x"]}`)); err == nil || !strings.Contains(err.Error(), "line 1") {
		t.Errorf("a file of something else would be overwritten: %v", err)
	}
}
