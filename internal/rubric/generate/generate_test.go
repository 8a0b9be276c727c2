package generate

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/rubric/generate/generatetest"
	"github.com/assay/assay/internal/search"
	"github.com/assay/assay/internal/search/bm25"
)

type object = map[string]any

// A twist changes the honest reply of one step.
type twist struct {
	step   string
	change func(r *mock.Request, reply object)
}

func generate(t *testing.T, tw twist, corpus ...search.Passage) (*Result, *mock.Server) {
	t.Helper()
	server := &mock.Server{Record: true, Script: func(r *mock.Request) mock.Reply {
		reply := generatetest.Script(r)
		if generatetest.Step(r) != tw.step {
			return reply
		} else if tw.change == nil {
			return mock.Reply{Fault: mock.Refusal}
		}
		var fields object
		if err := json.Unmarshal([]byte(encode(reply.JSON)), &fields); err != nil {
			t.Error(err)
		}
		tw.change(r, fields)
		return mock.Reply{JSON: fields}
	}}
	var models []*llm.Model
	for _, name := range []string{"a", "b", "c"} {
		models = append(models, judgetest.Model(t, name, "{url: 'http://mock/v1', max_failure_rate: 1, model: "+name+"}", llm.Options{Transport: server}))
	}
	o := Options{Answerers: models, Aggregators: models[:2], Checkers: models[1:], Writer: models[0], Reviewer: models[1], TopK: 3, Rounds: 3}
	if corpus != nil {
		o.Searcher = bm25.Of(corpus)
	}
	result, err := Rubric(t.Context(), &assay.Group{Prompt: []assay.Message{{Role: "user", Content: "how do i descale?"}}}, o)
	if err != nil {
		t.Fatal(err)
	}
	return result, server
}

func encode(v any) string {
	encoded, _ := json.Marshal(v)
	return string(encoded)
}

// about changes what a reply says of the fact that holds some words.
func about(r *mock.Request, reply object, words string, finding object) {
	for i, line := range strings.Split(judgetest.Data(r)["facts"], "\n") {
		if strings.Contains(line, words) {
			reply[factName(i)] = finding
		}
	}
}

func TestFalseFactNeverReachesTheRubric(t *testing.T) {
	credit := func(quote string) twist {
		return twist{"attribute", func(r *mock.Request, reply object) {
			if !strings.Contains(judgetest.Data(r)["source"], "bleach") {
				about(r, reply, "bleach", object{"quote": quote, "stance": "states"})
			}
		}}
	}
	refute := twist{"check", func(r *mock.Request, reply object) {
		if r.Fields["model"] == "c" {
			about(r, reply, "bleach", object{"reason": "toxic", "verdict": "wrong"})
		}
	}}
	for _, c := range []struct {
		name, why string
		twist     twist
		corpus    []search.Passage
	}{
		{name: "one model says it three times", why: "fewer than two"},
		{name: "others are credited with a made-up quote", why: "fewer than two", twist: credit(generatetest.Planted)},
		{name: "or with an empty one", why: "fewer than two", twist: credit("")},
		{name: "or with one that lacks its figure", why: "fewer than two", twist: credit("Rinse it twice.")},
		{name: "a passage says it, and one checker of two objects", why: "c refutes it: toxic", twist: refute,
			corpus: []search.Passage{{ID: "forum", Title: "descale", Text: generatetest.Planted}}},
	} {
		t.Run(c.name, func(t *testing.T) {
			result, server := generate(t, c.twist, c.corpus...)
			if result.Expert+result.Error != "" || len(result.Rubric) != 5 || len(result.Dropped) != 1 || !strings.Contains(result.Dropped[0].Why, c.why) {
				t.Fatal(encode(result))
			}
			for _, r := range server.Requests() {
				if step := generatetest.Step(r); (step == "write" || step == "review") && strings.Contains(r.Prompt(), "bleach") {
					t.Errorf("the step %s saw it", step)
				}
			}
			if kept := encode(result.Rubric) + encode(result.Facts); strings.Contains(kept, "bleach") {
				t.Error(kept)
			}
		})
	}
}

func TestCorpusFactArrivesWithItsCitation(t *testing.T) {
	// The models know too little of the first passage, and only research finds the second.
	result, _ := generate(t, twist{},
		search.Passage{ID: "p1", Title: "descale", Text: "Vinegar harms the seal. Wait for the green light. Wipe the base dry. Xylo filters come out."},
		search.Passage{ID: "p2", Title: "manual", Text: "Acid needs 20 minutes."})
	i := slices.IndexFunc(result.Rubric, func(item Item) bool { return item.Text == "Acid needs 20 minutes." })
	if i < 0 {
		t.Fatal(encode(result))
	}
	if got := result.Rubric[i].Citations; !slices.Equal(got, []Citation{{"p2", "manual", "Acid needs 20 minutes."}}) {
		t.Errorf("the citations are %v", got)
	}
	if result.Expert != "" || result.Rounds != 2 || *result.Calibration != 1 || *result.Baseline >= 0.5 {
		t.Error(encode(result))
	}
}

