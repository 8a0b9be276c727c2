package server

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// This file undoes what a chat template and a tokenizer do to text.

var (
	// piped matches the special tokens that no one writes by chance, at the start of a text.
	piped = regexp.MustCompile(`^<(?:[|｜][\w▁ ./-]{1,40}[|｜]|(?:start|end)_of_turn)>`)
	// edgeTokens might be HTML or prose, so they count only at either end.
	edgeTokens = []string{"</s>", "<s>", "<eos>", "<bos>", "<pad>", "<unk>", "[PAD]"}
)

// withoutSpecialTokens returns text as a tokenizer decodes it when told to skip them.
func withoutSpecialTokens(text string) string {
	var b strings.Builder
	done := 0
	for at := 0; ; at++ {
		i := strings.IndexByte(text[at:], '<')
		if i < 0 {
			break
		}
		if at += i; at >= done {
			if size := pipedSize(text[at:]); size > 0 {
				b.WriteString(text[done:at])
				done = at + size
			}
		}
	}
	if done > 0 {
		text = b.String() + text[done:]
	}
	text = withoutEdge(text, func(text, token string) (string, bool) {
		return strings.CutSuffix(strings.TrimRight(text, " \n"), token)
	})
	return withoutEdge(text, strings.CutPrefix)
}

// withoutEdge cuts tokens from one end of a text until none is there.
func withoutEdge(text string, cut func(text, token string) (string, bool)) string {
	for i := 0; i < len(edgeTokens); i++ {
		if rest, ok := cut(text, edgeTokens[i]); ok {
			text, i = rest, -1
		}
	}
	return text
}

func pipedSize(text string) int {
	// Most are in formulas, and their second byte spares the search.
	if len(text) < 4 || strings.IndexByte("|\xefse", text[1]) < 0 {
		return 0
	}
	return len(piped.FindString(text[:min(len(text), 128)]))
}

// turnStart matches what opens a turn in ChatML, Llama 3 and Gemma.
var turnStart = regexp.MustCompile(`(?:<\|im_start\|>|<\|start_header_id\|>|<start_of_turn>)(\w+)(?:<\|end_header_id\|>\n)?\n`)

// conversation returns the messages that a template made a prompt from, or else the prompt's text.
func conversation(prompt string) any {
	starts := turnStart.FindAllStringSubmatchIndex(prompt, -1)
	var messages []any
	for i, m := range starts {
		role, end := prompt[m[2]:m[3]], len(prompt)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		} else if strings.TrimSpace(prompt[m[1]:]) == "" {
			break // The response starts here.
		}
		messages = append(messages, map[string]any{"role": role, "content": strings.TrimSpace(withoutSpecialTokens(prompt[m[1]:end]))})
	}
	if messages == nil {
		return withoutSpecialTokens(prompt)
	}
	return messages
}

// leastOverlap is how much of a prompt's end, in bytes, shows that a query starts with it.
const leastOverlap = 24

// afterPrompt returns the response in a query, which is a prompt and a response
// decoded together. Decoding may have added special tokens or changed white
// space, a tokenizer may normalise, and a long prompt has lost its start.
func afterPrompt(query, prompt string) (response string, found bool) {
	if response, ok := strings.CutPrefix(query, prompt); ok {
		return response, true
	}
	query, prompt = withoutSpecialTokens(query), withoutSpecialTokens(prompt)
	// A cut can fall inside a character.
	query = strings.TrimLeft(query, "\uFFFD \n")
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), "") }
	n, start := 0, squeeze(query)
	for _, form := range []string{prompt, norm.NFC.String(prompt), norm.NFKC.String(prompt)} {
		wanted := squeeze(form)
		if shared := overlap(wanted, start); shared >= min(len(wanted), leastOverlap) {
			n, found = max(n, shared), true
		}
	}
	if !found {
		return "", false
	}
	for n > 0 {
		r, size := utf8.DecodeRuneInString(query)
		if query = query[size:]; !unicode.IsSpace(r) {
			n -= size
		}
	}
	return strings.TrimLeftFunc(query, unicode.IsSpace), true
}

// overlap returns the length of the longest end of a that b starts with, in linear time.
func overlap(a, b string) int {
	b = b[:min(len(a), len(b))]
	border := make([]int32, len(b)) // Knuth, Morris and Pratt's table
	advance := func(n int, c byte) int {
		for n > 0 && (n == len(b) || b[n] != c) {
			n = int(border[n-1])
		}
		if n < len(b) && b[n] == c {
			n++
		}
		return n
	}
	for i := 1; i < len(b); i++ {
		border[i] = int32(advance(int(border[i-1]), b[i]))
	}
	n := 0
	for i := range len(a) {
		n = advance(n, a[i])
	}
	return n
}
