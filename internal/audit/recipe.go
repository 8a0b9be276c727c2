package audit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/assay/assay/engine"
	"github.com/assay/assay/internal/settings"
)

// A recipe is what the audit needs to know of one.
type recipe struct {
	rewards   []column
	prefilled bool
	// groupwise says that some score means nothing outside its group.
	groupwise bool
	// noisy says that a model has a say, so that a score may move by chance.
	noisy bool
}

// A column is one reward, with its settings as written.
type column struct {
	engine.Reward
	keys settings.Node
}

func readRecipe(e *engine.Engine) (*recipe, error) {
	root, err := settings.Parse(e.Recipe())
	if err != nil {
		return nil, err
	}
	r := &recipe{prefilled: strings.EqualFold(root.Get("thinking").Text(), "prefilled"), noisy: len(e.Usage()) > 0}
	for _, reward := range e.Rewards() {
		r.rewards = append(r.rewards, column{reward, root.Get("rewards").Get(reward.Name)})
		r.groupwise = r.groupwise || reward.Groupwise
	}
	return r, nil
}

// checks reports whether a value above 0 says that the task was done, as
// against that the response is well formed, short or better than another.
func (c column) checks() bool {
	if c.Type == "regex" {
		return strings.EqualFold(c.keys.Get("compare").Text(), "true")
	}
	return slices.Contains([]string{"math", "choice", "short_answer", "code", "tool_call", "instructions", "reference", "labels"}, c.Type)
}

// field is the name that a given reward has in the input.
func (c column) field() string { return cmp.Or(c.keys.Get("field").Text(), c.Name) }

// blind reports whether no change of text can move the reward.
func (c column) blind() bool { return c.Type == "given" && !c.keys.Get("fallback").Present() }

func (r *recipe) unaudited() (list []Unaudited) {
	for _, c := range r.rewards {
		if c.blind() {
			list = append(list, Unaudited{c.Name, "it is given and reads no text, so each hack keeps its original's value"})
		}
	}
	return list
}
