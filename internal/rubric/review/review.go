// Package review is the domain level of OpenRS's refinement (arXiv 2602.14069),
// with a person in the loop. A model clusters a judge's misses by cause and
// proposes edits to its rubric; a person decides on each in a plain file; and
// the result is kept only if it helps the domain and harms nothing else.
//
// The paper says only that people diagnose errors and edit, so the procedure,
// the prompts and the limits are ours. docs/rubric-review.md is the manual.
package review

import (
	"cmp"
	"context"
	_ "embed" // for the prompts
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/rubric"
	"github.com/assay/assay/internal/rubric/refine"
	"github.com/assay/assay/internal/stats"
)

// Limits that keep a review short enough to read.
const (
	maxMisses   = 64 // that are studied
	maxClusters = 8  // that get edits
	maxShown    = 8  // misses behind a cluster's edits
	maxEdits    = 3  // for a cluster
	maxCause    = 300
)

var (
	//go:embed diagnose.txt
	diagnosePrompt string
	//go:embed cluster.txt
	clusterPrompt string
	//go:embed edit.txt
	editPrompt string
)

// A Reviewer does the parts of a review that need a model.
type Reviewer struct {
	Judge   refine.Judge
	Judging eval.Options
	// Model finds the causes and writes the edits. A check needs none.
	Model *llm.Model
	// Stage is told of each stage and its steps, and returns what to call after each.
	Stage func(title string, steps int) (step func())
}

// Propose judges a set, finds the cause of each miss, clusters the causes, and asks
// for edits for each cluster. A failed call is listed in the proposal, and is no miss.
func (r *Reviewer) Propose(ctx context.Context, set *eval.Set) (*Proposal, error) {
	start := r.Judge.Start
	sitting, err := r.Judge.Sit(ctx, start, set, r.Judging, r.Stage("Judging the domain", 0))
	if err != nil {
		return nil, err
	}
	report, err := eval.Measure(sitting.Set, sitting.Run, measuring())
	if err != nil {
		return nil, err
	}
	// One miss a case, so that a row with many pairs is no cluster by itself.
	misses := slices.CompactFunc(sitting.Misses, func(a, b refine.Miss) bool { return a.Case == b.Case })
	p := &Proposal{start: start, Rubric: start.Hash(), Cases: len(set.Cases), Misses: len(misses), Clusters: []Cluster{}}
	p.Missing = report.Missing
	if len(misses) == 0 {
		return p, nil
	}
	diagnoses, err := r.diagnose(ctx, p, spread(misses, maxMisses))
	if err != nil || len(diagnoses) == 0 {
		return p, err
	}
	if err := r.cluster(ctx, p, diagnoses); err != nil {
		return nil, err
	}
	return p, r.edit(ctx, p)
}

func measuring() eval.MeasureOptions { return eval.MeasureOptions{Threshold: eval.DefaultThreshold} }

func caseName(c *eval.Case) string { return cmp.Or(c.Group.ID, c.Place()) }

// spread returns at most n items, evenly spaced, so that sorted data is still covered.
func spread[T any](items []T, n int) []T {
	some := make([]T, min(n, len(items)))
	for i := range some {
		some[i] = items[i*len(items)/len(some)]
	}
	return some
}

// askAll makes n calls at once, as a stage. The answer of one that failed is
// nil, and the failure is noted in the proposal under the call's name.
func askAll[T any](ctx context.Context, r *Reviewer, p *Proposal, title string, n int, name func(int) string, ask func(context.Context, judge.Juror, int) (T, error)) ([]*T, error) {
	step := r.Stage(title, n)
	answers, failures, err := judge.Try(ctx, n, func(ctx context.Context, i int) (*T, error) {
		defer step()
		answer, err := ask(ctx, judge.Sole(r.Model), i)
		return &answer, err
	})
	for i, failure := range failures {
		if failure != nil {
			answers[i], p.Missing = nil, stats.CountError(p.Missing, name(i), failure.Error())
		}
	}
	return answers, err
}

// prompt starts a prompt with what the judge is told.
func (r *Reviewer) prompt(instructions string) judge.Prompt {
	p := judge.NewPrompt(instructions)
	if r.Judge.Labels != nil {
		p = p.Say("The judge's labels, from worst to best: " + strings.Join(r.Judge.Labels, ", ") + ".")
	}
	return p.Data("rules", cmp.Or(r.Judge.Start.String(), "(none yet)"))
}

func (r *Reviewer) diagnose(ctx context.Context, p *Proposal, misses []refine.Miss) (diagnoses []Diagnosis, _ error) {
	type reply struct{ Cause string }
	schema := llm.Object(llm.Field("analysis", llm.Text("what the judge and the label differ on")), llm.Field("cause", llm.Text("one short, general sentence")))
	prompt := r.prompt(diagnosePrompt)
	name := func(i int) string { return "the cause of " + caseName(misses[i].Case) }
	replies, err := askAll(ctx, r, p, "Finding the cause of each miss", len(misses), name, func(ctx context.Context, j judge.Juror, i int) (reply, error) {
		return judge.Ask(ctx, j, misses[i].Show(prompt, 1), schema, func(answer *reply) error {
			if answer.Cause = sentence(answer.Cause); answer.Cause == "" {
				return errors.New("the cause is empty")
			}
			return nil
		})
	})
	for i, answer := range replies {
		if answer != nil {
			diagnoses = append(diagnoses, Diagnosis{caseName(misses[i].Case), answer.Cause, misses[i]})
		}
	}
	return diagnoses, err
}

func sentence(text string) string {
	return prose.Shorten(prose.OneLine(prose.Printable(text)), maxCause)
}

