package distill

import (
	"context"
	"fmt"
	"math/bits"
	"slices"

	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/skill/patch"
)

// spareLevels is how much deeper than a binary tree failures may make the merge.
const spareLevels = 5

// mergeAll merges consecutive patches, level by level, until one is left. A
// group that fails passes on as it is. If merging can get no further, all that
// remain are put together, for the conflict checks to sort out.
func (e *evolution) mergeAll(ctx context.Context, patches []patch.Patch) ([]patch.Edit, error) {
	e.Levels = append(e.Levels, patches)
	batch := e.Batch
	if batch == 0 {
		batch = 32
	}
	for deepest := bits.Len(uint(len(patches))) + spareLevels; len(patches) > 1 && batch > 1 && len(e.Levels) <= deepest; {
		groups := e.group(patches, batch)
		steps, err := each(ctx, e.Distiller, fmt.Sprintf("%sMerging, level %d", e.title, len(e.Levels)), len(groups), func(ctx context.Context, i int) (step, error) {
			return e.merge(ctx, groups[i])
		})
		if err != nil {
			return nil, err
		}
		merged := e.record(steps...)
		// The same groups would fail in the same way.
		if len(merged) > (len(patches)+len(groups))/2 {
			batch = min(batch, len(patches)) / 2
		}
		patches, e.Levels = merged, append(e.Levels, merged)
	}
	return distinct(patches), nil
}

// group cuts patches into runs of at most batch. Where the model's context is
// stated, a run of more than two also has to fit in half the room.
func (e *evolution) group(patches []patch.Patch, batch int) (groups [][]patch.Patch) {
	from, tokens := 0, 0
	for i, p := range patches {
		size := 0
		for _, edit := range p.Edits {
			size += reward.EstimateTokens(describe(edit)) + 20
		}
		if i-from == batch || i-from >= 2 && e.Model.Context() > 0 && tokens+size > e.asker.room()/2 {
			groups, from, tokens = append(groups, patches[from:i]), i, 0
		}
		tokens += size
	}
	return append(groups, patches[from:])
}

// distinct returns the patches' edits, with identical ones as one.
func distinct(patches []patch.Patch) (edits []patch.Edit) {
	places := map[[5]string]int{}
	for _, p := range patches {
		for _, e := range p.Edits {
			key := [5]string{e.File, string(e.Op), e.Section, e.Target, e.Content}
			if at, seen := places[key]; seen {
				edits[at].Sources = union(edits[at].Sources, e.Sources)
			} else {
				places[key], edits = len(edits), append(edits, e)
			}
		}
	}
	return edits
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// merge makes one patch of a group. The model says which edits each of its own
// stands for, and code adds up their sources: it never sees or writes an id.
func (e *evolution) merge(ctx context.Context, group []patch.Patch) (s step, err error) {
	if len(group) == 1 {
		return step{patches: group}, nil
	}
	edits := distinct(group)
	type reply struct {
		Reasoning string
		Edits     []struct {
			patch.Edit
			From []int
		}
	}
	schema := patch.Schema(len(edits), llm.Field("from", llm.Array(llm.Range(1, len(edits)), 1, len(edits))))
	r, err := fitting(ctx, e.asker, func(ctx context.Context, room int) (reply, error) {
		p := showSkill(editor("merge"), e.start, room/2)
		for i, edit := range edits {
			p = p.Data(fmt.Sprintf("edit %d", i+1), fmt.Sprintf("support: %d\n%s", len(edit.Sources), describe(edit)))
		}
		return judge.Ask[reply](ctx, e.asker.Juror, p, schema, nil)
	})
	if err != nil {
		s.patches = group
		err = s.fail(fmt.Sprintf("merging %d patches", len(group)), err)
		return s, err
	}
	merged, cited := patch.Patch{Reasoning: r.Reasoning}, make([]bool, len(edits))
	for _, edit := range r.Edits {
		for _, n := range edit.From {
			edit.Sources, cited[n-1] = union(edit.Sources, edits[n-1].Sources), true
		}
		merged.Edits = append(merged.Edits, rearm(edit.Edit))
	}
	for i, edit := range edits {
		if !cited[i] {
			s.withheld = append(s.withheld, patch.Withheld{Edit: edit, Reason: LeftOut})
		}
	}
	s.patches = []patch.Patch{merged}
	return s, nil
}
