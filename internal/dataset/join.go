package dataset

import (
	"maps"
	"slices"

	"github.com/assay/assay"
)

// A joiner makes groups of rows that hold one rollout each. It also takes
// the rejected rows and whole groups among them, to keep those in order.
type joiner interface {
	// resume comes before the first add, and keeps the places of earlier rows.
	resume(backlog) error
	add(row) error
	// finish sends what is left, once every row is added.
	finish() error
	close()
}

// A backlog is the rows rejected since the last group. They were reported at
// once, before any row showed that they may be rollouts.
type backlog struct {
	count int
	rows  []row // the first few whose columns could be read
}

func (b *backlog) add(r row) {
	if b.count++; r.plan != nil && len(b.rows) < maxHeld {
		b.rows = append(b.rows, r)
	}
}

// newJoiner starts at the first row of one rollout.
func (r *Reader) newJoiner(out *output) joiner {
	if r.opts.GroupSize > 0 {
		r.progress.layout.Store(streamed)
		return &batcher{reader: r, out: out}
	}
	r.progress.layout.Store(spilled)
	return newRegrouper(r, out)
}

// A batcher joins a fixed number of consecutive rows. A rejected row keeps
// its place, so that the groups after it are not shifted.
type batcher struct {
	reader *Reader
	out    *output
	rows   []row
}

func (b *batcher) resume(lost backlog) error {
	b.rows = slices.Repeat([]row{{reported: true}}, lost.count%b.reader.opts.GroupSize)
	return nil
}

func (b *batcher) add(r row) error {
	if r.rejected == nil && !r.single {
		b.flush()
		b.out.send(b.reader.group(r))
		return nil
	}
	if b.rows = append(b.rows, r); len(b.rows) == b.reader.opts.GroupSize {
		b.flush()
	}
	return nil
}

func (b *batcher) flush() {
	b.reader.join(b.rows, "--group-size may be wrong, or the rows out of order", b.out)
	b.rows = b.rows[:0]
}

func (b *batcher) finish() error {
	if len(b.rows) > 0 {
		b.reader.notes.addf("the last group has %d of %d rows", len(b.rows), b.reader.opts.GroupSize)
	}
	b.flush()
	return nil
}

func (*batcher) close() {}

// join sends the group that rows make, in its place among the errors of the
// rows that it rejects. Each of those leaves a rollout with nothing to score,
// so that the others keep their places. advice goes to a row that is about
// another prompt.
func (r *Reader) join(rows []row, advice string, out *output) {
	for i, first := range rows {
		if first.reported {
			continue
		}
		g, err := r.startGroup(&first)
		if err != nil {
			out.send(nil, err)
			continue
		}
		insertGaps(g, 0, i)
		var errs []error
		for _, next := range rows[i+1:] {
			if err := r.addTo(g, &next, &first, advice); err != nil {
				insertGaps(g, len(g.Rollouts), 1)
				errs = append(errs, err)
			}
		}
		if err = r.checkSize(first, len(g.Rollouts)); err != nil {
			g = nil
		}
		out.send(g, err)
		for _, err := range errs {
			out.send(nil, err)
		}
		return
	}
}

// insertGaps puts n rollouts without text or rewards at a place in a group.
func insertGaps(g *assay.Group, at, n int) {
	key := responses.String()
	g.Rollouts = slices.Insert(g.Rollouts, at, slices.Repeat([]assay.Rollout{{NoText: true}}, n)...)
	g.Fields[key] = slices.Insert(g.Fields[key].([]any), at, make([]any, n)...)
}

// startGroup returns a group of the row's one rollout.
func (r *Reader) startGroup(this *row) (*assay.Group, error) {
	if this.rejected != nil {
		return nil, this.rejected
	}
	g, err := r.parse(*this, maps.Clone(this.fields), this.response())
	if err == nil {
		this.lendFields(&g.Rollouts[0])
	}
	return g, err
}

// addTo adds the row's rollout to the group that first started. The row may
// leave out the prompt, the reference and the images, but not contradict them.
func (r *Reader) addTo(g *assay.Group, this, first *row, advice string) error {
	if this.rejected != nil {
		return this.rejected
	}
	for _, of := range []role{step, prompt, reference, images} {
		if v := this.values[of]; v != nil && !same(of, v, first.values[of]) {
			return this.reject("differs from its group", "its %s is not that of line %d, the first row of the group; %s", of, first.record.Line, advice)
		}
	}
	key := responses.String()
	fields, err := r.embed(*this, map[string]any{key: this.response()})
	if err != nil {
		return err
	}
	alone, err := assay.ParseGroup(fields)
	if err != nil {
		return this.invalid(err)
	}
	this.lendFields(&alone.Rollouts[0])
	g.Rollouts = append(g.Rollouts, alone.Rollouts[0])
	g.Fields[key] = append(g.Fields[key].([]any), fields[key].([]any)[0])
	return nil
}

// response returns a list of the row's one response, in the contract's form.
func (r *row) response() []any {
	list := []any{r.values[responses]}
	for of := tokens; of < numRoles; of++ {
		if v := r.values[of]; v != nil {
			list = attach(list, of, r.column(of).name, []any{v})
		}
	}
	return list
}

// lendFields gives a rollout the columns of its row, under those of its own.
func (r *row) lendFields(rollout *assay.Rollout) {
	maps.Copy(r.fields, rollout.Fields)
	rollout.Fields = r.fields
}
