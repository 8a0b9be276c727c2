package skill

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/unicode/norm"
)

// A Problem is something wrong with one file of a skill.
type Problem struct {
	File    string `json:"file"`
	Message string `json:"message"`
}

func (p Problem) String() string { return p.File + ": " + p.Message }

// The format's limits, in characters, and the length that it advises.
const (
	maxName          = 64
	maxDescription   = 1024
	maxCompatibility = 500
	advisedLines     = 500
)

// Check returns each breach of the format's rules. The name is compared with
// the folder's only if the skill was loaded from one.
func (s *Skill) Check() (problems []Problem) {
	fault := func(format string, args ...any) {
		problems = append(problems, Problem{Main, fmt.Sprintf(format, args...)})
	}
	if !strings.HasPrefix(s.Files[Main], "---") {
		fault("nothing may come before the opening ---, not even a byte order mark or a blank line")
	}
	if s.front.mended != nil {
		fault("%v; put quotes round a value that holds a colon", s.front.mended)
	}
	if hasStrayControl(s.front.source) {
		fault("the front matter has a control character or a tab outside quotes, which the format's validator refuses; use spaces")
	}
	if before, _, cut := strings.Cut(s.front.source, "---"); cut {
		if short, err := parseFront(before); err != nil || short.text("name") == "" || short.text("description") == "" {
			fault("the format's validator ends the front matter at the --- inside a value; remove it")
		}
	}
	name := strings.TrimSpace(s.front.text("name"))
	if err := CheckName(name); err != nil {
		fault("%v", err)
	} else if s.folder != "" && norm.NFKC.String(s.folder) != norm.NFKC.String(name) {
		fault("the name is %q but the folder is %q; make them the same", name, s.folder)
	}
	for _, entry := range s.front.entries {
		if message := checkEntry(entry); message != "" {
			fault("line %d: %s", entry.Key.GetToken().Position.Line, message)
		}
	}
	return problems
}

// CheckName returns an error unless a skill may have this name.
func CheckName(name string) error {
	name = norm.NFKC.String(name)
	isAllowed := func(r rune) bool { return r == '-' || unicode.IsLetter(r) || unicode.IsNumber(r) }
	switch n := utf8.RuneCountInString(name); {
	case n == 0:
		return fmt.Errorf("the front matter needs a name, of at most %d characters", maxName)
	case n > maxName:
		return fmt.Errorf("the name has %d characters; the most is %d", n, maxName)
	case name != strings.ToLower(name) || strings.TrimFunc(name, isAllowed) != "":
		return fmt.Errorf("the name %q may hold only lower-case letters, digits and hyphens", name)
	case slices.Contains(strings.Split(name, "-"), ""):
		return fmt.Errorf("the name %q may not have a hyphen first, last or doubled", name)
	}
	return nil
}

func checkEntry(entry *ast.MappingValueNode) (message string) {
	key, _ := scalar(entry.Key)
	value, isScalar := scalar(entry.Value)
	length := utf8.RuneCountInString(value)
	switch {
	case !slices.Contains([]string{"name", "description", "license", "compatibility", "metadata", "allowed-tools"}, key):
		return fmt.Sprintf("%q is not a key of the format; move it under metadata", key)
	case isFancy(entry) || isFancy(entry.Value):
		return key + " uses braces, brackets, an anchor or a tag, which the format's validator refuses; write plain, indented YAML"
	case key == "metadata" && isScalar && value == "":
	case key == "metadata":
		mapping, ok := entry.Value.(*ast.MappingNode)
		if !ok || slices.ContainsFunc(mapping.Values, func(e *ast.MappingValueNode) bool {
			_, ok := scalar(e.Value)
			return !ok || isFancy(e.Value)
		}) {
			return "metadata must map names to plain text"
		}
	case !isScalar:
		return key + " must be text"
	case key == "description" && length > maxDescription:
		return fmt.Sprintf("the description has %d characters; the most is %d", length, maxDescription)
	case key == "compatibility" && (length == 0 || length > maxCompatibility):
		return fmt.Sprintf("compatibility has %d characters; it needs 1 to %d", length, maxCompatibility)
	}
	return ""
}

// hasStrayControl reports whether YAML has a control character, other than a
// line's end or a tab in a quoted value, a block or a comment.
func hasStrayControl(source string) bool {
	tabs := strings.Count(source, "\t")
	for _, t := range lexer.Tokenize(source) {
		inBlock := t.PreviousType() == token.LiteralType || t.PreviousType() == token.FoldedType
		if inBlock || t.Type == token.SingleQuoteType || t.Type == token.DoubleQuoteType || t.Type == token.CommentType {
			tabs -= strings.Count(t.Origin, "\t")
		}
	}
	return tabs > 0 || strings.ContainsFunc(source, func(r rune) bool { return unicode.IsControl(r) && !strings.ContainsRune("\t\r\n", r) })
}

// isFancy reports whether a node is YAML that strict readers refuse.
func isFancy(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.MappingValueNode:
		return n.IsFlowStyle
	case *ast.MappingNode:
		return n.IsFlowStyle
	case *ast.SequenceNode:
		return n.IsFlowStyle
	case *ast.AnchorNode, *ast.AliasNode, *ast.TagNode:
		return true
	}
	return false
}

// Advice returns what the format allows, but is likely to be a mistake.
func (s *Skill) Advice() (advice []Problem) {
	if n := strings.Count(s.Files[Main], "\n"); n > advisedLines {
		advice = append(advice, Problem{Main, fmt.Sprintf("it has %d lines, and under %d is advised; move detail to references/", n, advisedLines)})
	}
	if strings.Contains(s.front.source, "---") {
		advice = append(advice, Problem{Main, "some readers end the front matter at a --- inside a value"})
	}
	paths := s.Paths()
	for _, name := range paths {
		for _, link := range s.links(name) {
			target, _ := Resolve(name, link)
			if target != "." && !slices.ContainsFunc(paths, func(p string) bool { return p == target || strings.HasPrefix(p, target+"/") }) {
				advice = append(advice, Problem{name, fmt.Sprintf("the link to %q leads to no file", link)})
			}
		}
	}
	return advice
}