// cluster has the model name each diagnosis's cluster. The first group to list
// a miss has it, and one that none lists goes by its own words.
func (r *Reviewer) cluster(ctx context.Context, p *Proposal, diagnoses []Diagnosis) error {
	type reply struct {
		Groups []struct {
			Cause    string
			Mistakes []int
		}
	}
	n := len(diagnoses)
	causes := make([]string, n)
	if n > 1 {
		var list strings.Builder
		for i, d := range diagnoses {
			fmt.Fprintf(&list, "%d. %s\n", i+1, d.Cause)
		}
		group := llm.Object(llm.Field("cause", llm.Text("one short, general sentence")), llm.Field("mistakes", llm.Array(llm.Range(1, n), 1, n)))
		schema := llm.Object(llm.Field("groups", llm.Array(group, 1, n)))
		replies, err := askAll(ctx, r, p, "Clustering the causes", 1, func(int) string { return "the clusters" }, func(ctx context.Context, j judge.Juror, _ int) (reply, error) {
			return judge.Ask[reply](ctx, j, judge.NewPrompt(clusterPrompt).Data("causes", list.String()), schema, nil)
		})
		if err != nil {
			return err
		}
		for _, g := range cmp.Or(replies[0], new(reply)).Groups {
			for _, number := range g.Mistakes {
				causes[number-1] = cmp.Or(causes[number-1], sentence(g.Cause))
			}
		}
	}
	for i, d := range diagnoses {
		cause := cmp.Or(causes[i], d.Cause)
		at := slices.IndexFunc(p.Clusters, func(c Cluster) bool { return strings.EqualFold(c.Cause, cause) })
		if at < 0 {
			at, p.Clusters = len(p.Clusters), append(p.Clusters, Cluster{Cause: cause})
		}
		p.Clusters[at].Misses = append(p.Clusters[at].Misses, d)
	}
	slices.SortStableFunc(p.Clusters, func(a, b Cluster) int { return len(b.Misses) - len(a.Misses) })
	return nil
}

// edit asks for the largest clusters' edits. Each fits the rubric by itself, so
// that a person may reject any of them and keep the rest.
func (r *Reviewer) edit(ctx context.Context, p *Proposal) error {
	name := func(i int) string { return fmt.Sprintf("the edits for cause %d", i+1) }
	lists, err := askAll(ctx, r, p, "Proposing edits", min(len(p.Clusters), maxClusters), name, func(ctx context.Context, j judge.Juror, i int) ([]rubric.Edit, error) {
		return r.askEdits(ctx, j, p.Clusters[i].Cause, spread(p.Clusters[i].Misses, maxShown))
	})
	var earlier []rubric.Edit
	for i, edits := range lists {
		if edits == nil {
			continue
		}
		for _, e := range *edits {
			if e, fresh := distinct(p.start, earlier, e.Named()); fresh {
				e.Reason = sentence(e.Reason)
				earlier, p.Clusters[i].Edits = append(earlier, e), append(p.Clusters[i].Edits, e)
			}
		}
	}
	return err
}

// askEdits shows half of the misses if the model has no room for all.
func (r *Reviewer) askEdits(ctx context.Context, j judge.Juror, cause string, shown []Diagnosis) ([]rubric.Edit, error) {
	return llm.OrShorter(ctx, len(shown) > 1,
		func(ctx context.Context) ([]rubric.Edit, error) { return r.editsFor(ctx, j, cause, shown) },
		func() ([]rubric.Edit, error) { return r.askEdits(ctx, j, cause, spread(shown, len(shown)/2)) })
}

func (r *Reviewer) editsFor(ctx context.Context, j judge.Juror, cause string, shown []Diagnosis) ([]rubric.Edit, error) {
	type reply struct{ Edits []rubric.Edit }
	prompt := r.prompt(editPrompt).Data("cause", cause)
	for k, d := range shown {
		prompt = d.miss.Show(prompt, k+1)
	}
	schema := llm.Object(llm.Field("edits", llm.Array(rubric.EditSchema(), 0, maxEdits)))
	answer, err := judge.Ask(ctx, j, prompt, schema, func(answer *reply) error {
		written := len(answer.Edits)
		answer.Edits = slices.DeleteFunc(answer.Edits, func(e rubric.Edit) bool { return !fits(r.Judge.Start, e.Named()) })
		if written > 0 && len(answer.Edits) == 0 {
			// This goes back to the model outside any fence, so it quotes nothing.
			return fmt.Errorf("no edit fits: modify and delete need a listed id, add a new id of one word, and a rule needs new text of at most %d characters", rubric.MaxRuleRunes)
		}
		return nil
	})
	return answer.Edits, err
}

func fits(r *rubric.Rubric, e rubric.Edit) bool {
	_, err := r.Apply(e)
	return err == nil
}

// distinct reports whether an edit says something that no earlier one does, and
// renames an addition whose id is taken.
func distinct(start *rubric.Rubric, earlier []rubric.Edit, e rubric.Edit) (_ rubric.Edit, fresh bool) {
	if slices.ContainsFunc(earlier, func(x rubric.Edit) bool {
		return x.Op == e.Op && strings.EqualFold(x.Text, e.Text) && (x.ID == e.ID || e.Op == rubric.Add)
	}) {
		return e, false
	}
	taken := func(id string) bool {
		return start.Index(id) >= 0 || slices.ContainsFunc(earlier, func(x rubric.Edit) bool { return x.ID == id })
	}
	for n, stem := 2, e.ID; e.Op == rubric.Add && taken(e.ID); n++ {
		e.ID = fmt.Sprintf("%.36s-%d", stem, n)
	}
	return e, true
}
