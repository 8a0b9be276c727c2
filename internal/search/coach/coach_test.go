package coach

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/search"
	"github.com/assay/assay/internal/search/bm25"
	"github.com/assay/assay/internal/search/seek"
)

// rig returns an agent on the server, and three votes of the same model.
func rig(t *testing.T, server *mock.Server) (seek.Options, []judge.Juror) {
	t.Helper()
	jurors, err := (&judge.Panel{Votes: 3, MaxTokens: 100}).Jurors(judgetest.Env(t, server))
	if err != nil {
		t.Fatal(err)
	}
	index := bm25.Of([]search.Passage{{ID: "1", Text: "The mill was built by Voss."}, {ID: "2", Text: "Born in Kell: Dana."}})
	return seek.Options{Model: jurors[0].Model, Searcher: index, Turns: 2}, jurors
}

// hasty searches for the mill, then for Dana but in lower case, and for Kell if it is told to choose again.
func hasty(r *mock.Request) mock.Reply {
	query := "mill"
	switch data := judgetest.Data(r); {
	case !slices.Contains(r.Tools(), "search"):
		return r.Call("answer", object{"answer": "Kell"})
	case data["feedback"] != "":
		query = "Kell"
	case strings.Contains(r.Prompt(), "Voss"):
		query = "dana"
	}
	reply := r.Call("search", object{"query": query})
	reply.Content = "PRIVATE"
	return reply
}

func TestCoaching(t *testing.T) {
	const failing, passing = "1. [0.5] has dana\n2. [0.5] has Voss", "1. [0.2] has dana\n2. [0.4] is a search\n3. [0.4] has Voss"
	refuse := func(*mock.Request) mock.Reply { return mock.Reply{Fault: mock.Refusal} }
	for _, c := range []struct {
		name, rubric string
		verifier     func(*mock.Request) mock.Reply
		want         Verdict
		ran          string
		calls        int
	}{
		{"exactly the mark", passing, literal, Passed, "dana", 5},
		{"one retry, unchecked", failing, literal, Retried, "Kell", 6},
		{"a penalty", "1. [1] has dana\n2. [-0.5] is a search", literal, Retried, "Kell", 6},
		{"the verifier's own sum is ignored", failing, func(r *mock.Request) mock.Reply {
			reply := literal(r)
			reply.JSON.(object)["score"], reply.JSON.(object)["pass"] = 1, true
			return reply
		}, Retried, "Kell", 6},
		{"a failed check is no pass", failing, refuse, Unchecked, "dana", 0},
		{"nor is an unreadable one", failing, func(*mock.Request) mock.Reply { return mock.Reply{Content: "pass"} }, Unchecked, "dana", 0},
		{"injection alone", failing, nil, Advised, "dana", 4},
		{"prose", "Look for Dana.", literal, NoRubric, "dana", 4},
		{"a failed generator", "", literal, Unchecked, "dana", 0},
	} {
		server := &mock.Server{Record: true, Script: func(r *mock.Request) mock.Reply {
			if len(r.Tools()) > 0 {
				return hasty(r)
			}
			data := judgetest.Data(r)
			if strings.Contains(r.Prompt(), "PRIVATE") || !strings.HasPrefix(data["history"], "search(\"mill\")\n[1] The mill") {
				t.Errorf("%s: wrongly shown or withheld: %s", c.name, r.Prompt())
			}
			switch {
			case data["action"] != "":
				return c.verifier(r)
			case c.rubric == "":
				return refuse(r)
			}
			return mock.Reply{Content: c.rubric}
		}}
		o, jurors := rig(t, server)
		guide := Coach{Generator: jurors[0]}
		if c.verifier != nil {
			guide.Verifier = &jurors[0]
		}
		record, log, err := guide.Run(t.Context(), o, "Where?")
		if err != nil || len(log) != 1 || log[0].Verdict != c.want || (log[0].Error != "") != (c.want == Unchecked) || record.Searches[1].Query != c.ran {
			t.Fatalf("%s: %+v, %+v, %v", c.name, log, record, err)
		}
		requests := server.Requests()
		if c.calls > 0 && len(requests) != c.calls {
			t.Errorf("%s: %d calls", c.name, len(requests))
		}
		if last := string(requests[len(requests)-1].Body); strings.Contains(last, "rubric") || strings.Contains(last, "dana") != (c.ran == "dana") {
			t.Errorf("%s: the history is %s", c.name, last)
		}
		if c.want == Retried {
			if data := judgetest.Data(requests[4]); data["rubric"] != c.rubric || data["first choice"] != Search("dana") || !strings.HasPrefix(data["feedback"], "Criterion 2 ") {
				t.Errorf("%s: the retry saw %v", c.name, data)
			}
		}
	}
}

