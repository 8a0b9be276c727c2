package cli

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/assay/assay/internal/search"
	"github.com/assay/assay/internal/search/service"
	"github.com/assay/assay/internal/server"
)

// searchDrain is how long searches under way get to finish when the server is told to stop.
const searchDrain = 30 * time.Second

type searchServeCommand struct {
	Source      string `arg:"" reads:"" help:"An index's folder, a corpus file, or the URL of another /retrieve service."`
	accessFlags `set:"port=8480"`
	topKFlag
	workshopFlags
	denseFlags
}

func (*searchServeCommand) Help() string {
	return `It prints its URL once it is ready. With ASSAY_TOKEN set, requests must carry that token. A request may set its own --top-k.

Examples:

  assay search serve index
  curl 127.0.0.1:8480/retrieve -d '{"queries": ["who wrote Emma"], "topk": 3, "return_scores": true}'`
}

func (c *searchServeCommand) Run(ctx context.Context, w *workshop) error {
	address, access, err := c.access()
	if err != nil {
		return err
	}
	// An address that is taken should be found out before a corpus is embedded.
	listener, err := listen(address)
	if err != nil {
		return err
	}
	defer listener.Close()
	var served bool
	err = c.searching(ctx, w, c.Source, func(searcher search.Searcher) error {
		fmt.Printf("http://%s/retrieve\n", listener.Addr())
		log := serverLog(slog.LevelInfo)
		err := server.Serve(ctx, listener, access.Guard(service.Handler(searcher, c.TopK, log)), log, searchDrain, func() {})
		served = err == nil
		return err
	})
	if served {
		return nil // A signal is how a server is meant to end.
	}
	return err
}
