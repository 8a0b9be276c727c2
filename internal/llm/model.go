package llm

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/singleflight"

	"github.com/assay/assay/internal/llm/llamacpp"
	"github.com/assay/assay/internal/settings"
)

// Options connect a model to the program around it. All may be nil.
type Options struct {
	Cache Cache
	// Log receives news for people: a download, an outage.
	Log io.Writer
	// Transport replaces the network, and any local server.
	Transport http.RoundTripper
}

// A Model is a client for one model on one or more servers. It is safe for
// concurrent use, and connects only when a call is not in the cache.
type Model struct {
	label  string // its name in the recipe
	title  string // what errors call it
	config Config
	opts   Options
	client *http.Client
	// identity names the weights, as far as the recipe tells.
	identity string

	limiter *limiter
	health  health
	ledger  ledger
	// hashing admits a few calls with images at a time to their keys. Each
	// copies its images, and takes long enough to be interrupted by all the rest.
	hashing  chan struct{}
	lastGood atomic.Pointer[post]

	life       context.Context // ends at Close
	end        context.CancelFunc
	opening    singleflight.Group
	connected  atomic.Bool
	connecting sync.Mutex // guards the fields below until connect has succeeded
	key        string
	name       string // the name sent to the server
	endpoints  endpoints
	local      *llamacpp.Server

	flightsMu sync.Mutex
	flights   map[[32]byte]*flight
}

// New returns the model that a recipe calls label. It makes no request. An
// error about a key comes from [settings.Errorf].
func New(label string, config Config, opts Options) (*Model, error) {
	return newModel(label, "model "+label, config, opts)
}

func newModel(label, title string, config Config, opts Options) (*Model, error) {
	key, err := config.resolve()
	if err != nil {
		return nil, err
	}
	m := &Model{
		label: label, title: title, config: config, opts: opts, key: key, name: config.Name,
		limiter: newLimiter(config.Concurrency), flights: map[[32]byte]*flight{}, hashing: make(chan struct{}, 8),
	}
	m.life, m.end = context.WithCancel(context.Background())
	// llama.cpp answers to any name, so a name alone does not say which weights replied.
	var weights []string
	for _, text := range config.URLs {
		u, err := config.parseURL(text)
		if err != nil {
			return nil, err
		}
		m.endpoints.add(u)
		weights = append(weights, u.String())
	}
	if slices.Sort(weights); config.GGUF != "" {
		id, err := llamacpp.Identity(config.GGUF)
		if err != nil {
			return nil, settings.Errorf("gguf", "%v", err)
		}
		weights = append([]string{id}, config.GGUFArgs...)
	}
	if config.Projector != "" {
		id, err := llamacpp.Identity(config.Projector)
		if err != nil {
			return nil, settings.Errorf("gguf_projector", "%v", err)
		}
		weights = append(weights, id)
	}
	if config.Revision != "" {
		weights = []string{config.Revision}
	}
	m.identity = fmt.Sprintf("%q", weights)
	m.client = &http.Client{
		Transport: cmp.Or[http.RoundTripper](opts.Transport, newTransport(config.Concurrency)),
		// A redirect would turn a POST into a GET, or carry the prompt elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return m, nil
}

// Label returns the model's name in the recipe.
func (m *Model) Label() string { return m.label }

// Concurrency returns the most calls that may be in flight.
func (m *Model) Concurrency() int { return m.config.Concurrency }

// Context returns the tokens that one call may hold, or 0 if the recipe does not say.
func (m *Model) Context() int { return m.config.Context }

// AwaitRoom waits until few enough calls are queued that it is worth preparing more.
func (m *Model) AwaitRoom(ctx context.Context) error { return m.limiter.awaitRoom(ctx) }

// stop returns an error that ends the run.
func (m *Model) stop(format string, args ...any) error {
	return fmt.Errorf("%s: %w", m.title, fmt.Errorf(format, args...))
}

func (m *Model) logf(format string, args ...any) {
	if m.opts.Log != nil {
		fmt.Fprintf(m.opts.Log, "%s: %s\n", m.title, fmt.Sprintf(format, args...))
	}
}
