package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/types"
	"github.com/expr-lang/expr/vm"

	"github.com/assay/assay"
)

// A condition is a compiled `when`.
type condition struct {
	program *vm.Program
	fields  []string // the columns that it names
}

func compileCondition(source string) (*condition, error) {
	tree, err := parser.Parse(source)
	if err != nil {
		return nil, conditionError(err)
	}
	c := new(condition)
	ast.Walk(&tree.Node, c)
	// Declaring the names lets a column be called type or len, like a function.
	env := types.Map{}
	for _, name := range c.fields {
		env[name] = types.Any
	}
	// A reward must not depend on when it is computed.
	if c.program, err = expr.Compile(source, expr.Env(env), expr.AsBool(), expr.DisableBuiltin("now")); err != nil {
		return nil, conditionError(err)
	}
	return c, nil
}

// Visit collects the names in the expression.
func (c *condition) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		if n.Value != "$env" && !slices.Contains(c.fields, n.Value) {
			c.fields = append(c.fields, n.Value)
		}
	case *ast.CallNode:
		// What is called is a function, so an unknown one fails to compile.
		if callee, ok := n.Callee.(*ast.IdentifierNode); ok {
			c.fields = slices.DeleteFunc(c.fields, func(name string) bool { return name == callee.Value })
		}
	}
}

func conditionError(err error) error {
	return fmt.Errorf(`%s; write a condition such as data_source == "gsm8k"`, firstLine(err))
}

// firstLine drops the picture of the source that expr puts in its errors.
func firstLine(err error) string {
	if located, ok := errors.AsType[*file.Error](err); ok {
		return located.Message
	}
	return err.Error()
}

// holds evaluates the condition, in which a column that the row lacks is nil.
// It also returns the names of those columns.
func (c *condition) holds(g *assay.Group) (holds bool, absent []string, err error) {
	env := make(map[string]any, len(c.fields))
	for _, name := range c.fields {
		value, ok := g.Field(name)
		if env[name] = withNumbers(value); !ok {
			absent = append(absent, name)
		}
	}
	result, err := expr.Run(c.program, env)
	if err != nil {
		return false, absent, errors.New(firstLine(err))
	}
	holds, _ = result.(bool)
	return holds, absent, nil
}

// withNumbers returns a value with its JSON numbers made Go's, which expr can compare.
func withNumbers(v any) any {
	switch v := v.(type) {
	case json.Number:
		if n, err := v.Int64(); err == nil {
			return int(n)
		}
		x, _ := assay.Number(v)
		return x
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = withNumbers(item)
		}
		return items
	case map[string]any:
		object := make(map[string]any, len(v))
		for key, item := range v {
			object[key] = withNumbers(item)
		}
		return object
	}
	return v
}
