package eval

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"

	"github.com/assay/assay/internal/prose"
)

// Split deals the prompts into parts, in proportion to some weights above 0, so
// that no prompt is in two. The deal is drawn from the seed and the prompts'
// texts: labels and the order of the rows have no say. Cases keep their order.
// It is an error if there is not a prompt for each part.
func (s *Set) Split(seed int64, weights ...float64) ([]*Set, error) {
	cluster := clusters(s)
	var prompts []int // the first case of each
	lots := make([][sha256.Size]byte, len(s.Cases))
	for i, c := range s.Cases {
		if cluster[i] != i {
			continue
		}
		key := c.promptKey()
		if key == "" {
			key = fmt.Sprintf("%x", newLot(0, c, i))
		}
		prompts, lots[i] = append(prompts, i), sha256.Sum256(fmt.Appendf(nil, "split %d %s", seed, key))
	}
	if len(prompts) < len(weights) {
		return nil, fmt.Errorf("the data has %s, too few to split into %d parts", prose.Count(len(prompts), "distinct prompt"), len(weights))
	}
	slices.SortStableFunc(prompts, func(a, b int) int { return bytes.Compare(lots[a][:], lots[b][:]) })

	var total, sofar float64
	for _, w := range weights {
		total += w
	}
	parts, partOf := make([]*Set, len(weights)), make([]int, len(s.Cases))
	from := 0
	for k, w := range weights {
		sofar += w
		later := len(weights) - 1 - k
		to := min(max(int(math.Round(sofar/total*float64(len(prompts)))), from+1), len(prompts)-later)
		for _, i := range prompts[from:to] {
			partOf[i] = k
		}
		parts[k], from = s.With(), to
	}
	for i, c := range s.Cases {
		part := parts[partOf[cluster[i]]]
		part.Cases = append(part.Cases, c)
	}
	return parts, nil
}

// Shared returns the cases of another set whose prompt is also in this one.
// A case without a prompt goes by its responses.
func (s *Set) Shared(other *Set) (shared []*Case) {
	key := func(c *Case) [sha256.Size]byte {
		parts := []string{c.promptKey()}
		if parts[0] == "" {
			for _, r := range c.Group.Rollouts {
				parts = append(parts, r.Text)
			}
			slices.Sort(parts)
		}
		return sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	}
	own := map[[sha256.Size]byte]bool{}
	for _, c := range s.Cases {
		own[key(c)] = true
	}
	for _, c := range other.Cases {
		if own[key(c)] {
			shared = append(shared, c)
		}
	}
	return shared
}

// With returns a set of the same form and files that holds only these cases.
func (s *Set) With(cases ...*Case) *Set {
	return &Set{Form: s.Form, LabelColumn: s.LabelColumn, Files: s.Files, Cases: cases}
}