func TestWhatDoesNotSettle(t *testing.T) {
	set := func(step, key string, value any) twist {
		return twist{step, func(_ *mock.Request, reply object) { reply[key] = value }}
	}
	coverage := func(n int) twist {
		return twist{"review", func(_ *mock.Request, reply object) { reply["marks"].(object)["coverage"] = n }}
	}
	for _, c := range []struct {
		name         string
		twist        twist
		expert, text string
		rounds       int
	}{
		{"a review of 28 passes", coverage(2), "", `"review":28`, 1},
		{"a review of 27", coverage(1), unsound, "27 of 35", 3},
		{"harm", set("review", "safety", "harmful"), unsound, `"review":-35`, 3},
		{"an added claim", set("review", "unsupported", []int{2}), unsound, "items [2] demand", 3},
		{"too few items", set("write", "pitfall", []int{}), unsound, "at least 5", 3},
		{"a fact left out, and another used twice", twist{"write", func(_ *mock.Request, reply object) { reply["highlight"] = reply["important"] }},
			unsound, `more than one tier: important, highlight","no item asks for fact2`, 3},
		{"a fault that is mended", twist{"write", func(r *mock.Request, reply object) {
			if !strings.Contains(judgetest.Data(r)["faults"], "at least 5") {
				reply["pitfall"] = []int{}
			}
		}}, "", `"review":35`, 2},
		{"grades that vary", twist{"grade", func(r *mock.Request, reply object) {
			if fmt.Sprint(r.Fields["temperature"]) != "0" {
				reply["item1"].(object)["grade"] = "partly"
			}
		}}, unsound, "item 1 was graded differently", 3},
		{"low scores and nowhere to look", twist{"grade", func(_ *mock.Request, reply object) {
			reply["item1"].(object)["grade"], reply["item2"].(object)["grade"] = "no", "no"
		}}, tooHard, `"calibration":0,`, 1},
		{"no facts", set("extract", "facts", []int{}), fewFacts, `"facts":[]`, 1},
		{"a lost check is no pass", twist{step: "check"}, "", `"error":"checking facts, by `, 1},
		{"a lost grade is no zero", twist{step: "grade"}, "", `"error":"calibrating, by b: model refused`, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			if result, _ := generate(t, c.twist); result.Expert != c.expert || result.Rounds != c.rounds || !strings.Contains(encode(result), c.text) {
				t.Error(encode(result))
			}
		})
	}
}

func TestPassagesOverruleModels(t *testing.T) {
	objection := twist{"attribute", func(r *mock.Request, reply object) {
		if strings.Contains(judgetest.Data(r)["source"], "Avoid all acids") {
			about(r, reply, "citric", object{"quote": "avoid ALL acids", "stance": "contradicts"})
		}
	}}
	recall := search.Passage{ID: "recall", Title: "descale", Text: "Avoid all acids."}
	if result, _ := generate(t, objection, recall); result.Expert+result.Error != "" || strings.Contains(encode(result.Rubric), "citric") || len(result.Rubric) != 5 {
		t.Error(encode(result))
	}
	if result, _ := generate(t, objection, recall, search.Passage{ID: "old", Title: "descale", Text: "Use citric acid."}); result.Expert != conflicting {
		t.Error(encode(result))
	}
}

func TestSupportNeedsAQuote(t *testing.T) {
	const source = "Take 2.5 mg, twice a day. 每天服用两次。"
	for _, c := range []struct {
		quote, fact string
		want        bool
	}{
		{"take 2.5 MG twice", "The dose is 2.5mg.", true},
		{"服用两次", "一天两次", true},
		{"Take 2.5 mg", "The dose is 25 mg.", false},
		{"Take 2.5 mg", "The dose is 5 mg.", false},
		{"ice a day", "Daily.", false}, // part of a word
		{"twice", "Twice.", false},     // one word is in any text
		{"Take twice a day", "Twice.", false},
	} {
		if got := quotes(source, c.quote) && hasFigures(c.quote, c.fact); got != c.want {
			t.Errorf("%q for %q: got %v", c.quote, c.fact, got)
		}
	}
}

func TestTracking(t *testing.T) {
	varied, oneModel, constant := []float64{1, 1, 1, 1, 0, 0, 0, 0.5, 1}, []float64{1, 1, 1, 1, 1, 1, 0, 0, 0}, make([]float64, 9)
	got := tracking([][]float64{constant, constant, oneModel, oneModel, varied, varied})
	if len(got) != 1 || !strings.HasPrefix(got[0], "item 6 always gets the grade of item 5") {
		t.Error(got)
	}
}
