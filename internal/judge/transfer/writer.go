package transfer

import (
	"context"
	_ "embed" // for the prompts
	"errors"
	"fmt"
	"strings"

	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
)

var (
	//go:embed writer.txt
	writerInstructions string
	//go:embed tags.txt
	tagsForm string
)

// taggedPrompt asks for a judgement in the form that [Parse] reads. It alters
// such tags in the responses, so that a writer that quotes one does not give its verdict.
func taggedPrompt(instructions judge.Prompt, p Pair) judge.Prompt {
	for i, response := range p.Responses {
		p.Responses[i] = untagged(response)
	}
	return p.after(instructions).Say(strings.TrimSpace(tagsForm))
}

// untagged alters the tags of a judgement in a text, and leaves them legible.
func untagged(text string) string {
	return anyTag().ReplaceAllStringFunc(text, func(tag string) string { return "‹" + tag[1:] })
}

// A writer asks a generative judge for its judgement.
type writer struct {
	instructions judge.Prompt
	// model, if not nil, stands in for each juror's own.
	model *llm.Model
	// schema is nil for a writer that replies in tags.
	schema *llm.Schema
}

const maxCriteria = 10

func writerSchema() *llm.Schema {
	var weights []string
	for percent := 5; percent <= 100; percent += 5 {
		weights = append(weights, fmt.Sprint(percent, "%"))
	}
	return llm.Object(
		llm.Field("rubric", llm.Array(llm.Object(
			llm.Field("criterion", llm.Text("what to check")),
			llm.Field("weight", llm.Enum(weights...)),
		), 1, maxCriteria)),
		llm.Field("justification", llm.Text("why these criteria and weights")),
		llm.Field("comparison", llm.Text("how each response meets each criterion")),
		llm.Field("answer", llm.Enum("1", "2")),
	)
}

// ask returns a judgement with a rubric and a verdict. Its error is for [judge.Missing].
func (w writer) ask(ctx context.Context, j judge.Juror, p Pair) (Judgement, error) {
	if w.model != nil {
		j.Model = w.model
	}
	if w.schema == nil {
		return llm.Ask(ctx, j.Model, j.Request(taggedPrompt(w.instructions, p), nil), readTags)
	}
	filled, err := judge.Ask(ctx, j, p.after(w.instructions), w.schema, func(f *form) error {
		if f.judgement().Rubric == "" {
			return errors.New("its rubric has no criteria")
		}
		return nil
	})
	return filled.judgement(), err
}

func readTags(reply *llm.Reply) (Judgement, error) {
	switch found := Parse(reply.Text); {
	case found.Rubric == "":
		return found, errors.New("it has no criteria between <rubric> and </rubric>")
	case found.Verdict == 0 || strings.Count(reply.Text, "<answer>") > 1:
		return found, errors.New("it needs exactly one <answer> block, which holds 1 or 2 and nothing else")
	default:
		return found, nil
	}
}

// A form is a judgement in JSON.
type form struct {
	Rubric             []struct{ Criterion, Weight string }
	Comparison, Answer string
}

func (f *form) judgement() Judgement {
	var lines []string
	for _, c := range f.Rubric {
		if criterion := criteriaOnly(c.Criterion); criterion != "" {
			lines = append(lines, fmt.Sprintf("- %s (%s)", criterion, c.Weight))
		}
	}
	return Judgement{strings.Join(lines, "\n"), f.Comparison, position(f.Answer)}
}
