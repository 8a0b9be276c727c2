package skill

import (
	"html"
	"net/url"
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/assay/assay/internal/prose"
)

// linkPattern finds the target of an inline link, a link's definition or an HTML attribute.
// Nothing in brackets may hold its own opener, or each one left open would be read to the end of the file.
var linkPattern = sync.OnceValue(func() *regexp.Regexp {
	const target = `(?:<([^<>\n]*)>|((?:[^\s()]|\([^\s()]*\))+))`
	const title = `(?:\s+(?:"[^"]*"|'[^']*'|\([^()]*\)))?`
	return regexp.MustCompile(`\]\(\s*` + target + title + `\s*\)` +
		`|(?m:^[ >]*\[[^\[\]^][^\[\]]*\]:\s*` + target + title + `[ \t]*$)` +
		`|(?i:<[a-z][^<>]*\s(?:href|src)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+)))`)
})

// Links returns the files that Markdown links to outside its code, in order
// and once each, decoded and without fragments. Web addresses are left out;
// absolute paths and file: addresses are not, so that they can be refused.
func Links(markdown string) (links []string) {
	seen := map[string]bool{"": true}
	for _, match := range linkPattern().FindAllStringSubmatch(withoutCode(plainText(markdown)), -1) {
		link := html.UnescapeString(strings.Join(match[1:], "")) // only one group has matched
		if isRemote(link) {
			continue
		}
		if end := strings.IndexAny(link, "#?"); end >= 0 {
			link = link[:end]
		}
		if decoded, err := url.PathUnescape(link); err == nil {
			link = decoded
		}
		if !seen[link] {
			seen[link], links = true, append(links, link)
		}
	}
	return links
}

func isRemote(link string) bool {
	scheme, _, ok := strings.Cut(link, ":")
	// One letter is a Windows drive.
	return ok && len(scheme) > 1 && !strings.ContainsAny(scheme, `/\.`) && !strings.EqualFold(scheme, "file")
}

// Resolve returns the path that a link in the file from leads to, and whether that is inside the folder.
func Resolve(from, link string) (target string, inside bool) {
	link = strings.ReplaceAll(link, `\`, "/")
	target = path.Join(path.Dir(from), link)
	first, _, _ := strings.Cut(link, "/")
	rooted := path.IsAbs(link) || strings.HasPrefix(first, "~") || strings.Contains(first, ":")
	return target, !rooted && target != ".." && !strings.HasPrefix(target, "../")
}

// withoutCode drops fenced blocks and code spans.
func withoutCode(markdown string) string {
	var b strings.Builder
	fence := ""
	for line := range strings.Lines(markdown) {
		inside := fence != ""
		if fence = prose.FenceAfter(fence, line); !inside && fence == "" {
			b.WriteString(spanPattern().ReplaceAllString(line, "code"))
		}
	}
	return b.String()
}

var spanPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("```.+?```|``.+?``|`[^`]+`") })
