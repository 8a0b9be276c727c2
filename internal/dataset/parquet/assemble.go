package parquet

import (
	"fmt"

	"github.com/assay/assay/internal/jsonx"
)

// An assembler rebuilds one row from its columns' values and levels. A node's
// first column tells whether it is present and whether it repeats.
type assembler struct {
	// budget is the bytes that the row may still take. Below zero, the rest
	// of the row is passed over and not kept.
	budget int
	err    error
}

// valueOverhead is charged for each value, so that a row of nulls has a size.
const valueOverhead = 4

func (a *assembler) row(root *node) map[string]any {
	for _, c := range root.columns {
		if c.at.repetition != 0 {
			a.err = fmt.Errorf("column %s is out of step with the others", c.path)
		}
	}
	return a.object(root)
}

// field reads a node that may be absent or repeated.
func (a *assembler) field(n *node) any {
	first := n.columns[0]
	if first.at.definition < n.levels.definition {
		for _, c := range n.columns {
			a.take(c)
		}
		if n.repeated {
			return []any{}
		}
		return nil
	}
	if !n.repeated {
		return a.value(n)
	}
	list := []any{a.value(n)}
	for a.err == nil && first.at.repetition == n.levels.repetition {
		if v := a.value(n); a.budget >= 0 {
			list = append(list, v)
		}
	}
	return list
}

// value reads one occurrence of a node.
func (a *assembler) value(n *node) any {
	switch n.shape {
	case leaf:
		return a.take(n.columns[0])
	case wrapper:
		return a.field(n.children[0])
	case entry:
		return [2]any{a.field(n.children[0]), a.field(n.children[1])}
	case mapping:
		fields := map[string]any{}
		for _, item := range a.field(n.children[0]).([]any) {
			pair := item.([2]any)
			key, isText := pair[0].(string)
			if !isText {
				key = string(jsonx.Append(nil, pair[0]))
			}
			fields[key] = pair[1]
		}
		return fields
	}
	return a.object(n)
}

func (a *assembler) object(n *node) map[string]any {
	fields := make(map[string]any, len(n.children))
	for _, child := range n.children {
		fields[child.name] = a.field(child)
	}
	return fields
}

func (a *assembler) take(c *column) any {
	if a.err != nil {
		return nil
	}
	raw, present, err := c.take()
	a.err = err
	a.budget -= valueOverhead + len(raw)
	if !present || err != nil || a.budget < 0 {
		return nil
	}
	return c.convert(raw)
}
