package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/dataset/records"
	"github.com/assay/assay/internal/dialogue"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/slots"
)

type agentPredictCommand struct {
	Input string `arg:"" reads:"-" help:"A file of dialogues, or - for standard input."`
	rowsFlags
	History     string `default:"memory" placeholder:"memory|full|N" hint:"memory,full" help:"What the model sees: its memory and one turn at a time, or in one call all the turns or the last N."`
	Memory      int    `default:"1500" placeholder:"TOKENS" range:"1..100000" help:"The size of the memory."`
	PredictLast bool   `help:"Predict each dialogue's last query even if it was answered, as in a whole chat log."`
	samplingFlags
	maxTokensFlag
	modelFlag
	workshopFlags
}

func (*agentPredictCommand) Help() string {
	return `A row has messages, or turns of {query, response, feedback}, and may have next_query. The model reads one turn at a time, keeps a bounded memory, and ends with three guesses. Without -o, a terminal gets those.

Example:

  assay agent predict dialogues.jsonl --samples 8 -o groups.jsonl
  assay score groups.jsonl -r next-query`
}

func (c *agentPredictCommand) loop() (dialogue.Loop, error) {
	loop := dialogue.Loop{Memory: c.Memory}
	switch history := strings.ToLower(c.History); history {
	case "memory":
	case "full":
		loop.Window = dialogue.MaxTurns
	default:
		var err error
		if loop.Window, err = strconv.Atoi(history); err != nil || loop.Window < 1 {
			return loop, usagef("--history %s: want memory, full or a number of turns", c.History)
		}
	}
	return loop, nil
}

func (c *agentPredictCommand) checkFlags() error { return c.checkRows(c.Input, c.Recipe) }

func (c *agentPredictCommand) Run(ctx context.Context, w *workshop) error {
	loop, err := c.loop()
	if err != nil {
		return err
	}
	model, err := w.model("model", c.Model)
	if err != nil {
		return err
	}
	report := new(forecast)
	dialogues, err := c.read(report)
	if err != nil {
		return err
	}
	out, err := c.createRows(c.Quiet)
	if err != nil {
		return err
	}
	defer out.discard()
	err = w.run(ctx, func() error {
		return c.predict(ctx, w, model, loop, dialogues, func(g *assay.Group) error {
			if report.add(g); out.unseen {
				report.list(g)
				return nil
			}
			return writeJSONLine(out, g)
		})
	})
	if err != nil {
		return err
	}
	return out.deliver(report, len(report.Missing)+len(report.Rejected) > 0)
}

func (c *agentPredictCommand) read(report *forecast) (dialogues []*dialogue.Dialogue, err error) {
	var source *records.Source
	if opts := (records.Options{Expects: dialogue.Expects}); c.Input == standardStream {
		source, err = records.New(os.Stdin, opts)
	} else {
		source, err = records.Open(c.Input, opts)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", inputName(c.Input), err)
	}
	defer source.Close()
	for record, err := range source.All() {
		var d *dialogue.Dialogue
		if err == nil {
			d, err = dialogue.Parse(record, c.PredictLast)
		}
		switch {
		case is[*assay.RowError](err):
			report.Rejected.addRow(err)
		case err != nil:
			return nil, fmt.Errorf("%s: %w", inputName(c.Input), err)
		default:
			dialogues = append(dialogues, d)
		}
	}
	if len(dialogues) == 0 {
		return nil, nothingIn(c.Input, report.Rejected)
	}
	return dialogues, nil
}

// predict rolls out a few dialogues at once, and delivers their groups in order.
func (c *agentPredictCommand) predict(ctx context.Context, w *workshop, model *llm.Model, loop dialogue.Loop, dialogues []*dialogue.Dialogue, deliver func(*assay.Group) error) error {
	calls := 0
	for _, d := range dialogues {
		calls += c.Samples * loop.Calls(d)
	}
	step := w.stage("Reading turns", calls)
	return slots.Batches(ctx, dialogues, max(16*model.Concurrency()/c.Samples, 1), func(ctx context.Context, d *dialogue.Dialogue) ([]assay.Rollout, error) {
		return slots.All(ctx, c.Samples, func(ctx context.Context, sample int) (assay.Rollout, error) {
			request := llm.Request{MaxTokens: c.MaxTokens}
			request.Temperature, request.Sample = c.sampling(sample)
			policy := dialogue.Sampling(model, request)
			return loop.Roll(ctx, func(ctx context.Context, instructions, prompt string) (*llm.Reply, error) {
				defer step()
				return policy(ctx, instructions, prompt)
			}, d)
		})
	}, func(d *dialogue.Dialogue, rollouts []assay.Rollout) error { return deliver(d.Group(rollouts)) })
}

// A forecast is the summary of `assay agent predict`.
type forecast struct {
	Dialogues    int `json:"dialogues"`
	Unreferenced int `json:"without_next_query"`
	Rollouts     int `json:"rollouts"`
	Predicted    int `json:"predicted"`
	// Largest is the estimated tokens of the largest prompt.
	Largest  int      `json:"largest_prompt"`
	Missing  failures `json:"missing,omitempty"`
	Rejected failures `json:"rejected,omitempty"`

	listed strings.Builder
}

func (f *forecast) add(g *assay.Group) {
	if f.Dialogues++; g.Reference == nil {
		f.Unreferenced++
	}
	for _, r := range g.Rollouts {
		f.Rollouts++
		f.Missing.addCall(g.ID, reward.FailureOf(&r))
		if guesses, _ := r.Fields["predictions"].([]string); len(guesses) > 0 {
			f.Predicted++
		}
		for call := range slices.Chunk(r.Messages, 3) {
			f.Largest = max(f.Largest, reward.EstimateTokens(call[0].Content+call[1].Content))
		}
	}
}

// list keeps a group's predictions for a terminal, where they must wait for the progress bar to go.
func (f *forecast) list(g *assay.Group) {
	fmt.Fprintln(&f.listed, prose.Printable(g.ID))
	for _, r := range g.Rollouts {
		guesses, _ := r.Fields["predictions"].([]string)
		for i, guess := range guesses {
			f.listed.WriteString(prose.Wrap(fmt.Sprintf("  %d. ", i+1), prose.Printable(guess)))
		}
		if len(guesses) == 0 {
			f.listed.WriteString("  (no prediction)\n")
		}
	}
}

func (f *forecast) String() string {
	text := prose.Wrap("", fmt.Sprintf("%s, %s, %s with a prediction. The largest prompt had about %s.",
		prose.Count(f.Dialogues, "dialogue"), prose.Count(f.Rollouts, "rollout"), prose.Number(f.Predicted), prose.Count(f.Largest, "token")))
	if f.Unreferenced > 0 {
		text += prose.Wrap("", prose.Count(f.Unreferenced, "dialogue")+" had no next query to score against. Give next_query, or use --predict-last.")
	}
	return joinParagraphs(f.listed.String(), text, listFailures("Failed calls", f.Missing)+listFailures("Rejected rows", f.Rejected))
}
