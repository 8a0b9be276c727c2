package distill

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/trajectory"
)

func TestReadTasks(t *testing.T) {
	outer := t.TempDir()
	dir := filepath.Join(outer, "tasks")
	write := func(name, text string) string {
		name = filepath.Join(dir, name)
		if os.MkdirAll(filepath.Dir(name), 0o777) != nil || os.WriteFile(name, []byte(text), 0o666) != nil {
			t.Fatal("cannot write", name)
		}
		return name
	}
	write("data/a.txt", "A")
	if err := os.Symlink(write("../secret", "S"), filepath.Join(dir, "link")); err != nil {
		t.Skip(err)
	}
	for name, text := range map[string]string{
		"plain.jsonl": `{"id": "q", "prompt": "Why?", "reference": "So", "files": ["data/a.txt"]}`,
		"other.csv":   "\ufeffID,Question,Answer,Files\r\n\r\nq,Why?,So,data/a.txt\r\n",
		"used.jsonl":  `{"id": "q", "prompt": "Why?", "reference": "So", "files": "./data/a.txt", "responses": ["x", "y"]}`,
	} {
		list, rejected, err := ReadTasks(t.Context(), write(name, text), dataset.Options{NeedReference: true}, nil)
		if err != nil || rejected != nil || len(list) != 1 {
			t.Fatalf("%s: %v, %v, %v", name, list, rejected, err)
		}
		if got := list[0]; got.Group.ID != "q" || got.Prompt[0].Content != "Why?" || got.Group.Reference != "So" || got.Files["data/a.txt"] != "A" {
			t.Errorf("%s: %+v", name, got)
		}
	}
	for files, want := range map[string]string{
		`"../secret"`: "not a path inside", `"/secret"`: "not a path inside", `[7]`: "not a path inside",
		`"link"`: "escapes", `"data"`: "not a plain file", `"gone"`: "gone", `"bad.jsonl"`: "holds the references",
	} {
		list, rejected, err := ReadTasks(t.Context(), write("bad.jsonl", `{"prompt": "Why?", "files": `+files+"}"), dataset.Options{}, nil)
		if err != nil || list != nil || len(rejected) != 1 || !strings.Contains(rejected[0], want) {
			t.Errorf("%s: %v, %v", files, rejected, err)
		}
	}
}

func TestHoldOut(t *testing.T) {
	all := slices.Concat(tasks(1, 10), tasks(1, 10))
	prompts := func(list []*Task) (ids []string) {
		for _, task := range list {
			ids = append(ids, task.Group.ID)
		}
		return slices.Compact(slices.Sorted(slices.Values(ids)))
	}
	learn, held := HoldOut(all, 0.3, 0)
	if len(held) != 6 || len(prompts(held)) != 3 || len(prompts(learn)) != 7 {
		t.Errorf("held %v, learn %v", prompts(held), prompts(learn))
	}
	slices.Reverse(all)
	_, again := HoldOut(all, 0.3, 0)
	_, other := HoldOut(all, 0.3, 1)
	if !slices.Equal(prompts(held), prompts(again)) || slices.Equal(prompts(held), prompts(other)) {
		t.Errorf("held %v; reversed %v; under another seed %v", prompts(held), prompts(again), prompts(other))
	}
	if learn, _ := HoldOut(all[:1], 0.9, 0); len(learn) != 1 {
		t.Error("nothing is left to learn from")
	}
}

func TestAnUnscoredTaskIsNoFailure(t *testing.T) {
	list := tasks(1, 2)
	list[0].Group.Reference = nil
	h := harness(newWorld().distiller(t, "", nil))
	episodes, unscored, err := h.Episodes(t.Context(), sums(), list)
	if err != nil || len(episodes) != 1 || len(unscored) != 1 || !strings.Contains(unscored[0], "q1: reward right: no reference") {
		t.Errorf("%v, %v, %v", episodes, unscored, err)
	}
	if scores := must(h.Trial(list)(t.Context(), sums())); scores[0] != nil || *scores[1] != 0 {
		t.Errorf("scores %v", scores)
	}
	if unseen := Unseen(list, episodes); len(unseen) != 1 || unseen[0] != list[0] {
		t.Errorf("unseen %v", unseen)
	}
}

func TestTheAgentReadsOnlyItsSkill(t *testing.T) {
	w := newWorld()
	w.roles["agent"] = func(r *mock.Request) mock.Reply {
		if turn := len(r.Messages)/2 - 1; turn < 2 {
			return r.Call("read", object{"path": []string{"../tasks.jsonl", "scripts/add.py"}[turn]})
		}
		return r.Call("answer", object{"answer": "12"})
	}
	log, m, err := harness(w.distiller(t, "", nil)).attempt(t.Context(), sums(), tasks(1, 1)[0])
	if err != nil || !m.Passed || !strings.HasPrefix(log[2].Content, "Error") || log[4].Content != "print(1 + 1)\n" {
		t.Errorf("%+v, %+v, %v", log, m, err)
	}
}

func TestUnseen(t *testing.T) {
	type turns = []assay.Message
	user := func(text string, images ...string) assay.Message {
		return assay.Message{Role: "user", Content: text, Images: images}
	}
	for name, c := range map[string]struct {
		log, task turns
		seen      bool
	}{
		"spacing and case":    {turns{user("Why  so?")}, turns{user("why so?\n")}, true},
		"a later turn":        {turns{user("Hello."), user("Why?")}, turns{user("Why?")}, true},
		"a shared example":    {turns{user("Example."), user("Why?")}, turns{user("Example."), user("How?")}, false},
		"as it was posed":     {turns{user("Why?\n\nUse in.xlsx.")}, turns{user("Why?")}, true},
		"a picture in a log":  {turns{user("What?", trajectory.NoImage)}, turns{user("What?", "a.png")}, true},
		"a different picture": {turns{user("What?", "A.png")}, turns{user("What?", "a.png")}, false},
	} {
		task := &Task{Group: &assay.Group{Prompt: c.task}, Prompt: slices.Clone(c.task)}
		task.Prompt[len(c.task)-1].Content += "\n\nUse in.xlsx."
		if left := Unseen([]*Task{task}, []Episode{{Trajectory: &trajectory.Trajectory{Messages: c.log}}}); (len(left) == 0) != c.seen {
			t.Errorf("%s: %d left", name, len(left))
		}
	}
}
