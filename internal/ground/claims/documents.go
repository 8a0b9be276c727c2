package claims

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/reward"
)

// maxDocumentBytes bounds the documents of one row, at about a million tokens.
const maxDocumentBytes = 4 << 20

func readDocuments(g *assay.Group, column string) ([]string, error) {
	v, _ := g.Field(column)
	documents, size := Documents(v), 0
	for _, d := range documents {
		size += len(d)
	}
	switch {
	case size == 0:
		return nil, fmt.Errorf("no documents: found nothing in the column %q; give text or a list there, or name another with documents_field", column)
	case size > maxDocumentBytes:
		return nil, fmt.Errorf("bad documents: %q holds %d bytes, over the limit of 4 MiB; keep only what the policy was shown", column, size)
	}
	return documents, nil
}

// Documents returns the texts in a column: one document or a list, perhaps
// written as JSON. Blank ones are left out.
func Documents(column any) (documents []string) {
	items, isList := reward.Structured(column).([]any)
	if !isList {
		items = []any{column}
	}
	for _, item := range items {
		if text := strings.TrimSpace(strings.ReplaceAll(documentText(item), "\r\n", "\n")); text != "" {
			documents = append(documents, text)
		}
	}
	return documents
}

// documentText reads an object by the names that retrievers use, so that its
// scores and labels stay behind. Any other object is itself the data.
func documentText(item any) string {
	if reward.Absent(item) {
		return ""
	}
	if text, ok := reward.Text(item); ok {
		return text
	}
	if fields, ok := item.(map[string]any); ok {
		if len(fields) == 0 {
			return ""
		}
		object := assay.Group{Fields: fields}
		for _, name := range []string{"text", "content", "contents", "page_content", "passage"} {
			if body, ok := object.Field(name); ok {
				title, _ := object.Field("title")
				return documentText(title) + "\n" + documentText(body)
			}
		}
	}
	return string(jsonx.Append(nil, item))
}

// quoteWords is how many words in a row make a quotation.
const quoteWords = 8

// withhold returns a prompt without its tools' results, and without what it
// quotes of the documents, however that is wrapped, punctuated or cut short.
// A policy's prompt usually holds them all.
func withhold(prompt []assay.Message, documents []string) []assay.Message {
	quotes, lengths := map[[quoteWords]string]bool{}, []int{}
	for _, d := range documents {
		// By line too, as a template may set titles and short passages apart.
		for i, part := range append([]string{d}, strings.Split(d, "\n")...) {
			w := words(part)
			n := min(len(w), quoteWords)
			if n == 0 || i > 0 && (n < quoteWords/2 || len(w) > n) {
				continue
			}
			if !slices.Contains(lengths, n) {
				lengths = append(lengths, n)
			}
			for ; len(w) >= n; w = w[1:] {
				quotes[phrase(w[:n])] = true
			}
		}
	}
	var kept []assay.Message
	for _, m := range prompt {
		if m.Role == "tool" || m.Role == "function" {
			continue
		}
		w := words(m.Content)
		kept = append(kept, assay.Message{Role: m.Role, Content: replaceRuns(m.Content, w, "[…]", func(i int) (longest int) {
			for _, n := range lengths {
				if i+n <= len(w) && quotes[phrase(w[i:i+n])] {
					longest = max(longest, n)
				}
			}
			return longest
		})})
	}
	return kept
}

func phrase(w []word) (key [quoteWords]string) {
	for i := range w {
		key[i] = w[i].text
	}
	return key
}
