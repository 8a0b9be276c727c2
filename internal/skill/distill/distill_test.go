package distill

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/skill"
	"github.com/assay/assay/internal/skill/patch"
	"github.com/assay/assay/internal/trajectory"
)

func reasons(c *Candidate) (list []patch.Reason) {
	for _, w := range c.Withheld {
		list = append(list, w.Reason)
	}
	return list
}

func TestPassRateRisesOnUnseenTasks(t *testing.T) {
	w := newWorld()
	w.Record = true
	r := must(practise(t.Context(), w.distiller(t, "", nil)))
	if want := (Comparison{Compared: 8, After: 1, Gained: 8, Clear: true}); r.Verdict != Better || *r.Best().Trial != want {
		t.Fatal(r.Summary())
	}
	if e := r.Best().Edits; len(e) != 1 || !slices.Equal(e[0].Sources, []string{"q11", "q12", "q13", "q14"}) {
		t.Errorf("edits %+v", e)
	}
	if want := strings.Replace(manual, "```\n\n##", "```\n\n"+rule+"\n\n##", 1); r.Skill.Files[skill.Main] != want || r.Start.Hash() != sums().Hash() {
		t.Errorf("got\n%s", r.Skill.Files[skill.Main])
	}
	for _, request := range w.Requests() {
		if !dozens.MatchString(request.Prompt()) {
			continue
		}
		if strings.Contains(request.Messages[0], instructions("agent")) {
			if strings.Contains(request.Prompt(), count(request, 12)) {
				t.Errorf("the agent saw its reference: %s", request.Prompt())
			}
		} else if count(request, 1) >= "21" {
			t.Errorf("an analyst saw a held-out task: %s", request.Prompt())
		}
	}
}

func TestOnlyAProvedReportCounts(t *testing.T) {
	for name, play := range map[string]func(*mock.Request) mock.Reply{
		"never checks": func(r *mock.Request) mock.Reply { return r.Call("report", report(rule)) },
		"only talks":   func(*mock.Request) mock.Reply { return mock.Reply{Content: "It passes, trust me."} },
		"names a reference of its own": func(r *mock.Request) mock.Reply {
			if len(r.Messages) == 2 {
				return r.Call("check", object{"answer": "7", "reference": "7"})
			}
			return r.Call("report", report(rule))
		},
		"copies the answer and teaches nothing": analyst(func(*mock.Request) string { return "Take care." }),
		"puts the answer in a lesson":           analyst(func(r *mock.Request) string { return rule + " Say " + count(r, 12) + "." }),
		"links out of the folder":               analyst(func(*mock.Request) string { return rule + " [See](../gold.md)" }),
	} {
		w := newWorld()
		w.roles["investigate"] = play
		d := w.distiller(t, "", nil)
		d.Turns = 5
		r := must(practise(t.Context(), d))
		if r.Verdict != Unchanged || r.Analyses[0].Status != Unproved || w.calls["propose"] > 0 || r.Skill.Hash() != sums().Hash() {
			t.Errorf("%s:\n%s", name, r.Summary())
		}
	}
}

func TestQuotes(t *testing.T) {
	for _, c := range []struct {
		text, secret string
		want         bool
	}{
		{"say 36.", "36", true},
		{"of 360 or 136, 36", "36", true},
		{"360 degrees", "36", false},
		{"It is PARIS", "Paris", true},
		{"comparison", "Paris", false},
		{"use a sum", "A", false},
		{"pick (A)", "A", true},
		{"答案是北京市", "北京", true},
		{"anything", " ", false},
	} {
		if quotes(c.text, c.secret) != c.want {
			t.Errorf("quotes(%q, %q) is not %v", c.text, c.secret, c.want)
		}
	}
}

func TestSupportIsCountedInCode(t *testing.T) {
	w := newWorld()
	// The merger cites one edit twice, claims sources of its own, and leaves the fourth out.
	forged := appended("Rare.", 3, 3)
	forged["sources"] = []string{"a", "b", "c"}
	w.always("merge", edits(appended("Common.", 1, 2), forged))
	d := w.distiller(t, "", nil)
	d.MinSupport = 2
	episodes := logs(4, "Common.", "Usual.", "Rare.", "Odd.")
	episodes[1].Trajectory.ID = "t0"
	c := must(d.Run(t.Context(), sums(), episodes, nil)).Best()
	if len(c.Edits) != 1 || !slices.Equal(c.Edits[0].Sources, []string{"t0", "t0~2"}) || !slices.Equal(reasons(c), []patch.Reason{LeftOut, Unsupported}) {
		t.Errorf("edits %+v, withheld %+v", c.Edits, c.Withheld)
	}
}

