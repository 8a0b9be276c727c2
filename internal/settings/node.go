package settings

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/jsonx"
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

// True reports whether the node is any of the spellings of true, such as yes.
func (n Node) True() bool { return booleans[strings.ToLower(n.text)] }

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

// float reads a finite number, quoted or not.
func (n Node) float() (float64, bool) {
	x, err := strconv.ParseFloat(strings.ReplaceAll(n.text, "_", ""), 64)
	return x, err == nil && !math.IsNaN(x) && !math.IsInf(x, 0)
}

// Value returns the node in the types of package jsonx.
func (n Node) Value() any {
	switch n.kind {
	case null:
		return nil
	case boolean:
		return strings.EqualFold(n.text, "true")
	case list:
		items := make([]any, len(n.children))
		for i, child := range n.children {
			items[i] = child.Value()
		}
		return items
	case mapping:
		object := make(map[string]any, len(n.children))
		for _, child := range n.children {
			object[child.Key] = child.Value()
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
