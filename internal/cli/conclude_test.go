package cli

import (
	"encoding/json"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/replay"
	"github.com/assay/assay/internal/rubric/generate"
	"github.com/assay/assay/internal/rubric/refine"
	"github.com/assay/assay/internal/rubric/review"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/tasks/synth"
)

func TestJSONKeysAreSnakeCase(t *testing.T) {
	snake, seen := regexp.MustCompile(`^[a-z][a-z0-9]*(_[a-z0-9]+)*$`), map[reflect.Type]bool{}
	var check func(reflect.Type)
	check = func(typ reflect.Type) {
		if seen[typ] || reflect.PointerTo(typ).Implements(reflect.TypeFor[json.Marshaler]()) {
			return
		}
		switch seen[typ] = true; typ.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
			check(typ.Elem())
		case reflect.Struct:
			for field := range typ.Fields() {
				key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
				if key == "-" || !field.IsExported() && !field.Anonymous {
					continue
				}
				if check(field.Type); !snake.MatchString(key) && (key != "" || !field.Anonymous) {
					t.Errorf("%v.%s has no key in snake_case", typ, field.Name)
				}
			}
		}
	}
	for _, report := range []any{
		scoreSummary{}, runEntry{}, replay.Report{}, auditSummary{}, evalSummary{}, eval.StepReport{}, eval.Selection{}, planReport{},
		answerReport{}, branchReport{}, forecast{}, pairExport{}, selfplayReport{}, synthReport{}, synth.Task{}, exportReport{},
		runExportReport{}, targetsReport{}, curriculumReport{}, teachingReport{}, skillFindings{}, judgeResult{},
		generateReport{}, generate.Result{}, refine.Result{}, review.Proposal{}, review.Check{},
	} {
		check(reflect.TypeOf(report))
	}
}

func TestAStoredSummaryWithCapitalsIsPrintedInSnakeCase(t *testing.T) {
	var run store.Run
	run.Summary = []byte(`{"Groups":2,"Rewards":[{"Name":"Correct","Mean":0.5}]}`)
	text, err := json.Marshal(entryOf(run))
	if err != nil {
		t.Fatal(err)
	}
	wantInOutput(t, string(text), `"groups":2`, `"name":"Correct"`, `"mean":0.5`)
}