// distinctly keeps identical calls from being shared, so that each is counted.
func distinctly(n int) (lessons []string) {
	for i := range n {
		lessons = append(lessons, fmt.Sprintf("Rule %d.", i))
	}
	return lessons
}

// mergeIntoFirst has the merger make one edit of all that it is shown.
func mergeIntoFirst(r *mock.Request) mock.Reply {
	data := judgetest.Data(r)
	var all []int
	for data[fmt.Sprint("edit ", len(all)+1)] != "" {
		all = append(all, len(all)+1)
	}
	return edits(appended(after(data["edit 1"], "content:"), all...))
}

func TestMergeTree(t *testing.T) {
	for _, c := range []struct {
		patches, batch, calls int
		levels                string
	}{
		{70, 5, 18, "70 → 14 → 3 → 1"},
		{323, 32, 12, "323 → 11 → 1"},
		{6, 5, 2, "6 → 2 → 1"}, // a group of one costs no call
		{1, 5, 0, "1\n"},
	} {
		w := newWorld()
		w.roles["merge"] = mergeIntoFirst
		d := w.distiller(t, "", nil)
		d.Batch = c.batch
		r := must(d.Run(t.Context(), sums(), logs(c.patches, distinctly(c.patches)...), nil))
		if w.calls["merge"] != c.calls || !strings.Contains(r.Summary(), c.levels) || len(r.Best().Edits[0].Sources) != c.patches {
			t.Errorf("%+v: %d calls\n%s", c, w.calls["merge"], r.Summary())
		}
	}
}

func TestAThousandTrajectories(t *testing.T) {
	run := func(latency func(*mock.Request) time.Duration) (report string, took time.Duration) {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld()
			w.roles["merge"], w.Latency = mergeIntoFirst, latency
			began := time.Now()
			r := must(w.distiller(t, "concurrency: 1000", nil).Run(t.Context(), sums(), logs(1000, distinctly(1000)...), nil))
			report, took = string(must(json.Marshal(r)))+r.Skill.Hash(), time.Since(began)
			if n := len(r.Best().Edits[0].Sources); n != 1000 {
				t.Errorf("support %d", n)
			}
		})
		return report, took
	}
	want, took := run(func(*mock.Request) time.Duration { return time.Second })
	// Analyse, propose, and a tree of 1,000 → 32 → 1.
	if rounds := int(took / time.Second); rounds != 4 {
		t.Errorf("%d rounds, in %v", rounds, took)
	}
	for salt := range uint32(2) {
		got, _ := run(func(r *mock.Request) time.Duration {
			return time.Duration(crc32.Update(salt, crc32.IEEETable, r.Body)%5000) * time.Millisecond
		})
		if got != want {
			t.Error("the order of completion changed the result")
		}
	}
}

func TestAFailedMergeLosesNothing(t *testing.T) {
	w := newWorld()
	w.always("merge", mock.Reply{Content: "No."})
	r := w.learn(t, distinctly(5)...)
	if len(r.Best().Edits) != 5 || len(r.Failures()) == 0 {
		t.Error(r.Summary())
	}
}

func TestLongTrajectoriesAreShortened(t *testing.T) {
	for _, keys := range []string{"context: 3000", "concurrency: 4"} { // stated, and found out
		w := newWorld()
		w.Context = 3000
		read := w.roles["failure"]
		w.roles["failure"] = func(r *mock.Request) mock.Reply {
			if log := judgetest.Data(r)["log"]; !strings.Contains(log, "Task") || !strings.Contains(log, "left out") {
				t.Errorf("no task, or no mark of the cut, in %.300s", log)
			}
			return read(r)
		}
		episodes := logs(30, rule)
		for _, e := range episodes {
			e.Trajectory.Messages = slices.Insert(e.Trajectory.Messages, 1, assay.Message{Role: "assistant", Content: strings.Repeat("Let me think. ", 4000)})
		}
		r := must(w.distiller(t, keys, nil).Run(t.Context(), sums(), episodes, nil))
		if !strings.Contains(r.Summary(), "30 unverified; 30 shortened") || len(r.Best().Edits[0].Sources) != 30 {
			t.Errorf("%s:\n%s", keys, r.Summary())
		}
	}
}

