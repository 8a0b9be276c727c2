package llm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/prose"
)

// maxResponseBytes bounds what is read of a response.
const maxResponseBytes = 32 << 20

// post sends a call's request, and returns the body of a response of status 200.
func (m *Model) post(ctx context.Context, c call, e *endpoint, q quirks) ([]byte, *fault) {
	buffer := buffers.Get().(*[]byte)
	*buffer = c.appendBody((*buffer)[:0], m.name, q)
	// Of the quirks, only those can help that would change this request.
	applies := func(quirk quirks) bool {
		return !bytes.Equal(c.appendBody(nil, "", q), c.appendBody(nil, "", q|quirk))
	}
	response, body, err := m.send(ctx, http.MethodPost, e.url(c.path()), buffer)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return nil, &fault{Failure: Failure{Cause: causeTimeout, Detail: fmt.Sprintf("no reply within %v; raise timeout, or lower concurrency", m.config.Timeout)}, remedy: resendOne}
	case err != nil:
		if wrapped, ok := errors.AsType[*url.Error](err); ok {
			err = wrapped.Err
		}
		return nil, &fault{Failure: Failure{Cause: causeServer, Detail: err.Error()}, remedy: resend}
	case response.StatusCode != http.StatusOK && m.config.service:
		return nil, m.serviceFault(response, body)
	case response.StatusCode != http.StatusOK:
		return nil, classify(response, body, applies, !e.tookSchema.Load())
	}
	return body, nil
}

// send makes one HTTP request. It takes over the buffer, which may be nil.
func (m *Model) send(ctx context.Context, method, address string, buffer *[]byte) (*http.Response, []byte, error) {
	ctx, cancel := context.WithTimeout(ctx, m.config.Timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return nil, nil, err
	}
	if buffer != nil {
		request.Body, request.ContentLength = &onceBody{buffer: buffer}, int64(len(*buffer))
		request.Header.Set("Content-Type", "application/json")
	}
	if m.key != "" {
		request.Header.Set("Authorization", "Bearer "+m.key)
	}
	response, err := m.client.Do(request)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	received := bytes.NewBuffer(make([]byte, 0, min(max(response.ContentLength, 0), 1<<20)+bytes.MinRead))
	_, err = received.ReadFrom(io.LimitReader(response.Body, maxResponseBytes))
	body := received.Bytes()
	// Servers repeat a key that they refuse. A placeholder such as "EMPTY" or
	// "x" is no secret, and may be part of a reply.
	if len(m.key) >= 8 || len(m.key) >= 4 && response.StatusCode != http.StatusOK {
		// Some JSON encoders escape the slash and the plus of Base64.
		for _, spelling := range []string{m.key, strings.ReplaceAll(m.key, "/", `\/`), strings.ReplaceAll(m.key, "+", `\u002B`), strings.ReplaceAll(m.key, "=", `\u003d`)} {
			if bytes.Contains(body, []byte(spelling)) {
				body = bytes.ReplaceAll(body, []byte(spelling), []byte("[key]"))
			}
		}
	}
	return response, body, err
}

// A onceBody gives its buffer back as soon as it has been sent, so that a
// call holds no copy of its prompt while the model works.
type onceBody struct {
	buffer *[]byte
	sent   int
}

func (b *onceBody) Read(p []byte) (int, error) {
	if b.buffer == nil {
		return 0, io.EOF
	}
	n := copy(p, (*b.buffer)[b.sent:])
	if b.sent += n; b.sent == len(*b.buffer) {
		buffers.Put(b.buffer)
		b.buffer = nil
	}
	return n, nil
}

func (*onceBody) Close() error { return nil }

const (
	adviceOnKey      = "; check the key that api_key_env names"
	adviceOnRedirect = "; redirects are not followed, so give the final url"
)

