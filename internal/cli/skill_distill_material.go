package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/assay/assay/internal/agent"
	"github.com/assay/assay/internal/agent/workspace"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/skill"
	"github.com/assay/assay/internal/skill/distill"
	"github.com/assay/assay/internal/trajectory"
)

// programTime is what one of the agent's programs may take.
const programTime = 2 * time.Minute

// distilMaterial is what a distillation learns from, and what it chooses on.
type distilMaterial struct {
	*skillDistillCommand
	episodes    []distill.Episode
	learn, held []*distill.Task
	rejected    failures
	harness     distill.Harness
	engine      *engine.Engine
}

func (m *distilMaterial) read(ctx context.Context, w *workshop, d *distill.Distiller) error {
	if len(m.Traces) == 0 && m.FromRun == "" && m.Tasks == "" {
		return usagef("there is nothing to learn from; give --traces, --from-run, --tasks or --pairs")
	}
	if len(m.Traces) > 0 || m.FromRun != "" {
		set, err := m.readTraces(ctx)
		if err != nil {
			return err
		}
		printNotes(set.Notes...)
		for _, t := range set.Trajectories {
			m.episodes = append(m.episodes, distill.Episode{Trajectory: t})
		}
		m.rejected.addRows(set.Rejected)
	}
	if m.Tasks == "" {
		return nil
	}
	tasks, err := m.readTasks(ctx, w, d)
	if err != nil {
		return err
	}
	if len(m.episodes) == 0 {
		m.learn, m.held = distill.HoldOut(tasks, m.Holdout, m.Seed)
		return nil
	}
	if m.held = distill.Unseen(tasks, m.episodes); len(m.held) < len(tasks) {
		printNotes(prose.Count(len(tasks)-len(m.held), "task") + " left out of the comparison, since a trace has the same prompt")
	}
	return nil
}

func (m *distilMaterial) readTraces(ctx context.Context) (*trajectory.Set, error) {
	opts := trajectory.Options{Outcomes: m.Outcomes, Threshold: m.Threshold}
	if m.FromRun == "" {
		return trajectory.Read(m.Traces, opts)
	}
	s, run, err := m.openRun(ctx, m.FromRun)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	return trajectory.ReadRun(m.FromRun, s.Rows(ctx, run), opts)
}

// readTasks also builds the harness, since the recipe has a say in how a task is put.
func (m *distilMaterial) readTasks(ctx context.Context, w *workshop, d *distill.Distiller) (_ []*distill.Task, err error) {
	var posers []reward.Poser
	if m.engine, err = w.engine(func(_ string, s reward.Settings) {
		if poser, ok := s.(reward.Poser); ok {
			posers = append(posers, poser)
		}
	}); err != nil {
		return nil, err
	}
	for _, r := range m.engine.Rewards() {
		if r.Groupwise {
			return nil, usagef("the reward %s compares rollouts, and a task gets one; use a recipe that scores each alone", r.Name)
		}
	}
	opts, err := m.Reading.options(m.engine.NeedsReference())
	if err != nil {
		return nil, err
	}
	tasks, rejected, err := distill.ReadTasks(ctx, m.Tasks, opts, posers)
	switch {
	case err != nil:
		return nil, err
	case len(tasks) == 0 && len(rejected) > 0:
		return nil, fmt.Errorf("no task can be used; the first: %s", rejected[0])
	case len(tasks) == 0:
		return nil, fmt.Errorf("%s holds no tasks", m.Tasks)
	}
	m.rejected.addRows(rejected)
	box, err := w.kit.Sandbox()
	m.harness = distill.Harness{
		Agent: d, Score: m.engine.Score, Threshold: m.Threshold, AlwaysPython: m.Python,
		Python: func(files map[string]string) agent.Tool { return workspace.Python(box, files, programTime) },
	}
	return tasks, err
}

func (m *distilMaterial) distil(ctx context.Context, d *distill.Distiller, start *skill.Skill) (*distill.Result, error) {
	var unscored []string
	if len(m.learn) > 0 {
		var err error
		if m.episodes, unscored, err = m.harness.Episodes(ctx, start, m.learn); err != nil {
			return nil, err
		} else if len(m.episodes) == 0 {
			return nil, fmt.Errorf("no task could be attempted and scored; the first: %s", unscored[0])
		}
	}
	result, err := d.Run(ctx, start, m.episodes, m.harness.Trial(m.held))
	if err != nil {
		return nil, err
	}
	result.Rejected, result.Unscored = m.rejected, unscored
	return result, nil
}

func (m *distilMaterial) close() {
	if m.engine != nil {
		m.engine.Close()
	}
}
