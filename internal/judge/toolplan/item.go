package toolplan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
)

// maxImages bounds the images of one item.
const maxImages = 64

// An item is what a row supplies beside its query.
type item struct {
	documents []string
	images    []image
}

type image struct {
	id, caption string
	uri         string // "" for an image that is known by its caption alone
	source      string // "document 2" or "the query"
}

// readItem reads a row's documents and images. The field names the documents'
// column; if it is "", that is `documents`, which a row may lack.
func readItem(g *assay.Group, field string) (*item, error) {
	if !slices.ContainsFunc(g.Prompt, func(m assay.Message) bool {
		return m.Role == "user" && (strings.TrimSpace(m.Content) != "" || len(m.Images) > 0)
	}) {
		return nil, errors.New("it has no query; name the column with --map prompt=COLUMN")
	}
	column := cmp.Or(field, "documents")
	documents, found := g.Field(column)
	if !found && field != "" {
		return nil, fmt.Errorf("it has no column %s, which documents_field names", field)
	}
	it := new(item)
	for i, document := range listOf(documents) {
		if err := it.addDocument(document); err != nil {
			return nil, fmt.Errorf("%s[%d]%w", column, i, err)
		}
	}
	own, _ := g.Field("query_images")
	if err := it.addImages(own, "the query"); err != nil {
		return nil, fmt.Errorf("query_images%w", err)
	}
	n := 0
	for _, m := range g.Prompt {
		for _, uri := range m.Images {
			n++
			if err := it.add(image{id: fmt.Sprintf("query_%d", n), uri: uri, source: "the query"}); err != nil {
				return nil, fmt.Errorf("prompt: %w", err)
			}
		}
	}
	return it, nil
}

// The errors of addDocument and addImages continue a path, as in ".images[1]: …".
func (it *item) addDocument(v any) error {
	if text, ok := scalar(v); ok {
		it.documents = append(it.documents, text)
		return nil
	}
	document := jsonx.Lowered(v)
	text, hasText := scalar(document["text"])
	if !hasText && (document["text"] != nil || document["images"] == nil) {
		return errors.New(`: want text, or an object with "text" and "images"`)
	}
	it.documents = append(it.documents, text)
	if err := it.addImages(document["images"], fmt.Sprintf("document %d", len(it.documents))); err != nil {
		return fmt.Errorf(".images%w", err)
	}
	return nil
}

func (it *item) addImages(list any, source string) error {
	for i, v := range listOf(list) {
		object, im := jsonx.Lowered(v), image{source: source}
		im.id, _ = scalar(object["id"])
		im.caption, _ = scalar(object["caption"])
		im.uri, _ = scalar(object["data"])
		var err error
		switch scheme, _, _ := strings.Cut(im.uri, ":"); {
		case im.id == "":
			err = errors.New(`want an object with "id", and "data" or "caption"`)
		case !isEmpty(object["data"]) && !slices.Contains([]string{"data", "http", "https"}, strings.ToLower(scheme)):
			err = errors.New(`its "data" is no data URI or URL`)
		case im.uri == "" && im.caption == "":
			err = errors.New(`it has neither "data" nor "caption"`)
		default:
			err = it.add(im)
		}
		if err != nil {
			return fmt.Errorf("[%d]: %w", i, err)
		}
	}
	return nil
}

func (it *item) add(im image) error {
	switch {
	case len(it.images) == maxImages:
		return fmt.Errorf("an item may have only %d images", maxImages)
	case slices.Contains(it.ids(), im.id):
		return fmt.Errorf("two images have the id %q", prose.Shorten(im.id, 40))
	}
	it.images = append(it.images, im)
	return nil
}

func (it *item) ids() []string {
	ids := make([]string, len(it.images))
	for i, im := range it.images {
		ids[i] = im.id
	}
	return ids
}

// A view is an item as one model is shown it.
type view struct {
	documents, images string
	uris              []string
	// captioned reports that a caption stands in for at least one image.
	captioned bool
}

// view lists the item's images by id. With captions, it attaches none of them.
func (it *item) view(captions bool) (view, error) {
	var v view
	var documents, images []string
	for i, text := range it.documents {
		documents = append(documents, fmt.Sprintf("Document %d:\n%s", i+1, text))
	}
	for _, im := range it.images {
		shown := "not attached"
		switch {
		case !captions && im.uri != "":
			v.uris = append(v.uris, im.uri)
			shown = fmt.Sprintf("attached picture %d", len(v.uris))
		case im.caption == "":
			return v, fmt.Errorf("the image %q has no caption to stand in for it; give it one, or use a model that sees images", prose.Shorten(im.id, 40))
		default:
			v.captioned = true
		}
		line := fmt.Sprintf("image_id %q, from %s, %s", im.id, im.source, shown)
		if im.caption != "" {
			line += ": " + prose.OneLine(im.caption)
		}
		images = append(images, line)
	}
	v.documents, v.images = cmp.Or(strings.Join(documents, "\n\n"), "None."), cmp.Or(strings.Join(images, "\n"), "None.")
	return v, nil
}

// listOf lets one value stand for a list of one, and an empty cell for none.
func listOf(v any) []any {
	if list, ok := v.([]any); ok {
		return list
	} else if reward.Absent(v) {
		return nil
	}
	return []any{v}
}

// scalar returns text, or a number as it was written, without space around it.
func scalar(v any) (string, bool) {
	text, ok := reward.Text(v)
	return strings.TrimSpace(text), ok
}
