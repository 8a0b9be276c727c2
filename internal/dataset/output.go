package dataset

import (
	"strconv"

	"github.com/assay/assay"
)

// An output hands groups and errors to the caller for as long as it wants them.
type output struct {
	yield   func(*assay.Group, error) bool
	stopped bool
	groups  int
}

// send names a group that has no id by its place among the groups.
func (o *output) send(g *assay.Group, err error) {
	if o.stopped {
		return
	}
	if g != nil {
		if o.groups++; g.ID == "" {
			g.ID = strconv.Itoa(o.groups)
		}
	}
	o.stopped = !o.yield(g, err)
}
