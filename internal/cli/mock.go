package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/settings"
)

type mockCommand struct {
	Port      int           `default:"8471" help:"The port on 127.0.0.1; 0 picks a free one."`
	Latency   time.Duration `placeholder:"DURATION" help:"How long each reply takes."`
	Slots     int           `placeholder:"N" help:"Answer 429 beyond this many requests at once."`
	Context   int           `placeholder:"TOKENS" help:"Refuse a longer prompt."`
	FaultRate float64       `placeholder:"SHARE" help:"Spoil this share of requests, such as 0.2."`
	Faults    []mock.Fault  `placeholder:"NAME" help:"How to spoil them, from ${faults}. Without it, the first six."`
	Quirks    []mock.Quirk  `placeholder:"NAME" help:"Differ as some real servers do, from ${quirks}."`
}

func (*mockCommand) Help() string {
	return `Its verdicts are well formed and arbitrary: they exercise a recipe, and say nothing about any rollout.

Example:

  assay mock --fault-rate 0.2 &
  OPENAI_BASE_URL=http://127.0.0.1:8471/v1 assay score rollouts.jsonl -r pairwise --store none`
}

func (c *mockCommand) Run(ctx context.Context) error {
	if err := errors.Join(known("--faults", c.Faults, mock.AllFaults), known("--quirks", c.Quirks, mock.AllQuirks)); err != nil {
		return err
	}
	if c.FaultRate < 0 || c.FaultRate > 1 || min(c.Slots, c.Context) < 0 {
		return usagef("--fault-rate is a share from 0 to 1, and --slots and --context cannot be negative")
	}
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", c.Port))
	if err != nil {
		return fmt.Errorf("%w; choose another --port", err)
	}
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: &mock.Server{
		Latency: func(*mock.Request) time.Duration { return c.Latency },
		Slots:   c.Slots, Reject: true, Context: c.Context, FaultRate: c.FaultRate, Faults: c.Faults, Quirks: c.Quirks,
	}}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	fmt.Fprintf(os.Stderr, "A mock model is at http://%s/v1. Its verdicts are arbitrary.\n", listener.Addr())
	if err := server.Serve(listener); ctx.Err() == nil {
		return err
	}
	return nil
}

func known[S ~string](flag string, given, valid []S) error {
	for _, name := range given {
		if !slices.Contains(valid, name) {
			return usagef("%s: unknown name %q; %s", flag, name, settings.Suggest(string(name), names(valid)))
		}
	}
	return nil
}

func names[S ~string](values []S) []string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = string(v)
	}
	return texts
}
