package dataset

import (
	"errors"
	"maps"

	"github.com/assay/assay/internal/picture"
)

// moveImages puts a row's images where the contract has them, and takes away
// the columns there that --map passed over.
func (r *Reader) moveImages(row row, fields map[string]any) {
	const one, several = "image", "images"
	c := row.column(images)
	if _, isMapped := r.schema.mapped[images]; isMapped {
		maps.DeleteFunc(fields, func(key string, _ any) bool { return (key == one || key == several) && key != c.name })
	}
	if row.values[images] == nil || c.name == one || c.name == several {
		return
	}
	for _, key := range c.keys() {
		delete(fields, key)
	}
	fields[several] = row.values[images]
}

// embed returns fields with their images as data URIs, or rejects the row.
func (r *Reader) embed(row row, fields map[string]any) (map[string]any, error) {
	if r.schema.skipsImages {
		return fields, nil
	}
	fields, err := r.pictures.Embed(fields)
	if bad, ok := errors.AsType[*picture.Error](err); ok {
		return nil, row.reject(bad.Cause, "%s", bad.Detail)
	}
	return fields, err
}
