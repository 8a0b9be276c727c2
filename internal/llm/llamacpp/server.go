// Package llamacpp runs a GGUF model under llama.cpp's llama-server, so that a
// recipe can name weights in place of a URL. Weights are a file, or a name on
// the Hugging Face Hub that is downloaded once.
package llamacpp

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"time"
)

// Options say what to run.
type Options struct {
	// GGUF is a file or hf://OWNER/REPO[@REVISION]/PATH.gguf, where hf:// may be
	// left out if no such file exists. A split model goes by its first part.
	GGUF      string
	Slots     int       // parallel requests; 0 means 1
	Context   int       // tokens for each request; 0 leaves it to llama-server
	Args      []string  // further llama-server flags
	Projector string    // named like GGUF, for a model that sees images; may be empty
	Log       io.Writer // progress, for people; may be nil
}

// A Server is a running llama-server.
type Server struct {
	URL string // on loopback, ending in /v1
	Key string // the API key, which keeps the machine's other users out

	process *process
}

// Start downloads the weights if need be, starts llama-server and waits until
// it is ready. The context bounds only the start; Close stops the server.
func Start(ctx context.Context, o Options) (*Server, error) {
	if o.Log == nil {
		o.Log = io.Discard
	}
	if err := checkArgs(o.Args); err != nil {
		return nil, err
	}
	binary, err := Binary()
	if err != nil {
		return nil, err
	}
	model, err := obtain(ctx, o.GGUF, o.Log)
	if err != nil {
		return nil, err
	}
	if o.Projector != "" {
		projector, err := obtain(ctx, o.Projector, o.Log)
		if err != nil {
			return nil, err
		}
		o.Args = append([]string{"--mmproj", projector}, o.Args...)
	}
	address, err := freeAddress()
	if err != nil {
		return nil, err
	}

	fmt.Fprintf(o.Log, "Starting llama-server with %s\n", filepath.Base(model))
	s := &Server{URL: "http://" + address.String() + "/v1", Key: rand.Text()}
	if s.process, err = spawn(binary, arguments(o, model, address), environment(s.Key)); err != nil {
		return nil, fmt.Errorf("starting llama-server: %w", err)
	}
	if err := awaitHealth(ctx, s.process, address); err != nil {
		s.process.kill()
		return nil, err
	}
	return s, nil
}

// Close stops the server and waits until it is gone. If it had already died,
// the error says how. Close may be called more than once.
func (s *Server) Close() error {
	s.process.kill()
	return s.process.err
}

func freeAddress() (*net.TCPAddr, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("finding a port for llama-server: %w", err)
	}
	return listener.Addr().(*net.TCPAddr), listener.Close()
}

func awaitHealth(ctx context.Context, p *process, address net.Addr) error {
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 5 * time.Second}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address.String()+"/health", nil)
	if err != nil {
		return err
	}
	for {
		if resp, err := client.Do(req); err == nil {
			resp.Body.Close()
			if resp.StatusCode == http.StatusOK {
				return nil
			}
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for llama-server to load the model: %w", ctx.Err())
		case <-p.done:
			return p.err
		case <-time.After(50 * time.Millisecond):
		}
	}
}
