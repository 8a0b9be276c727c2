package prose

import "strings"

// FenceAfter returns the marks of the Markdown code fence that is open after a
// line, or "", given those of the one that was open before it. Fences nest in
// lists, so one may have any indent, and may open after a bullet.
func FenceAfter(fence, line string) string {
	line = strings.TrimSpace(line)
	if bullet, rest, _ := strings.Cut(line, " "); fence == "" && IsBullet(bullet) {
		line = strings.TrimSpace(rest)
	}
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return fence
	}
	info := strings.TrimLeft(line, line[:1])
	marks := line[:len(line)-len(info)]
	switch {
	case fence == "" && (marks[0] == '~' || !strings.Contains(info, "`")): // or it is inline code
		return marks
	case info == "" && strings.HasPrefix(marks, fence):
		return ""
	}
	return fence
}

// IsBullet reports whether a line's first word makes it an item of a Markdown list.
func IsBullet(word string) bool {
	return len(strings.TrimLeft(word, "0123456789")) == 1 && strings.ContainsAny(word, "-*+.)")
}
