package synth

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/search"
	"github.com/assay/assay/internal/search/bm25"
	"github.com/assay/assay/internal/tasks/synth/synthtest"
)

func read(t *testing.T, text string) *Graph {
	t.Helper()
	g, rejected, err := Read(t.Context(), strings.NewReader(text))
	if err != nil || rejected != nil {
		t.Fatal(err, rejected)
	}
	return g
}

func TestBruteForceFindsOneAnswer(t *testing.T) {
	// The small world is dense, so its chains need constraints.
	for _, size := range []int{60, 600} {
		world := synthtest.New(size, 1)
		g := read(t, world.CSV())
		var all strings.Builder
		for _, searcher := range []search.Searcher{nil, bm25.Of(world.Passages)} {
			o := Options{Count: 150, Searcher: searcher, TopK: 3}
			tasks, yields, err := Run(t.Context(), g, o)
			if err != nil || yields[3].Kept < 30 {
				t.Fatal(err, yields)
			}
			sides := map[string]bool{}
			for _, task := range tasks {
				answers := world.Answers(task.Prompt)
				if task.Dropped == ambiguous && len(answers) < 2 || task.Kept() && !slices.Equal(answers, task.Reference) {
					t.Errorf("%s (%s): want %v, and brute force finds %v", task.Prompt, task.Dropped, task.Reference, answers)
				}
				if !task.Kept() {
					continue
				}
				all.WriteString(task.Prompt)
				if !slices.Contains(g.rare(), task.root.to) || len(task.Chain) < minHops {
					t.Errorf("%s: the answer is not rare, or the chain is short", task.Prompt)
				}
				sides[fmt.Sprint(task.Reference[0], task.HeldOut(0.3))] = true
				if sides[fmt.Sprint(task.Reference[0], !task.HeldOut(0.3))] {
					t.Errorf("%s is on both sides of the split", task.Reference[0])
				}
			}
			again, _, _ := Run(t.Context(), g, o)
			first, _ := json.Marshal(tasks)
			if second, _ := json.Marshal(again); string(first) != string(second) {
				t.Error("a second run differs")
			}
		}
		if size > 100 && (!strings.Contains(all.String(), "first studied") || !strings.Contains(all.String(), "number from")) {
			t.Error("no question has a fact from a passage, or none has a span")
		}
	}
}

const clinic = `subject,relation,object
Velmab,treats,Korosis
Velmab,alias,VM-1
Korosis,involves,Tarase
Korosis,involves,Dunase
Korosis,involves,Korosis factor
Korosis,dates from,1987
Lutosis,dates from,1981
Lutosis,involves,Dunase
Nimab,treats,Lutosis
`

var clinicPassages = []search.Passage{
	{ID: "velmab", Text: "Velmab treats Korosis."},
	{ID: "korosis", Text: "Korosis involves Tarase and Dunase. It dates from 1987."},
	{ID: "tarase", Text: "Tarase is common in northern herds. Tarase was cloned at Ostby college."},
	{ID: "dunase", Text: "Dunase is common in northern herds."},
}

// plant puts the chain from Velmab through Korosis to an end through the later phases.
func plant(t *testing.T, end string, o Options) *Task {
	t.Helper()
	g := read(t, clinic)
	root := &node{edge: edge{to: g.byName["velmab"]}}
	at := root
	for _, name := range []string{"Korosis", end} {
		i := slices.IndexFunc(at.to.edges, func(e edge) bool { return e.to.name == name })
		at.clues = []*node{{edge: at.to.edges[i]}}
		at = at.clues[0]
	}
	s, task := newSynthesiser(g, o), new(Task)
	if _, err := s.run(t.Context(), []*Task{task}, func(context.Context, *Task) error { s.pose(task, root); return nil }); err != nil {
		t.Fatal(err)
	}
	return task
}

func TestPlantedQuestions(t *testing.T) {
	searching := func(k int, passages ...search.Passage) Options { return Options{Searcher: bm25.Of(passages), TopK: k} }
	for _, c := range []struct {
		end             string
		options         Options
		dropped, prompt string
	}{
		{"Tarase", Options{}, "", "X treats Y. Y involves Tarase. What is X?"},
		{"Dunase", Options{}, ambiguous, ""},
		{"Korosis factor", Options{}, leaks, ""},
		{"1987", Options{}, "", "X treats Y. Y dates from a number from 1985 to 1989. What is X?"}, // the decade would let in Nimab
		{"Tarase", searching(2, clinicPassages...), "", "X treats Y. Y involves Z. Z was cloned at Ostby college. What is X?"},
		{"Tarase", searching(4, clinicPassages...), oneSearch, ""},
		{"Tarase", searching(2, clinicPassages[1:]...), unsupported, ""},
	} {
		if task := plant(t, c.end, c.options); task.Dropped != c.dropped || c.prompt != "" && task.Prompt != c.prompt {
			t.Errorf("%s: dropped %q, want %q: %s", c.end, task.Dropped, c.dropped, task.Prompt)
		}
	}
}

