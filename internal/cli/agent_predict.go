package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/dataset/records"
	"github.com/assay/assay/internal/dialogue"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/slots"
)

type agentPredictCommand struct {
	Input       string   `arg:"" help:"A file of dialogues, or - for standard input."`
	Output      string   `short:"o" placeholder:"FILE" help:"Write the groups here. Without it a pipe gets them, and a terminal the predictions."`
	History     string   `default:"memory" placeholder:"memory|full|N" help:"What the model sees: its memory and one turn at a time, or in one call all the turns or the last N (default: ${default})."`
	Memory      int      `default:"1500" placeholder:"TOKENS" help:"The size of the memory (default: ${default})."`
	HoldOut     bool     `help:"Predict each dialogue's last query even if it was answered, as in a whole chat log."`
	Samples     int      `default:"1" placeholder:"N" help:"Rollouts for each dialogue (default: ${default})."`
	Temperature *float64 `placeholder:"T" help:"Without it, 0 for one sample and 1 for several."`
	MaxTokens   int      `default:"2048" placeholder:"N" help:"The limit on each reply (default: ${default})."`
	Seed        int      `placeholder:"N" help:"Draw other samples."`
	JSON        bool     `help:"Print the summary as JSON."`
	workshopFlags
}

func (*agentPredictCommand) Help() string {
	return `A row has messages, or turns of {query, response, feedback}, and may have next_query. The model reads one turn at a time, keeps a bounded memory, and ends with three guesses.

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
			return loop, usagef("--history is memory, full or a number of turns, not %q", c.History)
		}
	}
	switch {
	case c.Memory < 1 || c.Memory > 100_000:
		return loop, usagef("--memory is from 1 to 100,000 tokens")
	case c.Samples < 1 || c.Samples > 1024:
		return loop, usagef("--samples is from 1 to 1,024")
	case c.MaxTokens < 1 || c.MaxTokens > 1_000_000:
		return loop, usagef("--max-tokens is from 1 to 1,000,000")
	case c.Seed < 0 || c.Seed > 1_000_000:
		return loop, usagef("--seed is from 0 to 1,000,000")
	case c.Temperature != nil && !(*c.Temperature >= 0 && *c.Temperature <= 2):
		return loop, usagef("--temperature is from 0 to 2")
	case c.Output != "" && sameFile(c.Input, c.Output):
		return loop, usagef("-o %s is the input; choose another name", c.Output)
	}
	return loop, nil
}

func (c *agentPredictCommand) Run(ctx context.Context) error {
	loop, err := c.loop()
	if err != nil {
		return err
	}
	w, err := c.open()
	defer w.close()
	if err != nil {
		return err
	}
	model, err := w.model("model", c.Model)
	if err != nil {
		return err
	}
	report := &forecast{Failures: []eval.Failure{}}
	dialogues, err := c.read(report)
	if err != nil {
		return err
	}
	name, listing := cmp.Or(c.Output, standardStream), c.Output == "" && isTerminal(os.Stdout)
	out, err := createOutput(name)
	if err != nil {
		return err
	}
	defer out.discard()
	err = w.run(ctx, func() error {
		return c.predict(ctx, w, model, loop, dialogues, func(g *assay.Group) error {
			if report.add(g); listing {
				report.list(g)
				return nil
			}
			return writeJSONLine(out, g)
		})
	})
	if err == nil {
		_, err = io.WriteString(out, report.listed.String())
	}
	if err == nil {
		err = out.commit()
	}
	if err != nil {
		return err
	}
	switch {
	case c.JSON && name == standardStream:
		err = writeJSONLine(os.Stderr, report)
	case c.JSON:
		err = writeJSONLine(os.Stdout, report)
	case !c.Quiet || len(report.Failures) > 0:
		os.Stderr.WriteString(report.String())
	}
	if err == nil && len(report.Failures) > 0 {
		return errIncomplete
	}
	return err
}

func (c *agentPredictCommand) read(report *forecast) (dialogues []*dialogue.Dialogue, err error) {
	var source *records.Source
	if opts := (records.Options{Expects: dialogue.Expects}); c.Input == standardStream {
		source, err = records.New(os.Stdin, opts)
	} else {
		source, err = records.Open(c.Input, opts)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, usagef("%s: no such file; give a file of dialogues, or - for standard input", c.Input)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", inputName(c.Input), err)
	}
	defer source.Close()
	for record, err := range source.All() {
		var d *dialogue.Dialogue
		if err == nil {
			d, err = dialogue.Parse(record, c.HoldOut)
		}
		if rejected, ok := errors.AsType[*assay.RowError](err); ok {
			report.fail(rejected.Cause, fmt.Sprintf("line %d: %s", rejected.Line, rejected.Detail))
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", inputName(c.Input), err)
		} else {
			dialogues = append(dialogues, d)
		}
	}
	if len(dialogues) == 0 {
		os.Stderr.WriteString(report.losses())
		return nil, usagef("%s holds no dialogue that can be read", inputName(c.Input))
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
	request := llm.Request{MaxTokens: c.MaxTokens}
	if c.Temperature != nil {
		request.Temperature = *c.Temperature
	} else if c.Samples > 1 {
		request.Temperature = 1
	}
	for batch := range slices.Chunk(dialogues, max(16*model.Concurrency()/c.Samples, 1)) {
		rollouts, err := slots.All(ctx, len(batch)*c.Samples, func(ctx context.Context, i int) (assay.Rollout, error) {
			request := request
			request.Sample = c.Seed<<10 + i%c.Samples
			policy := dialogue.Sampling(model, request)
			return loop.Roll(ctx, func(ctx context.Context, instructions, prompt string) (*llm.Reply, error) {
				defer step()
				return policy(ctx, instructions, prompt)
			}, batch[i/c.Samples])
		})
		if err != nil {
			return err
		}
		for i, d := range batch {
			if err := deliver(d.Group(rollouts[i*c.Samples:][:c.Samples])); err != nil {
				return err
			}
		}
	}
	return nil
}

// A forecast is the summary of `assay agent predict`.
type forecast struct {
	Dialogues    int `json:"dialogues"`
	Unreferenced int `json:"without_next_query"`
	Rollouts     int `json:"rollouts"`
	Predicted    int `json:"predicted"`
	// Largest is the estimated tokens of the largest prompt.
	Largest int `json:"largest_prompt"`
	// Failures are sorted by cause.
	Failures []eval.Failure `json:"failures"`

	listed strings.Builder
}

func (f *forecast) fail(cause, where string) {
	i, known := slices.BinarySearchFunc(f.Failures, cause, func(f eval.Failure, cause string) int { return strings.Compare(f.Cause, cause) })
	if !known {
		f.Failures = slices.Insert(f.Failures, i, eval.Failure{Cause: cause, First: prose.Printable(where)})
	}
	f.Failures[i].Count++
}

func (f *forecast) add(g *assay.Group) {
	if f.Dialogues++; g.Reference == nil {
		f.Unreferenced++
	}
	for _, r := range g.Rollouts {
		f.Rollouts++
		if failure, ok := r.Fields["error"].(string); ok {
			cause, detail, _ := strings.Cut(failure, ": ")
			f.fail(cause, g.ID+": "+detail)
		}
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

func (f *forecast) losses() string {
	return listFailures("Rows and rollouts lost", f.Failures)
}

func (f *forecast) String() string {
	text := prose.Wrap("", fmt.Sprintf("%s, %s, %s with a prediction. The largest prompt had about %s.",
		prose.Count(f.Dialogues, "dialogue"), prose.Count(f.Rollouts, "rollout"), prose.Number(f.Predicted), prose.Count(f.Largest, "token")))
	if f.Unreferenced > 0 {
		text += prose.Wrap("", prose.Count(f.Unreferenced, "dialogue")+" had no next query to score against. Give next_query, or use --hold-out.")
	}
	return text + f.losses()
}
