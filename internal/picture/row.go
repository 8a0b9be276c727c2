package picture

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/settings"
)

// Embed returns a row with each of its images as a data URI or an address. It
// looks in the column images or image, in the parts of messages, and in any
// field whose name ends in "images". The row itself is not changed, and is
// returned if it needs no change. An error is an [*Error].
func (l *Loader) Embed(row map[string]any) (map[string]any, error) {
	w := walk{Loader: l}
	embedded, err := w.object(row, true)
	switch {
	case err != nil:
		err.Detail = strings.TrimPrefix(err.Detail, ".")
		return nil, err
	case embedded == nil:
		return row, nil
	}
	return embedded.(map[string]any), nil
}

// Holds reports whether a column's value is an image or a list with one.
func Holds(v any) bool {
	switch v := v.(type) {
	case []any:
		return slices.ContainsFunc(v, Holds)
	case map[string]any:
		return source(v) != ""
	case string:
		return suggestsImage(v)
	}
	return false
}

// sourceKeys are where an object may keep its image. Bytes come before a path,
// which beside them is only the name that the file once had.
var sourceKeys = []string{"image_url", "bytes", "data", "image", "source", "url", "path"}

func source(object map[string]any) string {
	for _, key := range sourceKeys {
		text, _ := object[key].(string)
		if inner, ok := object[key].(map[string]any); ok {
			text = source(inner)
		}
		if text != "" && (key != "source" || suggestsImage(text)) {
			return text
		}
	}
	return ""
}

// A walk goes through one row. Its methods return a changed copy of a value, or
// nil to leave it as it is.
type walk struct {
	*Loader
	fileBytes int
}

func (w *walk) value(v any) (any, *Error) {
	switch v := v.(type) {
	case []any:
		return each(v, w.value)
	case map[string]any:
		return w.object(v, false)
	}
	return nil, nil
}

func (w *walk) object(object map[string]any, isRow bool) (any, *Error) {
	var changed map[string]any
	var failure *Error
	var failed string
	for key, v := range object {
		var next any
		var err *Error
		list, isList := v.([]any)
		switch {
		case key == "tool_calls": // the policy wrote these, and may name no file
		case key == "reference" && isRow:
		case isList && (key == "content" || key == "value" || key == "parts"):
			next, err = each(list, w.part)
		case isRow && (key == "images" || key == "image" && object["images"] == nil):
			next, err = w.column(v)
		case len(key) >= len("images") && strings.EqualFold(key[len(key)-len("images"):], "images"):
			next, err = w.nested(v)
		default:
			next, err = w.value(v)
		}
		switch {
		case err != nil && (failure == nil || key < failed): // so that map order decides nothing
			failure, failed = err, key
		case next != nil:
			if changed == nil {
				changed = maps.Clone(object)
			}
			changed[key] = next
		}
	}
	if failure != nil {
		failure.Detail = "." + failed + failure.Detail
		return nil, failure
	}
	if changed == nil {
		return nil, nil
	}
	return changed, nil
}

func each(list []any, visit func(any) (any, *Error)) (any, *Error) {
	var changed []any
	for i, item := range list {
		next, err := visit(item)
		if err != nil {
			err.Detail = "[" + strconv.Itoa(i) + "]" + err.Detail
			return nil, err
		}
		if next != nil {
			if changed == nil {
				changed = slices.Clone(list)
			}
			changed[i] = next
		}
	}
	if changed == nil {
		return nil, nil
	}
	return changed, nil
}

// column reads the row's own images, where plain text may be one.
func (w *walk) column(v any) (any, *Error) {
	switch v := v.(type) {
	case []any:
		return each(v, w.column)
	case string:
		if !suggestsImage(v) {
			return nil, nil
		}
		return w.uri(v)
	}
	return w.labelled(v)
}

// nested reads an image in another column, where a name or an address alone may be mere metadata.
func (w *walk) nested(v any) (any, *Error) {
	if list, ok := v.([]any); ok {
		return each(list, w.nested)
	}
	object := jsonx.Lowered(v)
	if path, _ := object["path"].(string); object["data"] == nil && object["bytes"] == nil && !suggestsImage(path) {
		return nil, nil
	}
	return w.labelled(v)
}

// labelled leaves an object's image under "data", beside its id, caption and the like.
func (w *walk) labelled(v any) (any, *Error) {
	object := jsonx.Lowered(v)
	text := source(object)
	if text == "" {
		return nil, nil
	}
	uri, err := w.uri(text)
	if err != nil {
		return nil, err
	}
	delete(object, "bytes")
	object["data"] = uri
	return object, nil
}

// part puts a message's image in OpenAI's form. One with no image is a placeholder.
func (w *walk) part(v any) (any, *Error) {
	part, _ := v.(map[string]any)
	if kind := part["type"]; kind != "image" && kind != "input_image" && part["image_url"] == nil {
		return nil, nil
	}
	// What package assay would read, which must be what is checked.
	address, _ := part["image_url"].(string)
	if inner, ok := part["image_url"].(map[string]any); ok {
		address, _ = inner["url"].(string)
	}
	text := cmp.Or(address, source(part))
	if text == "" {
		return nil, nil
	}
	uri, err := w.uri(text)
	if err != nil || uri == address {
		return nil, err
	}
	return map[string]any{"type": "image_url", "image_url": map[string]any{"url": uri}}, nil
}

func (w *walk) uri(text string) (string, *Error) {
	const longestName = 1024
	switch {
	case isAddress(text) && w.NoAddresses:
		return "", failf("image address", "a model's or reward's server would fetch it; send the image as a data: URI")
	case isAddress(text):
		return text, nil
	case hasScheme(text, "data:") || encodedType(text) != "" || len(text) > longestName:
		return w.embedded(text)
	}
	limit := cmp.Or(w.MaxRowBytes, defaultMaxRowBytes)
	if w.fileBytes <= limit {
		uri, err := w.file(text)
		if w.fileBytes += len(uri); w.fileBytes <= limit {
			return uri, err
		}
	}
	return "", failf("row too large", "with its files as base64 the row is over the limit of %v; raise --max-row-bytes", settings.Bytes(limit))
}
