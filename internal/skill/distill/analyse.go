package distill

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/assay/assay/internal/agent"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/skill"
	"github.com/assay/assay/internal/trajectory"
)

// A Status says what became of a trajectory. The lessons of the first two are used.
type Status string

// The statuses.
const (
	Proved     Status = "proved"     // its checker passed
	Unverified Status = "unverified" // read from the log alone
	Unproved   Status = "unproved"   // it had a checker, which did not pass
	Skipped    Status = "skipped"    // the signal leaves it out
	Missing    Status = "missing"    // the analyst's call failed
)

// An Analysis is what an analyst made of one trajectory.
type Analysis struct {
	ID      string             `json:"id"`
	Outcome trajectory.Outcome `json:"outcome,omitempty"`
	// ModelLabelled means that the outcome is the analyst's opinion.
	ModelLabelled bool   `json:"model_labelled,omitempty"`
	Status        Status `json:"status"`
	// Shortened means that the log was cut to fit.
	Shortened bool   `json:"shortened,omitempty"`
	Error     string `json:"error,omitempty"`
	Report
	// Calls are the analyst's own.
	Calls []agent.Call `json:"calls,omitempty"`

	trajectory  *trajectory.Trajectory
	tellsAnswer bool // the finding quotes it, so no editor may see that
}

// A Report is an analyst's reply.
type Report struct {
	// Finding is the cause of a failure, or the shortest route to a success.
	Finding string   `json:"finding,omitempty"`
	Lessons []Lesson `json:"lessons,omitempty"`
}

// A Lesson is advice for other tasks.
type Lesson struct {
	Title   string `json:"title"`
	When    string `json:"when"`
	Content string `json:"content"`
}

func (a *Analysis) counts() bool {
	return (a.Status == Proved || a.Status == Unverified) && len(a.Lessons) > 0
}

func (r Report) lessons() string {
	var b strings.Builder
	for _, l := range r.Lessons {
		fmt.Fprintf(&b, "- **%s** (%s) %s\n", l.Title, l.When, l.Content)
	}
	return b.String()
}

func reportSchema(between ...llm.Property) *llm.Schema {
	lesson := llm.Object(
		llm.Field("title", llm.Text("a few words")),
		llm.Field("when", llm.Text("one sentence on when it applies")),
		llm.Field("content", llm.Text("what to do, in one to three sentences")),
	)
	fields := append([]llm.Property{llm.Field("finding", llm.Text("the cause of the failure, or the shortest route to the success"))}, between...)
	return llm.Object(append(fields, llm.Field("lessons", llm.Array(lesson, 0, 3)))...)
}

func (d *Distiller) analyseAll(ctx context.Context, s *skill.Skill, episodes []Episode) ([]*Analysis, error) {
	analyses, taken := make([]*Analysis, len(episodes)), map[string]int{}
	var wanted []int
	for i, e := range episodes {
		t := e.Trajectory
		// Support is counted by id, so no two may share one.
		name := cmp.Or(t.ID, "trace")
		id := name
		for taken[id] > 0 {
			taken[name]++
			id = fmt.Sprintf("%s~%d", name, taken[name])
		}
		taken[id] = 1
		analyses[i] = &Analysis{ID: id, Outcome: t.Outcome, Status: Skipped, trajectory: t}
		if t.Outcome == trajectory.Unknown || d.Signal.admits(t.Outcome) {
			wanted = append(wanted, i)
		}
	}
	ask := d.asker(0)
	_, err := each(ctx, d, "Analysing trajectories", len(wanted), func(ctx context.Context, i int) (_ struct{}, err error) {
		a, e := analyses[wanted[i]], episodes[wanted[i]]
		blank := *a
		_, err = fitting(ctx, ask, func(ctx context.Context, room int) (struct{}, error) {
			if *a = blank; e.Checker != nil && a.Outcome == trajectory.Fail {
				return struct{}{}, d.investigate(ctx, ask, s, e, a, room)
			}
			return struct{}{}, d.read(ctx, ask, s, e, a, room)
		})
		if a.Error, err = failure(err); a.Error != "" {
			a.Status = Missing
		}
		return struct{}{}, err
	})
	return analyses, err
}

// brief returns an analyst's prompt, with data of about so many tokens.
func (a *Analysis) brief(role string, s *skill.Skill, e Episode, room int) judge.Prompt {
	manual, note := abridge(s.Body, room/3), abridge(e.Note, room/6)
	log, shortened := e.Trajectory.Render(room - reward.EstimateTokens(manual) - reward.EstimateTokens(note))
	a.Shortened = shortened
	p := judge.NewPrompt(instructions(role), instructions("lessons")).Data("skill", manual).Data("log", log)
	if note != "" {
		p = p.Data("how it was marked", note)
	}
	return p
}

// read analyses a trajectory in one call, from its log alone.
func (d *Distiller) read(ctx context.Context, ask asker, s *skill.Skill, e Episode, a *Analysis, room int) error {
	role, schema := "failure", reportSchema()
	switch a.Outcome {
	case trajectory.Pass:
		role = "success"
	case trajectory.Unknown:
		role, schema = "unlabelled", reportSchema(llm.Field("outcome", llm.Enum(string(trajectory.Pass), string(trajectory.Fail), "unclear")))
	}
	type reply struct {
		Report
		Outcome trajectory.Outcome
	}
	r, err := judge.Ask[reply](ctx, ask.Juror, a.brief(role, s, e, room), schema, nil)
	if err != nil {
		return err
	}
	if r.Outcome == trajectory.Pass || r.Outcome == trajectory.Fail {
		a.Outcome, a.ModelLabelled = r.Outcome, true
	}
	if a.Report = r.Report; d.Signal.admits(a.Outcome) {
		a.Status = Unverified
	}
	return nil
}
