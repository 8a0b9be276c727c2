package cli

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/assay/assay/internal/llm/mock"
)

type mockCommand struct {
	listenFlag `set:"port=8471"`
	Latency    time.Duration `placeholder:"DURATION" range:"0.." help:"How long each reply takes."`
	Slots      int           `placeholder:"N" range:"1.." help:"Answer 429 beyond this many requests at once."`
	Context    int           `placeholder:"TOKENS" range:"1.." help:"Refuse a longer prompt."`
	FaultRate  float64       `placeholder:"SHARE" range:"0..1" help:"Spoil this share of requests."`
	Faults     []mock.Fault  `placeholder:"NAME" oneof:"${faults}" help:"How to spoil them. Without it, in the first six ways."`
	Quirks     []mock.Quirk  `placeholder:"NAME" oneof:"${quirks}" help:"Differ as some real servers do."`
}

func (*mockCommand) Help() string {
	return `It listens only on loopback, and prints its URL once it is ready. Its verdicts are well formed and arbitrary: they exercise a recipe, and say nothing about any rollout.

Example:

  assay mock --fault-rate 0.2 &
  OPENAI_BASE_URL=http://127.0.0.1:8471/v1 assay score rollouts.jsonl -r pairwise --store none`
}

func (c *mockCommand) Run(ctx context.Context) error {
	address, err := c.address()
	if err != nil {
		return err
	}
	if !address.IP.IsLoopback() {
		return usagef("--listen %s: want a loopback address, since the mock takes no token", c.Listen)
	}
	listener, err := listen(address)
	if err != nil {
		return err
	}
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: &mock.Server{
		Latency: func(*mock.Request) time.Duration { return c.Latency },
		Slots:   c.Slots, Reject: true, Context: c.Context, FaultRate: c.FaultRate, Faults: c.Faults, Quirks: c.Quirks,
	}}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	fmt.Printf("http://%s/v1\n", listener.Addr())
	fmt.Fprintln(os.Stderr, "This model is a mock, and its verdicts are arbitrary.")
	if err := server.Serve(listener); ctx.Err() == nil {
		return err
	}
	return nil
}
