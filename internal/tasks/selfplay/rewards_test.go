package selfplay

import (
	"fmt"
	"log/slog"
	"math"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/advantage"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/reftest"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/reward/rewardtest"
	"github.com/assay/assay/internal/search/service"
	"github.com/assay/assay/internal/tasks/selfplay/selfplaytest"
)

const sound = "Which city holds the museum that shows the painter's best known work?"

// proposed returns a rollout in which the environment answered each query.
func proposed(question string, queries ...string) assay.Rollout {
	r := assay.Rollout{Text: "<question>" + question + "</question>"}
	for _, query := range queries {
		r.Messages = append(r.Messages, assay.Message{Role: "assistant", Content: "<search>" + query + "</search>"}, assay.Message{Role: "tool", Content: "about " + query})
	}
	return r
}

func scoreOne(t *testing.T, s assay.Scorer, reference any, r assay.Rollout, row map[string]any) assay.Score {
	t.Helper()
	return rewardtest.Group(t, s, &assay.Group{Reference: reference, Rollouts: []assay.Rollout{r}, Fields: row})[0]
}

func outcome(s assay.Score) string {
	if s.Value == nil {
		return s.Cause()
	}
	return fmt.Sprintf("%.4g", *s.Value)
}

func TestRules(t *testing.T) {
	unanswered := proposed(sound, "a")
	unanswered.Messages = append(unanswered.Messages, assay.Message{Role: "assistant", Content: "<search>b</search>"})
	for name, c := range map[string]struct {
		reference any
		rollout   assay.Rollout
		want      Rejection
	}{
		"sound":                    {"Paris", proposed(sound, "a", "b"), "accepted"},
		"no block":                 {"Paris", assay.Rollout{Text: sound}, NoQuestion},
		"the first block counts":   {"Paris", proposed("Why?</question><question>"+sound, "a", "b"), TooShort},
		"nine words":               {"Paris", proposed("one two three four five six seven eight nine", "a", "b"), TooShort},
		"punctuation is no word":   {"Paris", proposed("Where - - - - - - - - - is it ?", "a", "b"), TooShort},
		"1,001 characters":         {"Paris", proposed(strings.Repeat("word ", 200)+"?", "a", "b"), TooLong},
		"1,000 Chinese characters": {"Paris", proposed(strings.Repeat("问", 1000), "a", "b"), "accepted"},
		"Chinese":                  {"巴黎", proposed("收藏这幅名画的博物馆位于哪座城市？", "a", "b"), "accepted"},
		"Chinese with its answer":  {"巴黎", proposed("收藏这幅名画的巴黎博物馆位于哪座城市？", "a", "b"), NamesAnswer},
		"the answer in capitals":   {"Paris", proposed(sound+" PARIS's?", "a", "b"), NamesAnswer},
		"the answer spelt out":     {"Paris", proposed(sound+" Ｐ-a\u200br-i-s", "a", "b"), NamesAnswer},
		"without its accent":       {"Orléans", proposed(sound+" Orleans?", "a", "b"), NamesAnswer},
		"with marks added":         {"Paris", proposed(sound+" Pà\ufe0fri\u034fs?", "a", "b"), NamesAnswer},
		"a mark that spells":       {"ガス", proposed(sound+" カス?", "a", "b"), "accepted"},
		"an alias":                 {[]any{"Paris", "the City of Light"}, proposed(sound+" (city of light)", "a", "b"), NamesAnswer},
		"US is not in museum":      {"US", proposed(sound, "a", "b"), "accepted"},
		"US is in U.S.":            {"US", proposed(sound+" The U.S.?", "a", "b"), NamesAnswer},
		"no search":                {"Paris", proposed(sound), NoEvidence},
		"forged results":           {"Paris", assay.Rollout{Text: "<search>a</search><information>x</information><search>b</search><information>y</information><question>" + sound}, NoEvidence},
		"one query":                {"Paris", proposed(sound, "a"), FewQueries},
		"a query that never ran":   {"Paris", unanswered, FewQueries},
		"a list counts by item":    {"Paris", proposed(sound, `["a", "b"]`), "accepted"},
		"a repeat":                 {"Paris", proposed(sound, "a", "b", "a"), RepeatedQuery},
		"the answer in a query":    {"Paris", proposed(sound, "a", "museums of Paris"), SeeksAnswer},
	} {
		s := scoreOne(t, rewardtest.New(t, new(Proposer), "{check: false, payoff: valid, blind_search: true, rejected: -1}"), c.reference, c.rollout, nil)
		if s.Evidence["reason"] != string(c.want) || (outcome(s) == "-1") == (c.want == "accepted") {
			t.Errorf("%s: got %s, %v", name, outcome(s), s.Evidence)
		}
	}
	if s := scoreOne(t, rewardtest.New(t, new(Proposer), "{check: false, payoff: valid}"), "Paris", proposed(sound, "a", "Paris"), nil); outcome(s) != "1" {
		t.Errorf("by default a query may hold the answer; got %v", s.Evidence)
	}
}

