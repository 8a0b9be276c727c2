package llm

import (
	"context"
	"crypto/sha256"
	"net/http"
	"time"

	"github.com/assay/assay/internal/llm/llamacpp"
	"github.com/assay/assay/internal/slots"
)

// Close stops a local server, and drops idle connections.
func (m *Model) Close() error {
	m.end()
	m.connecting.Lock()
	defer m.connecting.Unlock()
	m.client.CloseIdleConnections()
	if m.local == nil {
		return nil
	}
	return m.local.Close()
}

// connect starts the local server or learns the model's name, if need be. That
// can outlast any one caller's patience, so it goes on if the caller leaves.
func (m *Model) connect(ctx context.Context) error {
	if m.connected.Load() || ctx.Err() != nil {
		return ctx.Err()
	}
	select {
	case opened := <-m.opening.DoChan("", func() (any, error) { return nil, m.open(m.life) }):
		return opened.Err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (m *Model) open(ctx context.Context) error {
	m.connecting.Lock()
	defer m.connecting.Unlock()
	if m.connected.Load() || ctx.Err() != nil {
		return ctx.Err()
	}
	if c := m.config; c.GGUF != "" {
		address := "http://llama-server/v1"
		if m.opts.Transport == nil {
			server, err := llamacpp.Start(ctx, llamacpp.Options{GGUF: c.GGUF, Projector: c.Projector, Slots: c.Concurrency, Context: c.Context, Args: c.GGUFArgs, Log: m.opts.Log})
			if err != nil {
				return m.stop("%w", err)
			}
			m.local, m.key, address = server, server.Key, server.URL
		}
		u, err := c.parseURL(address)
		if err != nil {
			return err
		}
		m.endpoints.add(u)
	}
	if m.name == "" && !m.config.service {
		if err := m.discoverName(ctx); err != nil {
			return err
		}
	}
	m.connected.Store(true)
	return nil
}

// discoverName takes the one model that the server lists. The cache remembers
// it, so that stored replies are found when the server is off. A server that
// lists nothing may not need a name, and says so if it does.
func (m *Model) discoverName(ctx context.Context) error {
	key, cache := sha256.Sum256([]byte("name of "+m.identity)), m.opts.Cache
	for start := time.Now(); ; {
		listed, status := []listing(nil), http.StatusNotFound
		if m.opts.Transport == nil {
			listed, status = m.listModels(ctx)
		}
		switch {
		case len(listed) > 1:
			return m.stop("the server has %d models, such as %q; choose one with `model` or OPENAI_MODEL", len(listed), listed[0].ID)
		case len(listed) == 1:
			if m.name = listed[0].ID; cache == nil {
				return nil
			}
			return cache.Put(ctx, key, []byte(m.name))
		case cache != nil:
			if name, found, err := cache.Get(ctx, key); found || err != nil {
				m.name = string(name)
				return err
			}
		}
		// A server that is off or loading has not yet said whether it needs a name.
		switch waited := time.Since(start); {
		case status != 0 && status != http.StatusServiceUnavailable && status != http.StatusBadGateway:
			if cache == nil || m.opts.Transport != nil || status != http.StatusOK && status != http.StatusNotFound {
				return nil
			}
			return cache.Put(ctx, key, nil)
		case waited >= m.config.Outage || status == 0 && waited >= startPatience:
			return m.stop("%s does not answer; check the url, and that the server is running", m.endpoints.all[0])
		}
		if err := slots.Sleep(ctx, 250*time.Millisecond); err != nil {
			return err
		}
	}
}
