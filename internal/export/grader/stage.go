package grader

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/assay/assay/internal/export"
	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/reward"
)

// A Bucket is how hard an item is for the judge.
type Bucket string

// The buckets. Solved items and those for review give every sample the same
// reward, so that reinforcement learning has nothing to learn from them.
const (
	Solved Bucket = "solved"
	Easy   Bucket = "easy"
	Medium Bucket = "medium"
	Hard   Bucket = "hard"
	Review Bucket = "review"
)

// Bucket returns the item's.
func (m Measured) Bucket() Bucket {
	return [Samples + 1]Bucket{Review, Hard, Medium, Medium, Medium, Easy, Easy, Easy, Solved}[m.Right]
}

// Stages is the length of the curriculum.
const Stages = 3

// Mix returns the percentages of easy, medium and hard rows in a stage, which counts from 1.
func Mix(stage int) map[Bucket]int {
	shares := [Stages][3]int{{60, 30, 10}, {30, 50, 20}, {10, 40, 50}}[stage-1]
	return map[Bucket]int{Easy: shares[0], Medium: shares[1], Hard: shares[2]}
}

// Draw returns a stage's rows, shuffled: size of them or, if that is 0, as many
// as there are items to learn from. An empty bucket's share goes to the others in
// proportion. A bucket that is short of its share is gone through again.
func Draw(measured []Measured, stage, size int, seed int64) (rows []Measured) {
	mix, pools, shares, usable := Mix(stage), map[Bucket][]Measured{}, map[Bucket]int{}, 0
	frequency := map[string]int{}
	for _, m := range shuffled(measured, fmt.Sprint("draw", stage, seed)) {
		if b := m.Bucket(); mix[b] > 0 {
			pools[b], shares[b] = append(pools[b], m), mix[b]
			frequency[m.Gold]++
			usable++
		}
	}
	quotas := apportion(cmp.Or(size, usable), shares)
	for _, b := range []Bucket{Easy, Medium, Hard} {
		pool := byTurns(pools[b], frequency)
		for i := range quotas[b] {
			rows = append(rows, pool[i%len(pool)])
		}
	}
	return shuffled(rows, fmt.Sprint("order", stage, seed))
}

// apportion divides n in proportion to the shares, by largest remainders.
func apportion(n int, shares map[Bucket]int) map[Bucket]int {
	total, left, quotas := 0, n, map[Bucket]int{}
	for _, share := range shares {
		total += share
	}
	buckets := slices.Sorted(maps.Keys(shares))
	for _, b := range buckets {
		quotas[b] = n * shares[b] / total
		left -= quotas[b]
	}
	slices.SortStableFunc(buckets, func(a, b Bucket) int { return cmp.Compare(n*shares[b]%total, n*shares[a]%total) })
	for _, b := range buckets[:min(left, len(buckets))] {
		quotas[b]++
	}
	return quotas
}

// byTurns orders a pool so that the labels take turns, the rarest first. Any
// start of it then holds all that it can of the rare ones.
func byTurns(pool []Measured, frequency map[string]int) (ordered []Measured) {
	queues := map[string][]Measured{}
	for _, m := range pool {
		queues[m.Gold] = append(queues[m.Gold], m)
	}
	labels := slices.SortedFunc(maps.Keys(queues), func(a, b string) int {
		return cmp.Or(cmp.Compare(frequency[a], frequency[b]), cmp.Compare(a, b))
	})
	for turn := 0; len(ordered) < len(pool); turn++ {
		for _, label := range labels {
			if turn < len(queues[label]) {
				ordered = append(ordered, queues[label][turn])
			}
		}
	}
	return ordered
}

// shuffled orders items by a hash of the key and of themselves, so that the
// order in which they came has no say. Each repeat has a place of its own.
func shuffled(items []Measured, key string) []Measured {
	byLot := make(map[string]Measured, len(items))
	repeats := map[[sha256.Size]byte]int{}
	for _, m := range items {
		identity := sha256.Sum256(fmt.Appendf(nil, "%q %q %v", key, m.Gold, m.Prompt))
		repeats[identity]++
		lot := sha256.Sum256(fmt.Append(identity[:], repeats[identity]))
		byLot[string(lot[:])] = m
	}
	ordered := make([]Measured, 0, len(items))
	for _, lot := range slices.Sorted(maps.Keys(byLot)) {
		ordered = append(ordered, byLot[lot])
	}
	return ordered
}

// Tasks returns a stage as rows for the judge_answer_first reward. A reference
// is always text, JSON if need be, since a loader wants one type in a column.
func Tasks(drawn []Measured) (rows []export.Task) {
	for _, m := range drawn {
		reference := m.Gold
		if !reward.Absent(m.Checkpoints) {
			reference = string(jsonx.Append(nil, map[string]any{"label": m.Gold, "checkpoints": m.Checkpoints}))
		}
		rows = append(rows, export.Task{ID: m.ID, Prompt: m.Prompt, Reference: reference})
	}
	return rows
}

// Traces returns a right trace of each item that has one, solved ones included.
func Traces(measured []Measured) (rows []export.SFT) {
	for _, m := range measured {
		if m.Right > 0 {
			rows = append(rows, export.SFT{ID: m.ID, Prompt: m.Prompt, Completion: export.Said(m.Trace)})
		}
	}
	return rows
}

// A Doubt is an item that the judge never gets right, often because its label is wrong.
type Doubt struct {
	ID       string        `json:"id"`
	Prompt   []export.Turn `json:"prompt"`
	Response string        `json:"response"`
	Gold     string        `json:"gold"`
	Said     []string      `json:"said"`
}

// Doubts returns the items for a person to review.
func Doubts(measured []Measured) (rows []Doubt) {
	for _, m := range measured {
		if m.Bucket() == Review {
			question, _ := export.Turns(m.Group.Prompt)
			rows = append(rows, Doubt{m.ID, question, m.Response, m.Gold, m.Said})
		}
	}
	return rows
}
