package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/assay/assay/internal/llm/mock"
)

const sumsSkill = "---\nname: sums\ndescription: Does sums.\n---\n\nAdd up.\n"

// tutor plays every role of a distillation. Its agent fails a task if fails says
// so, given whether the skill has been taught.
func tutor(fails func(question string, taught bool) bool) func(*mock.Request) mock.Reply {
	type object = map[string]any
	report := object{"finding": "Haste.", "lessons": []any{object{"title": "Care", "when": "always", "content": "Go slowly."}}}
	edit := object{"file": "SKILL.md", "op": "append_to_section", "section": "", "target": "", "content": "Go slowly.", "from": []int{1}}
	return func(r *mock.Request) mock.Reply {
		switch system := r.Messages[0]; {
		case strings.HasPrefix(system, "Do the user's task"):
			return mock.Reply{Content: map[bool]string{true: `\boxed{0}`, false: `\boxed{42}`}[fails(r.Messages[1], strings.Contains(system, "Go slowly."))]}
		case strings.HasPrefix(system, "Write a first version"):
			return mock.Reply{JSON: object{"description": "Does sums.", "sections": []any{object{"heading": "Steps", "content": "Add up."}}}}
		case strings.HasPrefix(system, "You maintain"):
			return mock.Reply{JSON: object{"reasoning": "So.", "edits": []any{edit}}}
		case len(r.Tools()) == 0:
			return mock.Reply{JSON: report}
		case len(r.Messages) == 2:
			return r.Call("check", object{"answer": `\boxed{42}`})
		}
		return r.Call("report", report)
	}
}

func newTutorial(t *testing.T, script func(*mock.Request) mock.Reply) job {
	t.Helper()
	j := newJob(t, strings.Replace(serve(t, &mock.Server{Script: script}), "concurrency: 8", "concurrency: 1", 1), "{right: {type: math}}")
	var tasks strings.Builder
	for i := range 10 {
		fmt.Fprintf(&tasks, `{"id": "q%d", "question": "What is %[1]d + %d?", "answer": "42"}`+"\n", i, 42-i)
	}
	j.write("tasks.jsonl", tasks.String())
	if err := os.Mkdir(filepath.Join(j.dir, "sums"), 0o777); err != nil {
		t.Fatal(err)
	}
	j.write("sums/SKILL.md", sumsSkill)
	return j
}

func (j job) distils(code int, want, flags string) {
	j.Helper()
	if stdout, _ := j.run(code, strings.Fields("skill distill sums -r recipe.yaml "+flags)...); !strings.Contains(stdout, want) {
		j.Errorf("%s: no %q in\n%s", flags, want, stdout)
	}
	if text, err := os.ReadFile(filepath.Join(j.dir, "sums", "SKILL.md")); err != nil || string(text) != sumsSkill {
		j.Errorf("the original is now %q, %v", text, err)
	}
}

func TestDistillSurvivesAnInterruption(t *testing.T) {
	var mu sync.Mutex
	answered, reached, stopped := map[string]bool{}, make(chan struct{}), false
	play := tutor(func(_ string, taught bool) bool { return !taught })
	j := newTutorial(t, func(r *mock.Request) mock.Reply {
		mu.Lock()
		defer mu.Unlock()
		// Every earlier stage has ended by the first proposal.
		if strings.HasPrefix(r.Messages[0], "You maintain") && !stopped {
			stopped = true
			close(reached)
			return mock.Reply{Fault: mock.Hang}
		} else if answered[string(r.Body)] {
			t.Errorf("asked again: %s", r.Prompt())
		}
		answered[string(r.Body)] = true
		return play(r)
	})
	cmd := j.command(strings.Fields("skill distill sums -r recipe.yaml --tasks tasks.jsonl -o out")...)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	select {
	case err := <-ended:
		t.Fatal("it ended early:", err)
	case <-reached:
	}
	if err := cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	<-ended
	if _, err := os.Stat(filepath.Join(j.dir, "out")); err == nil {
		t.Error("an interrupted run left output")
	}
	j.distils(0, "0.000 → 1.000 on 3: 3 gained, 0 lost", "--tasks tasks.jsonl -o out")
	j.run(0, "skill", "check", "out/sums")
	j.distils(0, `"verdict":"better"`, "--tasks tasks.jsonl -o again --json")
	j.distils(0, "7 proved", "--tasks tasks.jsonl -o new --create Sums")
	if _, err := os.Stat(filepath.Join(j.dir, "new", "draft.md")); err != nil {
		t.Error(err)
	}
}

