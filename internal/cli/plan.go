package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/judge/toolplan"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/slots"
)

type planCommand struct {
	Items     string `arg:"" help:"Items with a query and documents, in any format that assay score reads; - is standard input."`
	Output    string `short:"o" placeholder:"FILE" help:"Write the items with their answers here, as groups that assay score takes."`
	Answered  bool   `help:"Ask no planner, and judge the responses that the items have."`
	Examples  string `placeholder:"FILE" help:"Show the planner each of these items, with its first response, as a worked example."`
	Captions  bool   `help:"Show the planner captions in place of images."`
	MaxTokens int    `default:"2048" placeholder:"N" help:"The limit on an answer. It doubles, twice at most, after one is cut off (default: ${default})."`
	JSON      bool   `help:"Print the metrics as JSON."`
	workshopFlags

	Reading inputFlags `embed:"" group:"Reading the input:"`
}

func (*planCommand) Help() string {
	return `A model answers each item in text with calls to image tools, and the recipe's tool_plan reward judges the answers. No tool runs. The recipe is tool-plan unless you name another, and exit codes are those of assay score.

Examples:

  assay plan items.jsonl -r recipe.yaml --model planner -o plans.jsonl
  assay plan plans.jsonl -r recipe.yaml --answered --json`
}

// maxExamples bounds --examples, since each is part of every prompt.
const maxExamples = 16

func (c *planCommand) Run(ctx context.Context) error {
	c.Recipe = cmp.Or(c.Recipe, "tool-plan")
	if err := c.checkFlags(); err != nil {
		return err
	}
	w, err := c.open()
	defer w.close()
	if err != nil {
		return err
	}
	rewards := map[string]*toolplan.Settings{}
	e, err := w.engine(func(name string, s reward.Settings) error {
		if s, ok := s.(*toolplan.Settings); ok {
			rewards[name] = s
		}
		return nil
	})
	if err != nil {
		return err
	}
	defer e.Close()
	if len(rewards) != 1 {
		return usagef("%s has %d rewards of type tool_plan, and needs one; see `assay recipes tool-plan`", c.Recipe, len(rewards))
	}
	name := slices.Collect(maps.Keys(rewards))[0]
	planner, err := c.planner(w, rewards[name])
	if err != nil {
		return err
	}
	check := planner.Check
	if c.Answered {
		check = rewards[name].Check
	}
	var report planReport
	groups, err := c.Reading.items(c.Items, c.Answered, e.NeedsReference(), check, &report.Rejected)
	if err != nil {
		return err
	}
	out, err := createOutput(cmp.Or(c.Output, os.DevNull))
	if err != nil {
		return err
	}
	defer out.discard()
	if err := w.run(ctx, func() error {
		if !c.Answered {
			if err := answerItems(ctx, planner, groups, w.stage("Planning", len(groups))); err != nil {
				return err
			}
		}
		w.stage("Judging", 0)
		results, err := e.Score(ctx, groups)
		if err == nil {
			report.measure(name, rewards[name], groups, results)
		}
		return err
	}); err != nil {
		return err
	}
	for _, g := range groups {
		if err := writeJSONLine(out, g); err != nil {
			return err
		}
	}
	if err := out.commit(); err != nil {
		return err
	}
	return c.print(&report)
}

func (c *planCommand) checkFlags() error {
	switch {
	case c.MaxTokens < 1:
		return usagef("--max-tokens must be 1 or more")
	case c.Answered && (c.Model != "" || c.Examples != "" || c.Captions):
		return usagef("--answered asks no planner; leave out --model, --examples and --captions")
	case c.Output == "":
		return nil
	case c.Examples != "" && sameFile(c.Examples, c.Output):
		return usagef("the answers would overwrite the examples; give -o another file")
	}
	return (&scoreCommand{Input: c.Items, Recipe: c.Recipe, Output: c.Output}).checkOutput()
}

func (c *planCommand) planner(w *workshop, s *toolplan.Settings) (_ *toolplan.Planner, err error) {
	p := &toolplan.Planner{Settings: s, Captions: c.Captions, MaxTokens: c.MaxTokens}
	if c.Answered {
		return p, nil
	}
	if p.Model, err = w.model("model", c.Model); err != nil || c.Examples == "" {
		return p, err
	}
	var rejected []string
	examples, err := c.Reading.items(c.Examples, true, false, p.Learn, &rejected)
	switch {
	case err != nil:
		return nil, fmt.Errorf("--examples: %w", err)
	case len(rejected) > 0:
		return nil, usagef("--examples: %s: %s", c.Examples, rejected[0])
	case len(examples) > maxExamples:
		return nil, usagef("--examples: %s has %d, over the limit of %d; three is usual", c.Examples, len(examples), maxExamples)
	}
	return p, nil
}

// items returns the items that pass a check, and adds why the others do not to rejected.
func (f *inputFlags) items(name string, answered, needReference bool, check func(*assay.Group) error, rejected *[]string) ([]*assay.Group, error) {
	opts, err := f.options(needReference)
	if err != nil {
		return nil, err
	}
	if !answered {
		opts.Adapter = dataset.Unanswered{"documents"}
	}
	return readItems(name, opts, check, rejected)
}

