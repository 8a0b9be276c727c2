package settings

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/assay/assay/internal/jsonx"
)

// Limits on a settings file. Aliases count each time they are used.
const (
	MaxBytes = 1 << 20
	maxNodes = 100_000
)

// A Node is a value in a settings file that remembers where it was written.
// The zero Node is an absent value.
type Node struct {
	// Key is the node's key in its mapping.
	Key string

	line     int
	path     string
	kind     kind
	text     string // a scalar as written
	children []Node // of a list or mapping, in order
}

type kind int

const (
	null kind = iota
	text
	number
	boolean
	list
	mapping
)

// Present reports whether the node has a value other than null.
func (n Node) Present() bool { return n.kind != null }

// Text returns a scalar as it was written, and "" for any other node.
func (n Node) Text() string { return n.text }

// Get returns the value of a key. An absent one has this node's line.
func (n Node) Get(key string) Node {
	if i := slices.IndexFunc(n.children, func(c Node) bool { return c.Key == key }); i >= 0 {
		return n.children[i]
	}
	return Node{Key: key, line: n.line, path: join(n.path, key)}
}

// Entries returns the values of a mapping in the order they were written.
func (n Node) Entries() ([]Node, error) {
	if n.kind != mapping && n.kind != null {
		return nil, n.unexpected("keys and values, as in {key: value}")
	}
	return n.children, nil
}

func join(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}

// Parse reads YAML or JSON, in UTF-8 or, after a byte-order mark, UTF-16.
// An error is an [*Error].
func Parse(data []byte) (Node, error) {
	if len(data) > MaxBytes {
		return Node{}, &Error{Line: 1, Problem: "larger than the limit of 1 MiB"}
	}
	source, _, err := transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), string(data))
	if err != nil {
		return Node{}, &Error{Line: 1, Problem: err.Error()}
	}
	source = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(source)
	file, err := parser.ParseBytes([]byte(source), 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		return Node{}, &Error{Line: syntax.GetToken().Position.Line, Problem: "not valid YAML: " + syntax.GetMessage()}
	} else if err != nil {
		return Node{}, &Error{Line: 1, Problem: "not valid YAML: " + err.Error()}
	}
	root := Node{line: 1}
	for _, doc := range file.Docs {
		if _, directive := doc.Body.(*ast.DirectiveNode); directive || doc.Body == nil {
			continue
		}
		if root.Present() {
			return Node{}, &Error{Line: doc.Body.GetToken().Position.Line, Problem: "a second YAML document starts here; keep one to a file"}
		}
		c := converter{anchors: map[string]ast.Node{}}
		if err := c.fill(&root, doc.Body, 0); err != nil {
			return Node{}, err
		}
	}
	return root, nil
}

// A converter turns the YAML syntax tree into Nodes, expanding aliases.
type converter struct {
	anchors map[string]ast.Node
	nodes   int
}

func (c *converter) fill(n *Node, from ast.Node, depth int) error {
	if c.nodes++; c.nodes > maxNodes || depth > jsonx.DefaultMaxDepth {
		return &Error{Line: n.line, Problem: fmt.Sprintf("more than %d values, or nested deeper than %d levels", maxNodes, jsonx.DefaultMaxDepth)}
	}
	switch from := from.(type) {
	case nil, *ast.NullNode:
	case *ast.AnchorNode:
		c.anchors[from.Name.GetToken().Value] = from.Value
		return c.fill(n, from.Value, depth+1)
	case *ast.AliasNode:
		name := from.Value.GetToken().Value
		target, ok := c.anchors[name]
		if !ok {
			return n.Errorf("no anchor &%s comes before this alias; put text that starts with * in quotes", name)
		}
		return c.fill(n, target, depth+1)
	case *ast.TagNode:
		if !strings.HasPrefix(from.Start.Value, "!!") {
			return n.Errorf("YAML takes %s for a tag; put text that starts with ! in quotes", from.Start.Value)
		}
		return c.fill(n, from.Value, depth+1)
	case *ast.MappingNode:
		return c.fillMapping(n, from.Values, depth)
	case *ast.MappingValueNode:
		return c.fillMapping(n, []*ast.MappingValueNode{from}, depth)
	case *ast.SequenceNode:
		n.kind, n.children = list, make([]Node, len(from.Values))
		for i, item := range from.Values {
			n.children[i] = Node{line: item.GetToken().Position.Line, path: fmt.Sprintf("%s[%d]", n.path, i)}
			if err := c.fill(&n.children[i], item, depth+1); err != nil {
				return err
			}
		}
	case *ast.LiteralNode:
		n.kind, n.text = text, from.Value.Value
	case *ast.BoolNode:
		n.kind, n.text = boolean, from.Token.Value
	case *ast.IntegerNode, *ast.FloatNode:
		n.kind, n.text = number, from.GetToken().Value
	case *ast.StringNode:
		n.kind, n.text = text, from.Value
		// The parser takes an unquoted 1e-3 for text.
		if quoted := strings.ContainsAny(from.Token.Origin, `"'`); !quoted && jsonx.IsNumber(n.text) {
			n.kind = number
		}
	default:
		n.kind, n.text = text, from.GetToken().Value
	}
	return nil
}

func (c *converter) fillMapping(n *Node, pairs []*ast.MappingValueNode, depth int) error {
	n.kind = mapping
	var merged []Node
	seen := map[string]bool{}
	for _, pair := range pairs {
		key := pair.Key.GetToken()
		child := Node{Key: key.Value, line: key.Position.Line, path: join(n.path, key.Value)}
		if pair.Key.IsMergeKey() {
			child.path = n.path
		}
		if err := c.fill(&child, pair.Value, depth+1); err != nil {
			return err
		}
		switch {
		case !pair.Key.IsMergeKey() && seen[child.Key]:
			return child.Errorf("the key is written twice")
		case !pair.Key.IsMergeKey():
			seen[child.Key] = true
			n.children = append(n.children, child)
		case child.kind == mapping:
			merged = append(merged, child.children...)
		default:
			return child.unexpected("one mapping after <<")
		}
	}
	for _, child := range merged {
		if !seen[child.Key] {
			seen[child.Key] = true
			n.children = append(n.children, child)
		}
	}
	return nil
}

// float reads a finite number, quoted or not.
func (n Node) float() (float64, bool) {
	x, err := strconv.ParseFloat(strings.ReplaceAll(n.text, "_", ""), 64)
	return x, err == nil && !math.IsNaN(x) && !math.IsInf(x, 0)
}

// value returns the node in the types of package jsonx.
func (n Node) value() any {
	switch n.kind {
	case null:
		return nil
	case boolean:
		return strings.EqualFold(n.text, "true")
	case list:
		items := make([]any, len(n.children))
		for i, child := range n.children {
			items[i] = child.value()
		}
		return items
	case mapping:
		object := make(map[string]any, len(n.children))
		for _, child := range n.children {
			object[child.Key] = child.value()
		}
		return object
	case number:
		if jsonx.IsNumber(n.text) {
			return json.Number(n.text)
		}
		if x, ok := n.float(); ok {
			return json.Number(jsonx.AppendFloat(nil, x))
		}
	}
	return n.text
}

func (n Node) unexpected(want string) error {
	found := fmt.Sprintf("%.60q", n.text)
	switch n.kind {
	case null:
		found = "nothing"
	case list:
		found = "a list"
	case mapping:
		found = "a mapping"
	}
	return n.Errorf("found %s, want %s", found, want)
}
