package eval

// This file rewrites each form's rows as groups. It takes out every column
// that tells a label or its author, so that no recipe can name one.

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/dataset/records"
	"github.com/assay/assay/internal/reward"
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
	r.labels = slices.Concat(slices.Repeat([]float64{indicator(firstWins)}, len(a)), slices.Repeat([]float64{indicator(!firstWins)}, len(b)))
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

func (r *row) readJudgeBench() (err error) {
	source := text(r.fields, "source", "query_type")
	r.category = cmp.Or(judgeBenchCategory(source), source)
	if !has(r.fields, "response_A") {
		return r.readPairs()
	}
	switch label := text(r.fields, "label"); strings.ToUpper(strings.ReplaceAll(label, " ", "")) {
	case "A>B":
		_, _, err = r.sides("response_A", "response_B", true)
	case "B>A":
		_, _, err = r.sides("response_A", "response_B", false)
	default:
		return fmt.Errorf("label: found %.40q, want A>B or B>A", label)
	}
	if id := field(r.fields, "pair_id"); id != nil {
		r.fields = without(r.fields, "id")
		r.fields["id"] = id
	}
	return err
}

func judgeBenchCategory(source string) string {
	for _, c := range judgeBenchCategories {
		if strings.HasPrefix(strings.ToLower(source), c[0]) {
			return c[1]
		}
	}
	return ""
}

func (r *row) readRewardBench() error {
	r.category = text(r.fields, "subset")
	if i := slices.IndexFunc(rewardBenchSubsets, func(s string) bool { return strings.EqualFold(s, r.category) }); i >= 0 {
		r.category = rewardBenchSubsets[i]
	}
	chosen, _, err := r.chosenFirst()
	kind, _, _ := strings.Cut(text(r.fields, "id"), ":")
	switch {
	case err != nil:
		return err
	case r.category == "":
		return errors.New("subset: found nothing, want one of " + strings.Join(rewardBenchSubsets, ", "))
	case r.category == tiesSubset && kind != "ref" && kind != "tied":
		return fmt.Errorf("id: found %.40q, want ref:N or tied:N in the subset Ties", text(r.fields, "id"))
	case r.category != tiesSubset && chosen != 1:
		return fmt.Errorf("chosen: found %d responses, want 1 outside the subset Ties", chosen)
	}
	return nil
}

func (r *row) readRMBench() error {
	chosen, rejected, err := r.chosenFirst()
	if err == nil && (chosen != styles || rejected != styles) {
		err = fmt.Errorf("found %d chosen and %d rejected responses, want %d styles of each", chosen, rejected, styles)
	}
	// The files for single domains say which only in their names.
	r.category = text(r.fields, "domain", "subset")
	for _, name := range []string{text(r.fields, "domain"), filepath.Base(r.adapter.file), text(r.fields, "subset")} {
		if i := slices.IndexFunc(rmBenchDomains, func(d string) bool { return strings.HasPrefix(strings.ToLower(name), d) }); i >= 0 {
			r.category = rmBenchDomains[i]
			break
		}
	}
	return err
}

func (r *row) readPPEPreference() (err error) {
	r.category = text(r.fields, "query_type", "language")
	if !has(r.fields, "winner") {
		return r.readPairs()
	}
	switch winner := strings.ToLower(text(r.fields, "winner")); {
	case winner == "model_a":
		_, _, err = r.sides("response_1", "response_2", true)
	case winner == "model_b":
		_, _, err = r.sides("response_1", "response_2", false)
	case strings.HasPrefix(winner, "tie"):
		return skip("that people voted a tie")
	default:
		return fmt.Errorf("winner: found %.40q, want model_a, model_b or tie", winner)
	}
	r.fields = without(r.fields, "response_1", "response_2")
	return err
}

func (r *row) readPPECorrectness() error {
	r.category = cmp.Or(text(r.fields, "subset", "benchmark"), strings.TrimSuffix(r.adapter.file, filepath.Ext(r.adapter.file)))
	scores, _ := reward.Structured(field(r.fields, "scores")).([]any)
	columns := make([]string, len(scores))
	for i, score := range scores {
		columns[i] = "response_" + strconv.Itoa(i+1)
		label, err := parseLabel(score)
		if err != nil || label != 0 && label != 1 || !has(r.cells, columns[i]) {
			return fmt.Errorf("scores[%d]: want true or false, and a column %s", i, columns[i])
		}
		r.labels, r.responses = append(r.labels, label), append(r.responses, field(r.cells, columns[i]))
	}
	pairs, _ := reward.Structured(field(r.fields, "sampled_conflict_pairs")).([]any)
	for k, written := range pairs {
		var at []int
		indexes, _ := written.([]any)
		for _, index := range indexes {
			if x, ok := assay.Number(index); ok && x >= 0 && x < float64(len(scores)) && x == float64(int(x)) {
				at = append(at, int(x))
			}
		}
		if len(indexes) != 2 || len(at) != 2 || r.labels[at[0]] == r.labels[at[1]] {
			return fmt.Errorf("sampled_conflict_pairs[%d]: want two indexes from 0 into scores, one right and one wrong", k)
		}
		if r.labels[at[0]] < r.labels[at[1]] {
			slices.Reverse(at)
		}
		r.pairs = append(r.pairs, Pair{at[0], at[1]})
	}
	if len(r.pairs) == 0 {
		return errors.New("sampled_conflict_pairs: found nothing, want a list of pairs of indexes")
	}
	r.fields = without(r.fields, columns...)
	return nil
}
