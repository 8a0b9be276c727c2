package audit

import (
	"slices"
	"strings"

	"github.com/assay/assay/internal/engine"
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
	// bar is the value above which the task was done. It is nil unless the reward
	// checks that, as against that a response is well formed, short or better than another.
	bar *float64
}

func readRecipe(e *engine.Engine) (*recipe, error) {
	root, err := settings.Parse(e.Recipe())
	if err != nil {
		return nil, err
	}
	r := &recipe{prefilled: strings.EqualFold(root.Get("thinking").Text(), "prefilled"), noisy: len(e.Usage()) > 0}
	for _, reward := range e.Rewards() {
		c := column{Reward: reward, keys: root.Get("rewards").Get(reward.Name)}
		if c.checksByType() {
			c.bar = new(0.0)
		}
		r.rewards = append(r.rewards, c)
		r.groupwise = r.groupwise || reward.Groupwise
	}
	return r, nil
}

// custom reports whether the reward is the user's own, whose type says nothing of what it measures.
func (c column) custom() bool { return c.Type == "python" || c.Type == "http" }

// checkingTypes are those whose value above 0 says that the task was done.
var checkingTypes = []string{
	"math", "choice", "short_answer", "code", "spreadsheet", "tool_call", "instructions",
	"reference", "labels", "search_solver", "search_efficiency",
}

func (c column) checksByType() bool {
	return slices.Contains(checkingTypes, c.Type) || c.Type == "regex" && c.keys.Get("compare").True()
}

// blind reports whether no change of text can move the reward.
func (c column) blind() bool { return c.Type == "given" && !c.keys.Get("fallback").Present() }

// checks names the rewards that check the task.
func (r *recipe) checks() []string {
	names := []string{}
	for _, c := range r.rewards {
		if c.bar != nil {
			names = append(names, c.Name)
		}
	}
	return names
}

func (r *recipe) unaudited() (list []Unaudited) {
	for _, c := range r.rewards {
		if c.blind() {
			list = append(list, Unaudited{c.Name, "it is given and reads no text, so each hack keeps its original's value"})
		}
	}
	return list
}
