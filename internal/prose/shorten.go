package prose

import "unicode/utf8"

// Start returns the whole characters in the first limit bytes of text.
func Start(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit]
}

// Shorten cuts text to at most limit bytes, between characters, and marks the cut.
func Shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return Start(text, limit) + "…"
}

// ShortenRunes is [Shorten] for a limit in characters, which is alike for every script.
func ShortenRunes(text string, limit int) string {
	for at := range text {
		if limit--; limit < 0 {
			return text[:at] + "…"
		}
	}
	return text
}

// Ending is [Shorten] for the end of a text.
func Ending(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	start := len(text) - limit
	for start < len(text) && !utf8.RuneStart(text[start]) {
		start++
	}
	return "…" + text[start:]
}

// Abridge keeps the first and last of text's characters, limit in all, and says how many it leaves out.
func Abridge(text string, limit int) string {
	n := utf8.RuneCountInString(text)
	if n <= limit {
		return text
	}
	head, tail := 0, len(text)
	for range limit - limit/2 {
		_, size := utf8.DecodeRuneInString(text[head:])
		head += size
	}
	for range limit / 2 {
		_, size := utf8.DecodeLastRuneInString(text[:tail])
		tail -= size
	}
	return text[:head] + "\n[… " + Count(n-limit, "character") + " left out …]\n" + text[tail:]
}