func TestSignals(t *testing.T) {
	for signal, want := range map[Signal]string{Errors: "t0 t2", Successes: "t1", Combined: "t0 t1 t2"} {
		w := newWorld()
		w.roles["unlabelled"] = func(r *mock.Request) mock.Reply {
			reply := report(rule)
			if reply["outcome"] = "fail"; strings.Contains(r.Prompt(), "Task 3") {
				reply["outcome"] = "unclear"
			}
			return mock.Reply{JSON: reply}
		}
		episodes := logs(4, rule)
		for i, o := range []trajectory.Outcome{trajectory.Fail, trajectory.Pass, trajectory.Unknown, trajectory.Unknown} {
			episodes[i].Trajectory.Outcome = o
		}
		d := w.distiller(t, "", nil)
		d.Signal = signal
		r := must(d.Run(t.Context(), sums(), episodes, nil))
		if got := strings.Join(r.Best().Edits[0].Sources, " "); got != want || !r.Analyses[2].ModelLabelled || r.Verdict != Untested {
			t.Errorf("%s: learnt from %s\n%s", signal, got, r.Summary())
		}
	}
}

func TestBadEditsAreWithheldAndNeverClaimed(t *testing.T) {
	w := newWorld()
	w.always("propose", edits(
		edit("create", "../evil.md", "", "", "Escape."),
		edit("append_to_section", "LICENSE.md", "", "", "Theirs."),
		edit("create", "references/orphan.md", "", "", "Alone."),
		appended("See [more](references/none.md)."),
		edit("replace_in_section", skill.Main, "", "Be brief.", "Use ‹think> tags."),
		edit("replace_in_section", skill.Main, "", "brief", "long"),
	))
	r := w.learn(t, rule)
	if got, want := reasons(r.Best()), []patch.Reason{patch.Outside, patch.Protected, patch.Unlinked, patch.BrokenLink, patch.Overlap}; !slices.Equal(got, want) {
		t.Errorf("withheld %v", got)
	}
	want := maps.Clone(sums().Files)
	want[skill.Main] = strings.Replace(manual, "Be brief.", "Use <think> tags.", 1)
	if !maps.Equal(r.Skill.Files, want) || strings.Count(r.changes(), "## Edit") != 1 || strings.Count(r.changes(), "## Withheld") != 5 {
		t.Error(r.changes())
	}
}

func TestAnchoringOnlyOnAMiss(t *testing.T) {
	w := newWorld()
	w.always("propose", edits(edit("insert_after", skill.Main, "", "read the Question", rule), appended("Check.")))
	w.always("anchor", mock.Reply{JSON: object{"section": "## Notes", "target": "Read the question."}})
	r := w.learn(t, rule)
	if w.calls["anchor"] != 1 || !strings.Contains(r.Skill.Body, "Read the question.\n"+rule) {
		t.Errorf("%d calls\n%s", w.calls["anchor"], r.changes())
	}
	w.always("propose", edits(edit("append_to_section", "sums.md", "## Notes", "", rule)))
	w.always("anchor", mock.Reply{JSON: object{"file": skill.Main, "section": "", "target": ""}})
	if r := w.learn(t, rule); !strings.HasSuffix(r.Skill.Files[skill.Main], "Be brief.\n\n"+rule+"\n") {
		t.Errorf("a misnamed file:\n%s", r.changes())
	}
}

func TestRepair(t *testing.T) {
	long := strings.Repeat("More.\n", mainLines)
	bloat := edits(appended(rule), edit("add_section", skill.Main, "## Long", "", long))

	w := newWorld()
	w.always("propose", bloat)
	w.always("repair", edits(
		edit("delete_section", skill.Main, "## Long", "", ""),
		edit("create", "references/long.md", "", "", "More."),
		appended("See [more](references/long.md)."),
	))
	if r := w.learn(t, rule); len(r.Best().Repairs) != 3 || r.Skill.Files["references/long.md"] == "" || lines(r.Skill.Body) > 30 {
		t.Error(r.Summary())
	}

	w = newWorld()
	w.always("propose", bloat)
	w.always("repair", edits(appended("Sorry.")))
	r := w.learn(t, rule)
	if w.calls["repair"] != repairRounds || !slices.Equal(reasons(r.Best()), []patch.Reason{Invalid}) ||
		strings.Contains(r.Skill.Body, "Sorry") || !strings.Contains(r.Skill.Body, rule) {
		t.Errorf("%d repairs\n%s", w.calls["repair"], r.Summary())
	}

	w.always("propose", edits(appended(long)))
	if r := w.learn(t, rule); r.Verdict != Unchanged || !maps.Equal(r.Skill.Files, sums().Files) {
		t.Errorf("no rollback:\n%s", r.Summary())
	}
}

