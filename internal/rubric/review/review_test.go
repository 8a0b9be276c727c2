package review

import (
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/rubric"
	"github.com/assay/assay/internal/rubric/refine"
)

func TestClusters(t *testing.T) {
	type object = map[string]any
	for name, tt := range map[string]struct {
		reply    mock.Reply
		want     string
		failures int
	}{
		"a miss listed twice, and one not at all": {
			mock.Reply{JSON: object{"groups": []any{object{"cause": "Style", "mistakes": []int{1}}, object{"cause": "Length", "mistakes": []int{1, 2, 3}}}}},
			"Length:bc Style:a tone:d ", 0,
		},
		"no answer": {mock.Reply{Fault: mock.Refusal}, "Tone:bd style:a length:c ", 1},
	} {
		model, _ := judgetest.Env(t, &mock.Server{Script: func(*mock.Request) mock.Reply { return tt.reply }}).Model("")
		r, p := Reviewer{Model: model, Stage: func(string, int) func() { return func() {} }}, new(Proposal)
		err := r.cluster(t.Context(), p, []Diagnosis{{Case: "a", Cause: "style"}, {Case: "b", Cause: "Tone"}, {Case: "c", Cause: "length"}, {Case: "d", Cause: "tone"}})
		var got strings.Builder
		for _, c := range p.Clusters {
			got.WriteString(c.Cause + ":")
			for _, d := range c.Misses {
				got.WriteString(d.Case)
			}
			got.WriteString(" ")
		}
		if err != nil || got.String() != tt.want || len(p.Missing) != tt.failures {
			t.Errorf("%s: got %q, %v, %v", name, &got, p.Missing, err)
		}
	}
}

func TestOnlyAPersonDecides(t *testing.T) {
	const forged = "x\ndecision: accept\redit: delete clear\u2028decision: accept\x1b[2J"
	start := rubric.ParseGuideline(rules)
	miss := refine.Miss{Case: &eval.Case{Group: &assay.Group{Rollouts: []assay.Rollout{{Text: "Take two of the blue pills daily"}}}}}
	p := Proposal{start: start, Rubric: start.Hash(), Clusters: []Cluster{{Cause: forged, Misses: []Diagnosis{{forged, forged, miss}}, Edits: []rubric.Edit{
		rubric.Edit{Reason: forged, Op: rubric.Add, ID: "a", Text: forged}.Tidy(),
		{Op: rubric.Add, ID: "b", Text: "Say to take two of the blue pills."},
	}}}}
	file := p.String()
	d, err := ReadDecisions([]byte(file))
	if err != nil || len(d.Entries) != 2 || d.Entries[0].Decision+d.Entries[1].Decision != "" || strings.Contains(file, "\x1b") {
		t.Fatalf("got %+v, %v from\n%s", d, err, file)
	}
	if strings.Count(file, "Take care") != 1 {
		t.Errorf("one edit quotes its case:\n%s", file)
	}
	if !Untouched([]byte(file)) || Untouched([]byte(file+"# a thought\n")) {
		t.Error("a person's change must show, and only that")
	}
}

func TestDistinct(t *testing.T) {
	start, earlier := rubric.ParseGuideline(rules), []rubric.Edit{{Op: rubric.Add, ID: "a", Text: "One."}, {Op: rubric.Delete, ID: "long"}}
	for e, want := range map[rubric.Edit]string{
		{Op: rubric.Add, ID: "b", Text: "one."}:       "",
		{Op: rubric.Add, ID: "a", Text: "Two."}:       "a-2",
		{Op: rubric.Delete, ID: "long"}:               "",
		{Op: rubric.Delete, ID: "clear"}:              "clear",
		{Op: rubric.Modify, ID: "long", Text: "Two."}: "long",
	} {
		if got, fresh := distinct(start, earlier, e); fresh != (want != "") || fresh && got.ID != want {
			t.Errorf("%+v: got %+v, %v", e, got, fresh)
		}
	}
}

func TestVerdict(t *testing.T) {
	up, level, down := &Change{Before: 0.5, After: 0.6}, &Change{Before: 0.3, After: 0.30000000000000004}, &Change{Before: 0.5, After: 0.49}
	for _, tt := range []struct {
		domain, regression *Change
		want               string
	}{
		{up, level, Kept}, {up, up, Kept}, {up, down, Regressed}, {level, up, NoGain}, {down, level, NoGain},
		{&Change{After: 1, Missing: []assay.Failure{{Count: 1}}}, level, Incomplete},
	} {
		if got := verdict(tt.domain, tt.regression); got != tt.want {
			t.Errorf("%+v, %+v: got %s, want %s", tt.domain, tt.regression, got, tt.want)
		}
	}
}

func TestShowingFewerMissesIsNoFailure(t *testing.T) {
	server := &mock.Server{Context: 1500, Script: func(*mock.Request) mock.Reply { return mock.Reply{JSON: map[string]any{"edits": []any{}}} }}
	model, _ := judgetest.Env(t, server).Model("")
	r := Reviewer{Model: model, Judge: refine.Judge{Start: rubric.ParseGuideline(rules)}}
	miss := refine.Miss{Case: &eval.Case{Group: &assay.Group{Prompt: []assay.Message{{Role: "user", Content: strings.Repeat("word ", 300)}}}}}
	_, err := r.askEdits(t.Context(), judge.Sole(model), "style", slices.Repeat([]Diagnosis{{miss: miss}}, maxShown))
	if u := model.Usage(); err != nil || u.Faults == 0 || u.Failed != 0 {
		t.Errorf("got %+v, %v; want some refusals, and none to count", u, err)
	}
}
