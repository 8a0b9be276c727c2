package selfplay

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/dataset/records"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/tasks/reading"
)

// A Target is an answer that wants a question.
type Target struct {
	ID string
	// Answers are the answer and then its aliases.
	Answers []string
	// Searches is how many the proposer is told to make.
	Searches int
	// Examples are questions whose style to follow.
	Examples []string
}

// The limits on a target.
const (
	maxSearches = 20
	maxExamples = 16
	maxAnswer   = 1000 // bytes
)

// task is the proposer's first message.
func (t Target) task() string {
	line := func(text string) string { return judge.Defuse(prose.OneLine(text)) }
	lines := []string{"Answer: " + line(t.Answers[0]), "Searches: " + strconv.Itoa(t.Searches)}
	for _, example := range t.Examples {
		lines = append(lines, "Sample question: "+line(example))
	}
	return strings.Join(lines, "\n")
}

// ReadTargets reads a file of targets, or standard input for "-", and says why it leaves out any row.
func ReadTargets(path string) (targets []Target, rejected []string, err error) {
	answerColumns := []string{"answer", "answers", "reference", "ground_truth", "golden_answers", "target"}
	ids := map[string]bool{}
	rejected, err = readRows(path, append([]string{"id", "searches", "examples"}, answerColumns...), func(get func(string) any) error {
		i := slices.IndexFunc(answerColumns, func(name string) bool { return get(name) != nil })
		if i < 0 {
			return errors.New("it has no answer; put one, or a list of aliases, in the column answer")
		}
		t, err := parseTarget(get, answerColumns[i])
		if err != nil {
			return err
		}
		if t.ID != "" && ids[t.ID] {
			return fmt.Errorf("id: %q is also an earlier row's", reward.Excerpt(t.ID))
		}
		targets, ids[t.ID] = append(targets, t), true
		return nil
	})
	// A row without an id takes its place in the file, marked if another row has that id.
	for i := range targets {
		if t := &targets[i]; t.ID == "" {
			for t.ID = strconv.Itoa(i + 1); ids[t.ID]; {
				t.ID += "+"
			}
		}
	}
	return targets, rejected, err
}

func parseTarget(get func(string) any, answerColumn string) (t Target, err error) {
	t.ID, _ = reward.Text(get("id"))
	t.ID, _ = reward.Whole(t.ID)
	if t.Answers, err = reading.Accepted(get(answerColumn)); err != nil {
		return t, fmt.Errorf("%s: %w", answerColumn, err)
	}
	if slices.ContainsFunc(t.Answers, func(answer string) bool { return len(answer) > maxAnswer }) {
		return t, fmt.Errorf("%s: it is over the limit of %d bytes", answerColumn, maxAnswer)
	}
	if t.Searches = 2; get("searches") != nil {
		n, ok := assay.Number(get("searches"))
		if !ok || n != math.Trunc(n) || n < 1 || n > maxSearches {
			return t, fmt.Errorf("searches: want a whole number from 1 to %d", maxSearches)
		}
		t.Searches = int(n)
	}
	var ok bool
	if t.Examples, ok = texts(reward.Structured(get("examples"))); !ok || len(t.Examples) > maxExamples {
		return t, fmt.Errorf("examples: want a list of at most %d questions", maxExamples)
	}
	return t, nil
}

// readRows shows use each row's columns, a blank one as nil, and lists the rows that it or the reader refuses.
func readRows(path string, columns []string, use func(get func(column string) any) error) (rejected []string, err error) {
	opts := records.Options{Expects: func(name string) bool {
		return slices.Contains(columns, strings.ToLower(strings.TrimSpace(name)))
	}}
	var source *records.Source
	if path == "-" {
		path = "standard input"
		source, err = records.New(os.Stdin, opts)
	} else {
		source, err = records.Open(path, opts)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	defer source.Close()
	for record, err := range source.All() {
		if _, bad := errors.AsType[*assay.RowError](err); bad {
			rejected = append(rejected, err.Error())
			continue
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if err := use(func(column string) any {
			if v, _ := assay.Field(record.Fields, column); !reward.Absent(v) {
				return v
			}
			return nil
		}); err != nil {
			rejected = append(rejected, fmt.Sprintf("line %d: %v", record.Line, err))
		}
	}
	return rejected, nil
}
