package kit

import "github.com/assay/assay/internal/llm"

// A Purpose builds an engine for a command that does other than score. Like a
// [Loan] it is passed as the engine's cache, which keeps it out of the public options.
type Purpose struct {
	llm.Cache // the real one, or nil
	// Replay builds no reward, model or sandbox, so none need be present. Each
	// reward's value is read from the rollout, as if its type were given.
	Replay bool
	// Calibrating leaves out the recipe's `weighting`, whose reference is yet to be made.
	Calibrating bool
}
