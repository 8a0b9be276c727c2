package engine

import (
	"context"
	"sort"
	"sync"
)

// States keeps adaptive weights by run and step. The public package has its contract.
type States interface {
	State(ctx context.Context, run string, step int64) ([]byte, error)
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
