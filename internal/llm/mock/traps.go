package mock

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
)

// A Fault is something that goes wrong with one request.
type Fault string

// The faults.
const (
	ServerError  Fault = "500"
	RateLimited  Fault = "429"
	Dropped      Fault = "dropped"       // the connection closes with no response
	CutOff       Fault = "cut-off"       // half the content, and finish_reason "length"
	NoChoices    Fault = "no-choices"    // status 200 with an empty list
	Prose        Fault = "prose"         // words in place of JSON
	Hang         Fault = "hang"          // no response until the client leaves
	Aborted      Fault = "aborted"       // SGLang's finish_reason, after whole content
	OnlyThinking Fault = "only-thinking" // a think block that never closes
	Refusal      Fault = "refusal"
	NoQuota      Fault = "no-quota" // the 429 that is permanent
)

var (
	// mixedFaults are those that a retry can mend without waiting for a timeout.
	mixedFaults = []Fault{ServerError, RateLimited, Dropped, CutOff, NoChoices, Prose}
	// AllFaults lists every fault.
	AllFaults = slices.Concat(mixedFaults, []Fault{Hang, Aborted, OnlyThinking, Refusal, NoQuota})
)

// A Quirk is a way in which a server differs, for every request.
type Quirk string

// The quirks.
const (
	RefusesSchema      Quirk = "refuses-schema"
	RefusesMaxTokens   Quirk = "refuses-max-tokens" // OpenAI's reasoning models want max_completion_tokens
	RefusesTemperature Quirk = "refuses-temperature"
	RefusesImages      Quirk = "refuses-images" // llama.cpp's 500 without a projector
	RefusesTools       Quirk = "refuses-tools"  // vLLM without a tool parser
	IgnoresSchema      Quirk = "ignores-schema"
	NoLogprobs         Quirk = "no-logprobs"
	ThinksInContent    Quirk = "thinks-in-content" // and without the opening tag
	CutsPrompts        Quirk = "cuts-prompts"      // Ollama answers a prompt that is over Context
	SGLang             Quirk = "sglang"            // the form of /classify
)

// AllQuirks lists every quirk.
var AllQuirks = []Quirk{RefusesSchema, RefusesMaxTokens, RefusesTemperature, RefusesImages, RefusesTools, IgnoresSchema, NoLogprobs, ThinksInContent, CutsPrompts, SGLang}

func (s *Server) has(q Quirk) bool { return slices.Contains(s.Quirks, q) }

func (s *Server) refusedByQuirk(w http.ResponseWriter, r *Request) bool {
	switch {
	case s.has(RefusesSchema) && r.Schema != nil:
		refuse(w, http.StatusBadRequest, "invalid_request_error", "response_format of type json_schema is not available")
	case s.has(RefusesMaxTokens) && r.Fields["max_tokens"] != nil:
		refuse(w, http.StatusBadRequest, "unsupported_parameter", "use max_completion_tokens in place of max_tokens")
	case s.has(RefusesTemperature) && r.Fields["temperature"] != nil:
		refuse(w, http.StatusBadRequest, "unsupported_value", "temperature cannot be set for this model")
	case s.has(RefusesImages) && r.Images > 0:
		refuse(w, http.StatusInternalServerError, "server_error", "image input is not supported")
	case s.has(RefusesTools) && r.Fields["tools"] != nil:
		refuse(w, http.StatusBadRequest, "invalid_request_error", "automatic tool choice is not enabled on this server")
	case s.Context > 0 && r.tokens() > s.Context && !s.has(CutsPrompts):
		refuse(w, http.StatusBadRequest, "context_length_exceeded", fmt.Sprintf("the maximum context length is %d tokens", s.Context))
	default:
		return false
	}
	return true
}

// fail plays a reply that is no completion, and reports whether it was one.
func (reply Reply) fail(w http.ResponseWriter, r *http.Request) bool {
	for name, value := range reply.Header {
		w.Header().Set(name, value)
	}
	switch {
	case reply.Status != 0:
		w.WriteHeader(reply.Status)
		fmt.Fprint(w, reply.Content)
	case reply.Fault == ServerError:
		refuse(w, http.StatusInternalServerError, "server_error", "something broke")
	case reply.Fault == RateLimited:
		w.Header().Set("Retry-After", cmp.Or(w.Header().Get("Retry-After"), "0.05"))
		refuse(w, http.StatusTooManyRequests, "rate_limit_exceeded", "too many requests")
	case reply.Fault == NoQuota:
		refuse(w, http.StatusTooManyRequests, "insufficient_quota", "the account has no credit left")
	case reply.Fault == NoChoices:
		respond(w, object{"choices": []object{}})
	case reply.Fault == Hang:
		<-r.Context().Done()
		fallthrough
	case reply.Fault == Dropped:
		panic(http.ErrAbortHandler)
	default:
		return false
	}
	return true
}
