package eval

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/internal/reward"
)

// notes explain where a recipe sees something other than it would under `assay score`.
func (b *blind) notes(set *Set) (notes []string) {
	for _, name := range slices.Concat(b.references, b.columns, b.givens) {
		if name = strings.ToLower(name); strings.EqualFold(name, set.LabelColumn) || set.Form != Expected && slices.Contains(telling, name) {
			notes = append(notes, fmt.Sprintf("the recipe names %q, which is withheld since it could give the labels away", name))
		}
	}
	for _, name := range b.refused {
		notes = append(notes, fmt.Sprintf("the recipe names %q, which is withheld like every id and model's name; pass --show %[1]s if it is needed", name))
	}
	for _, name := range b.perResponse {
		if i := slices.IndexFunc(set.Cases, func(c *Case) bool {
			list, _ := reward.Structured(field(c.Group.Fields, name)).([]any)
			return len(list) != len(c.Labels)
		}); i >= 0 {
			notes = append(notes, fmt.Sprintf("--per-response %s: found no list with an item for each response, first at %s; a list of another length is withheld", name, set.Cases[i].Place()))
		}
	}
	for _, name := range b.doubtful(set) {
		notes = append(notes, fmt.Sprintf("%q is a list as long as its group, and stays as it is while the responses are shuffled; if it has an item for each, pass --per-response %[1]s", name))
	}
	return slices.Compact(notes)
}

// maxDoubtful is the most lists that get a note.
const maxDoubtful = 5

// doubtful names the shown lists that may have an item for each response, if a
// reward could match the two up by their places.
func (b *blind) doubtful(set *Set) []string {
	if !b.seesPlace {
		return nil
	}
	found := map[string]bool{}
	for _, c := range set.Cases {
		first := &c.Group.Rollouts[0]
		var search func(prefix string, fields map[string]any)
		search = func(prefix string, fields map[string]any) {
			for name, v := range fields {
				if inner, ok := v.(map[string]any); ok {
					search(prefix+name+".", inner)
				} else if list, _ := v.([]any); len(list) > 1 && len(list) == len(c.Labels) && !isConversation(list) && !has(first.Fields, prefix+name) {
					found[prefix+name] = true
				}
			}
		}
		shown, _ := b.shown(c, c.Group.Fields, first.Text)
		search("", without(shown, append(b.lists(c), "reference")...))
	}
	names := slices.Sorted(maps.Keys(found))
	return names[:min(len(names), maxDoubtful)]
}
