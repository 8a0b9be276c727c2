package parquet

import (
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
)

// A shape says what value a node's children make.
type shape int

const (
	leaf    shape = iota
	object        // a field for each child
	wrapper       // its only child's value: the scaffolding of a list
	mapping       // an object of its only child's entries
	entry         // a key and a value
)

// A node is one element of the schema.
type node struct {
	name     string
	shape    shape
	repeated bool
	levels   levels // reached when the node is present
	children []*node
	columns  []*column // the leaves at or under the node; never empty
}

// levels place a value in its row. repetition is the depth of the list that
// it continues, and definition counts the optional ancestors that are present.
type levels struct{ repetition, definition uint64 }

var errSchema = damaged("its schema", errors.New("the elements do not form a tree of columns"))

type schemaParser struct {
	elements []format.SchemaElement // those left, depth first
	maxDepth int
}

func parseSchema(elements []format.SchemaElement, maxDepth int) (*node, error) {
	p := schemaParser{elements, maxDepth}
	root, err := p.node("", levels{}, 0)
	if err == nil && root.shape == leaf {
		return nil, errSchema
	}
	return root, err
}

func (p *schemaParser) node(prefix string, at levels, depth int) (*node, error) {
	if len(p.elements) == 0 {
		return nil, errSchema
	}
	if depth > p.maxDepth {
		return nil, fmt.Errorf("the Parquet schema is nested deeper than %d levels; raise --max-depth", p.maxDepth)
	}
	e := &p.elements[0]
	p.elements = p.elements[1:]
	n := &node{name: e.Name}
	if depth > 0 && e.RepetitionType.V != format.Required {
		at.definition++
		if n.repeated = e.RepetitionType.V == format.Repeated; n.repeated {
			at.repetition++
		}
	}
	n.levels = at
	if e.NumChildren.V <= 0 {
		width, ok := widthOf(e)
		if !ok {
			return nil, errSchema
		}
		n.columns = []*column{{path: prefix + e.Name, max: at, width: width, convert: converterOf(e)}}
		return n, nil
	}
	if depth > 0 {
		prefix = fmt.Sprintf("%.200s.", prefix+e.Name)
	}
	for range e.NumChildren.V {
		child, err := p.node(prefix, at, depth+1)
		if err != nil {
			return nil, err
		}
		n.children = append(n.children, child)
		n.columns = append(n.columns, child.columns...)
	}
	n.shape = object
	if depth > 0 && len(n.children) == 1 && n.children[0].repeated {
		n.annotate(e)
	}
	return n, nil
}

// annotate makes a group with one repeated child the list or map it says it is.
func (n *node) annotate(e *format.SchemaElement) {
	_, isList := e.LogicalType.Value.(*format.ListType)
	_, isMap := e.LogicalType.Value.(*format.MapType)
	switch child := n.children[0]; {
	case isList || converted(e, deprecated.List):
		n.shape = wrapper
		// In the older two-level forms the repeated child is itself the element.
		if len(child.children) == 1 && !child.children[0].repeated && child.name != "array" && child.name != n.name+"_tuple" {
			child.shape = wrapper
		}
	case (isMap || converted(e, deprecated.Map) || converted(e, deprecated.MapKeyValue)) && len(child.children) == 2:
		n.shape, child.shape = mapping, entry
	}
}

func converted(e *format.SchemaElement, to deprecated.ConvertedType) bool {
	return e.ConvertedType.Valid && e.ConvertedType.V == to
}

// Widths of the types that do not take a fixed number of bytes.
const (
	oneBit   = -1
	variable = -2
)

func widthOf(e *format.SchemaElement) (width int, ok bool) {
	switch e.Type.V {
	case format.Boolean:
		return oneBit, e.Type.Valid
	case format.Int32, format.Float:
		return 4, true
	case format.Int64, format.Double:
		return 8, true
	case format.Int96:
		return 12, true
	case format.ByteArray:
		return variable, true
	case format.FixedLenByteArray:
		return int(e.TypeLength.V), e.TypeLength.V > 0
	}
	return 0, false
}
