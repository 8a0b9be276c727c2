package eval

// This file is form ragtruth: answers that are labelled as hallucinated or
// not, and the precision and recall with which a recipe flags them.

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/stats"
)

// Flagging says how well hallucinated answers are picked out, by the recipe and without a model.
type Flagging struct {
	// Hallucinated is how many of the report's N answers are.
	Hallucinated int `json:"hallucinated"`
	// Detectors are the recipe, and then the baselines.
	Detectors []Detector `json:"detectors"`
}

// A Detector is one way to flag answers. One without a score counts as not flagged.
type Detector struct {
	Name string `json:"name"`
	// Precision and Recall are nil for a ranking without a threshold, and where there is nothing to divide by.
	Precision *Share `json:"precision,omitempty"`
	Recall    *Share `json:"recall,omitempty"`
	// AUROC is nil unless there are answers of both kinds.
	AUROC *float64 `json:"auroc,omitempty"`
}

// A Share is a count out of N.
type Share struct {
	Value    float64  `json:"value"`
	Count    int      `json:"count"`
	N        int      `json:"n"`
	Interval Interval `json:"interval"`
}

// isRAGTruth recognises a row by its labels.
func isRAGTruth(f map[string]any) bool {
	return has(f, "hallucinated") || has(f, "hallucination_labels") || has(f, "source_info") && has(f, "labels") ||
		slices.ContainsFunc(listedAnswers(f), func(item any) bool { answer, _ := item.(map[string]any); return has(answer, "hallucinated") })
}

func listedAnswers(f map[string]any) []any {
	answers, _ := reward.Structured(firstField(f, "answers", "responses")).([]any)
	return answers
}

// firstField returns the first of some columns that has a value.
func firstField(f map[string]any, paths ...string) any {
	for _, path := range paths {
		if v := field(f, path); !reward.Absent(v) {
			return v
		}
	}
	return nil
}

var (
	answerColumns        = []string{"text", "response", "output", "answer"}
	hallucinationColumns = []string{"hallucinated", "spans", "labels", "hallucination_labels"}
)

// readRAGTruth reads a row with a list of answers, or one that is a single answer.
func (r *row) readRAGTruth() error {
	answers := listedAnswers(r.fields)
	if len(answers) == 0 {
		answers = []any{r.fields}
	}
	for i, item := range answers {
		answer, _ := item.(map[string]any)
		at := slices.IndexFunc(answerColumns, func(name string) bool { _, ok := reward.Text(field(answer, name)); return ok })
		if at < 0 {
			return fmt.Errorf("answer %d: found no text; want an object with text and hallucinated, in a list under answers or as the row", i+1)
		}
		label, err := faithful(firstField(answer, hallucinationColumns...))
		if err != nil {
			return fmt.Errorf("hallucinated of answer %d: %w", i+1, err)
		}
		response, _ := reward.Text(field(answer, answerColumns[at]))
		r.responses, r.labels = append(r.responses, response), append(r.labels, label)
	}
	documents := firstField(r.fields, "documents", "passages", "context", "contexts", "source_info.passages", "source_info")
	if documents == nil {
		return errors.New("documents: found nothing; want text or a list under documents, passages or context")
	}
	question := firstField(r.fields, "question", "query", "source_info.question", "prompt")
	r.category = text(r.fields, "task_type", "category")
	r.fields = without(r.fields, slices.Concat(answerColumns, hallucinationColumns,
		[]string{"answers", "responses", "documents", "prompt", "question", "query", "model", "quality", "hallucination_labels_processed"})...)
	r.fields["documents"], r.fields["prompt"] = documents, question
	return nil
}

// faithful turns a flag or a list of marked spans into a label, which is 1 where there is no hallucination.
func faithful(hallucinated any) (float64, error) {
	if spans, isList := reward.Structured(hallucinated).([]any); isList {
		return stats.Indicator(len(spans) == 0), nil
	}
	x, err := parseLabel(hallucinated)
	if err != nil || x != 0 && x != 1 && !math.IsNaN(x) {
		return 0, fmt.Errorf("found %.40q, want true, false, a list of spans or null", fmt.Sprint(hallucinated))
	}
	return 1 - x, nil
}

