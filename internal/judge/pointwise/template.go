package pointwise

import (
	"strings"

	"github.com/assay/assay/internal/judge"
)

// A turn is a message to a reward model, free of special tokens.
type turn struct{ role, content string }

func newTurn(role, content string) turn { return turn{judge.Defuse(role), judge.Defuse(content)} }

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

// query writes a prompt for a reranker, which knows no chat format. A lone
// question goes as it is.
func query(prompt []turn) string {
	if len(prompt) == 1 && prompt[0].role == "user" {
		return prompt[0].content
	}
	return strings.TrimSpace(template{body: ": ", end: "\n\n"}.render(prompt))
}
