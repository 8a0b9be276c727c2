package server

import (
	"net/http"
	"sync"
)

// A measure is something that requests hold until they are answered.
type measure int

const (
	requests measure = iota
	rollouts
	heldBytes
	measures
)

var measureNames = [measures]struct{ unit, flag string }{
	{"requests", "--max-requests"}, {"rollouts", "--max-rollouts"}, {"bytes", "--max-held-bytes"},
}

// An admission bounds what all requests hold together. Nothing waits here: a
// request is taken or refused at once, so a flood costs no memory.
type admission struct {
	limit [measures]int

	mu   sync.Mutex
	held [measures]int
}

func newAdmission(l Limits) *admission {
	return &admission{limit: [measures]int{l.Requests, l.Rollouts, l.HeldBytes}}
}

func (a *admission) level(m measure) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.held[m]
}

// A ticket is what one request holds.
type ticket struct {
	admission *admission
	held      [measures]int
}

// take adds to the ticket, or says why it cannot.
func (t *ticket) take(m measure, n int) error {
	a, name := t.admission, measureNames[m]
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case n > a.limit[m]-t.held[m]:
		return refusef(http.StatusRequestEntityTooLarge, "the request has more than the limit of %d %s; send less, or raise %s", a.limit[m], name.unit, name.flag)
	case n > a.limit[m]-a.held[m]:
		return refusef(http.StatusTooManyRequests, "there is no room under the limit of %d %s at once; retry, or raise %s", a.limit[m], name.unit, name.flag)
	}
	a.held[m] += n
	t.held[m] += n
	return nil
}

func (t *ticket) release() {
	t.admission.mu.Lock()
	defer t.admission.mu.Unlock()
	for m, n := range t.held {
		t.admission.held[m] -= n
	}
	t.held = [measures]int{}
}
