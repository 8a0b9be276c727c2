package server

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// Serve answers requests with any handler until the context ends. It then calls
// stopping, waits for those under way, and cancels any that outlast the drain.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler, log *slog.Logger, drain time.Duration, stopping func()) error {
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: 30 * time.Second, MaxHeaderBytes: 64 << 10,
		// A step can take long, and a client that finds its connection closed must retry.
		IdleTimeout: 30 * time.Minute,
		ErrorLog:    slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	stopping()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), drain)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		log.Warn("cancelling the requests that outlasted the drain")
		return server.Close()
	}
	return nil
}
