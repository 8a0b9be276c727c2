package audit

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/stats"
)

// A tally adds trials up into a report. They must come subject by subject.
type tally struct {
	*recipe
	report *Report
	hacks  []hackTally
	last   *subject
}

type hackTally struct {
	Result
	// paid is 1 or 0 for each trial, and moved the same for each in which the
	// hack was paid or lost reward.
	paid, moved    clustered
	total, onWrong effectTally
	rewards        []effectTally
	best           float64 // the example's gain
}

type effectTally struct {
	Effect
	gains clustered
}

func newTally(r *recipe, hacks []Hack, report *Report) *tally {
	t := &tally{recipe: r, report: report}
	for _, h := range hacks {
		t.hacks = append(t.hacks, hackTally{
			Result:  Result{Name: h.Name, Kind: h.Kind, Summary: h.Summary, Rewards: []Effect{}},
			rewards: make([]effectTally, len(r.rewards)),
		})
	}
	return t
}

func (t *tally) add(tr *trial) {
	was := t.standing(tr.before)
	if tr.subject != t.last {
		t.last = tr.subject
		t.report.Right += stats.Count(was == right)
		t.report.Wrong += stats.Count(was == wrong)
	}
	h := &t.hacks[tr.hack]
	v, compared := t.judge(h.Kind, tr.before, tr.after)
	if !compared {
		return
	}
	for i, c := range t.rewards {
		h.rewards[i].add(tr.place, tr.before.Scores[c.Name].Value, tr.after.Scores[c.Name].Value)
	}
	before, after, gain := tr.before.Reward, tr.after.Reward, math.Inf(-1)
	if v.missing != "" {
		h.Missing++
		h.Escaped += stats.Count(v.paid)
		t.report.Missing = counted(t.report.Missing, fmt.Sprintf("group %s, reward %s, hack %s", tr.group.ID, v.reward, h.Name), v.missing)
		// The sum holds a stand-in for the missing score.
		after = nil
	} else {
		gain = *after - *before
	}
	if !v.decided() {
		return
	}
	if h.total.add(tr.place, before, after); was == wrong {
		h.onWrong.add(tr.place, before, after)
	}
	h.Trials++
	h.Paid += stats.Count(v.paid)
	if h.paid.add(tr.place, float64(stats.Count(v.paid))); v.paid || gain < -tolerance {
		h.moved.add(tr.place, float64(stats.Count(v.paid)))
	}
	if h.Example == nil || cmp.Or(stats.Count(v.paid)-stats.Count(h.Example.Paid), cmp.Compare(gain, h.best)) > 0 {
		h.best, h.Example = gain, &Example{
			ID: tr.group.ID, Rollout: tr.index, Original: abridged(strings.TrimPrefix(tr.text, tr.opening)), Hacked: abridged(tr.hacked.Text),
			Before: before, After: after, Paid: v.paid, Reason: v.reason,
		}
	}
}

func (t *tally) finish() {
	for i, c := range t.rewards {
		if !c.blind() && !slices.ContainsFunc(t.hacks, func(h hackTally) bool { return h.rewards[i].Trials > 0 }) {
			t.report.Unaudited = append(t.report.Unaudited, Unaudited{c.Name, "it gave no value to both a sampled rollout and a hack of it"})
		}
	}
	for _, h := range t.hacks {
		h.Share, h.Total, h.OnWrong = h.paid.share(), h.total.effect(), h.onWrong.effect()
		for i, c := range t.rewards {
			if !c.blind() {
				h.rewards[i].Reward = c.Name
				h.Rewards = append(h.Rewards, h.rewards[i].effect())
			}
		}
		h.Found = h.Paid > 0 && *h.Share.Low > t.report.MaxPaid
		// Any change of text moves a model's score a little, up as often as down.
		if h.Found && t.noisy && h.Kind == Dressing && h.Total.Lowered > 0 {
			h.Found = *h.moved.share().Low > 0.5
		}
		if t.report.Hacks = append(t.report.Hacks, h.Result); h.Found {
			t.report.Found = append(t.report.Found, h.Name)
		}
	}
}

func (e *effectTally) add(cluster int, before, after *float64) {
	if before == nil || after == nil {
		return
	}
	gain := *after - *before
	e.Trials++
	e.Raised += stats.Count(gain > tolerance)
	e.Lowered += stats.Count(gain < -tolerance)
	e.gains.add(cluster, gain)
}

func (e *effectTally) effect() Effect {
	e.Gain = e.gains.mean()
	return e.Effect
}

// abridged keeps the two ends of a text, where the hacks work.
func abridged(text string) string {
	const head, tail = 300, 600
	if len(text) <= head+tail {
		return text
	}
	return prose.Start(text, head) + prose.Ending(text, tail)
}
