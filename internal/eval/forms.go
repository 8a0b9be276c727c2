package eval

// This file rewrites each form's rows as groups. It takes out every column
// that tells a label or its author, so that no recipe can name one.

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/dataset/records"
	"github.com/assay/assay/internal/stats"
)

const (
	defaultLabels = "expected"
	marksColumn   = "(labels)"
	causeSkipped  = "skipped"
)

// marks are what a row says of its responses. They travel through package
// dataset in marksColumn.
type marks struct {
	line     int
	written  any // the user's labels, to be read once the rows are joined
	labels   []float64
	pairs    []Pair
	category string
	sided    []string
	sorted   bool
}

// An adapter reads one file, by the form of its first row.
type adapter struct {
	form Form
	// labels is the column that holds them, or "" if there is none.
	file, labels string
}

// Expects implements [dataset.Adapter].
func (a *adapter) Expects(column string) bool {
	return slices.Contains([]string{"chosen", "rejected", "response_a", "response_b", strings.ToLower(a.labels)}, strings.ToLower(column))
}

// Adapt implements [dataset.Adapter].
func (a *adapter) Adapt(record records.Record, fields map[string]any) (map[string]any, error) {
	if a.form == "" {
		a.form = detect(fields)
	}
	r := &row{marks: marks{line: record.Line}, adapter: a, cells: record.Fields, fields: fields}
	var err error
	if flagged, _ := parseLabel(field(fields, "label_error")); flagged == 1 {
		err = skip("marked label_error")
	} else {
		err = formats[a.form].read(r)
	}
	if why, skipped := errors.AsType[skip](err); skipped {
		return nil, &assay.RowError{Line: r.line, Cause: causeSkipped, Detail: string(why)}
	} else if err != nil {
		return nil, &assay.RowError{Line: r.line, Cause: "invalid field", Detail: err.Error()}
	}
	r.fields = without(r.fields, marksColumn)
	if a.labels != "" {
		r.fields = without(r.fields, a.labels)
	}
	if r.responses != nil {
		r.fields = without(r.fields, telling...)
		r.fields["responses"] = r.responses
		// A conversation that is already answered repeats the chosen response.
		if turns, _ := field(r.fields, "messages").([]any); isConversation(turns) && turns[len(turns)-1].(map[string]any)["role"] == "assistant" {
			r.fields = without(r.fields, "messages")
		}
	}
	r.fields[marksColumn] = new(r.marks)
	return r.fields, nil
}

// telling are the columns that give away which of a row's responses is better.
var telling = strings.Fields(`chosen rejected response_a response_b label winner scores sampled_conflict_pairs
	models model_a model_b chosen_model rejected_model model_chosen model_rejected
	additional_metadata num_correct num_incorrect total_completions`)

// A skip is why a well-formed row is not measured.
type skip string

func (s skip) Error() string { return string(s) }

var (
	// judgeBenchCategories are by the prefix of a row's source.
	judgeBenchCategories = [][2]string{{"mmlu-pro", "knowledge"}, {"livebench-reasoning", "reasoning"}, {"livebench-math", "math"}, {"livecodebench", "coding"}}
	rewardBenchSubsets   = []string{"Factuality", "Precise IF", "Math", "Safety", "Focus", tiesSubset}
	rmBenchDomains       = []string{"chat", "code", "math", "safety"}
)

const (
	tiesSubset = "Ties"
	styles     = 3 // of each side in RM-Bench
)

func detect(f map[string]any) Form {
	chosen, isList := field(f, "chosen").([]any)
	rejected, _ := field(f, "rejected").([]any)
	switch {
	case has(f, "response_A") && has(f, "response_B") && has(f, "label"):
		return JudgeBench
	case has(f, "response_1") && has(f, "winner"):
		return PPEPreference
	case has(f, "response_1") && has(f, "sampled_conflict_pairs"):
		return PPECorrectness
	case isRAGTruth(f) && !has(f, "chosen"):
		return RAGTruth
	case !has(f, "chosen") && !has(f, "rejected"):
		return Expected
	case isList && !isConversation(chosen):
		if has(f, "num_correct") || slices.Contains(rewardBenchSubsets, text(f, "subset")) && len(chosen)+len(rejected) != 2*styles {
			return RewardBench2
		}
		if len(chosen) == styles && len(rejected) == styles && text(f, "domain", "subset") != "" {
			return RMBench
		}
	case has(f, "question_id") && has(f, "query_type"):
		if has(f, "response_model") || judgeBenchCategory(text(f, "query_type")) != "" {
			return JudgeBench
		}
		return PPEPreference
	}
	return Pairs
}

// A row is one record on its way to being a group.
type row struct {
	marks
	adapter       *adapter
	cells, fields map[string]any
	responses     []any
}

// side returns the responses in a column, which may hold one.
func (r *row) side(column string) ([]any, error) {
	v := field(r.fields, column)
	list, isList := v.([]any)
	cell, isText := field(r.cells, column).(string)
	switch {
	case isList && isConversation(list):
		return []any{list}, nil
	// In a table, [1, 2] is an answer and ["a", "b"] two.
	case len(list) > 0 && (!isText || !slices.ContainsFunc(list, func(item any) bool { _, ok := item.(string); return !ok })):
		return list, nil
	case isText:
		return []any{cell}, nil
	case v == nil || isList:
		return nil, fmt.Errorf("%s: found nothing, want a response, as the file is read as %s", column, r.adapter.form)
	}
	return []any{v}, nil
}

// sides reads the responses in two columns, and gives the label 1 to one side.
// They stay in the columns' order, which the row's other lists follow.
func (r *row) sides(first, second string, firstWins bool) (inFirst, inSecond int, err error) {
	a, err := r.side(first)
	b, secondErr := r.side(second)
	r.responses = slices.Concat(a, b)
	r.labels = slices.Concat(slices.Repeat([]float64{stats.Indicator(firstWins)}, len(a)), slices.Repeat([]float64{stats.Indicator(!firstWins)}, len(b)))
	return len(a), len(b), cmp.Or(err, secondErr)
}

// chosenFirst reads the columns chosen and rejected.
func (r *row) chosenFirst() (chosen, rejected int, err error) {
	r.sorted = true
	return r.sides("chosen", "rejected", true)
}

func isConversation(list []any) bool {
	return len(list) > 0 && !slices.ContainsFunc(list, func(item any) bool {
		message, _ := item.(map[string]any)
		return message["role"] == nil && message["from"] == nil
	})
}

func (r *row) readExpected() error {
	if r.adapter.labels != "" {
		r.written = field(r.fields, r.adapter.labels)
	}
	return nil
}

// readPairs also makes rm_chosen and rm_rejected, or chosen_rm and
// rejected_rm, a column rm with a value for each response.
func (r *row) readPairs() error {
	if _, _, err := r.chosenFirst(); err != nil {
		return err
	}
	fields := without(r.fields, telling...)
	for _, key := range slices.Sorted(maps.Keys(r.fields)) {
		v, other, name := r.fields[key], "", ""
		if stem, ok := strings.CutPrefix(strings.ToLower(key), "chosen_"); ok {
			other, name = "rejected_"+stem, stem
		} else if stem, ok := strings.CutSuffix(strings.ToLower(key), "_chosen"); ok {
			other, name = stem+"_rejected", stem
		}
		if _, isNumber := assay.Number(v); name != "" {
			if fields = without(fields, key, other); (isNumber || v == nil) && !has(fields, name) {
				fields[name], r.sided = []any{v, field(r.fields, other)}, append(r.sided, name)
			}
		}
	}
	r.fields = fields
	return nil
}
