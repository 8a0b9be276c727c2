package reward

import (
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
)

// Documents returns the texts in a column: one document or a list, perhaps
// written as JSON. Blank ones are left out.
func Documents(column any) (documents []string) {
	items, isList := Structured(column).([]any)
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
	if Absent(item) {
		return ""
	}
	if text, ok := Text(item); ok {
		return text
	}
	if fields, ok := item.(map[string]any); ok {
		if len(fields) == 0 {
			return ""
		}
		for _, name := range []string{"text", "content", "contents", "page_content", "passage"} {
			if body, ok := assay.Field(fields, name); ok {
				title, _ := assay.Field(fields, "title")
				return documentText(title) + "\n" + documentText(body)
			}
		}
	}
	return string(jsonx.Append(nil, item))
}
