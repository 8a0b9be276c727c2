package dialogue

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/advantage"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/reward/rewardtest"
)

const (
	truth = "Which trains run at night?"
	notes = "<memory>NOTES</memory>"
)

func guessing(guesses ...string) string {
	var b strings.Builder
	for i, guess := range guesses {
		fmt.Fprintf(&b, "%d. %s\n", i+1, guess)
	}
	return notes + "<prediction>\n" + b.String() + "</prediction>"
}

func rollout(outputs ...string) (r assay.Rollout) {
	for _, text := range outputs {
		r.Messages = append(r.Messages, assay.Message{Role: "user", Content: "SECRET"}, assay.Message{Role: "assistant", Content: text})
	}
	return r
}

func group(rollouts ...assay.Rollout) *assay.Group {
	d := &Dialogue{ID: "d", Next: truth, Turns: []Turn{{Query: "How do I get to Vienna?", Response: "SECRET"}}, Fields: map[string]any{"label": "SECRET"}}
	return d.Group(rollouts)
}

// grading is the judges a, b and c. Each refuses a candidate that it has no grade for.
func grading(table map[string][]int) *mock.Server {
	return &mock.Server{Record: true, Script: func(r *mock.Request) mock.Reply {
		seat := max(strings.Index("abc", strings.TrimPrefix(r.Fields["model"].(string), "m")), 0)
		var entries []any
		for i := 1; judgetest.Data(r)["candidate_"+strconv.Itoa(i)] != ""; i++ {
			grades := table[judgetest.Data(r)["candidate_"+strconv.Itoa(i)]]
			if seat >= len(grades) {
				return mock.Reply{Fault: mock.Refusal}
			}
			entries = append(entries, map[string]any{"reason": "so", "grade": grades[seat]})
		}
		return mock.Reply{JSON: map[string]any{"candidates": entries}}
	}}
}

var missing = math.NaN()

func expect(t *testing.T, keys string, server *mock.Server, g *assay.Group, want ...float64) (values []float64, scores []assay.Score) {
	t.Helper()
	scores = rewardtest.Group(t, judgetest.New(t, new(Settings), keys, server), g)
	for _, s := range scores {
		if values = append(values, missing); s.Value != nil {
			values[len(values)-1] = *s.Value
		}
	}
	if !near(values, want) {
		t.Errorf("got %v, want %v\n%+v", values, want, scores)
	}
	return values, scores
}

func near(a, b []float64) bool {
	return slices.EqualFunc(a, b, func(x, y float64) bool { return math.Abs(x-y) < 1e-4 || math.IsNaN(x) && math.IsNaN(y) })
}

func TestWorkedExample(t *testing.T) {
	server := grading(map[string][]int{"first?": {2, 2, 3}, "second?": {1, 3, 4}, "loose?": {1, 1, 1}})
	g := group(
		rollout("<prediction>early?</prediction>", notes, guessing("first?", "second?", "how do I get to vienna")),
		rollout(guessing("loose?")),
		rollout(notes, guessing("refused?")),
		rollout(notes, notes, notes, notes, guessing("refused?", truth)),
	)
	values, scores := expect(t, "{model: [a, b, c]}", server, g, 0.76, 0.325, missing, 1)
	if e := scores[0].Evidence; e["intent"] != 0.75 || e["format"] != 0.85 || e["turns"] != 3 || scores[3].Evidence["turns"] != 5 {
		t.Errorf("evidence %v", e)
	}
	estimator, err := advantage.New(advantage.Options{Estimator: "grpo"}, []float64{1})
	if err != nil {
		t.Fatal(err)
	}
	results, err := estimator.Estimate([]advantage.Group{{Rewards: [][]float64{values}, Tokens: []int{3, 1, 2, 5}}})
	if err != nil {
		t.Fatal(err)
	}
	var got []float64
	for _, r := range results[0].Rollouts {
		got = append(got, r.Advantage)
	}
	if !near(got, []float64{0.19, -1.0814, 0, 0.8914}) {
		t.Errorf("advantages %v", got)
	}
	expect(t, "{model: [a, b, c], format_weight: 0}", server, g, 0.75, 0.25, missing, 1)
}

