package code

import (
	"testing"
	"time"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/settings"
)

// A task with nothing to check would pay every program.
func FuzzReference(f *testing.F) {
	languages, err := readLanguages(settings.Node{})
	if err != nil {
		f.Fatal(err)
	}
	s := &scorer{Settings: &Settings{Language: python}, languages: languages}
	f.Add(`{"tests": "def check(f):\n  assert f(1)", "entry_point": "g", "prelude": "import os"}`)
	f.Add(`{"inputs": ["1"], "outputs": ["2"]}`)
	f.Add(`[{'input': '1', 'output': '2'}]`)
	f.Fuzz(func(t *testing.T, reference string) {
		task, err := s.readTask(reference)
		if err != nil {
			if cause := (assay.Score{Error: err.Error()}).Cause(); cause != reward.CauseBadReference && cause != reward.CauseNoReference {
				t.Errorf("the cause is %q", cause)
			}
		} else if len(task.checks(task.complete("def g(x): return x"), time.Second)) == 0 {
			t.Errorf("%q checks nothing", reference)
		}
	})
}
