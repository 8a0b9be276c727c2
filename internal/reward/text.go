package reward

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
)

// The tags around a rollout's thinking.
const (
	ThinkOpen  = "<think>"
	ThinkClose = "</think>"
)

// Unfinished is the reason given when a rollout never stops thinking.
const Unfinished = "no answer: the think block never closes"

// Reply returns what follows the last think block. It reports false when a
// think block is left open: such a rollout has no answer.
func Reply(text string) (string, bool) {
	text = afterLast(text, ThinkClose)
	if strings.Contains(text, ThinkOpen) {
		return "", false
	}
	return text, true
}

// Answer is like [Reply], narrowed to the last <answer> block if there is
// one, which it reports as tagged.
func Answer(text string) (answer string, tagged, finished bool) {
	reply, finished := Reply(text)
	block := afterLast(reply, "<answer>")
	if len(block) == len(reply) {
		return reply, false, finished
	}
	// Generation often stops at the closing tag and leaves it out.
	block, _, _ = strings.Cut(block, "</answer>")
	return block, true, finished
}

// afterLast returns the text after the last sep, or all of it. It searches
// forwards, which unlike strings.LastIndex uses vector instructions.
func afterLast(text, sep string) string {
	for {
		_, after, found := strings.Cut(text, sep)
		if !found {
			return text
		}
		text = after
	}
}

// Query returns the last thing that the user said in a group's prompt.
func Query(g *assay.Group) string {
	for _, m := range slices.Backward(g.Prompt) {
		if m.Role == "user" {
			return strings.TrimSpace(m.Content)
		}
	}
	return ""
}

// Contents returns the contents of messages, a blank line apart.
func Contents(messages []assay.Message) string {
	contents := make([]string, len(messages))
	for i, m := range messages {
		contents[i] = m.Content
	}
	return strings.Join(contents, "\n\n")
}

// Tokens returns a rollout's length: its own count, or else an estimate of
// one token for each Chinese, Japanese or Korean character and one for every
// four bytes of other text.
func Tokens(r *assay.Rollout) (n int, estimated bool) {
	if r.Tokens != nil {
		return *r.Tokens, false
	}
	if len(r.Messages) == 0 {
		return EstimateTokens(r.Text), true
	}
	for _, m := range r.Messages {
		if m.Role != "assistant" {
			continue
		}
		n += quarterTokens(m.Reasoning) + quarterTokens(m.Content)
		for _, call := range m.ToolCalls {
			n += quarterTokens(call.Name) + quarterTokens(call.Arguments)
		}
	}
	return (n + 3) / 4, true
}

// EstimateTokens is the estimate of [Tokens], for any text.
func EstimateTokens(text string) int { return (quarterTokens(text) + 3) / 4 }

func quarterTokens(text string) int {
	n := len(text)
	for text != "" {
		if text = text[jsonx.ASCIILen(text):]; text == "" {
			break
		}
		r, size := utf8.DecodeRuneInString(text)
		switch text = text[size:]; {
		case r == utf8.RuneError:
			// The store writes a stray byte as U+FFFD, and a replay must find the same length.
			n += utf8.RuneLen(r) - size
		case IsCJK(r):
			n += 4 - size
		}
	}
	return n
}

// IsSpace is Python's str.isspace, by which published rewards split and trim.
// It has four separators that Unicode's White_Space lacks.
func IsSpace(r rune) bool { return unicode.IsSpace(r) || '\x1c' <= r && r <= '\x1f' }

// IsCJK reports whether r is a Chinese, Japanese or Korean character.
func IsCJK(r rune) bool {
	return r >= 0x1100 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul)
}
