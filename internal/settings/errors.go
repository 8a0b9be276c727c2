package settings

import (
	"errors"
	"fmt"
	"strings"
)

// An Error is a fault at one place in a settings file.
type Error struct {
	// Line counts from 1; it is 0 until the error has been located.
	Line int
	// Path is the dotted key, such as "rewards.concise.max".
	Path    string
	Problem string
}

func (e *Error) Error() string {
	if e.Path == "" {
		return e.Problem
	}
	return e.Path + ": " + e.Problem
}

// Errorf returns an error about a key whose value decoded but cannot be used.
// [Node.Locate] finds its line.
func Errorf(key, format string, args ...any) error {
	return &Error{Path: key, Problem: fmt.Sprintf(format, args...)}
}

// Errorf returns an error at this node.
func (n Node) Errorf(format string, args ...any) error {
	return &Error{Line: n.line, Path: n.path, Problem: fmt.Sprintf(format, args...)}
}

// Locate places an error at this node or, if it came from [Errorf], at the
// key of this node that it names.
func (n Node) Locate(err error) error {
	e, ok := errors.AsType[*Error](err)
	switch {
	case !ok:
		return n.Errorf("%v", err)
	case e.Line > 0:
		return err
	}
	return n.Get(e.Path).Errorf("%s", e.Problem)
}

// Resembling returns the entry whose key looks like a misspelling of key.
func (n Node) Resembling(key string) (Node, bool) {
	for _, child := range n.children {
		if child.Key != key && distance(strings.ToLower(child.Key), key) <= 2 {
			return child, true
		}
	}
	return Node{}, false
}

// Suggest says what to write in place of a name that is not among the valid ones.
func Suggest(name string, valid []string) string {
	list := strings.Join(valid, ", ")
	if len(valid) < 2 {
		return "use " + list
	}
	return fmt.Sprintf("did you mean %q? (valid: %s)", nearest(name, valid), list)
}

func nearest(name string, valid []string) string {
	name = strings.ToLower(name[:min(len(name), 64)])
	best, least := "", 0
	for _, candidate := range valid {
		d := 2 * distance(name, candidate)
		// "max_tokens" is nearer in meaning to "max" than its spelling says.
		if len(name) > 2 && (strings.Contains(name, candidate) || strings.Contains(candidate, name)) {
			d = min(d, 5)
		}
		if best == "" || d < least {
			best, least = candidate, d
		}
	}
	return best
}

// distance is the Levenshtein distance in bytes.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
