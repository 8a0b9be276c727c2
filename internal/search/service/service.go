// Package service serves a searcher by the protocol of Search-R1's retriever,
// and searches through any server that speaks it:
//
//	POST /retrieve {"queries": ["…"], "topk": 3, "return_scores": true}
//	{"result": [[{"document": {"id": "…", "contents": "\"Title\"\ntext"}, "score": 1.5}]]}
//
// Without return_scores, the lists hold the documents themselves.
package service

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"

	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/search"
)

// documentOf gives a passage in both of the forms that clients read. They take
// the first line of contents for the title, so it is there even if empty.
func documentOf(p search.Passage) map[string]any {
	heading := `"` + prose.OneLine(p.Title) + `"`
	return map[string]any{"id": p.ID, "title": p.Title, "text": p.Text, "contents": heading + "\n" + p.Text}
}

// passageOf reads a document, or a string that is its contents. One without an
// id gets a hash of its words, which is the same whenever it is found.
func passageOf(v any) (search.Passage, error) {
	document, ok := v.(map[string]any)
	if !ok {
		document = map[string]any{"contents": v}
	}
	var p search.Passage
	p.Title, _ = document["title"].(string)
	if p.Text, ok = document["text"].(string); !ok {
		if p.Text, ok = document["contents"].(string); !ok {
			return p, errors.New("has no contents or text")
		}
		if heading, text, found := strings.Cut(p.Text, "\n"); found && (p.Title == "" || p.Title == unquote(heading)) {
			p.Title, p.Text = unquote(heading), text
		}
	}
	switch id := document["id"].(type) {
	case nil:
	case string:
		p.ID = id
	default:
		p.ID = string(jsonx.Append(nil, id))
	}
	if p.ID == "" {
		sum := sha256.Sum256([]byte(p.Title + "\n" + p.Text))
		p.ID = hex.EncodeToString(sum[:6])
	}
	return p, nil
}

func unquote(heading string) string {
	if heading = strings.TrimSpace(heading); len(heading) >= 2 && heading[0] == '"' && heading[len(heading)-1] == '"' {
		return heading[1 : len(heading)-1]
	}
	return heading
}
