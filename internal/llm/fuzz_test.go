package llm

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/assay/assay/internal/jsonx"
)

// Whatever a server sends is a fault, or a reply that the cache gives back the same.
func FuzzCompletion(f *testing.F) {
	for _, seed := range []string{
		`{"choices": [{"finish_reason": "stop", "message": {"content": "<think>a</think>b"}}], "usage": {"prompt_tokens": -1}}`,
		`{"choices": [{"message": {"tool_calls": [{"id": "1", "function": {"name": "f", "arguments": {"a": 1}}}]}}]}`,
		`{"choices": [{"message": {"content": "<tool_call>{\"name\": \"f\", \"arguments\": {}}</tool_call>"}}]}`,
		`{"choices": [{"finish_reason": "length", "logprobs": {"content": [{"top_logprobs": [{"token": "1", "logprob": -2}]}]}}]}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var accepted []string
		c := &chat{Request: Request{Tools: []Tool{{Name: "f"}}}, config: new(Config), accept: func(r *Reply) error {
			accepted = append(accepted, fmt.Sprint(*r))
			return nil
		}}
		cached, u, fault := c.receive(body)
		if u.OutputTokens < 0 || u.CachedTokens < 0 || u.CachedTokens > u.InputTokens {
			t.Errorf("usage %+v", u)
		}
		if fault != nil {
			if fault.Cause == "" || fault.Detail == "" || cached != nil || accepted != nil {
				t.Errorf("fault %+v, with %q cached and %q accepted", fault, cached, accepted)
			}
		} else if err := c.restore(cached); err != nil || utf8.Valid(body) && accepted[0] != accepted[1] {
			t.Errorf("received and restored as %q, %v", accepted, err)
		}
	})
}

func FuzzErrorResponse(f *testing.F) {
	f.Add(uint8(0), "", []byte(`{"error": {"message": "response_format is unsupported"}, "input": "x"}`))
	f.Add(uint8(29), "1e400", []byte("<html>"))
	f.Add(uint8(103), "Wed, 21 Oct 2015 07:28:00 GMT", []byte(`{"detail": [1]}`))
	f.Fuzz(func(t *testing.T, above400 uint8, wait string, body []byte) {
		response := &http.Response{StatusCode: 400 + int(above400), Header: http.Header{"Retry-After": {wait}}}
		fault := classify(response, body, func(quirks) bool { return true }, true)
		if fault.Cause == "" || len(fault.Detail) > 500 || fault.after < 0 || fault.after > 24*time.Hour {
			t.Errorf("got %+v", fault)
		}
	})
}

func FuzzConform(f *testing.F) {
	schema := Object(Field("why", Text("a reason")), Field("marks", Array(Object(Field("met", Enum("yes", "no")), Field("grade", Range(0, 3))), 1, 2)))
	f.Add(`{"why": "a", "marks": [{"met": "yes", "grade": 3}]}`)
	f.Add(`{"Why": "a", "marks": [{"met": "NO", "grade": "2.0"}], "more": 1}`)
	f.Fuzz(func(t *testing.T, text string) {
		parsed, _ := jsonx.Parse(text)
		conforming, err := schema.Conform(parsed)
		if err != nil {
			return
		}
		var verdict struct {
			Marks []struct {
				Met   string
				Grade uint
			}
		}
		if err := json.Unmarshal(jsonx.Append(nil, conforming), &verdict); err != nil || len(verdict.Marks) < 1 || len(verdict.Marks) > 2 {
			t.Fatalf("%q passed as %v, %v", text, conforming, err)
		}
		for _, m := range verdict.Marks {
			if m.Met != "yes" && m.Met != "no" || m.Grade > 3 {
				t.Errorf("%q passed with %+v", text, m)
			}
		}
	})
}