// readItems is [inputFlags.items] under any options.
func readItems(name string, opts dataset.Options, check func(*assay.Group) error, rejected *[]string) (groups []*assay.Group, err error) {
	var reader *dataset.Reader
	if name == standardStream {
		reader, err = dataset.NewReader(os.Stdin, inputName(name), opts)
	} else if reader, err = dataset.Open(name, opts); errors.Is(err, fs.ErrNotExist) {
		err = usagef("%s: no such file; give a file of items", name)
	}
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	for g, err := range reader.Groups() {
		if is[*assay.RowError](err) {
			*rejected = append(*rejected, err.Error())
		} else if err != nil {
			return nil, err
		} else if err := check(g); err != nil {
			*rejected = append(*rejected, fmt.Sprintf("item %s: %v", itemName(g, len(groups)+len(*rejected)), err))
		} else {
			groups = append(groups, g)
		}
	}
	switch {
	case len(groups) > 0:
		return groups, nil
	case len(*rejected) > 0:
		return nil, fmt.Errorf("no item of %s can be used; the first: %s", inputName(name), (*rejected)[0])
	}
	return nil, fmt.Errorf("%s holds no items", inputName(name))
}

func itemName(g *assay.Group, index int) string { return cmp.Or(g.ID, prose.Number(index+1)) }

// answerItems gives each group the planner's answer. A failed call leaves a
// response with no text, whose score is missing wherever the group is scored.
func answerItems(ctx context.Context, p *toolplan.Planner, groups []*assay.Group, step func()) error {
	_, err := slots.All(ctx, len(groups), func(ctx context.Context, i int) (none struct{}, _ error) {
		defer step()
		text, err := p.Answer(ctx, groups[i])
		groups[i].Rollouts = []assay.Rollout{{Text: text}}
		if err != nil {
			var missing assay.Score
			missing, err = judge.Missing(err)
			groups[i].Rollouts[0] = assay.Rollout{NoText: true, Fields: map[string]any{"error": missing.Error}}
		}
		return none, err
	})
	return err
}

// A planReport is what `assay plan --json` prints.
type planReport struct {
	Overall    toolplan.Metrics            `json:"overall"`
	Categories map[string]toolplan.Metrics `json:"categories,omitempty"`
	Rejected   []string                    `json:"rejected,omitempty"`
	Unanswered []string                    `json:"unanswered,omitempty"`
	Unjudged   []string                    `json:"unjudged,omitempty"`

	tools []string
}

func (r *planReport) measure(name string, s *toolplan.Settings, groups []*assay.Group, results []assay.Result) {
	var all []assay.Score
	byCategory := map[string][]assay.Score{}
	for i, g := range groups {
		column, _ := g.Field("category")
		category, _ := reward.Text(column)
		category = strings.ToLower(strings.TrimSpace(category))
		for j, outcome := range results[i].Rollouts {
			score, applies := outcome.Scores[name]
			switch {
			case !applies:
				continue
			case g.Rollouts[j].NoText:
				why, _ := g.Rollouts[j].Fields["error"].(string)
				r.Unanswered = append(r.Unanswered, fmt.Sprintf("item %s: %s", itemName(g, i), cmp.Or(why, "it has no text")))
				continue
			case score.Error != "":
				r.Unjudged = append(r.Unjudged, fmt.Sprintf("item %s: %s", itemName(g, i), score.Error))
			}
			if all = append(all, score); category != "" {
				byCategory[category] = append(byCategory[category], score)
			}
		}
	}
	r.Overall, r.tools, r.Categories = s.Measure(all), s.ToolNames(), map[string]toolplan.Metrics{}
	for category, scores := range byCategory {
		r.Categories[category] = s.Measure(scores)
	}
}

func (c *planCommand) print(r *planReport) error {
	return conclude(besides(c.Output), r, c.JSON, len(r.Rejected)+len(r.Unanswered)+len(r.Unjudged) > 0)
}

func (r *planReport) String() string {
	figure := func(x *float64, scale float64, format string) string {
		if x == nil {
			return "-"
		}
		return fmt.Sprintf(format, scale**x)
	}
	scores := [][]string{{"category", "answers", "score", "success", "missed", "calls", "invalid", "no calls"}}
	adoption := [][]string{append([]string{"adoption"}, r.tools...)}
	add := func(label string, m toolplan.Metrics) {
		scores = append(scores, []string{
			label, prose.Number(m.Answers), figure(m.FinalScore, 1, "%.1f"), figure(m.SuccessRate, 100, "%.1f%%"), figure(m.MissedImages, 1, "%.2f"),
			prose.Number(m.Calls), prose.Number(m.InvalidCalls), prose.Number(m.WithoutCalls),
		})
		if m.Answers > 0 {
			shares := []string{label}
			for _, tool := range r.tools {
				shares = append(shares, percentage(m.Adoption[tool]))
			}
			adoption = append(adoption, shares)
		}
	}
	add("overall", r.Overall)
	for _, category := range slices.Sorted(maps.Keys(r.Categories)) {
		add(prose.Printable(prose.Shorten(category, 24)), r.Categories[category])
	}
	var notes []string
	note := func(n int, noun, rest string) {
		if n > 0 {
			notes = append(notes, prose.Count(n, noun)+" "+rest)
		}
	}
	note(r.Overall.Empty, "answer", "empty, and scored 0")
	note(r.Overall.CaptionJudged, "answer", "judged by captions, not images")
	leftOut := func(list []string, noun, why string) {
		if len(list) > 0 {
			note(len(list), noun, why+", and left out; the first is "+list[0])
		}
	}
	leftOut(r.Rejected, "row", "rejected")
	leftOut(r.Unanswered, "item", "unanswered")
	leftOut(r.Unjudged, "answer", "unjudged")
	return joinParagraphs(aligned(scores), aligned(adoption), listNotes(append(notes, "these scores are not comparable with ATP-Bench's published ones")))
}
