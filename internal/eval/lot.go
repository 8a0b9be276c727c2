package eval

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
)

// A lot is the source of one case's random draws. It owes nothing to the
// labels, to the order of the responses, or to other cases' work.
type lot [sha256.Size]byte

// newLot keys a case by its id or, without one, by its place in the set.
func newLot(seed int64, c *Case, place int) lot {
	if c.Group.ID != "" {
		place = -1
	}
	return sha256.Sum256(fmt.Appendf(nil, "%d %q %d", seed, c.Group.ID, place))
}

func (l lot) hash(purpose string) [sha256.Size]byte {
	return sha256.Sum256(append(l[:], purpose...))
}

// alias stands in for the case's id.
func (l lot) alias() string { return hex.EncodeToString(l[:8]) }

func (l lot) coin(round int) bool { return l.hash(fmt.Sprint("coin ", round))[0]&1 == 1 }

// shuffle returns the indexes of the responses in a random order. It is drawn
// from their texts, so a row gives the same texts in the same order however it lists them.
func (l lot) shuffle(rollouts []assay.Rollout) []int {
	order := rand.New(rand.NewChaCha8(l.hash("copies"))).Perm(len(rollouts))
	ranks, copies := make([][sha256.Size]byte, len(rollouts)), map[string]int{}
	for _, i := range order {
		text := responseText(&rollouts[i])
		copies[text]++
		ranks[i] = l.hash(fmt.Sprint("shuffle ", copies[text], " ", text))
	}
	slices.SortFunc(order, func(a, b int) int { return slices.Compare(ranks[a][:], ranks[b][:]) })
	return order
}

// responseText returns a response's text, or else that of its turns.
func responseText(r *assay.Rollout) string {
	if r.Text != "" {
		return r.Text
	}
	return reward.Contents(r.Messages)
}
