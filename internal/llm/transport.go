package llm

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"
)

const (
	// idleLimit is how long an unused connection is kept. Uvicorn, under vLLM
	// and SGLang, drops one after 5 s.
	idleLimit = 4 * time.Second
	// maxHeaderBytes bounds a response's header.
	maxHeaderBytes = 1 << 20
)

var dialer = net.Dialer{Timeout: 10 * time.Second}

// A transport speaks plain HTTP/1.1 on the caller's goroutine, and leaves TLS
// and proxies to net/http. That keeps two more goroutines for each connection,
// whose stacks and hand-overs are a large part of what a call costs.
type transport struct {
	standard *http.Transport

	mu      sync.Mutex
	idle    map[string][]*connection // by address, the longest unused first
	sweeper *time.Timer              // set while any connection is idle
}

func newTransport(connections int) *transport {
	return &transport{idle: map[string][]*connection{}, standard: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         dialer.DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: connections,
		IdleConnTimeout:     idleLimit,
		ReadBufferSize:      1 << 10,
		WriteBufferSize:     1 << 10,
	}}
}

type connection struct {
	net.Conn
	address string
	quota   io.LimitedReader // of the current response
	reader  *bufio.Reader
	rested  time.Time
}

// writers are large enough to send a usual prompt in one write, and are held only for that.
var writers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 32<<10) }}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if proxy, err := t.standard.Proxy(request); request.URL.Scheme != "http" || proxy != nil || err != nil {
		return t.standard.RoundTrip(request)
	}
	ctx := request.Context()
	c, err := t.connection(ctx, net.JoinHostPort(request.URL.Hostname(), cmp.Or(request.URL.Port(), "80")))
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	stop := context.AfterFunc(ctx, func() { c.Close() })
	response, err := c.exchange(request)
	if err != nil {
		stop()
		c.Close()
		return nil, cmp.Or(ctx.Err(), err)
	}
	response.Body = &responseBody{Reader: response.Body, ctx: ctx, done: func(whole bool) {
		if stop() && whole && !response.Close && c.reader.Buffered() == 0 {
			t.rest(c)
		} else {
			c.Close()
		}
	}}
	return response, nil
}

// exchange sends a request, and reads as far as the response's body.
func (c *connection) exchange(request *http.Request) (*http.Response, error) {
	w := writers.Get().(*bufio.Writer)
	// Hiding the socket's ReadFrom keeps it from allocating a buffer of its own.
	w.Reset(struct{ io.Writer }{c.Conn})
	unsent := cmp.Or(request.Write(w), w.Flush())
	w.Reset(nil)
	writers.Put(w)
	// A server may refuse a request before it has read it all, and hang up.
	for c.quota.N = maxHeaderBytes; ; {
		response, err := http.ReadResponse(c.reader, request)
		if err != nil {
			return nil, cmp.Or(unsent, err)
		}
		if response.StatusCode >= http.StatusOK {
			c.quota.N, response.Close = 2*maxResponseBytes, response.Close || unsent != nil
			return response, nil
		}
	}
}

// A responseBody tells done, once, whether it was read to its end.
type responseBody struct {
	io.Reader
	ctx   context.Context
	whole bool
	done  func(whole bool)
}

func (b *responseBody) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if b.whole = errors.Is(err, io.EOF); err != nil && !b.whole {
		err = cmp.Or(b.ctx.Err(), err)
	}
	return n, err
}

func (b *responseBody) Close() error {
	if b.done != nil {
		b.done(b.whole)
		b.done = nil
	}
	return nil
}

// connection returns the one that was used last and is still open, or a new one.
func (t *transport) connection(ctx context.Context, address string) (*connection, error) {
	for c := t.take(address); c != nil; c = t.take(address) {
		if isQuiet(c.Conn) {
			return c, nil
		}
		c.Close()
	}
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	c := &connection{Conn: conn, address: address, quota: io.LimitedReader{R: conn}}
	c.reader = bufio.NewReaderSize(&c.quota, 1<<10)
	return c, nil
}

func (t *transport) take(address string) *connection {
	t.mu.Lock()
	defer t.mu.Unlock()
	idle := t.idle[address]
	last := len(idle) - 1
	if last < 0 || time.Since(idle[last].rested) >= idleLimit {
		return nil
	}
	c := idle[last]
	t.idle[address] = slices.Delete(idle, last, last+1)
	return c
}

func (t *transport) rest(c *connection) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c.rested = time.Now()
	if t.idle[c.address] = append(t.idle[c.address], c); t.sweeper == nil {
		t.sweeper = time.AfterFunc(idleLimit, func() { t.sweep(idleLimit) })
	}
}

// sweep closes the connections that have been idle for at least this long.
func (t *transport) sweep(age time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	left := 0
	for address, idle := range t.idle {
		t.idle[address] = slices.DeleteFunc(idle, func(c *connection) bool {
			old := time.Since(c.rested) >= age
			if old {
				c.Close()
			}
			return old
		})
		left += len(t.idle[address])
	}
	switch {
	case t.sweeper == nil:
	case left > 0:
		t.sweeper.Reset(idleLimit)
	default:
		t.sweeper.Stop()
		t.sweeper = nil
	}
}

// CloseIdleConnections is called by the [http.Client] method of that name.
func (t *transport) CloseIdleConnections() {
	t.standard.CloseIdleConnections()
	t.sweep(0)
}
