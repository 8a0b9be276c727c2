package engine

import (
	"context"
	"sort"
	"sync"
)

// States keeps adaptive weights by run and step. If the [Cache] implements it,
// they survive a restart and are shared between processes. Otherwise, or if its
// methods return [errors.ErrUnsupported], they last as long as the engine.
// Calls may overlap.
type States interface {
	// State returns the run's state with the greatest step up to this one, or nil.
	State(ctx context.Context, run string, step int64) ([]byte, error)
	// AdvanceState does nothing if the run has a state at this step or a later
	// one. Otherwise it stores what next makes of the run's latest state, which
	// may be nil. It is atomic, and may call next more than once.
	AdvanceState(ctx context.Context, run string, step int64, next func(latest []byte) ([]byte, error)) error
}

// memoryStates is the engine's own [States]. The zero value is ready.
type memoryStates struct {
	mu   sync.Mutex
	runs map[string][]stepState // in order of step
}

type stepState struct {
	step  int64
	state []byte
}

func (m *memoryStates) State(_ context.Context, run string, step int64) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	states := m.runs[run]
	if n := sort.Search(len(states), func(i int) bool { return states[i].step > step }); n > 0 {
		return states[n-1].state, nil
	}
	return nil, nil
}

func (m *memoryStates) AdvanceState(_ context.Context, run string, step int64, next func([]byte) ([]byte, error)) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	var latest stepState
	if states := m.runs[run]; len(states) > 0 {
		if latest = states[len(states)-1]; latest.step >= step {
			return nil
		}
	}
	state, err := next(latest.state)
	if err != nil {
		return err
	}
	if m.runs == nil {
		m.runs = map[string][]stepState{}
	}
	m.runs[run] = append(m.runs[run], stepState{step, state})
	return nil
}
