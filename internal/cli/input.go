package cli

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/assay/assay/engine"
	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/settings"
)

// inputFlags say how to read a file of rollouts.
type inputFlags struct {
	Map       []string `placeholder:"ROLE=COLUMN" help:"Name the column for a role: id, step, prompt, reference, images, responses, tokens, finish_reason or rewards. Repeat it, or separate with commas."`
	GroupSize int      `placeholder:"N" help:"Join rows of one rollout into groups of N consecutive rows."`
	rowLimits
}

// rowLimits bound one group, in a file or in a request.
type rowLimits struct {
	MaxRowBytes   settings.Bytes `default:"64MiB" placeholder:"SIZE" help:"Reject a larger row (default: ${default})."`
	MaxImageBytes settings.Bytes `default:"20MiB" placeholder:"SIZE" help:"Reject a row with a larger image (default: ${default})."`
	MaxResponses  int            `default:"1024" placeholder:"N" help:"Reject a larger group (default: ${default})."`
	MaxDepth      int            `default:"200" placeholder:"N" help:"Reject a row nested deeper (default: ${default})."`
}

func (f *inputFlags) options(needReference bool) (dataset.Options, error) {
	opts := dataset.Options{
		Map: map[string]string{}, NeedReference: needReference, GroupSize: f.GroupSize,
		MaxRowBytes: int(f.MaxRowBytes), MaxImageBytes: int(f.MaxImageBytes), MaxResponses: f.MaxResponses, MaxDepth: f.MaxDepth,
	}
	for _, pair := range f.Map {
		role, column, ok := strings.Cut(pair, "=")
		if !ok {
			return opts, usagef("--map %q has no \"=\"; write it as in --map reference=answer", pair)
		}
		opts.Map[strings.TrimSpace(role)] = strings.TrimSpace(column)
	}
	return opts, nil
}

// optionsFor reads of a row what some engines need, of which there may be none.
func (f *inputFlags) optionsFor(engines ...*engine.Engine) (dataset.Options, error) {
	opts, err := f.options(slices.ContainsFunc(engines, (*engine.Engine).NeedsReference))
	opts.ImagesAsWritten = !slices.ContainsFunc(engines, func(e *engine.Engine) bool { return len(e.Usage()) > 0 })
	return opts, err
}

func (f *inputFlags) open(name string, engines ...*engine.Engine) (*dataset.Reader, error) {
	opts, err := f.optionsFor(engines...)
	if err != nil {
		return nil, err
	}
	if name == standardStream {
		return dataset.NewReader(os.Stdin, inputName(name), opts)
	}
	reader, err := dataset.Open(name, opts)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, usagef("%s: no such file; give a file of rollouts, or - for standard input", name)
	}
	return reader, err
}

func inputName(name string) string {
	if name == standardStream {
		return "standard input"
	}
	return name
}
