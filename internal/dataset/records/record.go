package records

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
)

// A Record is one row. It is the caller's to keep and change.
type Record struct {
	// Line is where the row starts, counting from 1. In Parquet it is the row's number.
	Line   int
	Fields map[string]any

	json string // the row as it was written, if that was JSON
}

// Encode appends a record, as it was read, in a form that [Decode] reads.
func (r Record) Encode(b []byte) []byte {
	if r.json != "" {
		return append(b, r.json...)
	}
	return appendValue(b, r.Fields)
}

// appendValue is like jsonx.Append, but keeps NaN and the infinities.
func appendValue(b []byte, v any) []byte {
	switch v := v.(type) {
	case json.Number:
		return append(b, v...)
	case map[string]any:
		return jsonx.AppendObject(b, v, appendValue)
	case []any:
		return jsonx.AppendList(b, v, appendValue)
	}
	return jsonx.Append(b, v)
}

// Decode restores the record at a line from what [Record.Encode] wrote.
func Decode(line int, encoded string) (Record, error) {
	v, err := jsonx.Options{MaxDepth: math.MaxInt}.Parse(encoded) // limited when first read
	fields, _ := v.(map[string]any)
	return Record{Line: line, Fields: fields, json: encoded}, err
}

// tooLarge rejects the row on the lines from first to last.
func (o Options) tooLarge(first, last int) *assay.RowError {
	detail := fmt.Sprintf("it is over the limit of %d bytes; raise --max-row-bytes", o.MaxRowBytes)
	if last > first {
		detail += fmt.Sprintf(", or look for a quote that is left open, as it runs to line %d", last)
	}
	return &assay.RowError{Line: first, Cause: "row too large", Detail: detail}
}

// checkUTF8 rejects a row in another encoding. Which one cannot be told
// reliably, and a wrong guess would change answers without a sign.
func checkUTF8(line int, text string) error {
	if utf8.ValidString(text) {
		return nil
	}
	i := 0
	for r, size := utf8.DecodeRuneInString(text); r != utf8.RuneError || size > 1; r, size = utf8.DecodeRuneInString(text[i:]) {
		i += size
	}
	return &assay.RowError{Line: line, Cause: "not UTF-8", Detail: fmt.Sprintf(
		"found the byte 0x%X after %q; save the file as UTF-8, or convert it from its encoding, as in iconv -f WINDOWS-1252 -t UTF-8",
		text[i], strings.ToValidUTF8(text[max(0, i-20):i], ""))}
}
