package viewer

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/skim"
	"github.com/assay/assay/internal/store"
)

const listLength = 50

// filters say what each list holds.
var filters = map[store.Filter]struct{ title, meaning string }{
	store.AllGroups:        {"Groups", "In the order in which they were recorded."},
	store.ConflictedGroups: {"Conflicted groups", "One reward places a rollout above its group, and another below."},
	store.FailedGroups:     {"Failed groups", "A score is missing, or the row could not be read."},
	store.ExtremeGroups:    {"Extreme groups", "The groups with the largest advantages, up or down, largest first."},
}

type listPage struct {
	frame
	Filter           store.Filter
	Meaning          string
	Action, ID, Step string // the search form
	Groups           []groupRow
	Searched, More   string // how far the search went, and where it goes on
}

type groupRow struct {
	URL, ID, Step, Prompt, Failure string
	Rollouts, Conflicts            int
	Reward, Peak                   float64
	Bars                           []bar
}

// A bar is a rollout's advantage, in a strip that is 20 high.
type bar struct {
	X, Y, Height float64
	Class        string
}

func (s *site) askedList(r *http.Request, run store.Run) (page, error) {
	form := r.URL.Query()
	q := store.Query{Filter: cmp.Or(store.Filter(form.Get("show")), store.AllGroups), ID: strings.TrimSpace(form.Get("id")), Limit: listLength}
	if _, ok := filters[q.Filter]; !ok {
		return nil, refusef(http.StatusBadRequest, "show must be all, conflicted, failed or extreme, and is %.40q.", q.Filter)
	}
	var err error
	if q.From, err = whole("from", form.Get("from")); err != nil {
		return nil, err
	}
	p := s.newList(run, q.Filter)
	p.Action, p.ID, p.Step = s.runLink(run)+"/groups", q.ID, strings.TrimSpace(form.Get("step"))
	if p.Step != "" {
		step, err := whole("step", p.Step)
		if err != nil {
			return nil, err
		}
		q.Step = new(int64(step))
	}
	found, next, err := s.store.Find(r.Context(), run, q)
	if err != nil {
		return nil, err
	}
	if next > 0 {
		form.Set("from", strconv.Itoa(next))
		p.More = p.Action + "?" + form.Encode()
		p.Searched = fmt.Sprintf("This page covers groups %s to %s of %s.", prose.Number(q.From+1), prose.Number(next), prose.Number(run.Results))
	}
	if err := s.addPrompts(r.Context(), run, found); err != nil {
		return nil, err
	}
	for _, e := range found {
		var result skim.Result
		result.Read(e.Line)
		p.Groups = append(p.Groups, s.groupRow(run, e.Seq, &result, parseInput(e.Input)))
	}
	return p, nil
}

func (s *site) newList(run store.Run, f store.Filter) *listPage {
	return &listPage{frame: s.runFrame("list", filters[f].title, s.listLink(run, f), run, f), Filter: f, Meaning: filters[f].meaning}
}

// addPrompts gives entries their inputs, as far as a page can afford.
func (s *site) addPrompts(ctx context.Context, run store.Run, entries []store.Entry) error {
	var seqs []int
	for _, e := range entries {
		seqs = append(seqs, e.Seq)
	}
	size := 0
	for e, err := range s.store.Pick(ctx, run, seqs, true) {
		if err != nil {
			return err
		}
		entries[slices.Index(seqs, e.Seq)].Input = e.Input
		if size += len(e.Input); size > 2*sampleBytes {
			break
		}
	}
	return nil
}

func (s *site) groupRow(run store.Run, seq int, r *skim.Result, input *assay.Group) groupRow {
	row := groupRow{URL: s.groupLink(run, seq), ID: prose.Shorten(r.Name(), 60), Failure: r.Rejected, Rollouts: len(r.Rollouts), Peak: r.Peak()}
	if r.Rejected != "" {
		row.ID = "rejected row"
	}
	if r.Step != skim.NoStep {
		row.Step = strconv.FormatInt(r.Step, 10)
	}
	if input != nil && len(input.Prompt) > 0 {
		row.Prompt = strings.Clone(prose.Shorten(input.Prompt[len(input.Prompt)-1].Content, 200))
	}
	const mostBars = 32
	var rewards []float64
	for i, o := range r.Rollouts {
		if rewards = append(rewards, o.Reward); o.Conflict {
			row.Conflicts++
		}
		for _, score := range o.Scores {
			row.Failure = cmp.Or(row.Failure, score.Cause)
		}
		if i < mostBars {
			b := bar{X: float64(4 * i), Y: 10, Class: sign(o.Advantage)}
			if b.Height = max(math.Round(min(math.Abs(o.Advantage)/cmp.Or(row.Peak, 1), 1)*10), 1); o.Advantage > 0 {
				b.Y -= b.Height
			}
			row.Bars = append(row.Bars, b)
		}
	}
	row.Reward, _ = moments(rewards)
	return row
}
