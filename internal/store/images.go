package store

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/hex"
	"errors"
	"maps"
	"slices"

	"github.com/assay/assay/internal/slots"
)

// An image is kept once, under the hash of its data URI. In an input, a stub
// that is itself a data URI takes its place.
const (
	imageStart = `"data:image/`
	stubStart  = "data:image/stored;sha256,"
	// leastImage is the length from which a stub and two rows save space.
	leastImage = 256
)

// swapImages returns JSON with each image's URI replaced by what swap returns.
func swapImages(input []byte, swap func(uri []byte) []byte) []byte {
	var swapped []byte
	for {
		start := bytes.Index(input, []byte(imageStart)) + 1
		size := -1
		if start > 0 {
			size = bytes.IndexAny(input[start:], `"\`)
		}
		if size < 0 {
			break
		}
		swapped = append(append(swapped, input[:start]...), swap(input[start:start+size])...)
		input = input[start+size:]
	}
	if swapped == nil {
		return input
	}
	return append(swapped, input...)
}

// An album gathers the images of inputs until they are written.
type album struct {
	uris map[string][]byte // by hash
	size int
}

// take returns an input without its images, and their hashes.
func (a *album) take(input []byte) (rest []byte, hashes [][]byte) {
	rest = swapImages(input, func(uri []byte) []byte {
		// What only looks like a stub is taken too, so that it comes back as it was.
		if len(uri) < leastImage && !bytes.HasPrefix(uri, []byte(stubStart)) {
			return uri
		}
		hash := digest(uri)
		if a.uris == nil {
			a.uris = map[string][]byte{}
		}
		if a.uris[string(hash)] == nil {
			a.uris[string(hash)], a.size = bytes.Clone(uri), a.size+len(uri)
		}
		hashes = append(hashes, hash)
		return hex.AppendEncode([]byte(stubStart), hash)
	})
	return rest, hashes
}

// insert adds the images that are new. In PostgreSQL it locks the others
// against a prune, in order, so that replicas cannot deadlock.
func (a *album) insert() statement {
	s := statement{query: `INSERT INTO images (hash, uri) VALUES ($1, $2) ON CONFLICT (hash) DO UPDATE SET uri = excluded.uri WHERE false`}
	for _, hash := range slices.Sorted(maps.Keys(a.uris)) {
		s.args = append(s.args, []any{[]byte(hash), a.uris[hash]})
	}
	return s
}

const insertImageUse = `INSERT INTO image_uses (run, seq, hash) VALUES ($1, $2, $3) ON CONFLICT (run, seq, hash) DO NOTHING`

// appendUses adds the arguments of insertImageUse for one input.
func appendUses(args [][]any, run int64, seq int, hashes [][]byte) [][]any {
	for _, hash := range hashes {
		args = append(args, []any{run, seq, hash})
	}
	return args
}

// WithImages returns an entry's input as it was recorded. [Store.Pick] and
// [Store.Find] leave a stub in place of each image.
func (s *Store) WithImages(ctx context.Context, run Run, e Entry) ([]byte, error) {
	if !bytes.Contains(e.Input, []byte(stubStart)) {
		return e.Input, nil
	}
	uris := map[string][]byte{}
	err := s.db.read(ctx, `
		SELECT i.hash, uri FROM image_uses u JOIN images i ON i.hash = u.hash
		WHERE run = $1 AND seq = $2`, []any{run.ID, e.Seq}, func(r rows) error {
		for r.Next() {
			var hash, uri []byte
			if err := r.Scan(&hash, &uri); err != nil {
				return err
			}
			uris[stubStart+hex.EncodeToString(hash)] = uri
		}
		return nil
	})
	if err != nil {
		return nil, s.explain(err)
	}
	return swapImages(e.Input, func(stub []byte) []byte {
		if uri, ok := uris[string(stub)]; ok {
			return uri
		}
		return stub
	}), nil
}

// deleteUnusedImages locks each image before it looks again for a use, which a
// replica may have committed meanwhile.
func (s *Store) deleteUnusedImages(ctx context.Context) error {
	const unused, perCommit = ` AND NOT EXISTS (SELECT 1 FROM image_uses u WHERE u.hash = images.hash)`, 64
	for after := []byte{0}; ; {
		from := after
		err := s.db.write(ctx, func(t tx) error {
			after = from
			for range perCommit {
				var hash []byte
				err := t.queryRow(`SELECT hash FROM images WHERE hash > $1`+unused+` ORDER BY hash LIMIT 1`+s.db.skipLocked(), after).Scan(&hash)
				if errors.Is(err, sql.ErrNoRows) {
					after = nil
					return nil
				}
				if err != nil {
					return err
				}
				if _, err := t.exec(`DELETE FROM images WHERE hash = $1`+unused, hash); err != nil {
					return err
				}
				after = hash
			}
			return nil
		})
		if err != nil || after == nil {
			return err
		}
		if err := slots.Sleep(ctx, lockWait); err != nil {
			return err
		}
	}
}