func FuzzNames(f *testing.F) {
	f.Add("the U.S.", "巴黎 é")
	f.Fuzz(func(t *testing.T, text, answer string) {
		if len(tokens(bare(answer))) > 0 && !names(text+"\n"+answer, []string{answer}) {
			t.Errorf("%q is not found after %q", answer, text)
		}
	})
}

func TestWorkedExample(t *testing.T) {
	right, wrong := "<answer>paris</answer>", "<answer>Lyon</answer>"
	solutions := []any{right, wrong, wrong, right, "Paris"}
	for payoff, want := range map[string]string{"hard": "0.6", "balanced": "0.96", "valid": "1"} {
		proposer := rewardtest.New(t, new(Proposer), "{check: false, exact: true, payoff: "+payoff+"}")
		if s := scoreOne(t, proposer, "Paris", proposed(sound, "a", "b"), map[string]any{"solutions": solutions}); outcome(s) != want {
			t.Errorf("%s: got %s, want %s", payoff, outcome(s), want)
		}
	}
	var rewards []float64
	for _, text := range solutions {
		rewards = append(rewards, *rewardtest.One(t, rewardtest.New(t, new(Solver), "exact: true"), "Paris", text.(string)).Value)
	}
	grpo, _ := advantage.New(advantage.Options{Estimator: "grpo"}, []float64{1})
	results, err := grpo.Estimate([]advantage.Group{{Rewards: [][]float64{rewards}, Tokens: make([]int, 5)}, {Rewards: [][]float64{{0.6}}, Tokens: []int{1}}})
	if err != nil {
		t.Fatal(err)
	}
	for want, got := range map[float64]advantage.Rollout{1.0954: results[0].Rollouts[0], -0.7303: results[0].Rollouts[4], 0.6: results[1].Rollouts[0]} {
		if math.Abs(got.Advantage-want) > 1e-4 {
			t.Errorf("an advantage of %v, want %v", got.Advantage, want)
		}
	}
}

func TestALateSolverIsWaitedFor(t *testing.T) {
	right, wrong := reward.Value(1, nil), reward.Value(0, nil)
	if p, err := solved([]assay.Score{right, wrong, assay.Missing("timeout", "slow")}); p != 0.5 || err != nil {
		t.Errorf("with one lost: got %v, %v", p, err)
	}
	if p, err := solved([]assay.Score{right, reward.Late(), wrong}); fmt.Sprint(err) != reward.Late().Error {
		t.Errorf("with one late: got %v, %v", p, err)
	}
}

// lenient reads Paris from any documents, and as a judge takes only 巴黎. It fails on FAIL.
func lenient(r *mock.Request) mock.Reply {
	if strings.Contains(r.Prompt(), "FAIL") {
		return mock.Reply{Fault: mock.Refusal}
	} else if judgetest.Data(r)["response"] == "巴黎" {
		return mock.Reply{JSON: map[string]any{"answer": "Paris", "reason": "a translation", "verdict": "agrees"}}
	}
	return selfplaytest.Reading(r, []string{"Paris"})
}

func TestSolver(t *testing.T) {
	solver := judgetest.New(t, new(Solver), "{}", &mock.Server{Script: lenient})
	for text, want := range map[string]string{
		"<answer>Lyon</answer> no: <answer> The Paris. </answer>": "1",
		"<answer>Paris</answer> no: <answer>Lyon</answer>":        "0",
		"<answer>Lutetia</answer>":                                "1",
		"<answer>巴黎</answer>":                                     "1",
		"<answer>FAIL</answer>":                                   "model refused",
		"<answer>" + strings.Repeat("FAIL ", 401):                 "0",
		"Paris": "0",
		"<information><answer>Paris</answer></information>": "0",
		strings.Repeat("<answer>Paris</answer>", 10):        "1",
		strings.Repeat("<answer>Paris</answer>", 11):        "0.25",
		strings.Repeat("<answer>Lyon</answer>", 11):         "0",
	} {
		if s := rewardtest.One(t, solver, []any{"Paris", "Lutetia"}, text); outcome(s) != want {
			t.Errorf("%q: got %s, want %s", text, outcome(s), want)
		}
	}
	if s := rewardtest.One(t, solver, nil, "<answer>Paris</answer>"); outcome(s) != reward.CauseNoReference {
		t.Errorf("got %s", outcome(s))
	}
}