func TestRulesNeedNoJudge(t *testing.T) {
	server := grading(nil)
	expect(t, "{stock_phrases: ['¿Algo más?']}", server, group(
		rollout(notes),
		rollout("<think>"+guessing(truth)+"</think>"+notes),
		rollout(guessing(truth), notes),
		rollout(notes+"<prediction>"+truth),
		rollout(guessing("ok?", "algo más", "Tell me more.", truth)),
		assay.Rollout{Text: guessing("which trains  run at night?")},
	), 0, 0, 0, 0, 0.1, 1)
	if n := server.Stats().Requests; n > 0 {
		t.Errorf("%d calls", n)
	}
}

func TestCandidates(t *testing.T) {
	s := &sieve{truth: "Is it far? Is it dear?", earlier: []string{fold("How do I get to Vienna?"), fold("abcde")}, stock: map[string]bool{"tellmemore": true, "详细说说": true}}
	for line, want := range map[string]candidate{
		"1. Is it far? Is it dear?":      {text: "Is it far? Is it dear?", exact: true},
		"2) Is it far? Is it cheap?":     {text: "Is it far?"},
		"（3）远吗远吗？贵吗？":                    {text: "远吗远吗？"},
		"- Is it far? Say.":              {text: "Is it far? Say."},
		"3.5 or 4 stars?":                {text: "3.5 or 4 stars?"},
		"1. 2. why so":                   {text: "2. why so"},
		"1.":                             {refusal: "too short"},
		"why":                            {text: "why", refusal: "too short"},
		"why?":                           {text: "why?"},
		"The user might ask about fares": {text: "The user might ask about fares", refusal: "describes the user"},
		"用户可能会问票价":                       {text: "用户可能会问票价", refusal: "describes the user"},
		"The user table is slow, why?":   {text: "The user table is slow, why?"},
		"用户表为什么很慢？":                      {text: "用户表为什么很慢？"},
		"Tell me more!":                  {text: "Tell me more!", refusal: "stock phrase"},
		"详细说说。":                          {text: "详细说说。", refusal: "stock phrase"},
		"Tell me more about couchettes":  {text: "Tell me more about couchettes"},
		"HOW do I get toVienna":          {text: "HOW do I get toVienna", refusal: "repeats an earlier query"},
		"How do I get to Vienna then?":   {text: "How do I get to Vienna then?", refusal: "repeats an earlier query"},
		"How do I get to Vienna today?":  {text: "How do I get to Vienna today?"}, // 17 of 22 characters
		"abcdef":                         {text: "abcdef"},                        // the other has only five
	} {
		if got := s.candidates(line); len(got) != 1 || got[0] != want {
			t.Errorf("%q: got %+v, want %+v", line, got, want)
		}
	}
}

func TestFormat(t *testing.T) {
	const bare = "<prediction>why?</prediction>"
	for _, c := range []struct {
		outputs []string
		want    float64
	}{
		{[]string{notes, notes + bare}, 1},
		{[]string{notes, bare}, 0.7},
		{[]string{"", notes + bare}, 0.95},
		{[]string{notes + bare, notes + bare}, 0.9},
		{slices.Repeat([]string{bare}, 9), 0},
		{[]string{"<memory>\n<memory> " + notes, notes + bare}, 0},
		{[]string{"<think><think><think></think>" + notes + bare}, 0},
		{[]string{"<memory>" + notes + bare}, 1},
		{[]string{"<li>a<li>b<li><b><i>" + notes + bare}, 1},
	} {
		var outputs []output
		for _, text := range c.outputs {
			outputs = append(outputs, read(text))
		}
		if got := format(outputs); got != c.want {
			t.Errorf("%q: %v, want %v", c.outputs, got, c.want)
		}
	}
}

