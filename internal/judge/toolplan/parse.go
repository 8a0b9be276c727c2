package toolplan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/prose"
)

// The limits keep a judge's schema small. An answer past them is still scored,
// since a policy could otherwise write its way to a missing score.
const (
	maxCalls      = 64  // later calls are invalid
	maxParagraphs = 200 // later paragraphs are part of the last
)

// A plan is an answer, parsed. Its pieces' texts, joined, are the answer.
type plan struct {
	pieces     []piece
	calls      []*call
	paragraphs int
}

// A piece is one call, or text within one paragraph.
type piece struct {
	text      string
	paragraph int
	call      *call
}

// A call is one tag. Calls and paragraphs are numbered from 1.
type call struct {
	number, paragraph int
	tool              string // "" unless it names a known tool
	description       string
	invalid           string // why it could not be run, or ""
	repeats           int    // the number of an earlier call for the same picture, or 0
}

// needsJudge reports whether the call has passed every test that code can make.
func (c *call) needsJudge() bool { return c.invalid == "" && c.repeats == 0 }

// parse reads an answer, in linear time, given the ids of the item's images.
//
// A blank line outside a code fence ends a paragraph. Calls that stand alone
// belong to the text before them or, at the very start, to the text after.
func (s *syntax) parse(answer string, imageIDs []string) *plan {
	p := &plan{paragraphs: 1}
	firstCall := map[string]int{} // by picture
	var fence string              // the marks that opened the code fence we are in
	var written, ended bool       // whether the paragraph has text, and a blank line after that
	done := 0
	cut := func(end int, c *call) {
		if end > done {
			p.pieces, done = append(p.pieces, piece{answer[done:end], p.paragraphs, c}), end
		}
	}
	for at, lineEnd := 0, 0; at < len(answer); {
		startsLine := at == 0 || answer[at-1] == '\n'
		if at >= lineEnd {
			lineEnd = at + lineLength(answer[at:])
		}
		text, literal := answer[at:lineEnd], fence != ""
		if startsLine {
			fence = prose.FenceAfter(fence, text)
		}
		tagged := false
		if literal = literal || fence != ""; !literal {
			text, _, tagged = strings.Cut(text, s.open)
		}
		if strings.TrimSpace(text) != "" {
			if ended && p.paragraphs < maxParagraphs {
				cut(at, nil)
				p.paragraphs++
			}
			written, ended = true, false
		} else if startsLine && !literal && !tagged {
			ended = written
		}
		if at += len(text); !tagged {
			continue
		}
		cut(at, nil)
		c := &call{number: len(p.calls) + 1, paragraph: p.paragraphs}
		body, size, problem := s.tag(answer[at+len(s.open):])
		if c.invalid = problem; c.number > maxCalls {
			c.invalid = fmt.Sprintf("an answer may make only %d calls", maxCalls)
		}
		if c.invalid == "" {
			var picture string
			if picture, c.invalid = s.fill(c, body, imageIDs); c.invalid == "" {
				if c.repeats = firstCall[picture]; c.repeats == 0 {
					firstCall[picture] = c.number
				}
			}
		}
		at += len(s.open) + size
		cut(at, c)
		p.calls = append(p.calls, c)
	}
	cut(len(answer), nil)
	return p
}

// lineLength counts the bytes of the first line, with its line break.
func lineLength(text string) int {
	if i := strings.IndexByte(text, '\n'); i >= 0 {
		return i + 1
	}
	return len(text)
}

// tag reads what follows an opening tag, and says how many bytes of it are the
// call's. A broken call never takes in the next one, and an unclosed one ends
// with its line.
func (s *syntax) tag(text string) (body map[string]any, size int, problem string) {
	if end := s.closing(text); end >= 0 {
		parsed, err := jsonx.Options{Strict: true}.Parse(text[:end])
		if body, ok := parsed.(map[string]any); ok && err == nil {
			return body, end + len(s.close), ""
		}
	}
	text, _, _ = strings.Cut(text, s.open)
	if end := strings.Index(text, s.close); end >= 0 {
		return nil, end + len(s.close), "it is not one valid JSON object"
	}
	text, _, _ = strings.Cut(text, "\n")
	return nil, len(text), "its tag is never closed"
}

// closing returns the offset of the first closing tag outside a JSON string, or
// −1. It gives up at what no JSON holds. So of two searches that overlap, one
// ends at the next opening tag, and all of them together take linear time.
func (s *syntax) closing(text string) int {
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case strings.HasPrefix(text[i:], s.close):
			return i
		case c == '\\' || strings.HasPrefix(text[i:], s.open):
			return -1
		}
	}
	return -1
}

// fill sets a call's tool and description. It returns a key that is the same
// for calls that would give the same picture, or else why the call is invalid.
func (s *syntax) fill(c *call, body map[string]any, imageIDs []string) (picture, problem string) {
	c.description, _ = body["description"].(string)
	name, _ := body["tool_name"].(string)
	tool := s.tool(name)
	if tool == nil {
		return "", fmt.Sprintf("there is no tool %q", prose.Shorten(name, 40))
	}
	c.tool = tool.Name
	params, _ := body["params"].(map[string]any)
	key := []any{tool.Name}
	for _, param := range tool.Params {
		v := params[param]
		if isEmpty(v) {
			return "", fmt.Sprintf("its parameter %s is missing or empty", param)
		}
		if text, ok := scalar(v); ok {
			v = text
		}
		if id, _ := v.(string); param == imageParam && !slices.Contains(imageIDs, id) {
			return "", "there is no image " + prose.Shorten(string(jsonx.Append(nil, v)), 40)
		}
		key = append(key, v)
	}
	return string(jsonx.Append(nil, key)), ""
}

func isEmpty(v any) bool {
	switch v := v.(type) {
	case string:
		return strings.TrimSpace(v) == ""
	case []any:
		return len(v) == 0
	case map[string]any:
		return len(v) == 0
	}
	return v == nil
}

// numbered returns the answer as the judges see it, with a mark before each
// paragraph and call. The answer's own text cannot hold such a mark.
func (p *plan) numbered() string {
	var b strings.Builder
	paragraph := 0
	for _, piece := range p.pieces {
		if piece.paragraph != paragraph {
			paragraph = piece.paragraph
			fmt.Fprintf(&b, "⟦paragraph %d⟧\n", paragraph)
		}
		if piece.call != nil {
			fmt.Fprintf(&b, "⟦call %d⟧", piece.call.number)
		}
		b.WriteString(strings.ReplaceAll(piece.text, "⟦", "("))
	}
	return strings.TrimSpace(b.String())
}
