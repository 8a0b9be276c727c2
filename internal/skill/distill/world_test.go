package distill

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/skill"
	"github.com/assay/assay/internal/trajectory"
)

type object = map[string]any

const (
	manual = "---\nname: sums\ndescription: Does sums.\n---\n\n# Sums\n\n## Steps\n\nRead the question.\n\n```sh\n# Notes\n```\n\n## Notes\n\nBe brief.\n"
	rule   = "One dozen is twelve."
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func sums() *skill.Skill {
	return must(skill.FromFiles(map[string]string{skill.Main: manual, "LICENSE.md": "Ours.\n", "scripts/add.py": "print(1 + 1)\n"}))
}

// A world is a scripted model that plays every role. Its agent counts dozens
// rightly only if its skill holds the rule. A test replaces the roles that it is about.
type world struct {
	roles map[string]func(*mock.Request) mock.Reply
	mock.Server

	mu    sync.Mutex
	calls map[string]int
}

func report(lesson string) object {
	return object{"finding": "It miscounted.", "lessons": []any{object{"title": "Units", "when": "counting", "content": lesson}}}
}

func edit(op, file, section, target, content string, from ...int) object {
	return object{"op": op, "file": file, "section": section, "target": target, "content": content, "from": from}
}

func edits(list ...any) mock.Reply {
	return mock.Reply{JSON: object{"reasoning": "So.", "edits": append([]any{}, list...)}}
}

func appended(content string, from ...int) object {
	return edit("append_to_section", skill.Main, "## Steps", "", content, from...)
}

func after(text, mark string) string {
	_, rest, _ := strings.Cut(text, mark)
	return strings.TrimSpace(rest)
}

var dozens = regexp.MustCompile(`(\d+) dozen`)

func count(r *mock.Request, each int) string {
	return strconv.Itoa(each * must(strconv.Atoi(dozens.FindStringSubmatch(r.Prompt())[1])))
}

// analyst checks the right answer, and then reports a lesson.
func analyst(lesson func(*mock.Request) string) func(*mock.Request) mock.Reply {
	return func(r *mock.Request) mock.Reply {
		if !strings.Contains(r.Prompt(), "It passes.") {
			return r.Call("check", object{"answer": count(r, 12)})
		}
		return r.Call("report", report(lesson(r)))
	}
}

func newWorld() *world {
	w := &world{calls: map[string]int{}}
	// An analyst of a log alone learns whatever follows "lesson:" in it.
	read := func(r *mock.Request) mock.Reply {
		lesson, _, _ := strings.Cut(after(judgetest.Data(r)["log"], "lesson:"), "\n")
		return mock.Reply{JSON: report(lesson)}
	}
	w.roles = map[string]func(*mock.Request) mock.Reply{
		"agent": func(r *mock.Request) mock.Reply {
			if strings.Contains(r.Messages[0], rule) {
				return mock.Reply{Content: count(r, 12)}
			}
			return mock.Reply{Content: count(r, 10)}
		},
		"investigate": analyst(func(*mock.Request) string { return rule }),
		"failure":     read,
		"success":     read,
		"propose": func(r *mock.Request) mock.Reply {
			return edits(appended(after(judgetest.Data(r)["lessons"], "(counting)")))
		},
		"merge": func(r *mock.Request) mock.Reply {
			var kept []any
			for data := judgetest.Data(r); data[fmt.Sprint("edit ", len(kept)+1)] != ""; {
				kept = append(kept, appended(after(data[fmt.Sprint("edit ", len(kept)+1)], "content:"), len(kept)+1))
			}
			return edits(kept...)
		},
	}
	w.Script = func(r *mock.Request) mock.Reply {
		for role, play := range w.roles {
			if strings.Contains(r.Messages[0], strings.TrimSpace(instructions(role))) {
				w.mu.Lock()
				w.calls[role]++
				w.mu.Unlock()
				return play(r)
			}
		}
		return mock.Reply{Status: 404, Content: "the test has no such role"}
	}
	return w
}

func (w *world) always(role string, reply mock.Reply) {
	w.roles[role] = func(*mock.Request) mock.Reply { return reply }
}

func (w *world) distiller(t *testing.T, keys string, cache llm.Cache) *Distiller {
	t.Helper()
	keys = "{url: 'http://mock/v1', model: m, " + cmp.Or(keys, "max_failure_rate: 1") + "}"
	return &Distiller{Model: judgetest.Model(t, "m", keys, llm.Options{Transport: &w.Server, Cache: cache})}
}

// learn distils failures with these lessons.
func (w *world) learn(t *testing.T, lessons ...string) *Result {
	t.Helper()
	return must(w.distiller(t, "", nil).Run(t.Context(), sums(), logs(len(lessons), lessons...), nil))
}

// logs returns n distinct failures, which teach the lessons in turn.
func logs(n int, lessons ...string) (episodes []Episode) {
	for i := range n {
		episodes = append(episodes, Episode{Trajectory: &trajectory.Trajectory{
			ID: fmt.Sprint("t", i), Outcome: trajectory.Fail,
			Messages: []assay.Message{{Role: "user", Content: fmt.Sprint("Task ", i)}, {Role: "assistant", Content: "lesson: " + lessons[i%len(lessons)]}},
		}})
	}
	return episodes
}

func tasks(from, to int) (list []*Task) {
	for n := from; n <= to; n++ {
		prompt := []assay.Message{{Role: "user", Content: fmt.Sprintf("How many are %d dozen?", n)}}
		list = append(list, &Task{Prompt: prompt, Group: &assay.Group{ID: fmt.Sprint("q", n), Prompt: prompt, Reference: strconv.Itoa(12 * n)}})
	}
	return list
}

func harness(d *Distiller) *Harness {
	return &Harness{Agent: d, Threshold: 1, Score: func(_ context.Context, groups []*assay.Group) ([]assay.Result, error) {
		s := reward.Verdict(groups[0].Rollouts[0].Text == groups[0].Reference, nil)
		if groups[0].Reference == nil {
			s = assay.Missing("no reference", "the row has none")
		}
		return []assay.Result{{Rollouts: []assay.Outcome{{Reward: s.Value, Scores: map[string]assay.Score{"right": s}}}}}, nil
	}}
}

// practise learns from four tasks, and chooses on eight others.
func practise(ctx context.Context, d *Distiller) (*Result, error) {
	h := harness(d)
	episodes, _, err := h.Episodes(ctx, sums(), tasks(11, 14))
	if err != nil {
		return nil, err
	}
	return d.Run(ctx, sums(), episodes, h.Trial(tasks(21, 28)))
}
