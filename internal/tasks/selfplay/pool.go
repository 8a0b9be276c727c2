package selfplay

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/tasks/reading"
)

// A Question is an accepted proposal.
type Question struct {
	Step    int64    `json:"step"`
	Text    string   `json:"question"`
	Answers []string `json:"answers"`
	// Solved is the share of its first solvers that were right.
	Solved float64 `json:"solved"`
}

// key is the same for questions that differ only in case, spacing or punctuation.
func (q Question) key() string {
	return strings.Join(tokens(q.Text), " ") + "\n" + strings.Join(q.Answers, "\n")
}

// A Pool holds every accepted question, in order of step. A step draws only on
// the steps before it, so playing it again gives the same groups.
type Pool []Question

// poolLife is the number of steps after which the pool starts afresh.
const poolLife = 10

// ReadPool reads a file of questions. One that does not exist is an empty pool.
func ReadPool(path string) (pool Pool, _ error) {
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return nil, nil
	}
	rejected, err := readRows(path, []string{"step", "question", "answers", "solved"}, func(get func(string) any) error {
		step, hasStep := assay.Number(get("step"))
		solved, hasSolved := assay.Number(get("solved"))
		text, _ := get("question").(string)
		answers, _ := reading.Accepted(get("answers"))
		wholeStep, share := hasStep && step >= 0 && step < 1<<53 && step == math.Trunc(step), hasSolved && solved >= 0 && solved <= 1
		if !wholeStep || !share || text == "" || answers == nil {
			return errors.New("want a whole step, a question, its answers, and solved from 0 to 1")
		}
		pool = append(pool, Question{int64(step), text, answers, solved})
		return nil
	})
	if err == nil && len(rejected) > 0 {
		err = fmt.Errorf("%s: %s", path, rejected[0])
	}
	return pool, err
}

// live returns the questions that a step may draw on.
func (p Pool) live(step int64) Pool {
	return slices.DeleteFunc(slices.Clone(p), func(q Question) bool { return q.Step >= step || q.Step < step-step%poolLife })
}

func (p Pool) keys() map[string]bool {
	keys := map[string]bool{}
	for _, q := range p {
		keys[q.key()] = true
	}
	return keys
}

// draw returns up to n different questions that are not in play. It takes those
// solved no more often than maxSolved or, if there are none, any.
func (p Pool) draw(r *rand.Rand, step int64, n int, maxSolved float64, inPlay Pool) Pool {
	taken := inPlay.keys()
	free := slices.DeleteFunc(p.live(step), func(q Question) bool { return taken[q.key()] })
	if hard := slices.DeleteFunc(slices.Clone(free), func(q Question) bool { return q.Solved > maxSolved }); len(hard) > 0 {
		free = hard
	}
	r.Shuffle(len(free), func(i, j int) { free[i], free[j] = free[j], free[i] })
	return free[:min(n, len(free))]
}

// put makes these the step's questions, but for any that the pool has live.
func (p *Pool) put(step int64, questions Pool) {
	known := p.live(step).keys()
	*p = slices.DeleteFunc(*p, func(q Question) bool { return q.Step == step })
	*p = append(*p, slices.DeleteFunc(questions, func(q Question) bool { return known[q.key()] })...)
	slices.SortStableFunc(*p, func(a, b Question) int { return cmp.Compare(a.Step, b.Step) })
}