func TestTheFirstPhaseRefuses(t *testing.T) {
	for want, triples := range map[string]string{
		ambiguous: "a\tr\tm\nb\tr\tm\nm\tq\tz\n", // a and b are twins
		deadEnd:   "a\tr\tm\na\tr\tn\n",
	} {
		g := read(t, triples)
		if root, flaw := g.chain(g.byName["a"], new(synthesiser).rand(0, "")); flaw != want {
			t.Errorf("%s: %q, want %q", word(root), flaw, want)
		}
	}
}

func TestNoOtherEntityPassesForTheAnswer(t *testing.T) {
	for _, c := range []struct{ answer, alias, other, want string }{
		{"CD4+", "T4", "CD4-", namesake},
		{"Hepatitis A", "HAV", "Hepatitis", namesake},
		{"Hepatitis A", "HAV", "Hepatitis B", "[Hepatitis A HAV]"},
		{"Interleukin 2", "IL-2", "IL2", "[Interleukin 2]"},
	} {
		g := read(t, fmt.Sprintf("%[1]s\tr\tm\nm\tq\tz\n%[1]s\talias\t%s\n%s\tp\tz\n", c.answer, c.alias, c.other))
		answer := g.byName[fold(c.answer)]
		s, task := newSynthesiser(g, Options{}), &Task{root: &node{edge: edge{to: answer}}}
		s.confused = g.namesakes([]*entity{answer})
		if !s.confused[c.answer] {
			s.pose(task, task.root)
			if got := fmt.Sprint(task.Reference); got != c.want {
				t.Errorf("%+v: accepts %s", c, got)
			}
		} else if c.want != namesake {
			t.Errorf("%+v: confused", c)
		}
	}
	tasks, _, err := Run(t.Context(), read(t, "CD4+\tr\tCD4-\nCD4-\tq\tCD4\nCD4\tp\tCD4+\n"), Options{Count: 1})
	if err != nil || tasks[0].Kept() {
		t.Errorf("%v, %+v", err, tasks)
	}
}

func TestOneWordingHasOneAnswer(t *testing.T) {
	a, b := &node{edge: edge{to: new(entity)}}, &node{edge: edge{to: new(entity)}}
	tasks := []*Task{{ID: "1", Prompt: "Which?", root: a}, {ID: "2", Prompt: "which?", root: b}, {ID: "3", Prompt: "Who?", root: a}, {ID: "4", Prompt: "Who?", root: a}}
	dropRepeats(tasks)
	for i, want := range []string{rivalled, rivalled, "", duplicate} {
		if tasks[i].Dropped != want {
			t.Errorf("question %d: dropped %q, want %q", i+1, tasks[i].Dropped, want)
		}
	}
}

type object = map[string]any

const wording = "Which drug treats the disease that involves the gene cloned at Ostby?"

// cast plays every part well, but for those that changed gives a reply to.
func cast(t *testing.T, changed func(part string, data map[string]string) any) (*mock.Server, Options) {
	t.Helper()
	server := &mock.Server{Record: true, Script: func(r *mock.Request) mock.Reply {
		data := judgetest.Data(r)
		part, reply := "guess", object{"reasoning": "", "answer": "Aspirin"}
		switch {
		case data["entity"] != "":
			part, reply = "fact", object{"passage": 1, "quote": "Tarase was cloned at Ostby college", "fact": "Tarase was cloned at Ostby"}
		case data["clues"] != "":
			part, reply = "reword", object{"question": wording}
		case data["secret"] != "":
			part, reply = "checklist", object{"reason": "", "hidden": "pass", "supported": "pass", "needed": "pass", "readable": "pass"}
		case data["candidate"] != "":
			part, reply = "rival", object{"reason": "", "verdict": "fails"}
		case data["reference"] != "":
			part, reply = "match", object{"answer": "", "reason": "", "verdict": "differs"}
		case data["documents"] != "":
			part, reply = fmt.Sprint("read ", r.Fields["model"]), object{"reasoning": "", "finding": "one", "answer": "vm-1"}
		}
		if other := changed(part, data); other != nil {
			return mock.Reply{JSON: other}
		}
		return mock.Reply{JSON: reply}
	}}
	model := func(name string) *llm.Model {
		return judgetest.Model(t, name, "{url: 'http://mock.invalid/v1', max_failure_rate: 1, model: "+name+"}", llm.Options{Transport: server})
	}
	m := model("a")
	return server, Options{Searcher: bm25.Of(clinicPassages), TopK: 2, Writer: m, Checker: m, Readers: []*llm.Model{m, model("b"), model("c")}}
}

