package distill

import (
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/trajectory"
)

// HoldOut splits tasks by prompt, so that none has a twin on the other side.
// With a share of 0, or one prompt alone, nothing is held out.
func HoldOut(tasks []*Task, share float64, seed int) (learn, held []*Task) {
	set, of := new(eval.Set), map[*eval.Case]*Task{}
	for _, t := range tasks {
		c := &eval.Case{Group: t.Group}
		set.Cases, of[c] = append(set.Cases, c), t
	}
	parts, err := set.Split(int64(seed), 1-share, share)
	if err != nil || share == 0 {
		return tasks, nil
	}
	for _, c := range parts[0].Cases {
		learn = append(learn, of[c])
	}
	for _, c := range parts[1].Cases {
		held = append(held, of[c])
	}
	return learn, held
}

// Unseen returns the tasks whose question no episode asks. A task's question is
// its last, since those before it may be examples that every task shares.
func Unseen(tasks []*Task, episodes []Episode) []*Task {
	seen := map[string]bool{}
	for _, e := range episodes {
		for _, m := range e.Trajectory.Messages {
			if m.Role == "user" {
				seen[question(m.Content, m.Images)] = true
			}
		}
	}
	asked := func(prompt []assay.Message) bool {
		for _, m := range slices.Backward(prompt) {
			if m.Role == "user" {
				// A log keeps no picture, so any may be the task's.
				return seen[question(m.Content, m.Images)] || seen[question(m.Content, slices.Repeat([]string{trajectory.NoImage}, len(m.Images)))]
			}
		}
		return false
	}
	return slices.DeleteFunc(slices.Clone(tasks), func(t *Task) bool { return asked(t.Group.Prompt) || asked(t.Prompt) })
}

// question spells a turn one way, whatever its spacing and letter case.
func question(text string, images []string) string {
	return strings.Join(slices.Concat(strings.Fields(strings.ToLower(text)), images), " ")
}
