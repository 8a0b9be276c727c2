package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/tasks/synth"
)

type tasksSynthCommand struct {
	Triples   string   `arg:"" help:"The graph: rows of subject, relation and object, in any format that assay score reads; - is standard input."`
	Output    string   `short:"o" required:"" placeholder:"DIR" help:"Write train.jsonl, test.jsonl and dropped.jsonl here."`
	Count     int      `default:"500" placeholder:"N" help:"How many questions to start; fewer are kept (default: ${default})."`
	Holdout   float64  `default:"0.2" placeholder:"SHARE" help:"The share of answers whose questions are for testing (default: ${default})."`
	Readers   []string `placeholder:"NAME" help:"The recipe's models that verify each question. Without any, --model is asked twice."`
	Templates bool     `help:"Word the questions by template, and use models only to check them."`
	Seed      uint64   `placeholder:"N" help:"The seed of every draw (default: 0)."`
	JSON      bool     `help:"Print the yields as JSON."`
	searchFlags
	workshopFlags
}

func (*tasksSynthCommand) Help() string {
	return `Each question is a chain of clues with one answer in the graph. With --search it gains hops from passages, and must need more than one search. With --recipe, models reword and check it; without, none is asked. The report gives each phase's yield, and what was skipped.

Examples:

  assay tasks synth triples.csv -o questions
  assay tasks synth triples.csv --search corpus.jsonl -r models.yaml --model large --readers large,other -o questions`
}

// maxSynthesised bounds --count, since the questions are held in memory.
const maxSynthesised = 100_000

func (c *tasksSynthCommand) Run(ctx context.Context) error {
	switch {
	case c.Count < 1 || c.Count > maxSynthesised:
		return usagef("--count must be from 1 to %s; for more, run again with another --seed", prose.Number(maxSynthesised))
	case !(c.Holdout >= 0 && c.Holdout <= 1):
		return usagef("--holdout is a share from 0 to 1, such as 0.2")
	case c.Recipe == "" && (c.Model != "" || len(c.Readers) > 0):
		return usagef("--model and --readers name a recipe's models; give --recipe too")
	}
	if c.Recipe == "" && c.Search == "" {
		c.Store = "none"
	}
	w, err := c.workshopFlags.open()
	defer w.close()
	if err != nil {
		return err
	}
	o := synth.Options{Count: c.Count, Seed: c.Seed, TopK: c.TopK, Stage: w.stage}
	if err := c.cast(w, &o); err != nil {
		return err
	}
	var report synthReport
	graph, err := c.read(ctx, w, &report)
	if err != nil {
		return err
	}
	if c.Search != "" {
		var done func()
		if o.Searcher, done, err = c.searchFlags.open(ctx, w); err != nil {
			return err
		}
		defer done()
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
	return files.deliver(&report, c.JSON, report.FirstError != "" || report.Rejected.Count > 0)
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
	for i, name := range c.Readers {
		if slices.Contains(c.Readers[:i], name) {
			return usagef("--readers: %s is listed twice", name)
		}
		m, err := w.model("readers", name)
		if err != nil {
			return err
		}
		o.Readers = append(o.Readers, m)
	}
	if o.Readers == nil {
		o.Readers = append(o.Readers, o.Checker)
	}
	return nil
}

func (c *tasksSynthCommand) read(ctx context.Context, w *workshop, report *synthReport) (_ *synth.Graph, err error) {
	f := os.Stdin
	if c.Triples != standardStream {
		if f, err = os.Open(c.Triples); errors.Is(err, fs.ErrNotExist) {
			return nil, usagef("%s: no such file; give a file of triples", c.Triples)
		} else if err != nil {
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
		report.Rejected.add(row)
	}
	report.Entities, report.Edges = graph.Size()
	return graph, nil
}

// A synthReport is what `assay tasks synth --json` prints.
type synthReport struct {
	Entities   int           `json:"entities"`
	Edges      int           `json:"edges"`
	Phases     []synth.Yield `json:"phases"`
	Train      int           `json:"train"`
	Test       int           `json:"test"`
	FirstError string        `json:"first_error,omitempty"`
	Rejected   rowsLeftOut   `json:"rejected,omitzero"`
}

// place counts a question, and returns the name of its file.
func (r *synthReport) place(t *synth.Task, holdout float64) string {
	switch {
	case !t.Kept():
		r.FirstError = cmp.Or(r.FirstError, t.Error)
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
	if r.FirstError != "" {
		notes = append(notes, "run again to retry the calls that failed; the first: "+r.FirstError)
	}
	return joinParagraphs(
		fmt.Sprintf("%s for training and %s for testing, from %s entities and %s\n",
			prose.Count(r.Train, "question"), prose.Number(r.Test), prose.Number(r.Entities), prose.Count(r.Edges, "edge")),
		aligned(table), countTable("lost", losses), listNotes(append(notes, r.Rejected.notes()...)))
}

func countRows(prefix string, counts map[string]int) (rows [][]string) {
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		rows = append(rows, []string{prefix + reason, prose.Number(counts[reason])})
	}
	return rows
}

func countTable(title string, rows [][]string) string {
	if len(rows) == 0 {
		return ""
	}
	return aligned(append([][]string{{title, "count"}}, rows...))
}

// rowsLeftOut counts the rows that could not be read.
type rowsLeftOut struct {
	Count int    `json:"count"`
	First string `json:"first"`
}

func (r *rowsLeftOut) add(err error) { r.Count, r.First = r.Count+1, cmp.Or(r.First, err.Error()) }

func (r *rowsLeftOut) notes() []string {
	if r.Count == 0 {
		return nil
	}
	return []string{prose.Count(r.Count, "row") + " rejected; the first is " + r.First}
}

// An outputFolder is files by name, each of which appears whole or not at all.
type outputFolder map[string]*output

// createFolder refuses to replace any of the inputs. Discard the result even after an error.
func createFolder(dir string, names []string, inputs ...string) (outputFolder, error) {
	files := outputFolder{}
	if dir == standardStream {
		return files, usagef("-o names a folder, for %s", strings.Join(names, ", "))
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return files, fmt.Errorf("-o names a folder: %w", err)
	}
	for _, name := range names {
		path := filepath.Join(dir, name)
		if slices.ContainsFunc(inputs, func(input string) bool { return sameFile(input, path) }) {
			return files, usagef("%s is an input, and would be overwritten; give -o another folder", path)
		}
		out, err := createOutput(path)
		if err != nil {
			return files, err
		}
		files[name] = out
	}
	return files, nil
}

func (f outputFolder) discard() {
	for _, out := range f {
		out.discard()
	}
}

// deliver commits the files, and prints the report on them.
func (f outputFolder) deliver(report fmt.Stringer, asJSON, incomplete bool) error {
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if err := f[name].commit(); err != nil {
			return err
		}
	}
	return conclude(os.Stdout, report, asJSON, incomplete)
}
