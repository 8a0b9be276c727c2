package coach

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/slots"
)

// A Point is a state, some actions that could follow it, and a panel's order of
// them. It is the reference of a row that trains a generator.
type Point struct {
	State
	Actions []string `json:"actions"`
	// Borda is each action's sum of ranks. Lower is better.
	Borda []float64 `json:"borda"`
}

const maxActions = 12

func (p *Point) tied() bool { return slices.Min(p.Borda) == slices.Max(p.Borda) }

// readPoint sorts the actions, so that their order in the row decides nothing.
func readPoint(reference any) (*Point, error) {
	if reward.Absent(reference) {
		return nil, reward.NoReference()
	}
	var row struct {
		State
		Actions []string
		Borda   []*float64
	}
	err := json.Unmarshal(jsonx.Append(nil, reward.Structured(reference)), &row)
	switch {
	case err != nil || strings.TrimSpace(row.Question) == "" || slices.Contains(row.Borda, nil) || slices.Contains(row.Actions, ""):
		return nil, reward.BadReference(`want {"question": text, "history": text, "actions": [text], "borda": [number]}, as assay agent branch writes`)
	case len(row.Actions) < fewestActions || len(row.Actions) > maxActions:
		return nil, reward.BadReference("found %d actions, want %d to %d", len(row.Actions), fewestActions, maxActions)
	case len(row.Borda) != len(row.Actions):
		return nil, reward.BadReference("found %d Borda scores for %d actions", len(row.Borda), len(row.Actions))
	}
	order := make([]int, len(row.Actions))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int {
		return cmp.Or(cmp.Compare(row.Actions[a], row.Actions[b]), cmp.Compare(*row.Borda[a], *row.Borda[b]))
	})
	p := &Point{State: row.State}
	for _, i := range order {
		p.Actions, p.Borda = append(p.Actions, row.Actions[i]), append(p.Borda, *row.Borda[i])
	}
	if p.tied() {
		return nil, reward.BadReference("the panel tied every action, so there is no order to learn; leave the row out")
	}
	return p, nil
}

// Prompt returns what a [Coach] would ask its generator at this point.
func (b *Branch) Prompt() []assay.Message {
	return llm.Conversation(b.request(judge.Juror{}, b.Depth, b.Limit).Messages)
}

// Rubrics samples n rubrics for the point, as a trainer would. One whose call fails has no text.
func (b *Branch) Rubrics(ctx context.Context, generator judge.Juror, n int) ([]assay.Rollout, error) {
	return slots.All(ctx, n, func(ctx context.Context, i int) (assay.Rollout, error) {
		request := b.request(generator, b.Depth, b.Limit)
		if i > 0 { // the first is the one that a coach would use
			request.Temperature, request.Sample = 1, i
		}
		text, err := generate(ctx, generator.Model, request)
		if err == nil {
			return assay.Rollout{Text: text}, nil
		}
		missing, err := judge.Missing(err)
		return reward.Failed(missing.Error), err
	})
}

// HeldOut draws by question, so that no question has points on both sides.
func (b *Branch) HeldOut(share float64, seed int) bool { return b.draw(seed, "split") < share }

func (b *Branch) draw(seed int, purpose string) float64 {
	return reward.Rand(seed, nil, b.Question, purpose).Float64()
}

// Cap draws at most n points of each depth, and keeps their order. An n of 0 keeps all.
func Cap(points []Branch, n, seed int) (kept []Branch) {
	if n == 0 {
		return points
	}
	byDepth, draws := map[int][]int{}, make([]float64, len(points))
	for i, b := range points {
		byDepth[b.Depth], draws[i] = append(byDepth[b.Depth], i), b.draw(seed, "depth "+strconv.Itoa(b.Depth))
	}
	var chosen []int
	for _, peers := range byDepth {
		slices.SortStableFunc(peers, func(a, b int) int { return cmp.Compare(draws[a], draws[b]) })
		chosen = append(chosen, peers[:min(n, len(peers))]...)
	}
	slices.Sort(chosen)
	for _, i := range chosen {
		kept = append(kept, points[i])
	}
	return kept
}
