package viewer

import (
	"cmp"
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
	headBytes, tailBytes = 600, 300
	foldBytes            = 32 << 10 // of one text
	pageBytes            = 1 << 20  // of all the folds in a page
)

// A text is someone else's words, ready to show.
type text struct {
	Head, Tail string
	Fold       []string
	Omitted    string // how much lies between Head and Tail
	URL        string // of the whole, if Fold does not hold the rest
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
	start, end := runeStart(s, headBytes), runeStart(s, len(s)-tailBytes)
	middle := s[start:end]
	cut := &text{Head: s[:start], Tail: s[end:], Omitted: prose.Count(utf8.RuneCountInString(middle), "more character")}
	if t.url == "" || len(middle) <= foldBytes && t.folded < pageBytes {
		cut.Fold, t.folded = pieces(middle), t.folded+len(middle)
	} else {
		cut.URL, t.omitted = fmt.Sprint(t.url, len(t.omitted)), append(t.omitted, s)
	}
	return cut
}

// pieces splits a text into blocks, after a line or a word where it can. A
// browser lays out only those in view, and would take minutes over one
// paragraph of a megabyte in mixed scripts.
func pieces(s string) (blocks []string) {
	const size = 4 << 10
	for len(s) > size {
		end := runeStart(s, size)
		if i := cmp.Or(strings.LastIndexByte(s[size/2:end], '\n')+1, strings.LastIndexByte(s[size/2:end], ' ')+1); i > 0 {
			end = size/2 + i
		}
		blocks, s = append(blocks, s[:end]), s[end:]
	}
	return append(blocks, s)
}

// runeStart returns where the character that holds byte i begins.
func runeStart(s string, i int) int {
	for range utf8.UTFMax - 1 {
		if !utf8.RuneStart(s[i]) {
			i--
		}
	}
	return i
}

// A textPage is one text, whole.
type textPage struct {
	frame
	Pieces []string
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
