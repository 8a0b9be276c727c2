package code

import (
	"regexp"
	"strings"

	"github.com/assay/assay/internal/reward"
)

var (
	// An opening fence may follow prose on its line, if the language's name ends that line.
	opening = regexp.MustCompile("^(?:([ \t]*)(`{3,}|~{3,})[ \t]*([\\w+#-]*)[^`]*|[^`]*(`{3,})([\\w+#-]+)\\s*)$")
	inline  = regexp.MustCompile("(?s)^\\s*```(?:(?:python|py)\\s)?\\s*(.*?)\\s*```\\s*$")
)

// Extract returns a reply's last fenced block in the language, or else its last
// block in no language, or else its text. A block that is left open runs to the end.
func Extract(reply, language string) string {
	var tagged, untagged, block *strings.Builder
	var fence, indent string
	for line := range strings.Lines(reply) {
		switch {
		case block != nil:
			code, closed := closes(line, fence)
			if block.WriteString(strings.TrimPrefix(code, indent)); closed {
				block = nil
			}
		case strings.Contains(line, "```") || strings.Contains(line, "~~~"):
			m := opening.FindStringSubmatch(line)
			if m == nil {
				continue
			}
			block, indent, fence = new(strings.Builder), m[1], m[2]+m[4]
			switch canonical(m[3] + m[5]) {
			case language:
				tagged = block
			case "":
				untagged = block
			}
		}
	}
	switch {
	case tagged != nil:
		return tagged.String()
	case untagged != nil:
		return untagged.String()
	}
	answer, _, _ := reward.Answer(reply)
	if m := inline.FindStringSubmatch(answer); m != nil {
		return m[1]
	}
	return strings.TrimLeft(answer, "\r\n\uFEFF")
}

// closes reports whether a line ends its block, and returns the code on it.
func closes(line, fence string) (code string, closed bool) {
	trimmed := strings.TrimSpace(line)
	if rest, ok := strings.CutPrefix(trimmed, fence); ok {
		// With a word straight after it, a fence opens an example inside a string.
		rest = strings.TrimLeft(rest, fence[:1])
		if rest == "" || strings.ContainsAny(rest[:1], " <") {
			return "", true
		}
	}
	// Some models close the block on its last line of code.
	if code, ok := strings.CutSuffix(strings.TrimRight(line, " \t\r\n"), fence); ok && fence[0] == '`' && !strings.Contains(code, "`") && !strings.Contains(code, "#") {
		return code + "\n", true
	}
	return line, false
}
