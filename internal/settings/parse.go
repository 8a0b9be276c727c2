package settings

import (
	"errors"
	"fmt"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/assay/assay/internal/jsonx"
)

// Limits on a settings file. Aliases count each time they are used.
const (
	MaxBytes = 1 << 20
	maxNodes = 100_000
)

// Parse reads YAML or JSON, in UTF-8 or, after a byte-order mark, UTF-16.
// An error is an [*Error].
func Parse(data []byte) (Node, error) {
	if len(data) > MaxBytes {
		return Node{}, &Error{Line: 1, Problem: "larger than the limit of 1 MiB"}
	}
	text := Text(data)
	tokens := lexer.Tokenize(text)
	if line := tooDeep(tokens); line > 0 {
		return Node{}, tooLarge(line)
	}
	file, err := parser.Parse(tokens, 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		line := syntax.GetToken().Position.Line
		return Node{}, &Error{Line: line, Problem: "not valid YAML: " + syntax.GetMessage() + unseen(text, line)}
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

// Text returns a file's contents as UTF-8 with plain line feeds.
func Text(data []byte) string {
	// These decoders replace what they cannot read, and never fail.
	text, _, _ := transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), string(data))
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
}

// tooDeep returns the line at which brackets, or the dashes on one line, nest
// past the limit, or 0. The parser takes quadratic time on such text.
func tooDeep(tokens token.Tokens) int {
	var brackets, dashes, line int
	for _, t := range tokens {
		if t.Position.Line != line {
			dashes, line = 0, t.Position.Line
		}
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets--
		case token.SequenceEntryType:
			dashes++
		}
		if brackets+dashes > jsonx.DefaultMaxDepth {
			return line
		}
	}
	return 0
}

func tooLarge(line int) error {
	return &Error{Line: line, Problem: fmt.Sprintf("more than %d values, or nested deeper than %d levels", maxNodes, jsonx.DefaultMaxDepth)}
}

// A converter turns the YAML syntax tree into Nodes, expanding aliases.
type converter struct {
	anchors map[string]ast.Node
	nodes   int
}

func (c *converter) fill(n *Node, from ast.Node, depth int) error {
	if c.nodes++; c.nodes > maxNodes || depth > jsonx.DefaultMaxDepth {
		return tooLarge(n.line)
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

// unseen names what may have broken a line and looks like a space in an editor.
func unseen(text string, line int) string {
	for content := range strings.Lines(text) {
		if line--; line > 0 {
			continue
		}
		switch {
		case strings.HasPrefix(strings.TrimLeft(content, " "), "\t"):
			return "; the line is indented with a tab, so try spaces"
		case strings.Contains(content, "\u00a0"):
			return "; the line has a no-break space, so try a plain one"
		}
		break
	}
	return ""
}
