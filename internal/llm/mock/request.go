package mock

import (
	"bytes"
	"hash/fnv"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"

	"github.com/assay/assay/internal/jsonx"
)

// A Request is what a client sent.
type Request struct {
	Body []byte
	// Fields is the body decoded, with numbers as [json.Number].
	Fields map[string]any
	// Messages holds the text of each message.
	Messages []string
	Images   int
	// Schema is the JSON Schema of response_format, or nil.
	Schema map[string]any
}

func readRequest(r *http.Request) (*Request, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	parsed, err := jsonx.Options{Strict: true}.Parse(string(body))
	request := &Request{Body: body}
	request.Fields, _ = parsed.(object)
	request.Schema, _ = dig(parsed, "response_format", "json_schema", "schema").(object)
	messages, _ := request.Fields["messages"].([]any)
	for _, message := range messages {
		text, _ := dig(message, "content").(string)
		parts, _ := dig(message, "content").([]any)
		for _, part := range parts {
			if dig(part, "image_url") != nil {
				request.Images++
			} else {
				text, _ = dig(part, "text").(string)
			}
		}
		request.Messages = append(request.Messages, text)
	}
	return request, err
}

func dig(v any, keys ...string) any {
	for _, key := range keys {
		parent, _ := v.(object)
		v = parent[key]
	}
	return v
}

// Prompt returns the text of all the messages.
func (r *Request) Prompt() string { return strings.Join(r.Messages, "\n") }

// rand returns a source of randomness that depends on the request alone. It
// ignores what follows the last fence, and so what asking again adds.
func (r *Request) rand() *rand.Rand {
	hash := fnv.New64a()
	if end := bytes.LastIndex(r.Body, []byte("</data>")); end >= 0 {
		hash.Write(r.Body[:end])
	} else {
		hash.Write(r.Body)
	}
	return rand.New(rand.NewPCG(hash.Sum64(), 0))
}
