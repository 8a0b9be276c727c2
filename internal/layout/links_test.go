package layout

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

var (
	fenced      = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	codeSpan    = regexp.MustCompile("`[^`\n]*`")
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#{1,6} +(.+)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\p{Nd}_ -]`)
)

// anchors returns the names that GitHub gives a page's headings.
func anchors(page string) map[string]bool {
	names := map[string]bool{}
	for _, found := range heading.FindAllStringSubmatch(fenced.ReplaceAllString(page, ""), -1) {
		first := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(found[1]), ""), " ", "-")
		name := first
		for n := 1; names[name]; n++ {
			name = fmt.Sprintf("%s-%d", first, n)
		}
		names[name] = true
	}
	return names
}

// deadLinks returns the relative links of a page that lead to no file, or to no heading in it.
func deadLinks(t *testing.T, root fs.FS, name string) (dead []string) {
	t.Helper()
	page, err := fs.ReadFile(root, name)
	if err != nil {
		t.Fatal(err)
	}
	prose := codeSpan.ReplaceAllString(fenced.ReplaceAllString(string(page), ""), "")
	for _, found := range link.FindAllStringSubmatch(prose, -1) {
		if strings.Contains(found[1], "://") {
			continue
		}
		file, anchor, hasAnchor := strings.Cut(found[1], "#")
		target := name
		if file != "" {
			target = path.Join(path.Dir(name), file)
		}
		_, err := fs.Stat(root, target)
		alive := err == nil
		if hasAnchor {
			text, err := fs.ReadFile(root, target)
			alive = err == nil && anchors(string(text))[anchor]
		}
		if !alive {
			dead = append(dead, found[1])
		}
	}
	return dead
}

func TestEveryLinkResolves(t *testing.T) {
	root := os.DirFS("../..")
	for _, pattern := range []string{"README.md", "docs/*.md", "examples/*/README.md"} {
		pages, err := fs.Glob(root, pattern)
		if err != nil || len(pages) == 0 {
			t.Fatalf("no page matches %s: %v", pattern, err)
		}
		for _, page := range pages {
			for _, target := range deadLinks(t, root, page) {
				t.Errorf("%s links to %s, which does not exist", page, target)
			}
		}
	}
}

func TestDeadLinksAreFound(t *testing.T) {
	root := fstest.MapFS{
		"other.md": {Data: []byte("# GD²PO, `step_rubric`\n## Twice\n## Twice\n```sh\n# comment\n```\n")},
		"docs/page.md": {Data: []byte("# Top\n[a](#top) [b](../other.md#gdpo-step_rubric) [c](../other.md#twice-1) [d](../docs)\n" +
			"[e](https://example.com/x) `f[0](code)`\n```\n[g](fenced)\n```\n" +
			"[h](other.md) [i](#Top) [j](../other.md#comment) [k](../other.md#twice-2) ![l](plot.svg)\n")},
	}
	want := []string{"other.md", "#Top", "../other.md#comment", "../other.md#twice-2", "plot.svg"}
	if got := deadLinks(t, root, "docs/page.md"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
