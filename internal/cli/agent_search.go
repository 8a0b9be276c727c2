package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/search/seek"
	"github.com/assay/assay/internal/slots"
)

// agentFlags are shared by the commands that set a searching agent to a file of questions.
type agentFlags struct {
	Questions string `arg:"" help:"Rows with a question, in any format that assay score reads; - is standard input."`
	Output    string `short:"o" default:"-" placeholder:"FILE" help:"Write the groups here, not to standard output."`
	Turns     int    `default:"10" placeholder:"N" help:"The steps allowed before the agent must answer (default: ${default})."`
	MaxTokens int    `default:"1024" placeholder:"N" help:"The limit on a reply. It doubles, twice at most, after one is cut off (default: ${default})."`
	JSON      bool   `help:"Print the summary as JSON."`
	searchFlags
	workshopFlags

	Reading inputFlags `embed:"" group:"Reading the input:"`
}

const (
	maxSamples    = 64
	maxAgentTurns = 100
	maxAgentTopK  = 50
	// maxQuestion is in bytes.
	maxQuestion = 16 << 10
	// questionsAtOnce bounds the conversations in memory.
	questionsAtOnce = 256
)

func (f *agentFlags) check() error {
	switch {
	case f.Turns < 1 || f.Turns > maxAgentTurns:
		return usagef("--turns must be from 1 to %d", maxAgentTurns)
	case f.TopK < 1 || f.TopK > maxAgentTopK:
		return usagef("--top-k must be from 1 to %d", maxAgentTopK)
	case f.MaxTokens < 1:
		return usagef("--max-tokens must be 1 or more")
	case f.Search != "" && sameFile(f.Search, f.Output):
		return usagef("the results would overwrite the corpus; give -o another file")
	}
	return (&scoreCommand{Input: f.Questions, Recipe: f.Recipe, Output: f.Output}).checkOutput()
}

// jurors returns some votes of each model that a flag names.
func (f *agentFlags) jurors(w *workshop, flag string, votes int, names ...string) ([]judge.Juror, error) {
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			return nil, usagef("--%s: %s is listed twice", flag, name)
		}
	}
	if slices.Equal(names, []string{f.Model}) {
		flag = "model"
	}
	panel := judge.Panel{Models: names, Votes: votes, MaxTokens: f.MaxTokens}
	return panel.Jurors(reward.Env{Model: func(name string) (*llm.Model, error) { return w.model(flag, name) }})
}

// questionOf returns the last thing that the user said.
func questionOf(g *assay.Group) string {
	for _, m := range slices.Backward(g.Prompt) {
		if m.Role == "user" {
			return strings.TrimSpace(m.Content)
		}
	}
	return ""
}

func checkQuestion(g *assay.Group) error {
	switch question := questionOf(g); {
	case question == "":
		return errors.New("it has no question; name the column with --map prompt=COLUMN")
	case len(question) > maxQuestion:
		return fmt.Errorf("its question has %s, over the limit of 16 KiB", prose.Count(len(question), "byte"))
	}
	return nil
}

// work calls each for a batch of questions at once, then what those calls
// returned in the file's order, and then writes the groups that are ready.
func (f *agentFlags) work(ctx context.Context, w *workshop, title string, report *agentReport,
	each func(context.Context, seek.Options, *assay.Group) (keep func(), _ error), ready func(last bool) ([]*assay.Group, error),
) error {
	model, err := w.model("model", f.Model)
	if err != nil {
		return err
	}
	questions, err := f.Reading.items(f.Questions, false, false, checkQuestion, &report.Rejected)
	if err != nil {
		return err
	}
	report.Questions = len(questions)
	for i, g := range questions {
		g.ID = cmp.Or(g.ID, fmt.Sprint(i+1))
	}
	out, err := createOutput(f.Output)
	if err != nil {
		return err
	}
	defer out.discard()
	err = w.run(ctx, func() error {
		o := seek.Options{Model: model, TopK: f.TopK, Turns: f.Turns, MaxTokens: f.MaxTokens, Cite: true}
		if f.Search != "" {
			searcher, done, err := f.searchFlags.open(ctx, w)
			if err != nil {
				return err
			}
			defer done()
			o.Searcher = searcher
		}
		step, left := w.stage(title, len(questions)), len(questions)
		for batch := range slices.Chunk(questions, questionsAtOnce) {
			keeps, err := slots.All(ctx, len(batch), func(ctx context.Context, i int) (func(), error) {
				defer step()
				return each(ctx, o, batch[i])
			})
			if err != nil {
				return err
			}
			for _, keep := range keeps {
				keep()
			}
			left -= len(batch)
			groups, err := ready(left == 0)
			if err != nil {
				return err
			}
			for _, g := range groups {
				if err := writeJSONLine(out, g); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return out.commit()
}

// An agentReport is what the commands' summaries share.
type agentReport struct {
	Questions int      `json:"questions"`
	Rejected  []string `json:"rejected,omitempty"`
	Failures  []string `json:"failures,omitempty"`
}

// fail notes a failed call, unless failure is "".
func (r *agentReport) fail(question, failure string) {
	if failure != "" {
		r.Failures = append(r.Failures, fmt.Sprintf("question %s: %s", question, failure))
	}
}

func (r *agentReport) notes() (notes []string) {
	if n := len(r.Rejected); n > 0 {
		notes = append(notes, fmt.Sprintf("%s rejected; the first is %s", prose.Count(n, "row"), r.Rejected[0]))
	}
	if n := len(r.Failures); n > 0 {
		notes = append(notes, fmt.Sprintf("%s failed; the first is for %s", prose.Count(n, "call"), r.Failures[0]))
	}
	return notes
}

func (f *agentFlags) print(summary fmt.Stringer, r *agentReport) error {
	return conclude(besides(f.Output), summary, f.JSON, len(r.Rejected)+len(r.Failures) > 0)
}
