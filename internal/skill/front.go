package skill

import (
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// maxFrontMatter is in bytes. It bounds the YAML parser's work.
const maxFrontMatter = 16 << 10

// frontMatter is the YAML that opens SKILL.md.
type frontMatter struct {
	source  string
	entries []*ast.MappingValueNode
	// mended is why the YAML could be read only once its values were quoted.
	mended error
}

// parseMain splits SKILL.md. Only a line of its own closes the front matter.
func parseMain(text string) (front frontMatter, body string, err error) {
	if !utf8.ValidString(text) {
		return front, "", errors.New("it is not UTF-8; save it in that encoding")
	}
	first, rest, _ := strings.Cut(strings.TrimLeft(plainText(text), "\n"), "\n")
	if strings.TrimSpace(first) != "---" {
		return front, "", errors.New("it must start with front matter: a line of ---, then name: and description:, then another ---")
	}
	end := 0
	for line := range strings.Lines(rest) {
		if end > maxFrontMatter {
			return front, "", fmt.Errorf("the front matter is over the limit of %d KiB; close it with a line of ---", maxFrontMatter>>10)
		}
		if strings.TrimRight(line, " \t\n") == "---" {
			front, err = parseFront(rest[:end])
			return front, strings.TrimSpace(rest[end+len(line):]), err
		}
		end += len(line)
	}
	return front, "", errors.New("the front matter is never closed; end it with a line of ---")
}

func parseFront(source string) (frontMatter, error) {
	entries, err := parseMapping(source)
	if err == nil {
		return frontMatter{source: source, entries: entries}, nil
	}
	if entries, again := parseMapping(quoteColons(source)); again == nil {
		return frontMatter{source: source, entries: entries, mended: err}, nil
	}
	return frontMatter{}, err
}

func parseMapping(source string) ([]*ast.MappingValueNode, error) {
	file, err := parser.ParseBytes([]byte("\n"+source), 0) // lines count from the opening ---
	if err != nil {
		return nil, fmt.Errorf("the front matter is not YAML: %s", yaml.FormatError(err, false, false))
	}
	if len(file.Docs) == 0 || file.Docs[0].Body == nil {
		return nil, nil
	}
	mapping, ok := file.Docs[0].Body.(*ast.MappingNode)
	if !ok {
		return nil, errors.New("the front matter must be keys and values, such as name: my-skill")
	}
	return mapping.Values, nil
}

// quoteColons mends the commonest slip, as in "description: Use when: asked".
func quoteColons(source string) string {
	var b strings.Builder
	for line := range strings.Lines(source) {
		key, value, _ := strings.Cut(line, ": ")
		value = strings.TrimSpace(value)
		if !strings.ContainsAny(key, " \t") && strings.Contains(value+" ", ": ") && !strings.ContainsAny(value[:1], `"'{[`) {
			line = key + ": " + strconv.Quote(value) + "\n"
		}
		b.WriteString(line)
	}
	return b.String()
}

// text returns the value of a key, or "" if it has none or is not a scalar.
func (f frontMatter) text(key string) string {
	for _, entry := range f.entries {
		if name, _ := scalar(entry.Key); name == key {
			value, _ := scalar(entry.Value)
			return value
		}
	}
	return ""
}

// scalar reads any single value as it was written, so that 1.10 stays 1.10.
func scalar(node ast.Node) (text string, ok bool) {
	switch n := node.(type) {
	case *ast.StringNode:
		return n.Value, true
	case *ast.LiteralNode:
		return n.Value.Value, true
	case *ast.NullNode:
		if n.Token.Type == token.NullType { // the word is written out
			return n.Token.Value, true
		}
		return "", true
	case *ast.AnchorNode:
		return scalar(n.Value)
	case *ast.TagNode:
		return scalar(n.Value)
	case *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode, *ast.InfinityNode, *ast.NanNode:
		return n.GetToken().Value, true
	}
	return "", false
}

// Renamed returns a copy of the skill under another name.
func (s *Skill) Renamed(name string) (*Skill, error) {
	if err := CheckName(name); err != nil {
		return nil, err
	}
	keys, indent := map[int]string{}, 0 // by line
	for _, entry := range s.front.entries {
		at := entry.Key.GetToken().Position
		keys[at.Line], _ = scalar(entry.Key)
		indent = at.Column - 1
	}
	front, number, replacing := "---\n"+strings.Repeat(" ", indent)+"name: "+name+"\n", 1, false
	for line := range strings.Lines(s.front.source) {
		// A value may run on until the next key.
		if number++; keys[number] != "" {
			replacing = keys[number] == "name"
		}
		if !replacing || strings.HasPrefix(line, "#") {
			front += line
		}
	}
	files := maps.Clone(s.Files)
	files[Main] = front + "---\n" + s.Body + "\n"
	return FromFiles(files)
}
