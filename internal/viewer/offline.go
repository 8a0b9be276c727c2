package viewer

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/skim"
	"github.com/assay/assay/internal/store"
)

// offlineReports is how many of the newest reports are considered for a file.
const offlineReports = 20

// Write writes a run as one HTML document, with the reports on its recipe and
// up to limit of its groups. It returns how many groups that is.
func Write(ctx context.Context, w io.Writer, st *store.Store, run store.Run, limit int) (groups int, err error) {
	s := &site{store: st, offline: true}
	seqs, err := s.choose(ctx, run, limit)
	if err != nil {
		return 0, err
	}
	overview, err := s.overview(ctx, run)
	if err != nil {
		return 0, err
	}
	if len(seqs) < run.Results {
		overview.Included = fmt.Sprintf("This file holds %s of the run's %s groups: failed, conflicted and extreme ones first. assay report --groups N includes more.",
			prose.Number(len(seqs)), prose.Number(run.Results))
	}
	reports, err := s.reportsOn(ctx, run.RecipeName)
	if err != nil {
		return 0, err
	}
	pages := []page{overview}
	for _, r := range reports {
		r.Trail = []link{{Text: runTitle(run), URL: s.runLink(run)}}
		pages, overview.Reports = append(pages, r), append(overview.Reports, listed[store.Report]{r.Saved, s.reportLink(r.Saved.ID)})
	}

	out := bufio.NewWriter(w)
	err = writeDocument(out, runTitle(run), func() error {
		for _, p := range pages {
			if err := writePage(out, p); err != nil {
				return err
			}
		}
		return s.writeGroups(ctx, out, run, seqs, overview.Included)
	})
	return len(seqs), cmp.Or(err, out.Flush())
}

// writeGroups writes each group's page as it is read, and then the lists of them.
func (s *site) writeGroups(ctx context.Context, w io.Writer, run store.Run, seqs []int, note string) error {
	all, conflicted := s.newList(run, store.AllGroups), s.newList(run, store.ConflictedGroups)
	failed, extreme := s.newList(run, store.FailedGroups), s.newList(run, store.ExtremeGroups)
	recipe := readRecipe(run.Recipe)
	for e, err := range s.store.Pick(ctx, run, seqs, true) {
		if err != nil {
			return err
		}
		if e.Input, err = s.store.WithImages(ctx, run, e); err != nil {
			return err
		}
		input := parseInput(e.Input)
		p, err := s.group(run, &recipe, e.Seq, e.Line, input, 0, new(typist))
		if err != nil {
			return err
		}
		if err := writePage(w, p); err != nil {
			return err
		}
		var result skim.Result
		result.Read(e.Line)
		row := s.groupRow(run, e.Seq, &result, input)
		for list, belongs := range map[*listPage]bool{all: true, conflicted: result.Conflicted(), failed: result.Failed(), extreme: row.Peak > 0} {
			if belongs {
				list.Groups = append(list.Groups, row)
			}
		}
	}
	slices.SortStableFunc(extreme.Groups, func(a, b groupRow) int { return cmp.Compare(b.Peak, a.Peak) })
	extreme.Groups = extreme.Groups[:min(len(extreme.Groups), listLength)]
	for _, list := range []*listPage{all, conflicted, failed, extreme} {
		list.Searched = note
		if err := writePage(w, list); err != nil {
			return err
		}
	}
	return nil
}

// choose returns the places of up to limit groups, in order. It takes in turn a
// failed, a conflicted, an extreme and an ordinary one, the last from all over the run.
func (s *site) choose(ctx context.Context, run store.Run, limit int) ([]int, error) {
	var sources [][]int
	if limit < run.Results {
		for _, filter := range []store.Filter{store.FailedGroups, store.ConflictedGroups, store.ExtremeGroups} {
			seqs, err := s.search(ctx, run, filter, limit)
			if err != nil {
				return nil, err
			}
			sources = append(sources, seqs)
		}
	}
	sources = append(sources, spread(run.Results, limit))
	chosen := map[int]bool{}
	for i := range min(limit, run.Results) {
		for _, seqs := range sources {
			if i < len(seqs) && len(chosen) < limit {
				chosen[seqs[i]] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(chosen)), nil
}

// search returns the first groups that a filter admits, or the most extreme, however far it must look.
func (s *site) search(ctx context.Context, run store.Run, filter store.Filter, limit int) (seqs []int, err error) {
	var result skim.Result
	peaks := map[int]float64{}
	for q := (store.Query{Filter: filter, Limit: limit}); limit > 0; {
		found, next, err := s.store.Find(ctx, run, q)
		if err != nil {
			return nil, err
		}
		for _, e := range found {
			result.Read(e.Line)
			seqs, peaks[e.Seq] = append(seqs, e.Seq), result.Peak()
		}
		if q.From = next; next == 0 || len(seqs) >= limit && filter != store.ExtremeGroups {
			break
		}
	}
	if filter == store.ExtremeGroups {
		slices.SortStableFunc(seqs, func(a, b int) int { return cmp.Compare(peaks[b], peaks[a]) })
	}
	return seqs, nil
}

// reportsOn returns the pages of the recent reports about a recipe.
func (s *site) reportsOn(ctx context.Context, recipe string) (pages []*reportPage, err error) {
	saved, err := s.store.Reports(ctx)
	for _, r := range saved[:min(len(saved), offlineReports)] {
		// One that cannot be read may well be about another recipe, and must not cost the file.
		if p, err := s.report(ctx, r.ID); err == nil && p.recipe == recipe {
			pages = append(pages, p)
		}
	}
	return pages, err
}
