package store

import (
	"fmt"
	"sync"
	"testing"

	"github.com/assay/assay/internal/store/storetest"
)

func TestReplicasAdvanceEachStepOnce(t *testing.T) {
	for name, location := range map[string]func(*testing.T) string{
		"SQLite":   (*testing.T).TempDir,
		"Postgres": func(t *testing.T) string { t.Helper(); return storetest.Postgres(t).Database(t) },
	} {
		t.Run(name, func(t *testing.T) {
			ctx, at := t.Context(), location(t)
			var replicas [3]*Store
			for i := range replicas {
				s, err := Open(ctx, at)
				check(t, err)
				defer s.Close()
				replicas[i] = s
			}
			// Step 3 comes late, and step 4 twice.
			for _, step := range []int64{0, 2, 4, 3, 4} {
				var race sync.WaitGroup
				for _, s := range replicas {
					race.Go(func() {
						if err := s.AdvanceState(ctx, "run", step, func(latest []byte) ([]byte, error) { return fmt.Append(latest, step), nil }); err != nil {
							t.Error(err)
						}
					})
				}
				race.Wait()
			}
			for step, want := range []string{"0", "0", "02", "02", "024", "024"} {
				if got, err := replicas[0].State(ctx, "run", int64(step)); err != nil || string(got) != want {
					t.Errorf("step %d: got %q, %v, want %q", step, got, err, want)
				}
			}
			if got, err := replicas[0].State(ctx, "other", 9); got != nil || err != nil {
				t.Errorf("another run has the state %q, %v", got, err)
			}
		})
	}
}
