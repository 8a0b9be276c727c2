package selfplay

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/assay/assay/internal/limittest"
)

func written(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "rows")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestStatedLimits(t *testing.T) {
	read := func(format string, value any) error {
		_, rejected, err := ReadTargets(written(t, fmt.Sprintf(format, value)))
		if len(rejected) > 0 {
			return errors.New(rejected[0])
		}
		return err
	}
	limittest.Hold(t, 1000, "limit of 1000 bytes", func(n int) error { return read(`{"answer": %q}`, strings.Repeat("x", n)) })
	limittest.Hold(t, 20, "from 1 to 20", func(n int) error { return read(`{"answer": "x", "searches": %d}`, n) })
	limittest.Hold(t, 16, "at most 16", func(n int) error {
		return read(`{"answer": "x", "examples": [%s"Why?"]}`, strings.Repeat(`"Why?",`, n-1))
	})
}

func FuzzTargets(f *testing.F) {
	f.Add("ID,Answer,searches,examples\n2,Kell,3,\"['Who?']\"\n,\"['a', 'b']\",,\n2,again,,\n")
	f.Add(`{"answers": ["Kell", 7], "searches": 2.0}` + "\n" + `{"id": 1, "target": " ", "searches": NaN}`)
	f.Fuzz(func(t *testing.T, text string) {
		targets, _, _ := ReadTargets(written(t, text))
		ids := map[string]bool{"": true}
		for _, target := range targets {
			if ids[target.ID] || target.Searches < 1 || strings.Count(target.task(), "\n") != 1+len(target.Examples) {
				t.Errorf("got %+v", target)
			}
			ids[target.ID] = true
		}
	})
}

// What is read from a pool is read the same once it has been written back.
func FuzzPool(f *testing.F) {
	f.Add(`{"step": 3, "question": "Where?", "answers": ["Kell", "the Kell"], "solved": 0.4}`)
	f.Add("step,question,answers,solved\n1,Where?,Kell,1\n")
	f.Add(`{"step": 1e300, "question": "", "answers": [], "solved": NaN}`)
	f.Fuzz(func(t *testing.T, text string) {
		pool, err := ReadPool(written(t, text))
		if err != nil || len(pool) == 0 {
			return
		}
		encoded, err := json.Marshal(pool)
		if err != nil {
			t.Fatal(err)
		}
		if again, err := ReadPool(written(t, string(encoded))); err != nil || !reflect.DeepEqual(again, pool) {
			t.Errorf("%+v came back as %+v, %v", pool, again, err)
		}
	})
}
