package engine

import (
	"github.com/assay/assay"
	"github.com/assay/assay/advantage"
	"github.com/assay/assay/internal/weighting"
)

// batches keeps one batch for each step, and one for groups without a step.
type batches struct {
	engine   *Engine
	stepless *batch // nil until it has a group
	byStep   map[int64]*batch

	// Once adaptive weights are settled, latest is the last batch's, and overtaken
	// counts the steps that found the weights already moved by other rollouts.
	latest    *assay.Weighting
	overtaken int
}

// A batch is the groups that are estimated together.
type batch struct {
	*advantage.Batch
	// Under adaptive weights, seen gathers the factors from which weighting is settled.
	seen      *weighting.Batch
	weighting *assay.Weighting
}

func (e *Engine) newBatches() *batches {
	return &batches{engine: e, byStep: map[int64]*batch{}}
}

func (b *batches) of(step *int64) *batch {
	if step == nil {
		if b.stepless == nil {
			b.stepless = &batch{Batch: b.engine.estimator.NewBatch()}
		}
		return b.stepless
	}
	if b.byStep[*step] == nil {
		b.byStep[*step] = &batch{Batch: b.engine.estimator.NewBatch()}
	}
	return b.byStep[*step]
}
