package llm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/prose"
)

// completion is the part of a chat response that is read.
type completion struct {
	Choices []struct {
		FinishReason string `json:"finish_reason"`
		Message      struct {
			Content, Refusal, Reasoning string
			ReasoningContent            string `json:"reasoning_content"`
			ToolCalls                   []struct {
				ID       string
				Function struct {
					Name      string
					Arguments json.RawMessage
				}
			} `json:"tool_calls"`
		}
		Logprobs struct {
			Content []struct {
				Top []Alternative `json:"top_logprobs"`
			}
		}
	}
	Usage struct {
		Prompt     int `json:"prompt_tokens"`
		Completion int `json:"completion_tokens"`
		Details    struct {
			Cached int `json:"cached_tokens"`
		} `json:"prompt_tokens_details"`
	}
}

func (c *chat) receive(body []byte) ([]byte, Usage, *fault) {
	var response completion
	if err := json.Unmarshal(body, &response); err != nil || len(response.Choices) == 0 {
		return nil, Usage{}, &fault{Failure: Failure{Cause: causeServer, Detail: fmt.Sprintf("status 200 without a completion: %q", prose.Shorten(string(body), 120))}, remedy: resend}
	}
	choice, counted := response.Choices[0], response.Usage
	message := choice.Message
	usage := Usage{
		InputTokens:  cmp.Or(max(counted.Prompt, 0), c.bytes()/4+1),
		OutputTokens: cmp.Or(max(counted.Completion, 0), (len(message.Content)+len(message.Reasoning)+len(message.ReasoningContent))/4),
	}
	if counted.Prompt <= 0 {
		usage.Estimated = 1
	}
	usage.CachedTokens = min(max(counted.Details.Cached, 0), usage.InputTokens)

	text, thought, finished := splitThinking(message.Content)
	reply := &Reply{Text: text, Reasoning: cmp.Or(message.Reasoning, message.ReasoningContent, thought), Written: c.rambled}
	for _, call := range message.ToolCalls {
		arguments := string(call.Function.Arguments)
		// OpenAI sends them as JSON text, some servers as an object.
		_ = json.Unmarshal(call.Function.Arguments, &arguments)
		reply.ToolCalls = append(reply.ToolCalls, assay.ToolCall{ID: call.ID, Name: call.Function.Name, Arguments: arguments})
	}
	if len(c.Tools) > 0 && len(reply.ToolCalls) == 0 {
		c.readWrittenCall(reply)
	}
	if tokens := choice.Logprobs.Content; len(tokens) > 0 {
		reply.Alternatives = tokens[0].Top
	}

	f := &fault{Failure: Failure{Cause: causeUnusable, Reply: prose.Shorten(message.Content, 500)}, remedy: reask}
	switch reason := choice.FinishReason; {
	case c.wasCut(counted.Prompt):
		f.remedy, f.Cause = giveUp, CauseTooLong
		f.Detail = fmt.Sprintf("the server read only %d tokens of it; raise the server's context size (OLLAMA_CONTEXT_LENGTH on Ollama)", counted.Prompt)
	case reason == "content_filter" || message.Refusal != "":
		f.remedy, f.Cause, f.Detail = giveUp, causeRefused, prose.Shorten(cmp.Or(message.Refusal, "content filter"), 200)
	case reason == "length" && !c.FirstToken && !c.Unedited:
		f.Cause, f.Detail = causeCutOff, fmt.Sprintf("it ran past %d tokens", usage.OutputTokens)
		if finished && c.rambles(reply) {
			c.rambled = true
		} else {
			c.shorten(usage)
		}
	case !slices.Contains([]string{"stop", "tool_calls", "length", "", "eos", "eos_token", "end_turn"}, reason):
		f.remedy, f.Cause, f.Detail = resend, causeServer, fmt.Sprintf("generation ended with %.40q", reason)
	case !finished && !c.Unedited:
		f.Detail = "its thinking never ends"
	default:
		reply.CutOff = c.Unedited && reason == "length"
		err := c.accept(reply)
		if err == nil {
			encoded, _ := json.Marshal(reply)
			return encoded, usage, nil
		}
		f.Detail = err.Error()
	}
	if f.remedy == reask {
		c.reasks, c.complaint = c.reasks+1, f.Detail
	}
	// The first token's probabilities are the same however often one asks.
	if f.remedy == reask && len(reply.Alternatives) > 0 && c.reasks > 1 {
		f.remedy = giveUp
	}
	return nil, usage, f
}

// shorten changes the request after a reply was cut off: free text is bounded,
// and the limit doubles, twice at most, if the context has room.
func (c *chat) shorten(u Usage) {
	c.maxText = min(cmp.Or(c.maxText, 400), 400)
	fits := c.config.Context == 0 || u.InputTokens+2*c.limit() <= c.config.Context
	if c.raised < 2 && fits {
		c.raised++
	}
}

// splitThinking separates thinking that a server left in the content. The
// opening tag may be absent, as a chat template can supply it. A reply that is
// whole JSON has none, whatever tags its strings quote.
func splitThinking(content string) (text, thought string, finished bool) {
	if !strings.Contains(content, "think>") {
		return content, "", true
	}
	if _, err := jsonx.Parse(content); err == nil {
		return content, "", true
	}
	const opening, closing = "<think>", "</think>"
	if end := strings.LastIndex(content, closing); end >= 0 {
		thought, content = strings.TrimPrefix(strings.TrimSpace(content[:end]), opening), content[end+len(closing):]
	}
	return strings.TrimSpace(content), strings.TrimSpace(thought), !strings.Contains(content, opening)
}

// wasCut reports whether a server's count of prompt tokens shows that it
// dropped part of the prompt. No context is under 1,024 tokens, so a lower
// count is a server that does not count.
func (c *chat) wasCut(promptTokens int) bool {
	if c.config.Context > 0 && promptTokens >= c.config.Context {
		return true
	}
	return promptTokens >= 1024 && promptTokens < c.bytes()/5 && promptTokens < c.fewestTokens()
}

func (c *chat) bytes() (n int) {
	for _, m := range c.Messages {
		for _, piece := range m.Text {
			n += len(piece)
		}
	}
	return n
}

// fewestTokens is a count that no usual tokenizer goes below: a token for each
// run of letters or digits, and for every three Chinese characters. Padding
// that compresses well cannot raise it.
func (c *chat) fewestTokens() int {
	var words, characters int
	for _, m := range c.Messages {
		for _, piece := range m.Text {
			inWord := false
			for _, r := range piece {
				wide := r >= 0x2E80 && unicode.IsLetter(r)
				letter := !wide && (unicode.IsLetter(r) || unicode.IsDigit(r) || r == '\'' || r == '_' || unicode.IsMark(r))
				if wide {
					characters++
				} else if letter && !inWord {
					words++
				}
				inWord = letter
			}
		}
	}
	return words + characters/3
}
