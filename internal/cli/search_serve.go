package cli

import (
	"context"
	"fmt"
	"log/slog"
	"net"

	"github.com/assay/assay/internal/search"
	"github.com/assay/assay/internal/search/service"
)

type searchServeCommand struct {
	Source string `arg:"" help:"An index's folder, a corpus file, or the URL of another /retrieve service."`
	Listen string `default:"127.0.0.1:8480" placeholder:"HOST:PORT" help:"Where to listen; port 0 picks a free one (default: ${default})."`
	TopK   int    `default:"3" placeholder:"N" help:"How many passages a query gets if its request does not say (default: ${default})."`
	workshopFlags
	denseFlags

	AllowAnonymous bool     `group:"Access:" help:"Listen beyond loopback without a token in ASSAY_TOKEN."`
	AllowHost      []string `group:"Access:" placeholder:"NAME" help:"A further name that clients may reach this server by."`
}

func (*searchServeCommand) Help() string {
	return `It prints its URL once it is ready. With ASSAY_TOKEN set, requests must carry that token.

Examples:

  assay search serve index
  curl 127.0.0.1:8480/retrieve -d '{"queries": ["who wrote Emma"], "topk": 3, "return_scores": true}'`
}

func (c *searchServeCommand) Run(ctx context.Context) error {
	if err := checkTopK(c.TopK, 1); err != nil {
		return err
	}
	address, access, err := accessAt(c.Listen, c.AllowHost, c.AllowAnonymous)
	if err != nil {
		return err
	}
	w, err := c.open()
	defer w.close()
	if err != nil {
		return err
	}
	// An address that is taken should be found out before a corpus is embedded.
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer listener.Close()
	var served bool
	err = c.searching(ctx, w, c.Source, func(searcher search.Searcher) error {
		fmt.Printf("http://%s/retrieve\n", listener.Addr())
		err := service.Serve(ctx, listener, access.Guard(service.Handler(searcher, c.TopK, serverLog(slog.LevelInfo))))
		served = err == nil
		return err
	})
	if served {
		return nil // A signal is how a server is meant to end.
	}
	return err
}