// onlyPenalties reports whether all that a recipe adds up is faithfulness, which is never above 0.
func onlyPenalties(rewards []engine.Reward) bool {
	summed := slices.DeleteFunc(slices.Clone(rewards), func(r engine.Reward) bool { return r.Gate })
	return len(summed) > 0 && !slices.ContainsFunc(summed, func(r engine.Reward) bool { return r.Type != "faithfulness" })
}

// flagging measures the recipe and the baselines on the same answers.
func (m *measurement) flagging() *Flagging {
	answer := func(u unit) string { return responseText(&m.set.Cases[u.at].Group.Rollouts[u.nth]) }
	byReward := m.detector("recipe", func(u unit) (float64, bool) {
		s := m.run.Findings[u.at].Scores[u.nth]
		switch {
		case s.Barred:
			return math.MaxFloat64, true
		case math.IsNaN(s.Reward):
			return -math.MaxFloat64, false
		}
		return -s.Reward, !stats.Reaches(s.Reward, m.Threshold)
	})
	byNumber := m.detector("unseen number", func(u unit) (float64, bool) {
		g := m.set.Cases[u.at].Group
		flagged := hasUnseenNumber(answer(u), reward.Contents(g.Prompt)+"\n"+strings.Join(reward.Documents(field(g.Fields, "documents")), "\n"))
		return stats.Indicator(flagged), flagged
	})
	byLength := m.detector("length", func(u unit) (float64, bool) { return float64(utf8.RuneCountInString(answer(u))), false })
	byLength.Recall = nil
	always := m.detector("flag all", func(unit) (float64, bool) { return 0, true })
	return &Flagging{cmp.Or(always.Recall, new(Share)).N, []Detector{byReward, byNumber, byLength, always}}
}

// detector measures a function that says how suspect an answer is, and whether to flag it.
func (m *measurement) detector(name string, detect func(unit) (suspicion float64, flagged bool)) Detector {
	var flags, hallucinations []sample
	var points []point
	for _, u := range m.units {
		suspicion, flagged := detect(u)
		hallucinated := m.set.Cases[u.at].Labels[u.nth] == 0
		points = append(points, point{suspicion, stats.Indicator(hallucinated)})
		if flagged {
			flags = append(flags, sample{value: stats.Indicator(hallucinated), cluster: m.clusters[u.at]})
		}
		if hallucinated {
			hallucinations = append(hallucinations, sample{value: stats.Indicator(flagged), cluster: m.clusters[u.at]})
		}
	}
	d := Detector{Name: name, Precision: shareOf(flags), Recall: shareOf(hallucinations)}
	if n := len(hallucinations); n > 0 && n < len(points) {
		d.AUROC = new(areaUnderROC(points))
	}
	return d
}

func shareOf(samples []sample) *Share {
	if len(samples) == 0 {
		return nil
	}
	r := rate(samples)
	return &Share{r.Accuracy, int(math.Round(r.Accuracy * float64(r.N))), r.N, r.Interval}
}

var (
	digitRun = regexp.MustCompile(`\d+(?:[.,]\d+)*`)
	// numbering matches the number of a list's item or of a step, and citations of passages.
	numbering = regexp.MustCompile(`(?im)^[ \t]*\d+[.)]\s|\bstep \d+|\[\d+\]|\b(?:passage|document)s? ?\d+(?:(?:,? and|,? or|,| &) \d\b)*`)
)

// hasUnseenNumber reports whether an answer states a number that its sources do not.
func hasUnseenNumber(answer, sources string) bool {
	figures := func(text string) []string { return digitRun.FindAllString(strings.ReplaceAll(text, ",", ""), -1) }
	seen := map[string]bool{}
	for _, x := range figures(sources) {
		seen[x] = true
	}
	return slices.ContainsFunc(figures(numbering.ReplaceAllString(answer, " ")), func(x string) bool { return !seen[x] })
}
