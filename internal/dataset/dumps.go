package dataset

import (
	"bytes"
	"maps"
	"slices"
	"strings"
)

// recogniseDumps marks the plans whose columns are those of a trainer's dump.
func (p *plan) recogniseDumps() {
	has := func(keys ...string) bool {
		return !slices.ContainsFunc(keys, func(key string) bool { return !slices.Contains(p.keys, key) })
	}
	p.isVerlV1 = p.groupID.name == "uid" && has("input", "output", "gts", "score", "step")
	p.isTRL = has("step", "prompt", "completion", "advantage")
}

// verlGroupID cuts the group's id from a row key of the form uid_session_n.
func verlGroupID(uid any) any {
	key, _ := uid.(string)
	parts := strings.Split(key, "_")
	if len(parts) < 3 {
		return uid
	}
	return strings.Join(parts[:len(parts)-2], "_")
}

// runs groups consecutive rows with one key, as TRL logs them. A data set may
// repeat a prompt, so rows further apart are different groups.
type runs struct {
	key     []byte
	group   uint32
	length  int
	lengths map[int]int // how many finished runs had each length
}

func newRuns() *runs { return &runs{lengths: map[int]int{}} }

func (r *runs) groupOf(key []byte, groups *index) uint32 {
	if !bytes.Equal(key, r.key) {
		r.endRun()
		r.key, r.group = append(r.key[:0], key...), groups.fresh()
	}
	r.length++
	return r.group
}

func (r *runs) endRun() {
	if r.length > 0 {
		r.lengths[r.length]++
	}
	r.length = 0
}

// groupSize returns the size that all groups have, or 0 if there are no runs.
// A longer run is a prompt drawn twice running. Where lost rows leave runs
// that the shortest does not divide, the commonest length is the best guess.
func (r *runs) groupSize() int {
	r.endRun()
	lengths := slices.Sorted(maps.Keys(r.lengths))
	if len(lengths) == 0 {
		return 0
	}
	if shortest := lengths[0]; shortest > 1 && !slices.ContainsFunc(lengths, func(n int) bool { return n%shortest != 0 }) {
		return shortest
	}
	commonest := lengths[0]
	for _, n := range lengths {
		if r.lengths[n] > r.lengths[commonest] || commonest == 1 && r.lengths[n] == r.lengths[1] {
			commonest = n
		}
	}
	return commonest
}
