package trajectory

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/store"
)

// groupColumns mark a file as input for `assay score`.
var groupColumns = []string{"responses", "response", "completions", "completion", "outputs", "output", "generations", "generation"}

// groups reads the current file as `assay score` does. Each rollout is a trajectory.
func (im *importer) groups() error {
	r, err := dataset.Open(im.path, dataset.Options{ImagesAsWritten: true})
	if err != nil {
		return err
	}
	defer r.Close()
	n := 0
	for g, err := range r.Groups() {
		n++
		if bad, ok := errors.AsType[*assay.RowError](err); ok {
			im.reject(bad.Line, errors.New(bad.Cause+": "+bad.Detail))
			continue
		} else if err != nil {
			return err
		}
		for i := range g.Rollouts {
			im.rollout(n, g, i, labelOf(g, i))
		}
	}
	im.Notes = append(im.Notes, r.Notes()...)
	return nil
}

// rolloutID names a rollout of the nth group, which need have no id.
func rolloutID(group string, n, rollout int) string {
	return cmp.Or(group, strconv.Itoa(n)) + "#" + strconv.Itoa(rollout)
}

func (im *importer) rollout(n int, g *assay.Group, i int, outcome any) {
	if g.Rollouts[i].NoText {
		im.counts["rollouts left out, since they have no text"]++
		return
	}
	turns := g.Rollouts[i].Messages
	if len(turns) == 0 {
		turns = []assay.Message{{Role: "assistant", Content: g.Rollouts[i].Text}}
	}
	t := &Trajectory{ID: rolloutID(g.ID, n, i), Messages: slices.Concat(g.Prompt, turns)}
	if err := im.judge(t, outcome); err != nil {
		im.refuse(im.path+": "+t.ID, err) // a group may span many lines
		return
	}
	im.add(t)
}

// labelOf returns a rollout's outcome from its own columns, or from its group's.
func labelOf(g *assay.Group, i int) any {
	for _, column := range outcomeColumns {
		if v, _ := g.Rollouts[i].Field(column); v != nil {
			return v
		}
		v, _ := g.Field(column)
		if v == nil {
			v, _ = g.Field(column + "s") // such as rewards
		}
		if each := list(v); len(each) == len(g.Rollouts) {
			return each[i]
		} else if v != nil && len(g.Rollouts) == 1 {
			return v
		}
	}
	return nil
}

// ReadRun imports the rows of a stored run, with its rewards as the scores.
func ReadRun(name string, rows iter.Seq2[store.Row, error], opts Options) (*Set, error) {
	im := newImporter(opts)
	im.path = "run " + name
	n := 0
	for row, err := range rows {
		if n++; err != nil {
			return nil, err
		}
		if row.Input == nil {
			im.counts["rows stored without their input, passed over"]++
			continue
		}
		if err := im.stored(n, row); err != nil {
			im.reject(n, err)
		}
	}
	return im.done(im.path)
}

func (im *importer) stored(n int, row store.Row) error {
	input, errInput := jsonx.Parse(string(row.Input))
	result, errResult := jsonx.Parse(string(row.Line))
	if err := cmp.Or(errInput, errResult); err != nil {
		return err
	}
	g, err := assay.ParseGroup(object(input))
	if err != nil {
		return err
	}
	scored := list(object(result)["rollouts"])
	if len(scored) != len(g.Rollouts) {
		return fmt.Errorf("%d results for %d responses", len(scored), len(g.Rollouts))
	}
	for i := range g.Rollouts {
		im.rollout(n, g, i, earned(object(scored[i])))
	}
	return nil
}

// earned returns the outcome in a rollout's result. A reward that lacks one of its scores settles nothing.
func earned(result map[string]any) any {
	if result["failed_gate"] != nil {
		return false
	}
	for _, score := range object(result["scores"]) {
		if object(score)["error"] != nil {
			return nil
		}
	}
	return result["reward"]
}
