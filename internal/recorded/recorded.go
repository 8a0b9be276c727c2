// Package recorded carries what a stored run made of a group to an engine that
// replays it.
package recorded

import "github.com/assay/assay"

// A Run is what the groups of a stored run share.
type Run struct {
	// Rewards names those of its recipe. One that a result lacks did not apply.
	Rewards map[string]bool
	// OwnRecipe says that the engine has the run's recipe, so that the stored
	// weights hold whatever has become of the reference file.
	OwnRecipe bool
}

// A Group is the stored result of one group.
type Group struct {
	*Run
	assay.Result
}

// field cannot be forged by a row, since no JSON value is a *Group.
const field = "\x00recorded"

// Attach makes a group, whose Fields must not be nil, carry its stored result.
func Attach(g *assay.Group, past *Group) { g.Fields[field] = past }

// Of returns what was attached to a group, or nil.
func Of(g *assay.Group) *Group {
	past, _ := g.Fields[field].(*Group)
	return past
}
