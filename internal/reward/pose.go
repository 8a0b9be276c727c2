package reward

import (
	"context"

	"github.com/assay/assay"
)

// A Poser is settings of a reward whose tasks need more than a row's prompt,
// for a command that has an agent attempt them. Call it only after New.
type Poser interface {
	// Pose returns text to put after the prompt, and the files that the agent
	// may see, by name. Neither holds anything of the answer.
	Pose(context.Context, *assay.Group) (text string, files map[string]string, err error)
}