func TestOfTwoJudgesTheLowerStands(t *testing.T) {
	server := grading(map[string][]int{"split?": {4, 1}, "alone?": {3}, "off the scale?": {5, 5, 5}})
	g := group(rollout(guessing("split?")), rollout(guessing("alone?")), rollout(guessing("off the scale?")))
	_, scores := expect(t, "{model: [a, b, c], format_weight: 0}", server, g, 0.25, 0.75, missing)
	if lost, _ := scores[1].Evidence["lost_votes"].([]any); len(lost) != 2 {
		t.Errorf("evidence %v", scores[1].Evidence)
	}
}

func TestAJudgeSeesTheMemoryOnlyIfAsked(t *testing.T) {
	for _, shown := range []bool{false, true} {
		server := grading(map[string][]int{"fares?": {4}})
		expect(t, fmt.Sprintf("{show_memory: %v}", shown), server, group(rollout(guessing("fares?"))), 1)
		r := server.Requests()[0]
		if seen := judgetest.Data(r); strings.Contains(r.Prompt(), "NOTES") != shown || strings.Contains(r.Prompt(), "SECRET") || seen["true_query"] != truth || seen["earlier_query"] == "" {
			t.Errorf("shown %v: %s", shown, r.Prompt())
		}
	}
}

func TestTheReferenceIsText(t *testing.T) {
	for cause, reference := range map[string]any{"no reference": " ", "bad reference": []any{truth}} {
		g := group(rollout(guessing(truth)))
		g.Reference = reference
		if _, scores := expect(t, "{}", grading(nil), g, missing); scores[0].Cause() != cause {
			t.Errorf("%v: %s", reference, scores[0].Error)
		}
	}
}

func TestCopyingAShownQueryIsNotScored(t *testing.T) {
	for response, want := range map[string]float64{"": missing, "Sorry?": 1} { // a user may well ask again
		d := &Dialogue{Next: truth, Turns: []Turn{{Query: strings.ToUpper(truth), Response: response}}}
		expect(t, "{}", grading(nil), d.Group([]assay.Rollout{rollout(guessing(truth))}), want)
	}
}

// byNumber ranks each entrant by the digit that starts its guess.
func byNumber(r *mock.Request) mock.Reply {
	var ranks []int
	for i := 1; judgetest.Data(r)["entrant_"+strconv.Itoa(i)] != ""; i++ {
		ranks = append(ranks, int(judgetest.Data(r)["entrant_"+strconv.Itoa(i)][0]-'0'))
	}
	return mock.Reply{JSON: map[string]any{"reason": "so", "ranks": ranks}}
}

func TestListwise(t *testing.T) {
	const keys = "{listwise: true, format_weight: 0, votes: 6}"
	g := group(rollout(guessing("2 third")), rollout(guessing("1 tied")), rollout(guessing("1 also tied")), rollout(guessing(truth)), rollout(notes), rollout(guessing("go on")))
	server := &mock.Server{Script: byNumber, Record: true}
	expect(t, keys, server, g, 0.25, 0.75, 0.75, 1, 0, 0)
	firsts := map[string]bool{}
	for _, r := range server.Requests() {
		firsts[judgetest.Data(r)["entrant_1"]] = true
	}
	if len(firsts) < 2 {
		t.Errorf("every judge saw %v first", firsts)
	}

	refusing := &mock.Server{Script: func(*mock.Request) mock.Reply { return mock.Reply{Fault: mock.Refusal} }}
	expect(t, keys, refusing, g, missing, missing, missing, 1, 0, 0)
	expect(t, keys, refusing, group(rollout(guessing("fares?")), rollout(guessing(truth))), 0.5, 1)
	expect(t, keys, server, group(slices.Repeat(g.Rollouts[1:2], maxRanked+1)...), slices.Repeat([]float64{missing}, maxRanked+1)...)
}

func TestListwiseTakesTheMeanRank(t *testing.T) {
	server := &mock.Server{Script: func(r *mock.Request) mock.Reply {
		if r.Fields["model"] == "mb" {
			return mock.Reply{JSON: map[string]any{"reason": "equal", "ranks": []int{2, 2}}}
		}
		return byNumber(r)
	}}
	expect(t, "{listwise: true, format_weight: 0, model: [a, b]}", server, group(rollout(guessing("1 best")), rollout(guessing("2 worst"))), 1, 0.75)
}
