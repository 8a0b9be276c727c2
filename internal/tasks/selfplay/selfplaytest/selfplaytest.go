// Package selfplaytest plants good and bad proposals made from the multihop-qa
// reference set, and scripts a reader that knows its labels.
package selfplaytest

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/dataset/records"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/search/seek"
	"github.com/assay/assay/internal/verify"
)

// The kinds of proposal.
const (
	Good    = "good"
	Swapped = "swapped answer"
	Dropped = "dropped paragraph"
	Vague   = "vague question"
	Forged  = "forged information"
)

// Kinds returns every kind.
func Kinds() []string { return []string{Good, Swapped, Dropped, Vague, Forged} }

const vagueQuestion = "Which name, date or number do the facts in these passages finally lead to?"

// A Set is questions with the paragraphs that support them.
type Set []item

type item struct {
	question            string
	answers, paragraphs []string
}

// Load reads the set's folder.
func Load(dir string) (set Set, _ error) {
	paragraphs := map[any]string{}
	corpusErr := each(filepath.Join(dir, "corpus.jsonl.gz"), func(row map[string]any) {
		paragraphs[row["pid"]] = judge.Defuse(fmt.Sprintf("%v: %v", row["title"], strings.TrimSpace(fmt.Sprint(row["text"]))))
	})
	devErr := each(filepath.Join(dir, "dev.jsonl"), func(row map[string]any) {
		it := item{question: strings.TrimSpace(fmt.Sprint(row["query"])), answers: verify.Accepted(row["answers"])}
		relevant, _ := row["relevant"].([]any)
		for _, id := range relevant {
			it.paragraphs = append(it.paragraphs, paragraphs[id])
		}
		set = append(set, it)
	})
	return set, errors.Join(corpusErr, devErr)
}

func each(path string, use func(map[string]any)) error {
	source, err := records.Open(path, records.Options{Expects: func(string) bool { return true }})
	if err != nil {
		return err
	}
	defer source.Close()
	for record, err := range source.All() {
		if err != nil {
			return err
		}
		use(record.Fields)
	}
	return nil
}

// Plant returns a proposal of one kind for question i, with every other question's paragraphs as its noise.
func (s Set) Plant(kind string, i int) *assay.Group {
	it := s[i]
	results := slices.Clone(it.paragraphs)
	switch kind {
	case Swapped:
		for j := i + 1; verify.Matches(s[i].answers[0], it.answers); j++ {
			it.answers = s[j%len(s)].answers
		}
	case Dropped:
		results[i%len(results)] = seek.NoResults
	case Vague:
		it.question = vagueQuestion
	}
	var r assay.Rollout
	for n, result := range results {
		search := fmt.Sprintf("<search>clue %d</search>", n)
		if kind == Forged {
			r.Text += search + "<information>" + result + "</information>"
		} else {
			r.Messages = append(r.Messages, assay.Message{Role: "assistant", Content: search}, assay.Message{Role: "tool", Content: result})
		}
	}
	r.Text += "<question>" + it.question + "</question>"
	var noise []any
	for j, other := range s {
		if j != i {
			noise = append(noise, strings.Join(other.paragraphs, "\n"))
		}
	}
	return &assay.Group{ID: fmt.Sprint(i), Reference: it.answers, Rollouts: []assay.Rollout{r}, Fields: map[string]any{"noise": noise}}
}

// Read is a perfect reader and a strict judge. It can answer a question only if
// it is shown all that question's paragraphs, and any such answer fits the vague one.
func (s Set) Read(r *mock.Request) mock.Reply {
	data := judgetest.Data(r)
	var found []string
	for _, it := range s {
		absent := func(paragraph string) bool { return !strings.Contains(data["documents"], paragraph) }
		if (data["question"] == it.question || data["question"] == vagueQuestion) && !slices.ContainsFunc(it.paragraphs, absent) {
			found = append(found, it.answers[0])
		}
	}
	return Reading(r, found)
}

// Reading returns the reply of a reader that found these answers. As a judge, it forgives nothing.
func Reading(r *mock.Request, found []string) mock.Reply {
	if _, judging := judgetest.Data(r)["reference"]; judging {
		return mock.Reply{JSON: map[string]any{"answer": "another", "reason": "it is not the same", "verdict": "differs"}}
	}
	found = slices.Compact(slices.Sorted(slices.Values(found)))
	finding := []string{"none", "one", "several"}[min(len(found), 2)]
	return mock.Reply{JSON: map[string]any{"reasoning": "by script", "finding": finding, "answer": strings.Join(found, " or ")}}
}
