package manual

import (
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"
)

// A page is the code in a Markdown file.
type page struct {
	path   string
	blocks []block // fenced
	spans  []block // between backticks, in prose
}

type block struct {
	path           string
	line           int // of its first line of text
	language, text string
	lead           string // the prose since the block before
}

var (
	fence = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	span  = regexp.MustCompile("`([^`\n]+)`")
	// strayCommand finds one that is indented, or fenced as something else, and so would never be run.
	strayCommand = regexp.MustCompile("(?m)^( {4,}|```\n)(assay|curl|go run|pip|python) .*|^ *```(bash|console|shell|yml)$")
)

func pages(t *testing.T) (all []page) {
	t.Helper()
	for _, pattern := range []string{"README.md", "docs/*.md", "examples/*/README.md"} {
		paths, _ := fs.Glob(repository, pattern)
		if len(paths) == 0 {
			t.Fatalf("there is no %s", pattern)
		}
		for _, path := range paths {
			all = append(all, parsePage(path, read(t, path)))
		}
	}
	return all
}

// read returns the text of the repository's files that match a pattern.
func read(t *testing.T, pattern string) string {
	t.Helper()
	paths, _ := fs.Glob(repository, pattern)
	if len(paths) == 0 {
		t.Errorf("there is no %s", pattern)
	}
	var all []byte
	for _, path := range paths {
		text, err := fs.ReadFile(repository, path)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, text...)
	}
	return string(all)
}

func parsePage(path, text string) page {
	p, done := page{path: path}, 0
	at := func(start, end int) block {
		return block{path: path, line: 1 + strings.Count(text[:start], "\n"), text: text[start:end]}
	}
	prose := func(end int) string {
		for _, found := range span.FindAllStringSubmatchIndex(text[done:end], -1) {
			p.spans = append(p.spans, at(done+found[2], done+found[3]))
		}
		return strings.TrimSpace(text[done:end])
	}
	for _, found := range fence.FindAllStringSubmatchIndex(text, -1) {
		b := at(found[4], found[5])
		b.language, b.lead = text[found[2]:found[3]], prose(found[0])
		p.blocks, done = append(p.blocks, b), found[1]
	}
	prose(len(text))
	return p
}

func TestCommandsAreInShellBlocks(t *testing.T) {
	for _, p := range pages(t) {
		for _, found := range strayCommand.FindAllString(read(t, p.path), -1) {
			t.Errorf("%s: %q would not be tested; fence it as sh, or a recipe as yaml", p.path, found)
		}
	}
}

func (p page) fixture() string {
	return "testdata/" + strings.TrimSuffix(strings.TrimSuffix(p.path, "/README.md"), ".md") + ".txtar"
}

// outputOf returns what the page shows a shell block to print, which may be empty.
func (p page) outputOf(i int) block {
	if i+1 == len(p.blocks) {
		return block{}
	}
	next := p.blocks[i+1]
	near := !strings.Contains(next.lead, "\n\n") && !strings.HasPrefix(next.lead, "#")
	if near && (next.language == "text" || next.language == "json" && strings.Contains(p.blocks[i].text, "curl ")) {
		return next
	}
	return block{}
}

// place names the line that is some lines into the block.
func (b block) place(lines int) string { return fmt.Sprintf("%s:%d", b.path, b.line+lines) }

// A statement is a line of shell, with its continuations.
type statement struct {
	*syntax.Stmt
	place    string
	commands [][]string // the words of each, as written
}

func (b block) statements(t *testing.T) (all []statement) {
	t.Helper()
	if b.language != "sh" {
		return nil
	}
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(b.text), "")
	if err != nil {
		t.Fatalf("%s: %v", b.place(0), err)
	}
	for _, stmt := range file.Stmts {
		s := statement{Stmt: stmt, place: b.place(int(stmt.Pos().Line()) - 1)}
		for node := range syntax.Preorder(stmt) {
			if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
				var words []string
				for _, word := range call.Args {
					words = append(words, strings.Trim(b.text[word.Pos().Offset():word.End().Offset()], `'"`))
				}
				s.commands = append(s.commands, words)
			}
		}
		all = append(all, s)
	}
	return all
}