func TestModelsAtEachPhase(t *testing.T) {
	other := object{"reasoning": "", "finding": "one", "answer": "Nimab"}
	for name, c := range map[string]struct {
		replies map[string]any
		dropped string
		links   int
	}{
		"all is well":           {nil, "", 3},
		"an invented quotation": {object{"fact": object{"passage": 1, "quote": "Tarase was found on Mars", "fact": "Tarase was found on Mars."}}, oneSearch, 2},
		"a fact of two genes":   {object{"fact": object{"passage": 1, "quote": "Tarase is common in northern herds.", "fact": "Tarase is common in herds."}}, oneSearch, 2},
		"known by heart":        {object{"guess": object{"reasoning": "", "answer": "velmab"}}, guessed, 3},
		"leaks an alias":        {object{"reword": object{"question": "What is vm-1?"}}, leaks, 3},
		"never readable":        {object{"checklist": object{"reason": "", "hidden": "pass", "supported": "pass", "needed": "pass", "readable": "fail"}}, unfit, 3},
		"loses its clues":       {object{"reword": object{"question": "Which drug?"}}, unfit, 3},
		"one reader errs":       {object{"read b": other}, "", 3},
		"two readers err":       {object{"read b": other, "read c": other}, misread, 3},
		"a judge that takes anything": {object{
			"match": object{"answer": "", "reason": "", "verdict": "agrees"}, "guess": object{"reasoning": "", "answer": "Nimab."}, "read b": other, "read c": other,
		}, misread, 3},
		"one finds a rival": {object{"read c": other, "rival": object{"reason": "", "verdict": "fits"}}, rivalled, 3},
	} {
		_, o := cast(t, func(part string, _ map[string]string) any { return c.replies[part] })
		if task := plant(t, "Tarase", o); task.Dropped != c.dropped || task.Error != "" || len(task.Chain) != c.links {
			t.Errorf("%s: %+v", name, task)
		}
	}
}

func TestAWriterRevisesThreeTimes(t *testing.T) {
	for good, dropped := range map[string]string{"attempt 3": "", "attempt 4": leaks} {
		_, o := cast(t, func(part string, data map[string]string) any {
			if part == "reword" && (data[good] == "" || data["complaint"] != "It names Korosis.") {
				return object{"question": "What treats KOROSIS?"}
			}
			return nil
		})
		if task := plant(t, "Tarase", o); task.Dropped != dropped || task.Error != "" {
			t.Errorf("right after %s: %+v", good, task)
		}
	}
}

func TestAFailedCallIsNoVerdict(t *testing.T) {
	for _, failing := range []string{"fact", "guess", "match", "reword", "checklist", "read c"} {
		_, o := cast(t, func(part string, _ map[string]string) any {
			if part == failing {
				return "nonsense"
			}
			return nil
		})
		if task := plant(t, "Tarase", o); task.Error == "" || task.Dropped != "" || task.Kept() {
			t.Errorf("%s: %+v", failing, task)
		}
	}
}

func TestReadersGetDistractors(t *testing.T) {
	server, o := cast(t, func(string, map[string]string) any { return nil })
	o.Count, o.Searcher, o.Writer, o.Readers = 12, nil, nil, o.Readers[:1]
	tasks, yields, err := Run(t.Context(), read(t, synthtest.New(90, 1).CSV()), o)
	if err != nil || yields[3].In < 6 {
		t.Fatal(err, yields)
	}
	readings := 0
	for _, r := range server.Requests() {
		if data := judgetest.Data(r); data["documents"] != "" && data["candidate"] == "" {
			readings++
			own := tasks[slices.IndexFunc(tasks, func(task *Task) bool { return task.Prompt == data["question"] })].bundle()
			if bundles := strings.Split(data["documents"], "\n\n"); len(bundles) != 5 || !slices.Contains(bundles, own) {
				t.Errorf("a reader saw %q", bundles)
			}
		}
	}
	if readings != 2*yields[3].In {
		t.Errorf("%d readings of %d questions", readings, yields[3].In)
	}
}
