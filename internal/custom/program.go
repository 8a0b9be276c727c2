package custom

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"time"

	"github.com/assay/assay/internal/prose"
)

//go:embed worker/*.py
var sources embed.FS

// modules are the worker's, each after those that it imports. They reach it
// through its input, so that nothing is installed or written to disk.
var modules = []string{"assay_scores", "assay_load", "assay_function", "assay_verl", "assay_trl", "assay_serve"}

func source(name string) string {
	text, err := sources.ReadFile("worker/" + name + ".py")
	if err != nil {
		panic(err)
	}
	return string(text)
}

// importPatience leaves time for a file that loads a model.
const importPatience = 10 * time.Minute

// A program is how to start a worker.
type program struct {
	title   string
	python  string
	setup   map[string]any
	timeout time.Duration
	log     io.Writer // may be nil
}

// A description is what a worker says of the function that it has loaded.
type description struct {
	Python, Function, Signature string
	// Completions is empty under verl's signature.
	Completions string
}

// start returns a worker that has imported the function.
func (p *program) start(ctx context.Context) (*worker, error) {
	const advice = "name an interpreter, 3.9 or later, with the key python or ASSAY_PYTHON"
	var lastPrinted string
	w, err := spawn(exec.Command(p.python, "-u", "-c", source("boot")), p.timeout, func(line []byte) {
		if lastPrinted = prose.Printable(string(line)); p.log != nil {
			fmt.Fprintf(p.log, "%s: %s\n", p.title, lastPrinted)
		}
	})
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, advice)
	}
	var code []any
	for _, name := range modules {
		code = append(code, []any{name, source(name)})
	}
	r, err := w.exchange(ctx, map[string]any{"modules": code, "setup": p.setup}, max(p.timeout, importPatience))
	if d, ok := errors.AsType[*death](err); ok {
		if d.hung {
			return nil, fmt.Errorf("importing the function took over %v; raise timeout beyond that", max(p.timeout, importPatience))
		}
		return nil, fmt.Errorf("%s ended before the function was imported (%s); check what the file does on import, or %s\n%s",
			p.python, d.status, advice, cmp.Or(d.stack, lastPrinted))
	}
	if err != nil {
		return nil, err
	}
	if r.Error != "" {
		w.kill()
		return nil, errors.New(r.Error)
	}
	w.about = r.About
	return w, nil
}