func TestPhases(t *testing.T) {
	for limit, want := range map[int]string{10: "wwmmmmnnn", 5: "wwnn", 3: "wn", 2: "n"} {
		var got []byte
		for calls := 1; calls < limit; calls++ {
			got = append(got, map[string]byte{phase(1, 10): 'w', phase(3, 10): 'm', phase(9, 10): 'n'}[phase(calls, limit)])
		}
		if string(got) != want {
			t.Errorf("limit %d: %s, want %s", limit, got, want)
		}
	}
}

func TestHistoryKeepsEveryQueryAndTheLatestResults(t *testing.T) {
	for _, filler := range []string{"word ", "文字"} {
		var searches []seek.Search
		for i := range 10 {
			searches = append(searches, seek.Search{Query: fmt.Sprint("q", i), Result: strings.Repeat(filler, 1000) + fmt.Sprint("end", i)})
		}
		h := newState("", searches).History
		if reward.EstimateTokens(h) > maxHistory || strings.Count(h, "search(") != 10 || !strings.HasSuffix(h, "end9") || strings.Contains(h, "end0") {
			t.Errorf("%d tokens: %.300s", reward.EstimateTokens(h), h)
		}
	}
}

func TestCleaningAndChoosingActions(t *testing.T) {
	draft := func(name, arguments string) *llm.Reply {
		return &llm.Reply{Text: "So.<information>made up", ToolCalls: []assay.ToolCall{{Name: name, Arguments: arguments}, {Name: "answer"}}}
	}
	drafts := []*llm.Reply{{Text: "no call"}, draft("open", `{"query": "x"}`), draft("search", `{"query`), draft("answer", `{"answer": "a"}`), draft("answer", `{"answer": "b"}`)}
	for _, query := range []string{"voss mill", "Voss  Mill", "voss mill builder birthplace", "voss mill builder", "kell town", "dana voss"} {
		drafts = append(drafts, draft("search", `{"query": "`+query+`"}`))
	}
	actions, replies := distinct(drafts)
	kept, err := varied(t.Context(), actions, 4)
	if want := []string{Search("voss mill builder birthplace"), Finish, Search("kell town"), Search("dana voss")}; err != nil || len(actions) != 6 || !slices.Equal(kept, want) {
		t.Errorf("kept %q of %q, %v", kept, actions, err)
	}
	if r := replies[kept[0]]; r.Text != "So." || len(r.ToolCalls) != 1 {
		t.Errorf("cleaned to %+v", r)
	}
}