func TestDistillReportsHarm(t *testing.T) {
	j := newTutorial(t, tutor(func(_ string, taught bool) bool { return taught }))
	const log = `{"id": "a", "outcome": "fail", "messages": [{"role": "user", "content": "2 + 2?"}, {"role": "assistant", "content": "5"}]}` + "\n"
	j.write("logs.jsonl", log)
	j.distils(4, "WORSE than the start; keep the original", "--traces logs.jsonl --tasks tasks.jsonl -o worse")
	j.write("logs.jsonl", log+"{broken\n")
	j.distils(3, "untested", "--traces logs.jsonl -o untested")
	j.distils(3, `"rejected":[{"cause":"unusable row","count":1,"first":"logs.jsonl`, "--traces logs.jsonl -o counted --json")
}

func TestDistillFromAStoredRun(t *testing.T) {
	j := newTutorial(t, tutor(nil))
	j.write("rows.jsonl", `{"id": "q", "prompt": "6 × 7?", "reference": "42", "responses": ["\\boxed{42}", "\\boxed{41}"]}`)
	j.run(0, "--run", "first")
	j.distils(0, "2: 1 skipped, 1 unverified", "--from-run first -o out")
}

func TestDistillRefusesBeforeAsking(t *testing.T) {
	j := newTutorial(t, func(r *mock.Request) mock.Reply {
		t.Error("asked:", r.Prompt())
		return mock.Reply{}
	})
	for name, text := range map[string]string{
		"leaky": sumsSkill + "Read [the answers](../tasks.jsonl).\n",
		"odd":   strings.Replace(sumsSkill, "name:", "version: 1\nname:", 1),
	} {
		if err := os.Mkdir(filepath.Join(j.dir, name), 0o777); err != nil {
			t.Fatal(err)
		}
		j.write(name+"/SKILL.md", text)
	}
	j.write("pairwise.yaml", "models: {m: {url: '${JUDGE_URL}', model: m}}\nrewards: {q: {type: pairwise}}")
	if err := os.Mkdir(filepath.Join(j.dir, "sums", "notes"), 0o777); err != nil {
		t.Fatal(err)
	}
	if os.Symlink(filepath.Join("sums", "notes"), filepath.Join(j.dir, "link")) == nil {
		j.run(2, strings.Fields("skill distill sums -r recipe.yaml -o link/out --tasks tasks.jsonl")...)
	}
	const usual = " -r recipe.yaml -o out --tasks tasks.jsonl"
	for args, want := range map[string]string{
		"sums -r recipe.yaml -o out":                              "nothing to learn from",
		"sums -r recipe.yaml -o out --tasks gone.jsonl":           "gone.jsonl",
		"sums -r recipe.yaml -o out --traces gone.jsonl":          "gone.jsonl",
		"sums -r recipe.yaml -o leaky --tasks tasks.jsonl":        "not empty",
		"sums -r recipe.yaml -o sums/new/out --tasks tasks.jsonl": "inside the skill",
		"sums -r pairwise.yaml -o out --tasks tasks.jsonl":        "compares rollouts",
		"sums --store sums/.assay" + usual:                        "inside the skill",
		"sums --store out/calls" + usual:                          "must stay empty",
		"sums --traces tasks.jsonl --outcomes gone.csv" + usual:   "--outcomes gone.csv: no such",
		"sums --merge-size 1" + usual:                             "want 2 to 256",
		"sums --holdout 1" + usual:                                "want less than 1",
		"sums --signal all" + usual:                               "error, success or combined",
		"My_Sums --create Sums" + usual:                           "lower-case",
		"leaky" + usual:                                           "leaves the skill",
		"odd" + usual:                                             `"version" is not a key`,
	} {
		if _, stderr := j.run(2, strings.Fields("skill distill "+args)...); !strings.Contains(stderr, want) {
			t.Errorf("%s: no %q in %s", args, want, stderr)
		}
	}
}
