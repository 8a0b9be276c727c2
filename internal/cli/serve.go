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

	"github.com/assay/assay/engine"
	"github.com/assay/assay/internal/server"
	"github.com/assay/assay/internal/settings"
	"github.com/assay/assay/internal/store"
)

type serveCommand struct {
	Recipe   string        `short:"r" required:"" placeholder:"FILE|NAME" help:"A recipe file, or a name from \"assay recipes\"."`
	Listen   string        `default:"127.0.0.1:8470" placeholder:"HOST:PORT" help:"Where to listen; port 0 picks a free one (default: ${default})."`
	Store    string        `default:".assay" placeholder:"PATH|URL|none" help:"Where to record requests and cache model calls (default: ${default})."`
	NoInputs bool          `help:"Record the results without the rollouts behind them. The viewer then shows no text or lengths."`
	Deadline time.Duration `default:"25m" help:"The longest that a request waits for its scores."`
	Drain    time.Duration `default:"2m" help:"How long requests under way get to finish when the server is told to stop."`
	LogLevel slog.Level    `default:"info" placeholder:"LEVEL" help:"debug, info, warn or error. At debug, requests for one rollout are logged too."`

	UntilStdinCloses bool `help:"Stop when standard input closes, as it does if the parent process dies."`

	AllowAnonymous bool         `group:"Access:" help:"Listen beyond loopback without a token in ASSAY_TOKEN."`
	AllowHost      []string     `group:"Access:" placeholder:"NAME" help:"A further name that clients may reach this server by."`
	Sandbox        sandboxFlags `embed:"" group:"Access:"`

	Rows            rowLimits      `embed:"" group:"Limits:"`
	MaxRequestBytes settings.Bytes `group:"Limits:" default:"256MiB" placeholder:"SIZE" help:"Refuse a larger request (default: ${default})."`
	MaxHeldBytes    settings.Bytes `group:"Limits:" default:"1GiB" placeholder:"SIZE" help:"Answer 429 beyond this size of requests at once, as parsed (default: ${default})."`
	MaxRequests     int            `group:"Limits:" default:"4096" placeholder:"N" help:"Answer 429 beyond this many requests at once (default: ${default})."`
	MaxRollouts     int            `group:"Limits:" default:"262144" placeholder:"N" help:"Answer 429 beyond this many rollouts at once (default: ${default})."`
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
	if min(limits.Responses, limits.Depth, limits.Requests, limits.Rollouts) < 1 || c.Deadline <= 0 {
		return usagef("each limit and --deadline must be above 0")
	}
	address, access, err := accessAt(c.Listen, c.AllowHost, c.AllowAnonymous)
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

func (c *serveCommand) serve(ctx context.Context, address string, access server.Access, limits server.Limits) error {
	log, cache := serverLog(c.LogLevel), &servedCache{}
	e, err := engine.Load(c.Recipe, engine.Options{Cache: cache, Log: logWriter{log}, AllowUnconfined: c.Sandbox.AllowUnconfined})
	if err != nil {
		return err
	}
	defer e.Close()
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer listener.Close()
	// Scoring nothing starts the sandbox and the workers, or says why they cannot start.
	if _, err := e.Score(ctx, nil); err != nil {
		return err
	}
	if c.Store != "none" {
		if cache.store, err = store.Open(ctx, c.Store); err != nil {
			return err
		}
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

// accessAt returns the address to listen on, and who may use it.
func accessAt(listen string, hosts []string, anonymous bool) (string, server.Access, error) {
	a := server.Access{Token: strings.TrimSpace(os.Getenv("ASSAY_TOKEN")), Hosts: hosts}
	// The recipe's own functions have no need of it.
	os.Unsetenv("ASSAY_TOKEN")
	address, err := net.ResolveTCPAddr("tcp", listen)
	if err != nil {
		return "", a, usagef("--listen: %w; write it as in 127.0.0.1:8470", err)
	}
	local := address.IP.IsLoopback()
	if !local && a.Token == "" && !anonymous {
		return "", a, usagef("%s is open to other machines; set a token in ASSAY_TOKEN, or pass --allow-anonymous", listen)
	}
	a.AnyHost = !local && a.Token != "" && len(hosts) == 0
	if name, err := os.Hostname(); err == nil {
		a.Hosts = append(a.Hosts, name)
	}
	return address.String(), a, nil
}

func serverLog(level slog.Level) *slog.Logger {
	opts := &slog.HandlerOptions{Level: level}
	if isTerminal(os.Stderr) {
		return slog.New(slog.NewTextHandler(os.Stderr, opts))
	}
	return slog.New(slog.NewJSONHandler(os.Stderr, opts))
}

// A logWriter makes records of the engine's news, which is rare and worth seeing.
type logWriter struct{ *slog.Logger }

func (l logWriter) Write(p []byte) (int, error) {
	for line := range strings.FieldsFuncSeq(string(p), func(r rune) bool { return r == '\n' || r == '\r' }) {
		l.Warn(line)
	}
	return len(p), nil
}

// A servedCache marks its failures as ones that a client should retry.
type servedCache struct{ recording }

func (c *servedCache) Get(ctx context.Context, key [32]byte) ([]byte, bool, error) {
	reply, found, err := c.recording.Get(ctx, key)
	return reply, found, retriable(err)
}

func (c *servedCache) Put(ctx context.Context, key [32]byte, reply []byte) error {
	return retriable(c.recording.Put(ctx, key, reply))
}

func retriable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", server.ErrStore, err)
}
