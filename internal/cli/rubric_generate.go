package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/dataset/records"
	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/rubric/generate"
	"github.com/assay/assay/internal/slots"
)

type rubricGenerateCommand struct {
	Queries     string   `arg:"" reads:"-" help:"Rows with a question or a conversation, in any format that \"assay score\" reads; - is standard input."`
	Output      string   `short:"o" required:"" placeholder:"DIR" help:"Write rubrics.jsonl, expert.jsonl and log.jsonl here."`
	Answerers   []string `placeholder:"MODEL" help:"The models whose answers are the sources. Without any, all of the recipe's."`
	Aggregators []string `placeholder:"MODEL" help:"The models that extract facts and trace them to sources. Without any, --model."`
	Checkers    []string `placeholder:"MODEL" help:"The models that may each refute a fact. Without any, the answerers."`
	Reviewer    string   `placeholder:"MODEL" help:"The model that marks a rubric and grades answers by it. Without it, --model."`
	Rounds      int      `default:"3" placeholder:"N" range:"1..10" help:"How many tries a query gets before it goes to an expert."`
	searchFlags
	jsonFlag
	modelFlag
	workshopFlags

	Reading itemFlags `embed:"" group:"Reading the input:"`
}

func (*rubricGenerateCommand) Help() string {
	return `Each query gets a rubric from the facts that two models or a passage state, and that no checker refutes. --model writes it; without that flag, the first answerer does. rubrics.jsonl is the input with a rubric in each row, for the rubric reward. Queries that do not settle go to expert.jsonl.

Examples:

  assay rubric generate queries.jsonl -r models.yaml -o rubrics
  assay rubric generate queries.jsonl -r models.yaml --model large --search corpus.jsonl -o rubrics`
}

// queriesAtOnce bounds how many queries' answers are held in memory.
const queriesAtOnce = 128

func (c *rubricGenerateCommand) Run(ctx context.Context, w *workshop) error {
	o := generate.Options{TopK: c.TopK, Rounds: c.Rounds}
	if err := c.cast(w, &o); err != nil {
		return err
	}
	report := generateReport{Expert: map[string]int{}, dir: c.Output}
	queries, err := c.read(&report)
	if err != nil {
		return err
	}
	if o.Searcher, err = c.searcher(ctx, w); err != nil {
		return err
	}
	files, err := createFolder(c.Output, []string{"rubrics.jsonl", "expert.jsonl", "log.jsonl"}, c.Queries, c.Search)
	defer files.discard()
	if err != nil {
		return err
	}
	if err := w.run(ctx, func() error {
		step := w.stage("Writing rubrics", len(queries))
		return slots.Batches(ctx, queries, queriesAtOnce, func(ctx context.Context, q rubricQuery) (*generate.Result, error) {
			defer step()
			return generate.Rubric(ctx, q[0], o)
		}, func(q rubricQuery, result *generate.Result) error {
			report.add(reward.Query(q[0]), result)
			return q.write(files, result)
		})
	}); err != nil {
		return err
	}
	return files.deliver(&report, c.JSON, len(report.Missing)+len(report.Rejected) > 0)
}

// cast gives the recipe's models their parts.
func (c *rubricGenerateCommand) cast(w *workshop, o *generate.Options) (err error) {
	names := c.Answerers
	if len(names) == 0 {
		for _, m := range w.kit.Models() {
			names = append(names, m.Label())
		}
	}
	if len(names) == 0 {
		names = []string{c.Model} // the environment's
	}
	models := func(flag string, names []string, otherwise ...*llm.Model) ([]*llm.Model, error) {
		if len(names) == 0 {
			return otherwise, nil
		}
		return w.models(flag, names)
	}
	if o.Answerers, err = models("answerers", names); err != nil {
		return err
	}
	if len(o.Answerers) < 2 && c.Search == "" {
		return usagef("a fact needs two models or a passage behind it; give --search, or a --recipe with two models or more")
	}
	labels := map[string]string{} // by the weights that they name
	for _, m := range w.kit.Models() {
		if m.Identity == "" || !slices.Contains(o.Answerers, m.Model) {
			continue
		} else if twin, ok := labels[m.Identity]; ok {
			return usagef("%s and %s are the same model, and would count as two sources; leave one out of --answerers", twin, m.Label())
		}
		labels[m.Identity] = m.Label()
	}
	if o.Writer, err = w.model("model", cmp.Or(c.Model, o.Answerers[0].Label())); err != nil {
		return err
	}
	if o.Reviewer, err = w.model("reviewer", cmp.Or(c.Reviewer, o.Writer.Label())); err != nil {
		return err
	}
	if o.Aggregators, err = models("aggregators", c.Aggregators, o.Writer); err != nil {
		return err
	}
	o.Checkers, err = models("checkers", c.Checkers, o.Answerers...)
	return err
}

