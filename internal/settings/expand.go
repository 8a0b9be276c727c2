package settings

import (
	"os"
	"regexp"
	"slices"
)

var variable = regexp.MustCompile(`\$\{(\w+)(:-[^}]*)?\}`)

// Expand returns the node with each ${NAME} or ${NAME:-default} in its values
// read from the environment, except under the keys given. A variable's value
// stays text, whatever it holds.
func (n Node) Expand(except ...string) (_ Node, err error) {
	if slices.Contains(except, n.Key) {
		return n, nil
	}
	n.text = variable.ReplaceAllStringFunc(n.text, func(match string) string {
		parts := variable.FindStringSubmatch(match)
		value := os.Getenv(parts[1])
		switch {
		case value != "":
		case parts[2] != "":
			value = parts[2][len(":-"):]
		default:
			err = n.Errorf("the variable %s is not set; export it, or give a default as in ${%[1]s:-value}", parts[1])
		}
		return value
	})
	n.children = slices.Clone(n.children)
	for i := 0; i < len(n.children) && err == nil; i++ {
		n.children[i], err = n.children[i].Expand(except...)
	}
	return n, err
}