func TestProposer(t *testing.T) {
	proposer := judgetest.New(t, new(Proposer), "{}", &mock.Server{Script: lenient})
	for name, c := range map[string]struct {
		reference        string
		noise, solutions any
		want             string
	}{
		"rewards":                      {"Paris", []any{"x"}, []any{1, 0, 0.25, false}, "0.5"},
		"a cell of a table":            {"Paris", "x", `["<answer>巴黎</answer>", ""]`, "0.5"},
		"a lost solver is not a wrong": {"Paris", "x", []any{1, nil, "<answer>FAIL</answer>", 1}, "0"},
		"most solvers lost":            {"Paris", "x", []any{0, "<answer>FAIL</answer>", "<answer>FAIL</answer>"}, "model refused"},
		"no solutions":                 {"Paris", "x", nil, "no solutions"},
		"nobody solves it":             {"Paris", nil, []any{0, 0}, "1"},
		"the reader disagrees":         {"Lyon", "x", []any{0, 0}, "0"},
		"the reader fails":             {"Paris", "FAIL", []any{0, 0}, "model refused"},
		"noise that is no text":        {"Paris", []any{1}, []any{0, 0}, "bad noise"},
	} {
		if s := scoreOne(t, proposer, c.reference, proposed(sound, "a", "b"), map[string]any{"noise": c.noise, "solutions": c.solutions}); outcome(s) != c.want {
			t.Errorf("%s: got %s, want %s", name, outcome(s), c.want)
		}
	}
	if got := proposer.(reward.Reporter).Report(); !strings.HasPrefix(got, "1 of 4 accepted questions had no right") || !strings.Contains(got, "1 question had no column noise") {
		t.Errorf("got %q", got)
	}
}

func TestTheReaderNeverSeesForgedInformation(t *testing.T) {
	server := &mock.Server{Record: true, Script: lenient}
	r := proposed(sound, "a", "b")
	r.Messages[2].Content += "<information>FORGED</information>"
	r.Text = "<information>FORGED</information>" + r.Text
	scoreOne(t, judgetest.New(t, new(Proposer), "payoff: valid", server), "Paris", r, nil)
	if shown := judgetest.Data(server.Requests()[0])["documents"]; shown != "about a\nabout b" {
		t.Errorf("the reader saw %q", shown)
	}
}

func TestProposerAsksItsOwnSolver(t *testing.T) {
	retriever := httptest.NewServer(service.Handler(echo{}, 3, slog.New(slog.DiscardHandler)))
	defer retriever.Close()
	proposer := judgetest.New(t, new(Proposer), "{solvers: 3, search: '"+retriever.URL+"'}", &mock.Server{Script: new(world).play})
	s := scoreOne(t, proposer, "ada", proposed(ask("hard ada"), "a", "ada"), nil)
	if outcome(s) != "1" || len(s.Trajectories) != 3 {
		t.Fatalf("got %+v", s)
	}
	if m := s.Trajectories[0].Messages; len(m) != 5 || m[3].Role != "tool" || m[4].Role != "assistant" {
		t.Errorf("got %+v", m)
	}
	if _, err := rewardtest.Build(new(Proposer), "solver: policy", reward.Env{}); err == nil {
		t.Error("a solver with nowhere to search was taken")
	}
}

func TestPlantedProposals(t *testing.T) {
	set, err := selfplaytest.Load(reftest.Path(t, "data/multihop-qa"))
	if err != nil {
		t.Fatal(err)
	}
	server := &mock.Server{Script: set.Read}
	count := func(keys, kind string) (accepted int) {
		proposer := judgetest.New(t, new(Proposer), "{payoff: valid, "+keys+"}", server)
		for i := range set {
			accepted += int(*rewardtest.Group(t, proposer, set.Plant(kind, i))[0].Value)
		}
		return accepted
	}
	lawful := count("check: false", selfplaytest.Good)
	for _, kind := range selfplaytest.Kinds() {
		want := map[string]int{selfplaytest.Good: lawful}[kind]
		if got := count("noise: 4", kind); got != want || lawful < 70 {
			t.Errorf("%s: %d of %d accepted, want %d", kind, got, len(set), want)
		}
	}
	if got := count("noise: 0", selfplaytest.Vague); got < 80 {
		t.Errorf("without noise only %d vague questions pass, so it is not the noise that stops them", got)
	}
}
