package distill

import (
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/eval"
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

// Unseen returns the tasks whose question no episode began with.
func Unseen(tasks []*Task, episodes []Episode) []*Task {
	seen := map[string]bool{}
	for _, e := range episodes {
		seen[asked(e.Trajectory.Messages)] = true
	}
	return slices.DeleteFunc(slices.Clone(tasks), func(t *Task) bool { return seen[asked(t.Group.Prompt)] })
}

// asked returns a conversation's first question, whatever its spacing and letter case.
func asked(messages []assay.Message) string {
	for _, m := range messages {
		if m.Role == "user" {
			return strings.ToLower(strings.Join(slices.Concat(strings.Fields(m.Content), m.Images), " "))
		}
	}
	return ""
}
