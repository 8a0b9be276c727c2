package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"strings"
	"time"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/server"
	"github.com/assay/assay/internal/settings"
	"github.com/assay/assay/internal/store"
)

type serveCommand struct {
	recipeFlag
	accessFlags `set:"port=8470"`
	storeFlag
	noInputsFlag
	Deadline         time.Duration `default:"25m" placeholder:"DURATION" help:"The longest that a request waits for its scores."`
	Drain            time.Duration `default:"2m" placeholder:"DURATION" range:"0.." help:"How long requests under way get to finish when the server is told to stop."`
	LogLevel         slog.Level    `default:"info" placeholder:"LEVEL" hint:"debug,info,warn,error" help:"debug, info, warn or error. At debug, requests for one rollout are logged too."`
	UntilStdinCloses bool          `help:"Stop when standard input closes, as it does if the parent process dies."`
	sandboxFlag

	Rows            rowLimits      `embed:"" group:"Limits:"`
	MaxRequestBytes settings.Bytes `group:"Limits:" default:"256MiB" placeholder:"SIZE" help:"Refuse a larger request."`
	MaxHeldBytes    settings.Bytes `group:"Limits:" default:"1GiB" placeholder:"SIZE" help:"Answer 429 beyond this size of requests at once, as parsed."`
	MaxRequests     int            `group:"Limits:" default:"4096" placeholder:"N" range:"1.." help:"Answer 429 beyond this many requests at once."`
	MaxRollouts     int            `group:"Limits:" default:"262144" placeholder:"N" range:"1.." help:"Answer 429 beyond this many rollouts at once."`
}

func (*serveCommand) Help() string {
	return `It prints its URL once it is ready, where a browser finds the run viewer. With ASSAY_TOKEN set, requests must carry that token.

Examples:

  assay serve --recipe math
  curl 127.0.0.1:8470/v1/score -d '{"groups": [{"reference": "4", "responses": ["4", "5"]}]}'`
}

func (c *serveCommand) Run(ctx context.Context) error {
	limits := server.Limits{
		RequestBytes: int(c.MaxRequestBytes), RowBytes: int(c.Rows.MaxRowBytes), ImageBytes: int(c.Rows.MaxImageBytes), Responses: c.Rows.MaxResponses, Depth: c.Rows.MaxDepth,
		Requests: c.MaxRequests, Rollouts: c.MaxRollouts, HeldBytes: int(c.MaxHeldBytes), Deadline: c.Deadline,
	}
	if c.Deadline <= 0 {
		return usagef("--deadline %v: want more than 0", c.Deadline)
	}
	address, access, err := c.access()
	if err != nil {
		return err
	}
	if c.UntilStdinCloses {
		var stop context.CancelFunc
		ctx, stop = context.WithCancel(ctx)
		defer stop()
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin)
			stop()
		}()
	}
	err = c.serve(ctx, address, access, limits)
	if errors.Is(err, context.Canceled) {
		return nil // It was told to stop while it was starting.
	}
	return err
}

func (c *serveCommand) serve(ctx context.Context, address *net.TCPAddr, access server.Access, limits server.Limits) error {
	log, cache := serverLog(c.LogLevel), &servedCache{}
	e, err := engine.Load(c.Recipe, engine.Options{Cache: cache, States: c.statesIn(cache), Log: logWriter{log}, AllowUnconfined: c.AllowUnconfined})
	if err != nil {
		return err
	}
	defer e.Close()
	listener, err := listen(address)
	if err != nil {
		return err
	}
	defer listener.Close()
	// Scoring nothing starts the sandbox and the workers, or says why they cannot start.
	if _, err := e.Score(ctx, nil); err != nil {
		return err
	}
	if cache.store, err = c.openStore(ctx); err != nil {
		return err
	} else if cache.store != nil {
		defer cache.store.Close()
	}

	s := server.New(server.Config{
		Engine: e, Store: cache.store, NoInputs: c.NoInputs, Log: log, Access: access, Limits: limits,
		Run: store.RunInfo{Input: "HTTP", RecipeName: c.Recipe, Recipe: e.Recipe(), Version: version()},
	})
	go paceCollector(ctx, 32<<20)
	url := "http://" + listener.Addr().String()
	log.Info("serving", "url", url, "recipe", c.Recipe, "estimator", e.Estimator(), "token", access.Token != "")
	fmt.Println(url)
	return s.Serve(ctx, listener, c.Drain)
}

// A logWriter makes records of the engine's news, which is rare and worth seeing.
type logWriter struct{ *slog.Logger }

func (l logWriter) Write(p []byte) (int, error) {
	for line := range strings.FieldsFuncSeq(string(p), func(r rune) bool { return r == '\n' || r == '\r' }) {
		l.Warn(line)
	}
	return len(p), nil
}