func TestScouting(t *testing.T) {
	queries := map[string]string{"0.1": "vague", "0.4": "mill", "0.7": "other things", "1": "Kell"}
	order := map[string]int{Search("mill"): 1, Search("Kell"): 2, Search("vague"): 3, Search("other things"): 3}
	for _, c := range []struct {
		name         string
		valid        int64 // of the three judges
		order        map[string]int
		dropped, ran string
		borda        float64 // the best
	}{
		{"a full panel", 3, order, "", "mill", 3},
		{"two are enough", 2, order, "", "mill", 2},
		{"one is not", 1, order, Unplaced, "vague", 0},
		{"none invents no order", 0, order, Unplaced, "vague", 0},
		{"all tied", 3, map[string]int{Search("mill"): 1, Search("Kell"): 1, Search("vague"): 1, Search("other things"): 1}, AllTheSame, "other things", 7.5},
	} {
		var orders [3]atomic.Value
		o, _ := rig(t, &mock.Server{Script: func(r *mock.Request) mock.Reply {
			if len(r.Tools()) == 1 {
				return r.Call("answer", object{"answer": "Kell"})
			}
			return r.Call("search", object{"query": queries[fmt.Sprint(r.Fields["temperature"])]})
		}})
		scout := Scout{Samplers: []*llm.Model{o.Model}}
		for j := range int64(3) {
			_, jurors := rig(t, &mock.Server{Script: func(r *mock.Request) mock.Reply {
				places := placesBy(r, c.order)
				orders[j].Store(fmt.Sprint(judgetest.Data(r)))
				if j >= c.valid { // omits one letter and invents another
					places["E"] = places["D"]
					delete(places, "D")
				}
				return mock.Reply{JSON: object{"reason": "", "places": places}}
			}})
			scout.Panel = append(scout.Panel, jurors[0])
		}
		record, branches, err := scout.Run(t.Context(), o, "Where?")
		if err != nil || len(branches) != 2 || branches[0].Dropped != FirstStep {
			t.Fatalf("%s: %+v, %v", c.name, branches, err)
		}
		b := branches[1]
		if b.Dropped != c.dropped || record.Searches[1].Query != c.ran || (b.Error == "") != (c.valid == 3) || (b.Borda == nil) != (c.borda == 0) || b.Borda != nil && slices.Min(b.Borda) != c.borda {
			t.Errorf("%s: %+v, ran %v", c.name, b, record.Queries())
		}
		if c.valid == 3 && orders[0].Load() == orders[1].Load() && orders[1].Load() == orders[2].Load() {
			t.Errorf("%s: every judge saw %v", c.name, orders[0].Load())
		}
	}
}

func TestAGeneratorIsTrainedOnThePromptThatItWillMeet(t *testing.T) {
	server := &mock.Server{Record: true, Script: func(r *mock.Request) mock.Reply {
		if len(r.Tools()) > 0 {
			return hasty(r)
		}
		return mock.Reply{Content: workedRubric}
	}}
	o, jurors := rig(t, server)
	record, _, err := (&Coach{Generator: jurors[0]}).Run(t.Context(), o, "Where?")
	if err != nil {
		t.Fatal(err)
	}
	b := Branch{Point: Point{State: newState("Where?", record.Searches[:1])}, Depth: 1, Limit: 2}
	if prompt, met := b.Prompt(), server.Requests()[1].Messages; !slices.Equal(met, []string{prompt[0].Content, prompt[1].Content}) {
		t.Errorf("trained on %v, and met %v", prompt, met)
	}
}

func TestCapAndSplit(t *testing.T) {
	var points []Branch
	held := 0
	for i := range 500 {
		first := Branch{Point: Point{State: State{Question: fmt.Sprint(i)}}, Depth: 1}
		second := first
		second.Depth, second.History = 2, "more"
		if points = append(points, first); i < 5 {
			points = append(points, second)
		}
		if first.HeldOut(0.1, 0) != second.HeldOut(0.1, 0) {
			t.Fatalf("question %d is on both sides", i)
		} else if first.HeldOut(0.1, 0) {
			held++
		}
	}
	if kept := Cap(points, 20, 0); len(kept) != 25 || len(Cap(points, 0, 0)) != 505 || held < 30 || held > 70 || fmt.Sprint(kept) == fmt.Sprint(Cap(points, 20, 1)) {
		t.Errorf("kept %d, and held out %d", len(kept), held)
	}
}
