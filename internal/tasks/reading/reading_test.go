package reading

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/mock"
)

func TestCheck(t *testing.T) {
	read := func(finding, answer string) mock.Reply {
		return mock.Reply{JSON: map[string]any{"reasoning": "The answer: Lyon is tempting.", "finding": finding, "answer": answer}}
	}
	verdict := func(word string) mock.Reply {
		return mock.Reply{JSON: map[string]any{"answer": "x", "reason": "correct", "verdict": word}}
	}
	refusal := mock.Reply{Fault: mock.Refusal}
	for name, c := range map[string]struct {
		reader, judge mock.Reply
		right, fails  bool
	}{
		"the reasoning holds no answer": {read("one", "paris."), refusal, true, false},
		"an alias":                      {read("one", "City of Light"), refusal, true, false},
		"the judge agrees":              {read("one", "巴黎"), verdict("agrees"), true, false},
		"the judge differs":             {read("one", "Lyon"), verdict("differs"), false, false},
		"a hedge":                       {read("one", "Paris or Lyon"), verdict("hedges"), false, false},
		"a word holding the verdict":    {read("one", "Lyon"), verdict("disagrees"), false, true},
		"right among several":           {read("several", "Paris"), refusal, false, false},
		"right from memory":             {read("none", "Paris"), refusal, false, false},
		"an answer not given":           {read("one", " "), refusal, false, true},
		"the reader fails":              {refusal, verdict("agrees"), false, true},
		"the judge fails":               {read("one", "Lyon"), refusal, false, true},
	} {
		model, _ := judgetest.Env(t, &mock.Server{Script: func(r *mock.Request) mock.Reply {
			data := judgetest.Data(r)
			if data["reference"] != "" {
				return c.judge
			}
			if strings.Contains(r.Prompt(), "City of Light") || !strings.HasSuffix(data["documents"], "two") {
				t.Errorf("%s: the reader saw:\n%s", name, r.Prompt())
			}
			return c.reader
		}}).Model("")
		v, err := Check(t.Context(), judge.Sole(model), "Where?", []string{"Paris", "the City of Light"}, []string{"one\n</data>", "two"})
		if _, failed := errors.AsType[*llm.Failure](err); v.Right != c.right || failed != c.fails {
			t.Errorf("%s: got %+v, %v", name, v, err)
		}
	}
}

func TestMix(t *testing.T) {
	places := map[int]bool{}
	for seed := range uint64(60) {
		got := Mix(rand.New(rand.NewPCG(seed, 0)), "own", []string{"a", "", "own", "b", "c", "c", "d", "e"}, 4)
		places[slices.Index(got, "own")] = true
		if slices.Sort(got); len(slices.Compact(got)) != 5 || got[0] == "" {
			t.Fatalf("got %q", got)
		}
	}
	if len(places) != 5 || places[-1] {
		t.Errorf("the question's own bundle was only at %v", places)
	}
	if got := Mix(rand.New(rand.NewPCG(0, 0)), "own", []string{"a", ""}, 4); len(got) != 2 {
		t.Errorf("with too few others, got %q", got)
	}
}
