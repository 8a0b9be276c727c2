package assay

import (
	"slices"
	"strconv"
	"strings"
)

// imageMark is where an image belongs in a prompt of verl's or LLaVA's.
const imageMark = "<image>"

// columnImages returns the data URIs and addresses in a row's column of images.
func columnImages(v any) (uris []string) {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			uris = append(uris, columnImages(item)...)
		}
	case map[string]any:
		return columnImages(v["data"])
	case string:
		if scheme, _, ok := strings.Cut(v, ":"); ok && slices.Contains([]string{"data", "http", "https"}, strings.ToLower(scheme)) {
			return []string{v}
		}
	}
	return uris
}

// placeImages gives the images of a column to the prompt's placeholders in
// order, and the rest to its first user message. A prompt with images of its
// own already has them. written is the prompt as the row gave it.
func (g *Group) placeImages(images []string, written any) {
	if len(images) == 0 || slices.ContainsFunc(g.Prompt, func(m Message) bool { return len(m.Images) > 0 }) {
		return
	}
	records, ok := written.([]any)
	if !ok {
		records = []any{written}
	}
	places, total := make([]int, len(g.Prompt)), 0
	for i, m := range g.Prompt {
		places[i] = max(emptyImageParts(records[i]), strings.Count(m.Content, imageMark))
		total += places[i]
	}
	if total > len(images) {
		places = nil // Some marks are mere text, as in a question about SVG, and nothing says which.
	}
	placed := 0
	for i, n := range places {
		if m := &g.Prompt[i]; n > 0 {
			m.Images, m.Content = slices.Clone(images[placed:placed+n]), withoutMarks(m.Content, placed, len(images))
			placed += n
		}
	}
	if placed == len(images) {
		return
	}
	i := slices.IndexFunc(g.Prompt, func(m Message) bool { return m.Role == "user" })
	// After the last placeholder, so that the images keep their order.
	for j, m := range g.Prompt {
		if len(m.Images) > 0 {
			i = j
		}
	}
	if i < 0 {
		i, g.Prompt = len(g.Prompt), append(g.Prompt, Message{Role: "user"})
	}
	g.Prompt[i].Images = append(g.Prompt[i].Images, images[placed:]...)
}

// emptyImageParts counts TRL's placeholders in a message.
func emptyImageParts(message any) (n int) {
	object, _ := message.(map[string]any)
	parts, _ := object["content"].([]any)
	for _, part := range parts {
		if part, _ := part.(map[string]any); part["type"] == "image" {
			n++
		}
	}
	return n
}

// withoutMarks removes the mark of a lone image, and numbers those of several.
// A model's server would take a mark for one more image.
func withoutMarks(text string, before, total int) string {
	var b strings.Builder
	for i, piece := range strings.Split(text, imageMark) {
		if i > 0 && total > 1 {
			b.WriteString("[image " + strconv.Itoa(before+i) + "]")
		}
		b.WriteString(piece)
	}
	return strings.TrimSpace(b.String())
}
