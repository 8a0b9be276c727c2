package code

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/assay/assay"
)

// A record gathers the signs that programs fail for a fault of the set-up. The
// policy could cause each of them too, so the answers stay wrong.
type record struct {
	mu        sync.Mutex
	lacking   []string // modules that programs failed to import
	languages map[string]*history
}

// A history is how one language's programs have fared.
type history struct {
	crashes    int
	firstCrash string
	anyPassed  bool
}

func (r *record) note(language string, passedAny bool, failure assay.Evidence) {
	complaint, _ := failure["error"].(string)
	r.mu.Lock()
	defer r.mu.Unlock()
	_, rest, found := strings.Cut(complaint, "No module named '")
	if name, _, _ := strings.Cut(rest, "'"); found && len(name) < 40 && len(r.lacking) < 8 && !slices.Contains(r.lacking, name) {
		r.lacking = append(r.lacking, name)
	}
	if r.languages == nil {
		r.languages = map[string]*history{}
	}
	if r.languages[language] == nil {
		r.languages[language] = new(history)
	}
	h := r.languages[language]
	if h.anyPassed = h.anyPassed || passedAny; complaint != "" {
		if h.crashes++; h.crashes == 1 {
			h.firstCrash = complaint
		}
	}
}

// Report implements [reward.Reporter].
func (s *scorer) Report() string {
	r := &s.record
	r.mu.Lock()
	defer r.mu.Unlock()
	var report strings.Builder
	fmt.Fprintf(&report, "Sandbox: %s.", s.box.Backend())
	if len(r.lacking) > 0 {
		fmt.Fprintf(&report, " Programs failed to import %s; if they may, install that for sandbox.python.", strings.Join(slices.Sorted(slices.Values(r.lacking)), ", "))
	}
	for _, language := range slices.Sorted(maps.Keys(r.languages)) {
		if h := r.languages[language]; !h.anyPassed && h.crashes > 1 {
			fmt.Fprintf(&report, " No %s program has passed any test, so check its set-up; one said: %s", language, h.firstCrash)
		}
	}
	return report.String()
}
