package dataset

import (
	"slices"
	"strconv"
)

// A regrouper joins rows that may lie anywhere in the file. It spills them
// all, each under the number of its group, and then replays them by group.
type regrouper struct {
	reader *Reader
	out    *output
	spill  spill
	index  *index
	runs   *runs
	key    []byte // scratch
	rows   []row  // scratch
	// reported counts the rows, first in the spill, whose errors were sent.
	reported int

	// sawLists reports that some rows are whole groups, so that text under a
	// plural name is a mistake and not a rollout.
	sawLists bool
	// byID counts the rows that were grouped by their id, and ids their groups.
	byID, ids int
	byPrompt  bool
	alone     bool // a row had nothing to be grouped by
}

func newRegrouper(r *Reader, out *output) *regrouper {
	return &regrouper{reader: r, out: out, index: newIndex(), runs: newRuns(), sawLists: out.groups > 0}
}

func (g *regrouper) close() { g.spill.close() }

func (g *regrouper) resume(lost backlog) error {
	g.reported = len(lost.rows)
	for _, r := range lost.rows {
		if err := g.add(r); err != nil {
			return err
		}
	}
	return nil
}

// lacksID reports whether a row has an id column, but nothing in it.
func (r *row) lacksID() bool {
	return r.column(id).exists() && (r.values[id] == nil || r.values[id] == "")
}

func (g *regrouper) add(r row) error {
	if r.single && r.lacksID() {
		r.rejected = r.reject("no group id", "%s is empty; fill it in, or group by prompt with --map id=", r.column(id).name)
	}
	g.sawLists = g.sawLists || r.rejected == nil && !r.single
	return g.spill.add(g.groupOf(r), r)
}

// groupOf returns the number of the row's group. They count up from 0 in
// order of first appearance. A rejected row joins its group if it names one.
func (g *regrouper) groupOf(r row) uint32 {
	g.key = strconv.AppendUint(g.key[:0], stepKey(r.values[step]), 16)
	switch {
	case r.plan == nil, r.rejected == nil && !r.single, r.lacksID():
		return g.index.fresh()
	case r.column(id).exists():
		known := g.index.size()
		g.key = appendKey(append(g.key, 'i'), r.values[id])
		group := g.index.find(g.key)
		g.byID, g.ids = g.byID+1, g.ids+g.index.size()-known
		return group
	case r.values[prompt] == nil:
		g.alone = g.alone || r.rejected == nil
		return g.index.fresh()
	}
	g.key = appendKey(appendKey(append(g.key, 'p'), r.values[prompt]), r.values[reference])
	if r.values[images] != nil {
		g.key = appendKey(g.key, r.values[images])
	}
	if r.plan.isTRL {
		return g.runs.groupOf(g.key, g.index)
	}
	g.byPrompt = true
	return g.index.find(g.key)
}

func (g *regrouper) finish() error {
	groups := g.index.size()
	g.index = nil // its memory is wanted for scoring
	size := g.runs.groupSize()
	g.note(size)
	progress := &g.reader.progress
	progress.rows.Store(int64(g.spill.size()))
	for members := range g.spill.groups(groups) {
		n := len(members)
		if size > 0 && n%size == 0 {
			n = size
		}
		for part := range slices.Chunk(members, n) {
			if err := g.replay(part); err != nil || g.out.stopped {
				return err
			}
			progress.replayed.Add(int64(n))
		}
	}
	return nil
}

// replay sends the group of the given rows.
func (g *regrouper) replay(members []uint32) error {
	g.rows = g.rows[:0]
	for _, member := range members {
		r, err := g.reader.schema.row(g.spill.read(member))
		if err != nil {
			return err
		}
		r.reported = int(member) < g.reported
		switch {
		case r.rejected != nil:
		case !r.single:
			g.out.send(g.reader.group(r))
			continue
		case g.sawLists && r.plan.plural:
			r.rejected = r.stray()
		}
		// Checked here too, so that a wrong id column cannot load the whole file.
		if err := g.reader.checkSize(r, len(members)); err != nil {
			g.out.send(nil, err)
			return nil
		}
		g.rows = append(g.rows, r)
	}
	g.reader.join(g.rows, "the id column may not be a group id: name the right one with --map id=COLUMN, or group by prompt with --map id=", g.out)
	return nil
}

// note tells the user how the groups were found.
func (g *regrouper) note(runSize int) {
	const otherwise = "name a group id with --map id=COLUMN, or pass --group-size"
	if g.sawLists {
		return // the rows of one rollout are then strays
	}
	notes := &g.reader.notes
	if runSize > 0 {
		notes.addf("took each run of rows with one prompt as groups of %d, as TRL logs them; if that is wrong, pass --group-size", runSize)
	}
	if g.byPrompt {
		notes.addf("found no id, so grouped the rows by step, prompt and reference; if that is wrong, %s", otherwise)
	}
	if g.alone {
		notes.addf("took each row with neither id nor prompt as a group of its own; to join them, %s", otherwise)
	}
	if g.byID > 1 && g.ids == g.byID {
		notes.addf("no two rows share an id, so each is a group of its own; to join them, %s, or group by prompt with --map id=", otherwise)
	}
}
