package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/llm"
)

// A Tool is something that the model may call. Make one with [Func].
type Tool struct {
	llm.Tool
	// Offered, if not nil, is asked before each turn and each call.
	Offered func() bool
	// Limit, if above 0, is how often the tool may run in one loop.
	Limit int
	// Final ends the loop once the tool has run without a [Refuse].
	Final bool
	// Memo, if not "", names all that a result depends on besides the arguments,
	// such as a hash of the files that it reads. The result is then cached, so a
	// tool whose output varies does not spoil a resumed run. It must have no other effect.
	Memo string

	run func(ctx context.Context, arguments []byte) (string, error)
}

// Func returns a tool whose arguments are checked against the schema, which may
// be nil, and decoded into an A as encoding/json does. An error from run ends
// the loop, unless it comes from [Refuse].
func Func[A any](name, description string, parameters *llm.Schema, run func(context.Context, A) (string, error)) Tool {
	return Tool{
		Tool: llm.Tool{Name: name, Description: description, Parameters: cmp.Or(parameters, llm.Object())},
		run: func(ctx context.Context, encoded []byte) (string, error) {
			var arguments A
			if err := json.Unmarshal(encoded, &arguments); err != nil {
				return "", fmt.Errorf("tool %s: its schema does not fit its arguments: %w", name, err)
			}
			return run(ctx, arguments)
		},
	}
}

// Refuse returns an error that goes to the model as the call's result.
func Refuse(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

type refusal struct{ error }

func isRefusal(err error) bool {
	_, ok := errors.AsType[refusal](err)
	return ok
}

// call checks the arguments as the model wrote them, and runs the tool.
func (t *Tool) call(ctx context.Context, m *llm.Model, written string) (string, error) {
	parsed, err := jsonx.Parse(cmp.Or(strings.TrimSpace(written), "{}"))
	if err != nil {
		return "", Refuse("the arguments are not JSON; their form is %s", t.Parameters)
	}
	if parsed, err = t.Parameters.Conform(parsed); err != nil {
		return "", Refuse("%v; the form of the arguments is %s", err, t.Parameters)
	}
	arguments := jsonx.Append(nil, parsed)
	if t.Memo == "" {
		return t.run(ctx, arguments)
	}
	return m.Memo(ctx, fmt.Sprintf("%q %q %s", t.Name, t.Memo, arguments), func() (string, error) { return t.run(ctx, arguments) })
}
