package eval

// This file reads the rows of published benchmarks.

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
)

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
