package relevance

// This file holds the judge's calls, each with its prompt and the form of its
// reply. They are exported for those who make training data of them.

import (
	"context"
	_ "embed" // for the prompts
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
)

// maxGrade is the best grade. The worst is 0.
const maxGrade = 3

var (
	//go:embed prompts/summary.txt
	summaryInstructions string
	//go:embed prompts/frame.txt
	frameInstructions string
	//go:embed prompts/grade.txt
	gradeInstructions string
)

// A Frame is what a query needs, worked out without the document.
type Frame struct {
	Intent      string `json:"intent"`
	AnswerType  string `json:"answer_type"`
	Scope       string `json:"scope"`
	Elements    string `json:"elements"`
	Constraints string `json:"constraints"`
	Knowledge   string `json:"knowledge"`
}

// An Analysis is how a document meets a frame.
type Analysis struct {
	Intent   string `json:"intent"`
	Entities string `json:"entities"`
	Coverage string `json:"coverage"`
	Density  string `json:"density"`
}

// A Judgement is both stages. Its JSON is what a student learns to write.
type Judgement struct {
	Frame    Frame    `json:"frame"`
	Analysis Analysis `json:"analysis"`
	Grade    int      `json:"grade"`
}

// String returns the judgement as a reply to [StudentRequest].
func (j Judgement) String() string { return encode(j) }

// encode writes JSON as a model would, without escapes for HTML.
func encode(v any) string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // strings and whole numbers always encode
	return strings.TrimSpace(b.String())
}

func frameSchema() *llm.Schema {
	return llm.Object(
		llm.Field("intent", llm.Text("what the searcher wants")),
		llm.Field("answer_type", llm.Text("the type of answer expected")),
		llm.Field("scope", llm.Text("the objects in scope, with their other names")),
		llm.Field("elements", llm.Text("the least that an answer must hold")),
		llm.Field("constraints", llm.Text("what must not be broken")),
		llm.Field("knowledge", llm.Text("a short digest of the facts needed")),
	)
}

func analysisField() llm.Property {
	return llm.Field("analysis", llm.Object(
		llm.Field("intent", llm.Text("whether the intent is met")),
		llm.Field("entities", llm.Text("whether the entities are the right ones")),
		llm.Field("coverage", llm.Text("which minimal elements are covered")),
		llm.Field("density", llm.Text("how much of the document is useful")),
	))
}

func gradeField() llm.Property { return llm.Field("grade", llm.Range(0, maxGrade)) }

func studentSchema() *llm.Schema {
	return llm.Object(llm.Field("frame", frameSchema()), analysisField(), gradeField())
}

// SummaryPrompt asks for the document that best answers a group's query.
// Without passages, it is the prompt of the paper's first phase of training.
func SummaryPrompt(query *assay.Group, passages []string) judge.Prompt {
	p := judge.NewPrompt(summaryInstructions).QuestionText(query)
	for i, passage := range passages {
		p = p.Data(fmt.Sprint("passage ", i+1), passage)
	}
	return p
}

// Summarise has a juror condense passages into the document that best answers the query.
func Summarise(ctx context.Context, j judge.Juror, query *assay.Group, passages []string) (string, error) {
	type reply struct{ Summary string }
	schema := llm.Object(llm.Field("summary", llm.Text("one compact document")))
	said, err := judge.Ask(ctx, j, SummaryPrompt(query, passages), schema, func(r *reply) error {
		if strings.TrimSpace(r.Summary) == "" {
			return errors.New("its summary is empty")
		}
		return nil
	})
	return strings.TrimSpace(said.Summary), err
}

// Ground is the first stage: a frame from the query and its summary, which may be "".
func Ground(ctx context.Context, j judge.Juror, query *assay.Group, summary string) (Frame, error) {
	p := judge.NewPrompt(frameInstructions).QuestionText(query)
	if summary != "" {
		p = p.Data("background", summary)
	}
	return judge.Ask[Frame](ctx, j, p, frameSchema(), nil)
}

func framed(query *assay.Group, frame Frame, document string) judge.Prompt {
	return judge.NewPrompt(gradeInstructions).QuestionText(query).Data("frame", encode(frame)).Data("document", document)
}

// Assess is the second stage: an analysis of a document, and then its grade.
func Assess(ctx context.Context, j judge.Juror, query *assay.Group, frame Frame, document string) (Judgement, error) {
	said, err := judge.Ask[Judgement](ctx, j, framed(query, frame, document), llm.Object(analysisField(), gradeField()), nil)
	said.Frame = frame
	return said, err
}

// Justify has a juror write the analysis that would lead to a given grade, for
// the preference pairs of the paper's third phase.
func Justify(ctx context.Context, j judge.Juror, query *assay.Group, frame Frame, document string, grade int) (Judgement, error) {
	p := framed(query, frame, document).Say(fmt.Sprintf("Write the analysis of a grader who gives this document %d. Do not say that the grade was given to you.", grade))
	said, err := judge.Ask[Judgement](ctx, j, p, llm.Object(analysisField()), nil)
	said.Frame, said.Grade = frame, grade
	return said, err
}

// Neighbours returns the wrong grades next to a true one. The ends have one each.
func Neighbours(grade int) (grades []int) {
	for _, next := range []int{grade - 1, grade + 1} {
		if next >= 0 && next <= maxGrade {
			grades = append(grades, next)
		}
	}
	return grades
}

func studentPrompt(query *assay.Group, document string) judge.Prompt {
	return judge.NewPrompt(gradeInstructions, "No frame is given. First write it yourself, from the query and what you know, without regard to the document.").
		QuestionText(query).Data("document", document)
}

// StudentRequest is what a trained judge is asked: both stages in one call, from
// the query and the document alone. Train on its messages.
func StudentRequest(query *assay.Group, document string) llm.Request {
	return judge.Sole(nil).Request(studentPrompt(query, document), studentSchema())
}
