package llm

import (
	"strings"

	"github.com/assay/assay"
)

// MessageOf returns a turn as it is sent, which is without its reasoning.
func MessageOf(m assay.Message) Message {
	return Message{Role: m.Role, Text: []string{m.Content}, Images: m.Images, ToolCalls: m.ToolCalls, ToolCallID: m.ToolCallID}
}

// Conversation returns messages as the model reads them, for a log or a row to train on.
func Conversation(messages []Message) []assay.Message {
	turns := make([]assay.Message, len(messages))
	for i, m := range messages {
		turns[i] = assay.Message{Role: m.Role, Content: strings.Join(m.Text, ""), Images: m.Images, ToolCalls: m.ToolCalls, ToolCallID: m.ToolCallID}
	}
	return turns
}