func TestSelection(t *testing.T) {
	zero, half, one := new(0.0), new(0.5), new(1.0)
	for _, c := range []struct {
		name    string
		scores  [3][]*float64
		chosen  int
		verdict Verdict
	}{
		{"the best", [3][]*float64{{one, half}, {one, one}, {zero, zero}}, 1, Better},
		{"the first of equals", [3][]*float64{{zero, zero}, {one, zero}, {half, half}}, 1, Same},
		{"all worse", [3][]*float64{{zero, zero}, {zero, zero}, {half, zero}}, 2, Worse},
		{"missing is no win", [3][]*float64{{one, nil}, {half, half}, {nil, nil}}, 1, Same},
		{"missing is no loss", [3][]*float64{{nil, nil}, {nil, nil}, {nil, nil}}, 0, Untested},
	} {
		w := newWorld()
		w.roles["propose"] = func(r *mock.Request) mock.Reply { return edits(appended(fmt.Sprint("Version ", r.Fields["seed"]))) }
		d := w.distiller(t, "", nil)
		d.Candidates = 3
		r := must(d.Run(t.Context(), sums(), logs(1, rule), func(_ context.Context, s *skill.Skill) ([]*float64, error) {
			if version := after(s.Body, "Version"); version != "" {
				return c.scores[version[0]-'0'], nil
			}
			return []*float64{half, half}, nil
		}))
		if r.Chosen != c.chosen || r.Verdict != c.verdict || strings.Contains(r.Summary(), "WORSE") != (c.verdict == Worse) {
			t.Errorf("%s: chose %d\n%s", c.name, r.Chosen, r.Summary())
		}
	}
}

func TestResumingRepeatsNoAnsweredCall(t *testing.T) {
	whole := newWorld()
	want := must(practise(t.Context(), whole.distiller(t, "", new(judgetest.Cache))))
	for stop := 1; stop < whole.Stats().Requests; stop += 3 {
		ctx, cancel := context.WithCancel(t.Context())
		w, cache, answered := newWorld(), new(judgetest.Cache), map[string]bool{}
		var mu sync.Mutex
		play := w.Script
		w.Script = func(r *mock.Request) mock.Reply {
			mu.Lock()
			defer mu.Unlock()
			if len(answered) == stop && ctx.Err() == nil {
				cancel()
				return mock.Reply{Fault: mock.Dropped}
			} else if answered[string(r.Body)] {
				t.Errorf("stopped after %d: asked again: %s", stop, r.Prompt())
			}
			answered[string(r.Body)] = true
			return play(r)
		}
		if _, err := practise(ctx, w.distiller(t, "concurrency: 1", cache)); err == nil {
			t.Fatalf("not interrupted after %d", stop)
		}
		cancel()
		got := must(practise(t.Context(), w.distiller(t, "concurrency: 1", cache)))
		if string(must(json.Marshal(got))) != string(must(json.Marshal(want))) {
			t.Errorf("stopped after %d:\n%s", stop, got.Summary())
		}
	}
}

// folders writes a deepened skill and a created one, and returns their folders.
func folders(t *testing.T) []string {
	t.Helper()
	w := newWorld()
	w.always("draft", mock.Reply{JSON: object{
		"description": "Sums: \"quick\" --- <b>#1</b>\nand 确 \\ more",
		"sections":    []any{object{"heading": "## Steps", "content": "Add."}},
	}})
	w.always("propose", edits(edit("create", "references/units.md", "", "", rule), appended("See [units](references/units.md).")))
	d := w.distiller(t, "", nil)
	marked := must(skill.FromFiles(map[string]string{skill.Main: "\ufeff" + strings.ReplaceAll(manual, "\n", "\r\n")}))
	var dirs []string
	for _, start := range []*skill.Skill{sums(), marked, must(d.Draft(t.Context(), "123", "Sums"))} {
		r, out := must(d.Run(t.Context(), start, logs(1, rule), nil)), filepath.Join(t.TempDir(), "out")
		if err := r.Write(out, nil); err != nil || len(r.Best().Edits) != 2 {
			t.Fatal(err, r.Summary())
		}
		if err := r.Write(out, nil); err == nil || len(must(os.ReadDir(filepath.Dir(out)))) != 1 {
			t.Errorf("writing over a result: %v", err)
		}
		dirs = append(dirs, filepath.Join(out, start.Name))
	}
	return dirs
}

