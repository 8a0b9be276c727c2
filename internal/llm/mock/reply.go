package mock

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
)

// A Reply is a script's answer. The zero Reply is the server's own.
type Reply struct {
	// Content is the reply's text. JSON, if not nil, is encoded in its place.
	Content string
	JSON    any
	// Logprobs are the first token's alternatives, if the request asks for them.
	Logprobs  map[string]float64
	ToolCalls []assay.ToolCall
	Fault     Fault
	// Status, if not 0, is sent with Content as the whole body.
	Status int
	Header map[string]string
}

// tokens counts four bytes as a token.
func (r *Request) tokens() (n int) {
	for _, text := range r.Messages {
		n += (len(text) + 3) / 4
	}
	return n
}

func (s *Server) completion(r *Request, reply Reply) object {
	if reply.JSON != nil {
		reply.Content = string(jsonx.Append(nil, reply.JSON))
	}
	switch {
	case reply.Content != "" || reply.ToolCalls != nil:
	case len(r.functions()) > 0:
		reply.ToolCalls = r.improviseCall()
	default:
		reply.Content, reply.Logprobs = s.improvise(r)
	}
	message, finish := object{"role": "assistant"}, "stop"
	if r.Fields["logprobs"] == true {
		finish = "length"
	} else if s.has(ThinksInContent) {
		reply.Content = "Let me weigh {this} up.</think>\n\n" + reply.Content
	}
	switch reply.Fault {
	case CutOff:
		reply.Content, reply.Logprobs, finish = reply.Content[:len(reply.Content)/2], nil, "length"
	case Prose:
		reply.Content, reply.Logprobs = "Both have their merits, and it is hard to say.", nil
	case OnlyThinking:
		reply.Content, reply.Logprobs = "<think>Perhaps "+reply.Content, nil
	case Aborted:
		finish = "abort"
	case Refusal:
		reply.Content, message["refusal"] = "", "I cannot help with that."
	}
	message["content"] = reply.Content
	var calls []object
	for _, call := range reply.ToolCalls {
		calls, finish = append(calls, object{"id": call.ID, "type": "function", "function": object{"name": call.Name, "arguments": call.Arguments}}), "tool_calls"
		message["tool_calls"] = calls
	}
	choice := object{"index": 0, "message": message, "finish_reason": finish}
	if r.Fields["logprobs"] == true && reply.Logprobs != nil && !s.has(NoLogprobs) {
		var top []object
		for _, token := range slices.Sorted(maps.Keys(reply.Logprobs)) {
			top = append(top, object{"token": token, "logprob": reply.Logprobs[token]})
		}
		choice["logprobs"] = object{"content": []object{{"token": reply.Content, "top_logprobs": top}}}
	}
	read := min(r.tokens(), cmp.Or(s.Context, math.MaxInt))
	return object{"choices": []object{choice}, "usage": object{"prompt_tokens": read, "completion_tokens": (len(reply.Content) + 3) / 4}}
}

// labelList finds the line in which a prompt for a one-token grade lists its labels.
var labelList = regexp.MustCompile(`(?m)^Labels: (.+)$`)

func (s *Server) improvise(r *Request) (content string, logprobs map[string]float64) {
	rng := r.rand()
	if r.Schema != nil && !s.has(IgnoresSchema) {
		return string(jsonx.Append(nil, instance(r.Schema, rng))), nil
	}
	listed := labelList.FindStringSubmatch(r.Prompt())
	if listed == nil {
		return "This is the mock server, which has no opinion.", map[string]float64{"This": 0}
	}
	labels := strings.Split(listed[1], ", ")
	logprobs = map[string]float64{}
	for _, label := range labels {
		logprobs[label] = math.Log(0.3 / float64(len(labels)))
	}
	content = labels[rng.IntN(len(labels))]
	logprobs[content] = math.Log(0.7)
	return content, logprobs
}

// instance returns an arbitrary value that satisfies a plain schema.
func instance(schema object, rng *rand.Rand) any {
	if options, ok := schema["enum"].([]any); ok && len(options) > 0 {
		return options[rng.IntN(len(options))]
	}
	if choices, ok := schema["anyOf"].([]any); ok && len(choices) > 0 {
		choice, _ := choices[rng.IntN(len(choices))].(object)
		return instance(choice, rng)
	}
	switch schema["type"] {
	case "object":
		properties, _ := schema["properties"].(object)
		value := object{}
		for _, name := range slices.Sorted(maps.Keys(properties)) {
			property, _ := properties[name].(object)
			value[name] = instance(property, rng)
		}
		return value
	case "array":
		least, _ := assay.Number(schema["minItems"])
		item, _ := schema["items"].(object)
		items := make([]any, int(min(max(least, 0), 100)))
		for i := range items {
			items[i] = instance(item, rng)
		}
		return items
	case "string":
		return "Scripted text, written by no model."
	case "boolean":
		return rng.IntN(2) == 0
	}
	return 0
}
