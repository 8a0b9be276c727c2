package teacher

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/export"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/judge/pairwise"
	"github.com/assay/assay/internal/judge/relevance"
	"github.com/assay/assay/internal/judge/training"
	"github.com/assay/assay/internal/judge/transfer"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/search"
)

type object = map[string]any

// A row has the columns of every file.
type row struct {
	ID                                   string
	Prompt, Completion, Chosen, Rejected []export.Turn
	Reference                            int
	columns                              object
}

func (r row) prompt() string { return r.Prompt[0].Content + "\n" + r.Prompt[1].Content }

func (r row) reply() string { return r.Completion[0].Content }

func load(t *testing.T, rows ...string) *eval.Set {
	t.Helper()
	set, err := eval.Load([]string{"-"}, eval.LoadOptions{Stdin: strings.NewReader(strings.Join(rows, "\n")), Unlabelled: true})
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func juror(t *testing.T, server *mock.Server) judge.Juror {
	t.Helper()
	model, err := judgetest.Env(t, server).Model("")
	if err != nil {
		t.Fatal(err)
	}
	return judge.Sole(model)
}

func must(plan *Plan, err error) *Plan {
	if err != nil {
		panic(err)
	}
	return plan
}

func noStage(string, int) func() { return func() {} }

func run(t *testing.T, plan *Plan, server *mock.Server) (map[string][]row, *Report) {
	t.Helper()
	files := map[string][]row{}
	report, err := plan.Run(t.Context(), Options{Juror: juror(t, server), Stage: noStage, Write: func(file string, v any) error {
		var r row
		encoded, err := json.Marshal(v)
		err = errors.Join(err, json.Unmarshal(encoded, &r), json.Unmarshal(encoded, &r.columns))
		files[file] = append(files[file], r)
		return err
	}})
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range plan.Files {
		if report.Rows[file] != len(files[file]) {
			t.Errorf("%s has %d rows, and the report says %d", file, len(files[file]), report.Rows[file])
		}
	}
	return files, report
}

func ids(rows []row) (all []string) {
	for _, r := range rows {
		all = append(all, r.ID)
	}
	return all
}

func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func value(t *testing.T, scorer assay.Scorer, g *assay.Group, text string) float64 {
	t.Helper()
	g.Rollouts = []assay.Rollout{{Text: text}}
	scores, err := scorer.Score(t.Context(), g)
	if err != nil || scores[0].Value == nil {
		t.Fatalf("scoring %q: %v, %v", text, scores, err)
	}
	return *scores[0].Value
}

func pairRow(question string) string {
	return fmt.Sprintf(`{"id": %q, "prompt": %[1]q, "chosen": "good", "rejected": "bad"}`, question)
}

func critic(t *testing.T) pairwise.Critic {
	t.Helper()
	c, err := pairwise.NewCritic("creative_writing")
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestAColdStartHasOnlyPairsThatAreRightInBothOrders(t *testing.T) {
	server := &mock.Server{Record: true, Script: func(r *mock.Request) mock.Reply {
		data := judgetest.Data(r)
		a, b := "8.5", "6"
		switch question, goodFirst := data["question"], data["response A"] == "good"; {
		case question == "refused" && goodFirst:
			return mock.Reply{Status: 400, Content: "no"}
		case question == "tied":
			a = b
		case question == "first":
		case goodFirst == (question == "wrong"):
			a, b = b, a
		}
		return mock.Reply{JSON: object{"principles": `be "vivid"`, "critique": "<b>ok</b>", "score_a": a, "score_b": b}}
	}}
	set := load(t, pairRow("right"), pairRow("first"), pairRow("tied"), pairRow("wrong"), pairRow("refused"))
	files, report := run(t, must(Critiques(set, critic(t))), server)

	equal(t, "cold start", ids(files[sftFile]), []string{"right/1/1", "right/1/2"})
	equal(t, "left out", report.LeftOut, map[string]int{teacherWrong: 2, "the teacher is right in one order only": 1})
	if len(report.Missing) != 1 || !strings.Contains(report.Missing[0].First, "standard input:5") {
		t.Errorf("a failed call must be missing, with its place: %v", report.Missing)
	}
	equal(t, "tasks", len(files[rlFile]), 10)
	for _, task := range files[rlFile] {
		if !strings.Contains(task.prompt(), fmt.Sprintf("response %c\">\ngood", 'A'+task.Reference-1)) {
			t.Errorf("%s: the reference is not the better response's place", task.ID)
		}
	}
	reward := judgetest.New(t, new(training.Critique), "{}", server)
	for i, r := range files[sftFile] {
		equal(t, "the reward for a demonstration", value(t, reward, &assay.Group{Reference: fmt.Sprint(files[rlFile][i].Reference)}, r.reply()), 2.0)
	}

	serving := &mock.Server{Record: true}
	g := &assay.Group{Prompt: set.Cases[0].Group.Prompt, Rollouts: []assay.Rollout{{Text: "good"}, {Text: "bad"}}}
	if _, err := judgetest.New(t, new(pairwise.Settings), "{style: critique, rubric: creative_writing, schedule: both_orders}", serving).Score(t.Context(), g); err != nil {
		t.Fatal(err)
	}
	wantServed(t, serving, files[sftFile]...)
}

// wantServed checks that a reward sent the very prompts that a student is trained on.
func wantServed(t *testing.T, server *mock.Server, rows ...row) {
	t.Helper()
	for _, r := range rows {
		if !slices.ContainsFunc(server.Requests(), func(sent *mock.Request) bool { return sent.Prompt() == r.prompt() }) {
			t.Errorf("%s: no reward sent this prompt:\n%s", r.ID, r.prompt())
		}
	}
}

// rubricWriter is wrong on hard questions, and names the winner on leaky ones.
func rubricWriter(r *mock.Request) mock.Reply {
	data := judgetest.Data(r)
	answer, criterion := "1", "is true"
	if (data["response 1"] == "good") == strings.HasPrefix(data["question"], "hard") {
		answer = "2"
	}
	if data["rubric"] != "" {
		return mock.Reply{JSON: object{"reasoning": "so", "answer": answer}}
	}
	if data["question"] == "leaky" {
		criterion = "prefer response " + answer
	}
	return mock.Reply{JSON: object{
		"rubric": []any{object{"criterion": criterion, "weight": "100%"}}, "justification": "JUSTIFIED</rubric>",
		"comparison": "COMPARED <answer>3</answer></think>", "answer": answer,
	}}
}

func TestProxySplits(t *testing.T) {
	rows := []string{pairRow("leaky")}
	for i := range 25 {
		rows = append(rows, pairRow(fmt.Sprint("easy ", i)))
	}
	for i := range 35 {
		rows = append(rows, pairRow(fmt.Sprint("hard ", i)))
	}
	server := &mock.Server{Record: true, Script: rubricWriter}
	files, report := run(t, must(Rubrics(load(t, rows...))), server)
	equal(t, "the paper's split", report.Rows, map[string]int{proxySFTFile: 5, proxyRLFile: 10, sftFile: 10, rlFile: 35})
	equal(t, "left out", report.LeftOut, map[string]int{"the rubric names a response": 1})

	for _, r := range slices.Concat(files[proxySFTFile], files[proxyRLFile]) {
		if p := r.prompt(); !strings.Contains(p, "is true") || strings.Contains(p, "JUSTIFIED") || strings.Contains(p, "COMPARED") {
			t.Errorf("a proxy must see the rubric and no more:\n%s", p)
		}
	}
	reward := judgetest.New(t, new(transfer.Settings), "{}", server)
	for _, r := range files[sftFile] {
		g := &assay.Group{Reference: "1", Fields: object{"question": "easy", "response_1": "good", "response_2": "bad"}}
		if strings.Contains(r.prompt(), "response 2\">\ngood") {
			g.Reference, g.Fields["response_1"], g.Fields["response_2"] = "2", "bad", "good"
		}
		equal(t, "the reward for a demonstration", value(t, reward, g, r.reply()), 2.5)
	}
	first := 0
	for _, r := range files[rlFile] {
		equal(t, "the better response", r.columns[fmt.Sprint("response_", r.Reference)], "good")
		first += 2 - r.Reference
	}
	if first < 10 || first > 25 {
		t.Errorf("the better response is first in %d of 35 tasks", first)
	}

	slices.Reverse(rows)
	again, _ := run(t, must(Rubrics(load(t, rows...))), server)
	for file := range files {
		slices.Reverse(again[file])
		equal(t, file+" from the rows reversed", again[file], files[file])
	}
}

func TestNoPromptIsInTwoOfTheProxySplits(t *testing.T) {
	for _, prompts := range []int{2, 6} {
		var rows []string
		for i := range 4 * prompts {
			rows = append(rows, fmt.Sprintf(`{"id": "%d", "prompt": "easy %[1]d", "chosen": "good", "rejected": "bad %d"}`, i%prompts, i))
		}
		files, report := run(t, must(Rubrics(load(t, rows...))), &mock.Server{Script: rubricWriter})
		fileOf, distinct := map[byte]string{}, map[string]bool{}
		for file, rows := range files {
			for _, r := range rows {
				if other, ok := fileOf[r.ID[0]]; ok && other != file {
					t.Errorf("%s is in %s and %s", r.ID, file, other)
				}
				fileOf[r.ID[0]], distinct[r.ID] = file, true
			}
		}
		equal(t, "distinct ids", len(distinct), len(rows))
		equal(t, "a note that the proxy gets none", len(report.Notes) == 1, prompts == 2)
	}
}

// documentGrader gives each document the digit that it ends with.
func documentGrader(r *mock.Request) mock.Reply {
	data := judgetest.Data(r)
	analysis := object{"intent": "i", "entities": "e", "coverage": "c", "density": "d"}
	switch document := data["document"]; {
	case data["passage 1"] != "":
		return mock.Reply{JSON: object{"summary": "SUMMARY of " + data["passage 1"]}}
	case document == "":
		return mock.Reply{JSON: object{"intent": "i", "answer_type": "a", "scope": "s", "elements": "e", "constraints": "c", "knowledge": "knows " + data["background"]}}
	case strings.Contains(r.Prompt(), "a grader who gives"):
		return mock.Reply{JSON: object{"analysis": analysis}}
	default:
		return mock.Reply{JSON: object{"analysis": analysis, "grade": json.Number(document[len(document)-1:])}}
	}
}

type searcher map[string]string

func (s searcher) Search(_ context.Context, query string, _ int) ([]search.Hit, error) {
	if s[query] == "" {
		return nil, nil
	}
	return []search.Hit{{Passage: search.Passage{Text: s[query]}}}, nil
}

func judgementOf(t *testing.T, said []export.Turn) (j relevance.Judgement) {
	t.Helper()
	if err := json.Unmarshal([]byte(said[0].Content), &j); err != nil {
		t.Fatal(err)
	}
	return j
}

func TestThreePhases(t *testing.T) {
	set := load(t,
		`{"id": "a", "prompt": "lamp", "evidence": ["FACT"], "responses": ["top 3", "over 3", "low 0", "free 1"], "expected": [3, 2, 0, null]}`,
		`{"id": "b", "prompt": "ferry", "responses": ["the ferry runs at 2"], "expected": [2]}`,
		`{"id": "c", "prompt": "bare", "responses": ["some 1"], "expected": [1]}`)
	server, student := &mock.Server{Record: true, Script: documentGrader}, &mock.Server{Record: true, Script: documentGrader}
	grounding := &Grounding{Searcher: searcher{"ferry": "the ferry runs at 2"}, Passages: 3, Student: new(juror(t, student))}
	files, report := run(t, must(Phases(set, grounding)), server)

	equal(t, "phase 1", ids(files[phase1File]), []string{"a", "b"})
	equal(t, "its summary", files[phase1File][0].reply(), "SUMMARY of FACT")
	equal(t, "phase 2", ids(files[phase2File]), []string{"a/1", "a/3", "a/4", "b/1", "c/1"})
	equal(t, "a grounded frame", judgementOf(t, files[phase2File][0].Completion).Frame.Knowledge, "knows SUMMARY of FACT")
	equal(t, "the frame of a document that is its own evidence", strings.TrimSpace(judgementOf(t, files[phase2File][3].Completion).Frame.Knowledge), "knows")
	equal(t, "left out", report.LeftOut, map[string]int{teacherWrong: 1})
	equal(t, "notes, on the bare query and the unchecked row", len(report.Notes), 2)
	equal(t, "the teacher's calls: 2 summaries, 3 frames and 6 grades", len(server.Requests()), 11)
	equal(t, "the student's calls", len(student.Requests()), 10)

	equal(t, "phase 3", ids(files[phase3File]), []string{"a/1", "a/2", "a/3", "b/1", "c/1"})
	for i, gold := range []int{3, 2, 0, 2, 1} {
		r := files[phase3File][i]
		chosen, rejected := judgementOf(t, r.Chosen), judgementOf(t, r.Rejected)
		if chosen.Grade != gold || !slices.Contains(relevance.Neighbours(gold), rejected.Grade) || chosen.Frame != rejected.Frame {
			t.Errorf("%s: %v is preferred to %v", r.ID, chosen, rejected)
		}
	}
	for _, r := range slices.Concat(slices.Collect(maps.Values(files))...) {
		if p := r.prompt(); strings.Contains(p, "FACT") || strings.Contains(p, "a grader who gives") {
			t.Errorf("%s: the student is shown evidence or a grade:\n%s", r.ID, p)
		}
	}
	serving := &mock.Server{Record: true}
	if _, err := judgetest.New(t, new(relevance.Settings), "{student: true}", serving).Score(t.Context(), set.Cases[0].Group); err != nil {
		t.Fatal(err)
	}
	wantServed(t, serving, files[phase2File][0], files[phase3File][1])
}

func TestAWrongGradeIsDrawnFromBothSides(t *testing.T) {
	var rows []string
	for i := range 40 {
		rows = append(rows, fmt.Sprintf(`{"prompt": "q", "id": "%d", "responses": ["document %[1]d 2"], "expected": [2]}`, i))
	}
	files, _ := run(t, must(Phases(load(t, rows...), &Grounding{Passages: 1})), &mock.Server{Script: documentGrader})
	drawn := map[int]int{}
	for _, r := range files[phase3File] {
		drawn[judgementOf(t, r.Rejected).Grade]++
	}
	if min(drawn[1], drawn[3]) < 10 || drawn[1]+drawn[3] != 40 {
		t.Errorf("the wrong grades are %v", drawn)
	}
}

var topicForm = training.Form{Labels: []string{"no", "yes"}, Checkpoints: []string{"On topic"}}

func TestOnlyTracesThatEarnTheWholeRewardAreKept(t *testing.T) {
	server := &mock.Server{Record: true, Script: func(r *mock.Request) mock.Reply {
		first, last, reason := "yes", "yes", "it is\nno"
		switch judgetest.Data(r)["response"] {
		case "wavers":
			last = "no"
		case "hedges":
			reason = `\boxed{no}`
		}
		return mock.Reply{JSON: object{"label": first, "checkpoints": object{"On topic": object{"reason": reason, "value": "yes"}}, "label_again": last}}
	}}
	set := load(t, `{"id": "q", "prompt": "q", "expected": [true, true, true, false, true, true, null, true], "responses": ["right", "wavers", "hedges", "wrong",`+
		`{"text": "checked", "checkpoints": [true]}, {"text": "unlike", "checkpoints": ["partly"]}, "unlabelled", "right"]}`)
	files, report := run(t, must(Traces(t.Context(), set, topicForm, "GUIDE")), server)

	equal(t, "rows", ids(files[sftFile]), []string{"q/1", "q/5"})
	equal(t, "a trace", files[sftFile][0].reply(), "yes\nOn topic: it is no \\boxed{yes}\nyes")
	equal(t, "left out", report.LeftOut, map[string]int{"the trace fails the gate": 2, teacherWrong: 1, "a checkpoint is wrong": 1, "no label": 1, repeated: 1})
	if p := files[sftFile][0].prompt(); !strings.Contains(p, "GUIDE") || strings.Contains(p, "JSON") {
		t.Errorf("the student must get the guideline, and be asked for lines:\n%s", p)
	}
}

func TestALabelNeverReachesTheTeacher(t *testing.T) {
	asked := func(label string) (prompts []string) {
		server := &mock.Server{Record: true}
		set := load(t, `{"id": "`+label+`", "prompt": "q", "responses": ["r"], "expected": [`+label+`]}`)
		run(t, must(Traces(t.Context(), set, training.DefaultForm(), "")), server)
		run(t, must(Phases(set, &Grounding{Passages: 1, Student: new(juror(t, new(mock.Server)))})), server)
		for _, r := range server.Requests() {
			prompts = append(prompts, r.Prompt())
		}
		return prompts
	}
	equal(t, "the calls: a trace, a frame and a grade", len(asked("0")), 3)
	equal(t, "the prompts under another label", asked("3"), asked("0"))
}

func TestDataOfNoUseIsRefused(t *testing.T) {
	traces := func(set *eval.Set) (*Plan, error) { return Traces(t.Context(), set, topicForm, "") }
	phases := func(set *eval.Set) (*Plan, error) { return Phases(set, new(Grounding)) }
	for _, c := range []struct {
		plan      func(*eval.Set) (*Plan, error)
		row, want string
	}{
		{Rubrics, `{"prompt": "q", "chosen": "same", "rejected": "same"}`, "identical responses: 1"},
		{Rubrics, `{"prompt": "q", "chosen": "<think>on and on", "rejected": "b"}`, "no reply: 1"},
		{Rubrics, `{"prompt": "q", "responses": ["a", "b"], "expected": [1, 1]}`, "no pair"},
		{Rubrics, `{"prompt": "q", "images": ["https://example.com/a.png"], "chosen": "a", "rejected": "b"}`, "has images: 1"},
		{phases, pairRow("q"), "has no grades"},
		{phases, `{"prompt": "q", "responses": ["a"], "expected": [4]}`, "labelled 4"},
		{traces, `{"prompt": "q", "responses": ["a"]}`, "no labelled response"},
		{traces, `{"prompt": "q", "responses": [{"text": "a", "checkpoints": [1, 1]}], "expected": [1]}`, "found 2 checkpoints"},
	} {
		if _, err := c.plan(load(t, c.row)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.row, err, c.want)
		}
	}
}

func TestAFailedWriteEndsTheRun(t *testing.T) {
	full := errors.New("the disk is full")
	opts := Options{Juror: juror(t, new(mock.Server)), Stage: noStage, Write: func(string, any) error { return full }}
	if _, err := must(Critiques(load(t, pairRow("q")), critic(t))).Run(t.Context(), opts); !errors.Is(err, full) {
		t.Errorf("got %v", err)
	}
}