// A rubricQuery is the rows that have one prompt, and so share a rubric.
type rubricQuery []*assay.Group

// keptRow reads a row as a query, and keeps it as it was under [keptColumn].
type keptRow struct{ dataset.Unanswered }

const keptColumn = "assay row"

func (k keptRow) Adapt(record records.Record, fields map[string]any) (map[string]any, error) {
	row, err := k.Unanswered.Adapt(record, fields)
	if err == nil {
		row[keptColumn] = []any{string(jsonx.Append(nil, fields))}
	}
	return row, err
}

func (c *rubricGenerateCommand) read(report *generateReport) (queries []rubricQuery, _ error) {
	opts, err := c.Reading.options(false)
	if err != nil {
		return nil, err
	}
	opts.Adapter = keptRow{}
	groups, err := readItems(c.Queries, opts, func(g *assay.Group) error {
		if len(g.Prompt) == 0 {
			return errors.New("it has no prompt; name the column with --map prompt=COLUMN")
		}
		if last := g.Prompt[len(g.Prompt)-1]; last.Role != "user" || strings.TrimSpace(last.Content) == "" {
			return errors.New("its prompt must end with something that the user says")
		}
		return nil
	}, &report.Rejected)
	places := map[string]int{}
	for _, g := range groups {
		key := fmt.Sprintf("%q", g.Prompt)
		if _, seen := places[key]; !seen {
			places[key], queries = len(queries), append(queries, nil)
		}
		queries[places[key]] = append(queries[places[key]], g)
	}
	return queries, err
}

// write logs a query's result, and puts its rows in the file that the result calls for.
func (q rubricQuery) write(files outputFolder, r *generate.Result) error {
	if err := writeJSONLine(files["log.jsonl"], struct {
		ID string `json:"id"`
		*generate.Result
	}{q[0].ID, r}); err != nil || r.Error != "" {
		return err
	}
	file, added := "rubrics.jsonl", map[string]any{"rubric": r.Rubric, "facts": r.Facts, "baseline": r.Baseline}
	if r.Expert != "" {
		// A draft under the name rubric could be trained on by mistake.
		file, added = "expert.jsonl", map[string]any{"expert": r.Expert, "draft": r.Rubric, "faults": r.Faults, "facts": r.Facts, "dropped": r.Dropped}
	}
	encoded, err := json.Marshal(added)
	if err != nil {
		return err
	}
	columns, err := jsonx.Parse(string(encoded))
	if err != nil {
		return err
	}
	for _, g := range q {
		kept, err := jsonx.Parse(g.Fields[keptColumn].([]any)[0].(string))
		if err != nil {
			return err
		}
		row := kept.(map[string]any)
		maps.DeleteFunc(row, func(column string, _ any) bool {
			return slices.Contains([]string{"rubric", "baseline", "facts", "expert", "draft", "faults", "dropped"}, strings.ToLower(column))
		})
		maps.Copy(row, columns.(map[string]any))
		if _, err := files[file].Write(append(jsonx.Append(nil, row), '\n')); err != nil {
			return err
		}
	}
	return nil
}

// A generateReport is what `assay rubric generate --json` prints. It counts queries, not rows.
type generateReport struct {
	Queries  int            `json:"queries"`
	Rubrics  int            `json:"rubrics"`
	Items    int            `json:"items"`
	Cited    int            `json:"cited"`
	Expert   map[string]int `json:"expert"`
	Missing  failures       `json:"missing,omitempty"`
	Rejected failures       `json:"rejected,omitempty"`

	dir string
}

func (r *generateReport) add(query string, result *generate.Result) {
	r.Queries++
	switch {
	case result.Error != "":
		stage, failure, _ := strings.Cut(result.Error, ": ")
		r.Missing.addCall(fmt.Sprintf("query %.40q, %s", query, stage), cmp.Or(failure, stage))
	case result.Expert != "":
		r.Expert[result.Expert]++
	default:
		r.Rubrics, r.Items = r.Rubrics+1, r.Items+len(result.Rubric)
		for _, item := range result.Rubric {
			r.Cited += min(len(item.Citations), 1)
		}
	}
}

func (r *generateReport) String() string {
	var notes []string
	if len(r.Expert) > 0 {
		notes = append(notes, "expert.jsonl has the facts and any draft of each query that did not settle")
	}
	if len(r.Missing) > 0 {
		notes = append(notes, "run again to retry the calls that failed")
	}
	return joinParagraphs(
		fmt.Sprintf("Queries with a rubric: %s of %s, in %s. They have %s, %s with a citation.\n",
			prose.Number(r.Rubrics), prose.Number(r.Queries), prose.Printable(r.dir), prose.Count(r.Items, "item"), prose.Number(r.Cited)),
		countTable("needs an expert", countRows("", r.Expert)), listFailures("Failed calls", r.Missing)+listFailures("Rejected rows", r.Rejected), listNotes(notes))
}
