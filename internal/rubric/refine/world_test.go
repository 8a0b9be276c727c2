package refine

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/judge/pairwise"
	"github.com/assay/assay/internal/judge/pointwise"
	"github.com/assay/assay/internal/kit"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/rubric"
)

type object = map[string]any

// A world is a recipe's one reward, some rows, and scripts for its judge and its proposer.
type world struct {
	reward, rows    string
	judge, proposer func(*mock.Request) mock.Reply
	Options

	server *mock.Server
}

func proposing(r *mock.Request) bool { return strings.Contains(r.Messages[0], "You improve the rules") }

func (w *world) search(t *testing.T) (*Search, error) {
	t.Helper()
	w.server = &mock.Server{Record: true, Script: func(r *mock.Request) mock.Reply {
		if proposing(r) {
			return w.proposer(r)
		}
		return w.judge(r)
	}}
	listening := httptest.NewServer(w.server)
	t.Cleanup(listening.Close)
	k := kit.New(kit.Options{})
	t.Cleanup(func() { k.Close() })
	recipe := fmt.Sprintf("models: {m: {url: %q, model: m, concurrency: 8}}\nrewards: {quality: %s}", listening.URL, w.reward)
	general, _ := pairwise.Rubric("general")
	j := Judge{Reward: "quality", Start: rubric.ParseGuideline("Grade relevance."), Labels: strings.Fields("0 1 2 3 4")}
	if strings.Contains(w.reward, "pairwise") {
		j.Start, _ = rubric.Parse(general)
		j.Labels = nil
	}
	j.Open = func(r *rubric.Rubric, explain bool) (*engine.Engine, error) {
		return engine.New("", []byte(recipe), engine.Options{Kit: k, Adjust: func(_ string, settings reward.Settings) {
			switch s := settings.(type) {
			case *pairwise.Settings:
				if r != nil {
					s.Swap = func(*rubric.Rubric) *rubric.Rubric { return r }
				}
			case *pointwise.Grade:
				if s.Explain = explain; r != nil {
					s.Guideline = r.String()
				}
			}
		}})
	}
	e, err := j.Open(nil, false)
	must(t, err)
	e.Close()
	model, err := k.Model("")
	must(t, err)
	set, err := eval.Load([]string{"-"}, eval.LoadOptions{Stdin: strings.NewReader(w.rows)})
	must(t, err)
	if w.Rounds == 0 {
		w.Rounds = 10
	}
	return New(j, model.Model, set, w.Options)
}

func (w *world) run(t *testing.T) (*Search, *Result) {
	t.Helper()
	s, err := w.search(t)
	must(t, err)
	r, err := s.Run(t.Context())
	must(t, err)
	return s, r
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func add(id, text string) rubric.Edit { return rubric.Edit{Op: rubric.Add, ID: id, Text: text} }

// suggest offers each edit as a candidate.
func suggest(edits ...rubric.Edit) mock.Reply {
	var candidates []object
	for _, e := range edits {
		candidates = append(candidates, object{"edits": []object{{"reason": "r", "op": e.Op, "id": e.ID, "text": e.Text}}})
	}
	return mock.Reply{JSON: object{"diagnosis": "d", "candidates": candidates}}
}

// pairs returns n rows, whose classes take turns.
func pairs(n int, classes ...string) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, `{"prompt": "%s question-%d?", "chosen": "GOOD", "rejected": "BAD"}`+"\n", classes[i%len(classes)], i)
	}
	return b.String()
}

func prefer(r *mock.Request, response string) mock.Reply {
	verdict := "B clearly"
	if judgetest.Data(r)["response A"] == response {
		verdict = "A clearly"
	}
	c := object{"principle": "other", "criterion": "c", "tier": "core", "reason": "It sounds sure.", "verdict": verdict}
	return mock.Reply{JSON: object{"intent": "i", "differences": "d", "criteria": []object{c, c, c}}}
}

// planted is right on a class of pairs only when a rule says to check it. It needs none for the class easy.
func planted(r *mock.Request) mock.Reply {
	class, _, _ := strings.Cut(judgetest.Data(r)["question"], " ")
	if class == "easy" || strings.Contains(r.Messages[0], "Check "+class+".") {
		return prefer(r, "GOOD")
	}
	return prefer(r, "BAD")
}

// learner offers the rule for the first miss that it is shown, among useless and unusable edits.
func learner(r *mock.Request) mock.Reply {
	_, after, _ := strings.Cut(r.Prompt(), "<data name=\"question\">\n")
	class, _, _ := strings.Cut(after, " ")
	return suggest(add("long", "Prefer length."), rubric.Edit{Op: rubric.Delete, ID: "absent"}, add(class, "Check "+class+"."), add("long", "Prefer length."))
}