func TestWrittenFolders(t *testing.T) {
	for _, dir := range folders(t) {
		if problems := must(skill.Load(dir)).Check(); problems != nil {
			t.Error(problems)
		}
		for name, want := range map[string]string{"skill.diff": "+" + rule, "changes.md": "t0 (unverified)", "report.json": `"t0"`, "traces.jsonl": "Task 0"} {
			if text := string(must(os.ReadFile(filepath.Join(dir, "..", name)))); !strings.Contains(text, want) {
				t.Errorf("%s lacks %q:\n%s", name, want, text)
			}
		}
	}
}

func TestReferenceValidator(t *testing.T) {
	validator, err := exec.LookPath("agentskills")
	if err != nil {
		t.Skip("needs the format's validator: pip install skills-ref")
	}
	dirs := folders(t)
	for _, dir := range dirs {
		if out, err := exec.CommandContext(t.Context(), validator, "validate", dir).CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, out)
		}
	}
	if err := os.Rename(dirs[0], dirs[0]+"x"); err != nil || exec.CommandContext(t.Context(), validator, "validate", dirs[0]+"x").Run() == nil {
		t.Error("the validator passes a folder of the wrong name", err)
	}
}

func TestNoAnswerReachesTheEditor(t *testing.T) {
	w := newWorld()
	w.roles["investigate"] = func(r *mock.Request) mock.Reply {
		if !strings.Contains(r.Prompt(), "It passes.") {
			return r.Call("check", object{"answer": count(r, 12)})
		}
		told := report(rule)
		told["finding"] = "It should have said " + count(r, 12) + "."
		return r.Call("report", told)
	}
	propose := w.roles["propose"]
	w.roles["propose"] = func(r *mock.Request) mock.Reply {
		if strings.Contains(r.Prompt(), "should have said") {
			t.Error("the editor saw the answer:", r.Prompt())
		}
		return propose(r)
	}
	if r := must(practise(t.Context(), w.distiller(t, "", nil))); r.Verdict != Better {
		t.Error(r.Summary())
	}
}

func TestALessonMayNotQuoteAnAnswerThatPassed(t *testing.T) {
	w := newWorld()
	w.roles["investigate"] = analyst(func(*mock.Request) string { return "Say 36." })
	d := w.distiller(t, "", nil)
	d.Turns = 3
	episodes := logs(1, "3 dozen")
	episodes[0].Checker = &Checker{
		Answer:  func(_ context.Context, answer string) (Check, error) { return Check{Passed: answer == "36"}, nil },
		Secrets: []string{"Three twelves.\n#### 36"},
	}
	if r := must(d.Run(t.Context(), sums(), episodes, nil)); r.Analyses[0].Status != Unproved {
		t.Error(r.Summary())
	}
}

func TestTheSummaryHidesNoHarm(t *testing.T) {
	harmful := &Candidate{Edits: make([]patch.Edit, 1), Trial: &Comparison{Compared: 6, Missing: 4, Before: 1}}
	for want, r := range map[string]*Result{
		"did worse":           {Verdict: Unchanged, Candidates: []*Candidate{{}, harmful}},
		"4 more had no score": {Verdict: Worse, Candidates: []*Candidate{harmful}},
		"--signal":            {Verdict: Unchanged, Candidates: []*Candidate{{}}, Analyses: []*Analysis{{Status: Skipped}}},
		"A later test":        {Verdict: Better, Candidates: []*Candidate{{}}, Closing: "A later test"},
	} {
		if r.Skill = sums(); !strings.Contains(strings.Join(strings.Fields(r.changes()), " "), want) {
			t.Errorf("no %q in\n%s", want, r.changes())
		}
	}
}

func TestTakingBackManyEdits(t *testing.T) {
	w := newWorld()
	w.always("repair", edits())
	d := w.distiller(t, "", nil)
	e := &evolution{Distiller: d, Candidate: new(Candidate), asker: d.asker(0), start: sums()}
	var all []patch.Edit
	for _, lesson := range distinctly(2000) {
		all = append(all, patch.Edit{File: skill.Main, Op: patch.Append, Section: "## Steps", Content: lesson})
	}
	// Each takes two lines, and no more go than must.
	fit := (mainLines - 1 - lines(manual)) / 2
	if err := e.validate(t.Context(), patch.Apply(e.start.Files, all)); err != nil || len(e.Edits) != fit || len(e.Withheld) != len(all)-fit {
		t.Errorf("%d made and %d withheld, %v", len(e.Edits), len(e.Withheld), err)
	}
}
