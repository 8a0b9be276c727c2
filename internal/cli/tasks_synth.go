package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/tasks/synth"
)

type tasksSynthCommand struct {
	Triples     string `arg:"" reads:"-" help:"The graph: rows of subject, relation and object, in any format that \"assay score\" reads; - is standard input."`
	Output      string `short:"o" required:"" placeholder:"DIR" help:"Write train.jsonl, test.jsonl and dropped.jsonl here."`
	Count       int    `default:"500" placeholder:"N" range:"1..100000" help:"How many questions to start; fewer are kept."`
	holdoutFlag `set:"holdout=0.2"`
	Readers     []string `placeholder:"MODEL" help:"The recipe's models that verify each question. Without any, --model is asked twice."`
	Templates   bool     `help:"Word the questions by template, and use models only to check them."`
	searchFlags
	seedFlag
	jsonFlag
	modelFlag
	workshopFlags
}

func (*tasksSynthCommand) Help() string {
	return `Each question is a chain of clues with one answer in the graph. With --search it gains hops from passages, and must need more than one search. With --recipe, models reword and check it; without, none is asked. The report gives each phase's yield, and what was skipped.

Examples:

  assay tasks synth triples.csv -o questions
  assay tasks synth triples.csv --search corpus.jsonl -r models.yaml --model large --readers large,other -o questions`
}

func (c *tasksSynthCommand) Run(ctx context.Context, w *workshop) error {
	if c.Recipe == "" && (c.Model != "" || len(c.Readers) > 0) {
		return usagef("--model and --readers name a recipe's models; give --recipe too")
	}
	if c.Recipe == "" && c.Search == "" {
		c.Store = "none"
	}
	o := synth.Options{Count: c.Count, Seed: uint64(c.Seed), TopK: c.TopK, Stage: w.stage}
	if err := c.cast(w, &o); err != nil {
		return err
	}
	var report synthReport
	graph, err := c.read(ctx, w, &report)
	if err != nil {
		return err
	}
	if o.Searcher, err = c.searcher(ctx, w); err != nil {
		return err
	}
	files, err := createFolder(c.Output, []string{"train.jsonl", "test.jsonl", "dropped.jsonl"}, c.Triples, c.Search)
	defer files.discard()
	if err != nil {
		return err
	}
	var tasks []*synth.Task
	if err := w.run(ctx, func() (err error) {
		tasks, report.Phases, err = synth.Run(ctx, graph, o)
		return err
	}); err != nil {
		return err
	}
	for _, t := range tasks {
		if err := writeJSONLine(files[report.place(t, c.Holdout)], t); err != nil {
			return err
		}
	}
	return files.deliver(&report, c.JSON, len(report.Missing)+len(report.Rejected) > 0)
}

// cast gives the recipe's models their parts.
func (c *tasksSynthCommand) cast(w *workshop, o *synth.Options) (err error) {
	if c.Recipe == "" {
		return nil
	}
	if o.Checker, err = w.model("model", c.Model); err != nil {
		return err
	}
	if !c.Templates {
		o.Writer = o.Checker
	}
	if o.Readers, err = w.models("readers", c.Readers); len(c.Readers) == 0 {
		o.Readers = []*llm.Model{o.Checker}
	}
	return err
}

func (c *tasksSynthCommand) read(ctx context.Context, w *workshop, report *synthReport) (_ *synth.Graph, err error) {
	f := os.Stdin
	if c.Triples != standardStream {
		if f, err = os.Open(c.Triples); err != nil {
			return nil, err
		}
		defer f.Close()
	}
	w.stage("Reading the graph", 0)
	defer w.endStage()
	graph, rejected, err := synth.Read(ctx, f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", inputName(c.Triples), err)
	}
	for _, row := range rejected {
		report.Rejected.addRow(row)
	}
	report.Entities, report.Edges = graph.Size()
	return graph, nil
}

// A synthReport is what `assay tasks synth --json` prints.
type synthReport struct {
	Entities int           `json:"entities"`
	Edges    int           `json:"edges"`
	Phases   []synth.Yield `json:"phases"`
	Train    int           `json:"train"`
	Test     int           `json:"test"`
	Missing  failures      `json:"missing,omitempty"`
	Rejected failures      `json:"rejected,omitempty"`
}

// place counts a question, and returns the name of its file.
func (r *synthReport) place(t *synth.Task, holdout float64) string {
	switch {
	case !t.Kept():
		r.Missing.addCall("question "+t.ID, t.Error)
		return "dropped.jsonl"
	case t.HeldOut(holdout):
		r.Test++
		return "test.jsonl"
	}
	r.Train++
	return "train.jsonl"
}

func (r *synthReport) String() string {
	table := [][]string{{"phase", "in", "kept", "yield"}}
	var losses [][]string
	var notes []string
	unread := len(r.Phases[len(r.Phases)-1].Skipped) > 0
	for i, y := range r.Phases {
		name, yield := fmt.Sprint(i+1, " ", y.Phase), "-"
		if i == len(r.Phases)-1 && unread {
			yield = "skipped"
		} else if y.In > 0 {
			yield = percentage(float64(y.Kept) / float64(y.In))
		}
		table = append(table, []string{name, prose.Number(y.In), prose.Number(y.Kept), yield})
		losses = append(losses, countRows(name+": ", y.Dropped)...)
		if y.Missing > 0 {
			losses = append(losses, []string{name + ": a call failed", prose.Number(y.Missing)})
		}
		if len(y.Skipped) > 0 {
			notes = append(notes, fmt.Sprintf("phase %d skipped %s", i+1, strings.Join(y.Skipped, "; ")))
		}
	}
	if unread {
		notes = append(notes, "no model was asked, so an answer is the only one in the graph, and perhaps not in the world; give --recipe to have it read")
	}
	if len(r.Missing) > 0 {
		notes = append(notes, "run again to retry the calls that failed; the first: "+r.Missing.first())
	}
	return joinParagraphs(
		fmt.Sprintf("%s for training and %s for testing, from %s entities and %s\n",
			prose.Count(r.Train, "question"), prose.Number(r.Test), prose.Number(r.Entities), prose.Count(r.Edges, "edge")),
		aligned(table), countTable("lost", losses), listFailures("Rejected rows", r.Rejected), listNotes(notes))
}
