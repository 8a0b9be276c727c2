package cli

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/settings"
)

// itemFlags say how to read a file of rows.
type itemFlags struct {
	Map []string `placeholder:"ROLE=COLUMN" help:"Name the column for a role: id, step, prompt, reference, images, responses, tokens, finish_reason or rewards. Repeat it, or separate with commas."`
	rowLimits
}

// inputFlags are itemFlags for rows that have responses.
type inputFlags struct {
	itemFlags
	GroupSize int `placeholder:"N" range:"1.." help:"Join rows of one rollout into groups of N consecutive rows."`
}

// rowLimits bound one group, in a file or in a request.
type rowLimits struct {
	MaxRowBytes   settings.Bytes `default:"64MiB" placeholder:"SIZE" help:"Reject a larger row."`
	MaxImageBytes settings.Bytes `default:"20MiB" placeholder:"SIZE" help:"Reject a row with a larger image."`
	MaxResponses  int            `default:"1024" placeholder:"N" range:"1.." help:"Reject a larger group."`
	MaxDepth      int            `default:"200" placeholder:"N" range:"1.." help:"Reject a row nested deeper."`
}

func (f *itemFlags) options(needReference bool) (dataset.Options, error) {
	opts := dataset.Options{
		Map: map[string]string{}, NeedReference: needReference,
		MaxRowBytes: int(f.MaxRowBytes), MaxImageBytes: int(f.MaxImageBytes), MaxResponses: f.MaxResponses, MaxDepth: f.MaxDepth,
	}
	for _, pair := range f.Map {
		role, column, ok := strings.Cut(pair, "=")
		if !ok {
			return opts, usagef("--map %s: want ROLE=COLUMN, as in --map reference=answer", pair)
		}
		opts.Map[strings.TrimSpace(role)] = strings.TrimSpace(column)
	}
	return opts, nil
}

func (f *inputFlags) options(needReference bool) (dataset.Options, error) {
	opts, err := f.itemFlags.options(needReference)
	opts.GroupSize = f.GroupSize
	return opts, err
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
	return openRows(name, opts)
}

func openRows(name string, opts dataset.Options) (*dataset.Reader, error) {
	if name == standardStream {
		return dataset.NewReader(os.Stdin, inputName(name), opts)
	}
	return dataset.Open(name, opts)
}

func inputName(name string) string {
	if name == standardStream {
		return "standard input"
	}
	return name
}

// readItems returns the rows that pass a check, and adds the others to rejected.
func readItems(name string, opts dataset.Options, check func(*assay.Group) error, rejected *failures) (groups []*assay.Group, _ error) {
	reader, err := openRows(name, opts)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	read := 0
	for g, err := range reader.Groups() {
		if is[*assay.RowError](err) {
			rejected.addRow(err)
		} else if err != nil {
			return nil, err
		} else if err := check(g); err != nil {
			rejected.addRow(fmt.Errorf("item %s: %w", itemName(g, read), err))
		} else {
			groups = append(groups, g)
		}
		read++
	}
	if len(groups) == 0 {
		return nil, nothingIn(name, *rejected)
	}
	return groups, nil
}

// nothingIn is the error for an input without a row that can be used.
func nothingIn(name string, rejected failures) error {
	if len(rejected) > 0 {
		return fmt.Errorf("%s: no row can be used\n%s", inputName(name), listFailures("Rejected rows", rejected))
	}
	return fmt.Errorf("%s: it holds no rows", inputName(name))
}

func itemName(g *assay.Group, index int) string { return cmp.Or(g.ID, prose.Number(index+1)) }

// labelFlags say how to read the labels of responses.
type labelFlags struct {
	Form   eval.Form `placeholder:"FORM" oneof:"${forms}" help:"Read the data in this form, whatever it looks like."`
	Labels string    `placeholder:"COLUMN" help:"The column that labels each response. Without it, expected."`
}

// loadLabelled reads files under the flags, and under any other options.
func (f *labelFlags) loadLabelled(files []string, opts eval.LoadOptions) (*eval.Set, error) {
	opts.Form, opts.Labels, opts.Stdin = f.Form, f.Labels, os.Stdin
	return eval.Load(files, opts)
}
