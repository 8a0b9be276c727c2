package custom

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward/rewardtest"
)

func parseGroup(t *testing.T, row string) *assay.Group {
	t.Helper()
	g := new(assay.Group)
	if err := json.Unmarshal([]byte(row), g); err != nil {
		t.Fatal(err)
	}
	return g
}

// check scores a row, and compares each value or cause with want, as in "1, no value".
func check(t *testing.T, scorer assay.Scorer, row, want string) []assay.Score {
	t.Helper()
	scores := rewardtest.Group(t, scorer, parseGroup(t, row))
	got := make([]string, len(scores))
	for i, s := range scores {
		if got[i] = s.Cause(); s.Value != nil {
			got[i] = fmt.Sprint(*s.Value)
		}
	}
	if strings.Join(got, ", ") != want {
		t.Errorf("got %q, want %s\n%+v", got, want, scores)
	}
	return scores
}

func mustContain(t *testing.T, v any, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if got := fmt.Sprint(v); !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
}
