package cli

import (
	"context"
	"fmt"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/tasks/synth"
)

type tasksExportCommand struct {
	Input  string `arg:"" reads:"-" help:"Groups of a search agent's rollouts, such as those of \"assay agent run\"; - is standard input."`
	Output string `short:"o" required:"" placeholder:"DIR" help:"Write short.jsonl and long.jsonl here."`
	Short  int    `default:"32768" placeholder:"TOKENS" range:"1.." help:"The longest trajectory in short.jsonl."`
	Long   int    `default:"131072" placeholder:"TOKENS" range:"1.." help:"The longest in long.jsonl."`
	jsonFlag
	scoringFlags `set:"recipe=search-efficiency"`

	Reading inputFlags `embed:"" group:"Reading the input:"`
}

func (*tasksExportCommand) Help() string {
	return `The recipe's search_efficiency reward says which rollouts are correct. Each row is a conversation for TRL's SFTTrainer, in which assistant_only_loss masks the tool output.

Example:

  assay tasks export rollouts.jsonl -o sft`
}

func (c *tasksExportCommand) Run(ctx context.Context, w *workshop) error {
	if c.Long < c.Short {
		return usagef("--long %d: want no less than --short, which is %d", c.Long, c.Short)
	}
	e, err := buildSole[*synth.Efficiency](w, "search_efficiency", "see `assay recipes search-efficiency`", nil)
	if err != nil {
		return err
	}
	defer e.Close()
	x := exporter{tasksExportCommand: c, engine: e.Engine, reward: e.name, report: exportReport{LeftOut: map[string]int{}}}
	reader, err := c.Reading.open(c.Input, x.engine)
	if err != nil {
		return err
	}
	defer reader.Close()
	x.files, err = createFolder(c.Output, []string{"short.jsonl", "long.jsonl"}, c.Input)
	defer x.files.discard()
	if err != nil {
		return err
	}
	if err := w.run(ctx, func() error { return x.all(ctx, reader, w.stage("Exporting groups", 0)) }); err != nil {
		return err
	}
	return x.files.deliver(&x.report, c.JSON, len(x.report.Missing)+len(x.report.Rejected) > 0)
}

type exporter struct {
	*tasksExportCommand
	engine *engine.Engine
	reward string
	files  outputFolder
	report exportReport
}

// exportBatch is how many groups are held and scored at once.
const exportBatch = 64

func (x *exporter) all(ctx context.Context, reader *dataset.Reader, step func()) error {
	var batch []*assay.Group
	for g, err := range reader.Groups() {
		if is[*assay.RowError](err) {
			x.report.Rejected.addRow(err)
			continue
		} else if err != nil {
			return err
		}
		if batch = append(batch, g); len(batch) == exportBatch {
			if err := x.batch(ctx, batch); err != nil {
				return err
			}
			batch = nil
		}
		step()
	}
	if len(batch) == 0 {
		return nil
	}
	return x.batch(ctx, batch)
}

func (x *exporter) batch(ctx context.Context, groups []*assay.Group) error {
	results, err := x.engine.Score(ctx, groups)
	if err != nil {
		return err
	}
	for i, g := range groups {
		for j, outcome := range results[i].Rollouts {
			if err := x.rollout(g, &g.Rollouts[j], outcome.Scores[x.reward]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (x *exporter) rollout(g *assay.Group, r *assay.Rollout, score assay.Score) error {
	example, flaw := synth.Export(g, r)
	switch {
	case score.Error != "":
		flaw = "its score is missing"
		x.report.Missing.addCall("group "+g.ID, score.Error)
	case score.Value == nil:
		flaw = "not scored"
	case *score.Value <= 0:
		flaw = "not correct"
	case flaw != "":
	case example.Tokens <= x.Short:
		x.report.Short++
		return writeJSONLine(x.files["short.jsonl"], example)
	case example.Tokens <= x.Long:
		x.report.Long++
		return writeJSONLine(x.files["long.jsonl"], example)
	default:
		flaw = "too long"
	}
	x.report.LeftOut[flaw]++
	return nil
}

// An exportReport is what `assay tasks export --json` prints.
type exportReport struct {
	Short    int            `json:"short"`
	Long     int            `json:"long"`
	LeftOut  map[string]int `json:"left_out"`
	Missing  failures       `json:"missing,omitempty"`
	Rejected failures       `json:"rejected,omitempty"`
}

func (r *exportReport) String() string {
	return joinParagraphs(fmt.Sprintf("Trajectories: %s short and %s long\n", prose.Number(r.Short), prose.Number(r.Long)),
		countTable("left out", countRows("", r.LeftOut)), listFailures("Missing scores", r.Missing)+listFailures("Rejected rows", r.Rejected))
}
