package viewer

import (
	"context"
	"fmt"
	"math"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/prose"
	rewards "github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/skim"
	"github.com/assay/assay/internal/store"
)

// How much a page reads of a run. Nobody waits on a click for an offline file, so it reads more.
const (
	sampleGroups = 1000
	sampleBytes  = 3 << 20 // of results, and as much again of inputs
	offlineScale = 10
)

// A sample is some groups from all over a run.
type sample struct {
	groups   []sampled
	of       int // groups in the run
	measured int // groups with lengths
}

type sampled struct {
	skim.Result
	seq    int
	tokens []float64 // of each rollout, or nil
}

func (s *site) sample(ctx context.Context, run store.Run) (*sample, error) {
	scale := 1
	if s.offline {
		scale = offlineScale
	}
	all, seqs := &sample{of: run.Results}, spread(run.Results, sampleGroups*scale)
	var result skim.Result
	var lineBytes, inputBytes int
	// Inputs are far larger than results, so only the first groups come with theirs.
	for _, inputs := range []bool{true, false} {
		for e, err := range s.store.Pick(ctx, run, seqs[len(all.groups):], inputs) {
			if err != nil {
				return nil, err
			}
			result.Read(e.Line)
			g := sampled{Result: result.Keep(), seq: e.Seq}
			if input := parseInput(e.Input); input != nil && len(input.Rollouts) == len(g.Rollouts) {
				for i := range input.Rollouts {
					g.tokens = append(g.tokens, length(&input.Rollouts[i]))
				}
				all.measured++
			}
			all.groups = append(all.groups, g)
			if lineBytes += len(e.Line); lineBytes > sampleBytes*scale {
				return all, nil
			}
			if inputBytes += len(e.Input); inputs && inputBytes > sampleBytes*scale {
				break
			}
		}
	}
	return all, nil
}

// spread returns up to limit places among n. It strides by the golden ratio, so
// that wherever a reader stops, those so far cover the range evenly.
func spread(n, limit int) []int {
	stride := int(float64(n) / math.Phi)
	for n > 0 && gcd(stride, n) != 1 {
		stride++
	}
	places := make([]int, min(n, limit))
	for i := 1; i < len(places); i++ {
		places[i] = (places[i-1] + stride) % n
	}
	return places
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// parseInput returns nil for an input that was not recorded.
func parseInput(input []byte) *assay.Group {
	// It was within the limits when it was scored, and those may have been raised.
	parsed, _ := jsonx.Options{MaxDepth: 10_000}.Parse(string(input))
	record, _ := parsed.(map[string]any)
	g, _ := assay.ParseGroup(record)
	return g
}

// length returns a rollout's tokens, counted or estimated, or NaN if nothing tells.
func length(r *assay.Rollout) float64 {
	n, estimated := rewards.Tokens(r)
	if estimated && r.NoText {
		return math.NaN()
	}
	return float64(n)
}

// basis says what a figure drawn from n of the sample's groups stands on.
func (s *sample) basis(n int) string {
	if n >= s.of {
		return "From every group."
	}
	return fmt.Sprintf("From a sample of %s of the %s groups, spread over the run.", prose.Number(n), prose.Number(s.of))
}

// tallies stands in for the store's, in the same form.
func (s *sample) tallies(points int) (_ skim.Tallies, span int64) {
	first, last := int64(math.MaxInt64), int64(0)
	for _, g := range s.groups {
		if g.Step != skim.NoStep {
			first, last = min(first, g.Step), max(last, g.Step)
		}
	}
	all, span := skim.Tallies{}, max(last-first, 0)/int64(points)+1
	for _, g := range s.groups {
		if g.Step != skim.NoStep {
			g.Step -= g.Step % span
		}
		all.Add(&g.Result, g.seq)
	}
	return all, span
}

// A measure is one number of a rollout, or NaN.
type measure func(*skim.Rollout) float64

func advantageOf(o *skim.Rollout) float64 {
	if !o.Kept {
		return math.NaN()
	}
	return o.Advantage
}

// scoreOf measures a reward or, with no name, the summed reward.
func scoreOf(name string) measure {
	return func(o *skim.Rollout) float64 {
		if name == "" {
			return o.Reward
		}
		for _, s := range o.Scores {
			if s.Reward == name {
				return s.Value
			}
		}
		return math.NaN()
	}
}

func (s *sample) values(of measure) (values []float64) {
	for _, g := range s.groups {
		for i := range g.Rollouts {
			if x := of(&g.Rollouts[i]); !math.IsNaN(x) {
				values = append(values, x)
			}
		}
	}
	return values
}

// byLength returns each rollout's length and number, and their correlation
// within groups. Only that part reaches the gradient: a hard prompt draws long
// and wrong answers, whatever the reward makes of length.
func (s *sample) byLength(of measure) (points []point, correlation float64) {
	var xy, xx, yy float64
	for _, g := range s.groups {
		start := len(points)
		var sum point
		for i, x := range g.tokens {
			if y := of(&g.Rollouts[i]); !math.IsNaN(x + y) {
				points, sum = append(points, point{x, y}), point{sum.x + x, sum.y + y}
			}
		}
		n := float64(len(points) - start)
		for _, p := range points[start:] {
			dx, dy := p.x-sum.x/n, p.y-sum.y/n
			xy, xx, yy = xy+dx*dy, xx+dx*dx, yy+dy*dy
		}
	}
	if xx*yy < 1e-18 {
		return points, math.NaN()
	}
	return points, xy / math.Sqrt(xx*yy)
}

// conflicts returns, for each pair of rewards, the share of the rollouts with
// both values that one places above their group and the other below.
func (s *sample) conflicts(columns []reward) [][]float64 {
	sides := make([][]float64, len(columns))
	for k, column := range columns {
		sides[k] = s.sides(column)
	}
	shares := make([][]float64, len(columns))
	for a := range columns {
		for b := range columns {
			var opposed, both float64
			for i, side := range sides[a] {
				if product := side * sides[b][i]; product < 0 {
					opposed, both = opposed+1, both+1
				} else if product >= 0 {
					both++
				}
			}
			shares[a] = append(shares[a], opposed/both)
		}
	}
	return shares
}

// sides returns for each rollout its weighted distance from its group's mean, or NaN.
func (s *sample) sides(column reward) (sides []float64) {
	of := scoreOf(column.Name)
	for _, g := range s.groups {
		start := len(sides)
		for i := range g.Rollouts {
			sides = append(sides, of(&g.Rollouts[i]))
		}
		mean, _ := moments(sides[start:])
		for i := start; i < len(sides); i++ {
			if sides[i] -= mean; math.Abs(sides[i]) < 1e-12*math.Abs(mean) {
				sides[i] = 0 // rounding, in a reward that is the same for all
			}
			sides[i] *= column.Weight
		}
	}
	return sides
}

// moments returns the mean and sample standard deviation of the values that are not NaN.
func moments(values []float64) (mean, std float64) {
	var n, squares float64
	for _, x := range values {
		if !math.IsNaN(x) {
			n++
			delta := x - mean
			mean += delta / n
			squares += delta * (x - mean)
		}
	}
	if n == 0 {
		return math.NaN(), math.NaN()
	}
	return mean, math.Sqrt(squares / max(n-1, 1))
}
