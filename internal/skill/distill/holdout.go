package distill

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay"
)

// HoldOut splits tasks by prompt, so that none has a twin on the other side. At
// least one prompt is left to learn from. The order of the rows has no say.
func HoldOut(tasks []*Task, share float64, seed int) (learn, held []*Task) {
	keys := make([][]byte, len(tasks))
	for i, t := range tasks {
		sum := sha256.Sum256(fmt.Append(nil, seed, "holdout", asked(t.Group.Prompt)))
		keys[i] = sum[:]
	}
	drawn := slices.CompactFunc(slices.SortedFunc(slices.Values(keys), bytes.Compare), bytes.Equal)
	n := min(int(math.Round(share*float64(len(drawn)))), len(drawn)-1)
	for i, t := range tasks {
		if bytes.Compare(keys[i], drawn[n]) < 0 {
			held = append(held, t)
		} else {
			learn = append(learn, t)
		}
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
