package viewer

import (
	"fmt"
	"html/template"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/prose"
)

// A long text shows its start and its end, where the answer is. The middle is
// folded away or, if that would make the page slow, left at another address.
const (
	headBytes, tailBytes = 900, 500
	foldBytes            = 32 << 10 // of one text
	pageBytes            = 1 << 20  // of all the folds in a page
)

// A text is someone else's words, ready to show.
type text struct {
	Head, Fold, Tail string
	Omitted          string // how much lies between Head and Tail
	URL              string // of the whole, if Fold does not hold the rest
}

// A typist prepares the texts of one page, and numbers those that it leaves out.
type typist struct {
	url     string // up to a text's number; "" keeps every text in the page
	folded  int
	omitted []string
}

func (t *typist) text(s string) *text {
	if len(s) <= 2*(headBytes+tailBytes) {
		return &text{Head: s}
	}
	start, end := headBytes, len(s)-tailBytes
	for start > 0 && !utf8.RuneStart(s[start]) {
		start--
	}
	for end < len(s) && !utf8.RuneStart(s[end]) {
		end++
	}
	middle := s[start:end]
	cut := &text{Head: s[:start], Tail: s[end:], Omitted: prose.Count(utf8.RuneCountInString(middle), "more character")}
	if t.url == "" || len(middle) <= foldBytes && t.folded < pageBytes {
		cut.Fold, t.folded = middle, t.folded+len(middle)
	} else {
		cut.URL, t.omitted = fmt.Sprint(t.url, len(t.omitted)), append(t.omitted, s)
	}
	return cut
}

// A turn is a message, ready to show.
type turn struct {
	Role               string
	Reasoning, Content *text
	Images             []image
	Calls              []field
}

// An image has a source if it is safe to show, and otherwise says what it is.
type image struct {
	Source  template.URL
	Address string
}

func (t *typist) turns(messages []assay.Message) (turns []turn) {
	for _, m := range messages {
		shown := turn{Role: m.Role}
		if m.Reasoning != "" {
			shown.Reasoning = t.text(m.Reasoning)
		}
		if m.Content != "" {
			shown.Content = t.text(m.Content)
		}
		for _, address := range m.Images {
			shown.Images = append(shown.Images, newImage(address))
		}
		for _, call := range m.ToolCalls {
			shown.Calls = append(shown.Calls, field{call.Name, node{Text: t.text(call.Arguments)}})
		}
		turns = append(turns, shown)
	}
	return turns
}

// raster matches the start of an embedded image that can hold no script and refer to nothing.
var raster = regexp.MustCompile(`^(?i)data:image/(png|jpe?g|gif|webp|avif|bmp);base64,`)

func newImage(address string) image {
	stray := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("+/=\r\n", r)
	}
	if prefix := raster.FindString(address); prefix != "" && !strings.ContainsFunc(address[len(prefix):], stray) {
		return image{Source: template.URL(address)}
	}
	return image{Address: prose.Shorten(address, 200)}
}
