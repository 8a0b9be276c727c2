package mock

import (
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
)

// Tools returns the names of the tools on offer, natively or to be called in writing.
func (r *Request) Tools() (names []string) {
	for _, f := range r.functions() {
		name, _ := f["name"].(string)
		names = append(names, name)
	}
	call := dig(r.Schema, "properties", "call")
	choices, ok := dig(call, "anyOf").([]any)
	if !ok {
		choices = []any{call}
	}
	for _, choice := range choices {
		options, _ := dig(choice, "properties", "tool", "enum").([]any)
		for _, option := range options {
			name, _ := option.(string)
			names = append(names, name)
		}
	}
	return names
}

// Call returns the reply that calls a tool, in whichever way the request asks for.
func (r *Request) Call(tool string, arguments map[string]any) Reply {
	if arguments == nil {
		arguments = object{}
	}
	if r.Fields["tools"] == nil {
		return Reply{JSON: object{"thought": "", "call": object{"tool": tool, "arguments": arguments}}}
	}
	return Reply{ToolCalls: []assay.ToolCall{{ID: "mock", Name: tool, Arguments: string(jsonx.Append(nil, arguments))}}}
}

// improviseCall calls one of the native tools, of which there must be some.
func (r *Request) improviseCall() []assay.ToolCall {
	rng, functions := r.rand(), r.functions()
	f := functions[rng.IntN(len(functions))]
	name, _ := f["name"].(string)
	parameters, _ := f["parameters"].(object)
	arguments, _ := instance(parameters, rng).(object)
	// Queries are words of the conversation, so that searches differ and find something.
	if _, searches := arguments["query"].(string); searches {
		words := strings.Fields(r.Prompt())
		rng.Shuffle(len(words), func(i, j int) { words[i], words[j] = words[j], words[i] })
		arguments["query"] = strings.Join(words[:min(6, len(words))], " ")
	}
	return r.Call(name, arguments).ToolCalls
}

func (r *Request) functions() (functions []object) {
	tools, _ := r.Fields["tools"].([]any)
	for _, tool := range tools {
		f, _ := dig(tool, "function").(object)
		functions = append(functions, f)
	}
	return functions
}
