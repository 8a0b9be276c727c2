package pointwise

import (
	"regexp"
	"strings"
)

// A turn is a message to a reward model, free of special tokens.
type turn struct{ role, content string }

func newTurn(role, content string) turn { return turn{disarm(role), disarm(content)} }

// specialToken matches the start of a token that marks a turn in the usual
// chat templates. A tokenizer honours one wherever it stands.
var specialToken = regexp.MustCompile(`<[|｜]|</?s>|<(?:bos|eos|pad|start_of_turn|end_of_turn)>|<</?SYS>>|\[/?(?:INST|SYSTEM_PROMPT)\]`)

// disarm breaks each special token with a space, which leaves it legible.
func disarm(text string) string {
	return specialToken.ReplaceAllStringFunc(text, func(token string) string { return token[:1] + " " + token[1:] })
}

// A template is what a chat format puts before a role, after it, and after the
// content. None starts with a BOS token, since the server's tokenizer adds that.
type template struct{ open, body, end string }

var templates = map[string]template{
	"chatml": {"<|im_start|>", "\n", "<|im_end|>\n"},
	"llama3": {"<|start_header_id|>", "<|end_header_id|>\n\n", "<|eot_id|>"},
}

func (f template) render(turns []turn) string {
	var b strings.Builder
	for _, t := range turns {
		b.WriteString(f.open + t.role + f.body + t.content + f.end)
	}
	return b.String()
}
