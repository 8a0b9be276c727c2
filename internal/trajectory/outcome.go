package trajectory

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/stats"
)

// outcomeColumns may hold an outcome. The first that is present counts.
var outcomeColumns = []string{"outcome", "success", "passed", "resolved", "correct", "score", "reward"}

// judge sets an outcome from a word, a boolean or a score. Null and NaN leave it unknown.
func (im *importer) judge(t *Trajectory, v any) error {
	switch strings.ToLower(strings.TrimSpace(text(v))) {
	case "", "unknown", "null":
		t.Outcome = Unknown
	case "pass", "passed", "success", "true", "yes":
		t.Outcome = Pass
	case "fail", "failed", "failure", "false", "no":
		t.Outcome = Fail
	default:
		switch x, ok := assay.Number(v); {
		case !ok:
			return fmt.Errorf("the outcome is %q; want pass, fail, true, false or a number", prose.Shorten(text(v), 40))
		case math.IsNaN(x) || math.IsInf(x, 0):
			t.Outcome = Unknown
		case stats.Reaches(x, im.Threshold):
			t.Outcome = Pass
		default:
			t.Outcome = Fail
		}
	}
	return nil
}

// outcomes reads the side file, which overrides what the rows said.
func (im *importer) outcomes() error {
	im.path = im.Outcomes
	byID := map[string]*Trajectory{}
	for _, t := range im.Trajectories {
		byID[t.ID] = t
	}
	given, disputed := map[string]Outcome{}, map[string]bool{}
	set := func(id string, v any) error {
		t := byID[id]
		if t == nil {
			t = byID[id+"#0"] // a group of one may go by its own id
			if byID[id+"#1"] != nil {
				t = nil
			}
		}
		if t == nil {
			im.counts["outcomes whose id names no trajectory"]++
			return nil
		}
		if err := im.judge(t, v); err != nil {
			return err
		}
		if earlier, repeated := given[t.ID]; repeated && (earlier != t.Outcome || disputed[t.ID]) {
			t.Outcome, disputed[t.ID] = Unknown, true
			return fmt.Errorf("%q has two different outcomes, so it gets neither", id)
		}
		given[t.ID] = t.Outcome
		return nil
	}
	n, rejected := 0, len(im.Rejected)
	err := im.eachRow(slices.Concat(idColumns, outcomeColumns, []string{"rollouts"}), func(line int, row map[string]any) bool {
		n++
		var err error
		switch id := strings.TrimSpace(text(first(row, idColumns...))); {
		case row["rollouts"] != nil:
			for i, result := range list(row["rollouts"]) {
				err = errors.Join(err, set(rolloutID(id, n, i), earned(object(result))))
			}
		case id == "" && row["error"] != nil: // a row that `assay score` rejected
		case id == "" || !slices.ContainsFunc(outcomeColumns, func(column string) bool { _, ok := row[column]; return ok }):
			err = errors.New(`want "id" and "outcome"`)
		default:
			err = set(id, first(row, outcomeColumns...))
		}
		if err != nil {
			im.reject(line, err)
		}
		return true
	})
	if err != nil || len(given) > 0 {
		im.counts["trajectories that the file of outcomes does not name"] = len(im.Trajectories) - len(given)
		return err
	}
	why := im.path + ": no outcome is for any of the trajectories"
	if len(im.Rejected) > rejected {
		why = im.Rejected[rejected]
	}
	return fmt.Errorf(`%s; give rows such as {"id": %q, "outcome": "fail"}`, why, im.Trajectories[0].ID)
}