// classify decides what an error status calls for.
func classify(response *http.Response, body []byte, applies func(quirks) bool, schemaUnproven bool) *fault {
	status, text := response.StatusCode, complaint(body)
	says := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
	}
	f := &fault{Failure: Failure{Cause: causeRejected, Detail: fmt.Sprintf("%d: %s", status, errorMessage(response, body))}, after: retryAfter(response.Header)}
	malformed := status == http.StatusBadRequest || status == http.StatusUnprocessableEntity
	if status == http.StatusRequestEntityTooLarge || status != http.StatusTooManyRequests &&
		says("context_length_exceeded", "maximum context length", "model's context length", "exceed_context_size", "maximum model length", "is too large to process", "maximum allowed batch size") {
		f.Cause = CauseTooLong
		return f
	}
	for _, sign := range quirkSigns {
		if (malformed || status == http.StatusInternalServerError && sign.quirk&(noSchema|noTools) != 0 || status == http.StatusNotImplemented) && says(sign.words...) && applies(sign.quirk) {
			f.remedy, f.quirk = adapt, sign.quirk
			return f
		}
	}
	switch retry := response.Header.Get("X-Should-Retry"); {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		f.remedy, f.Detail = stopRun, f.Detail+adviceOnKey
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed || says("model_not_found"):
		f.remedy, f.Detail = stopRun, f.Detail+"; check the model's name, and that the url ends in /v1"
	case status < http.StatusBadRequest:
		f.remedy, f.Detail = stopRun, f.Detail+adviceOnRedirect
	case status == http.StatusPaymentRequired || status == http.StatusNotImplemented || says("insufficient_quota"):
		f.remedy = stopRun
	case retry == "false", says("image input is not supported", "mmproj"):
	case status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable || status == 529:
		f.remedy, f.Cause = slowDown, causeOverload
	case retry == "true" || status >= 500 || status == http.StatusRequestTimeout || status == http.StatusConflict:
		f.remedy, f.Cause = resend, causeServer
	case malformed && schemaUnproven && applies(noSchema):
		// Servers refuse a schema in all manner of words.
		f.remedy, f.quirk = adapt, guessNoSchema
	}
	return f
}

// echoedInput is where a validation error starts to repeat the request.
var echoedInput = regexp.MustCompile(`["']input\\?["']\s*:`)

// complaint returns an error body in lower case, short of any copy of the
// request, in which every field's name would be found.
func complaint(body []byte) string {
	body = body[:min(len(body), 4<<10)]
	if echo := echoedInput.FindIndex(body); echo != nil {
		body = body[:echo[0]]
	}
	return strings.ToLower(string(body))
}

// errorMessage finds the message in any of the servers' error bodies.
func errorMessage(response *http.Response, body []byte) string {
	parsed, _ := jsonx.Parse(string(body))
	message := strings.TrimSpace(string(body))
	for _, key := range []string{"error", "detail", "message"} {
		if object, ok := parsed.(map[string]any); ok && object[key] != nil {
			parsed = object[key]
		}
	}
	if text, ok := parsed.(string); ok {
		message = text
	}
	if message == "" || strings.HasPrefix(message, "<") {
		return http.StatusText(response.StatusCode)
	}
	return prose.Shorten(message, 300)
}

// retryAfter reads how long a server asks to be left alone, or returns 0.
func retryAfter(h http.Header) time.Duration {
	const longest = 24 * time.Hour
	for _, header := range []struct {
		name string
		unit time.Duration
	}{{"Retry-After-Ms", time.Millisecond}, {"Retry-After", time.Second}} {
		if n, err := strconv.ParseFloat(h.Get(header.name), 64); err == nil && n >= 0 {
			return time.Duration(min(n*float64(header.unit), float64(longest)))
		}
	}
	if at, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		return min(max(time.Until(at), 0), longest)
	}
	return 0
}

// A listing is what a server says of a model that it has.
type listing struct {
	ID      string `json:"id"`
	Context int    `json:"max_model_len"` // vLLM and SGLang
}

// listModels returns what the first server that answers lists. Failing that, it
// returns the highest status that any gave.
func (m *Model) listModels(ctx context.Context) (listed []listing, status int) {
	for _, e := range m.endpoints.all {
		var list struct{ Data []listing }
		got := m.get(ctx, e.url("models"), &list)
		if got == http.StatusOK {
			return list.Data, got
		}
		status = max(status, got)
	}
	return nil, status
}

// get decodes what JSON an address gives, and returns its status, or 0 for no answer.
func (m *Model) get(ctx context.Context, address string, into any) int {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	response, body, err := m.send(ctx, http.MethodGet, address, nil)
	if err != nil {
		return 0
	}
	if response.StatusCode == http.StatusOK {
		_ = json.Unmarshal(body, into) // Anything else lists nothing.
	}
	return response.StatusCode
}
