package reward

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/jsonx"
)

// The causes of scores that are missing for want of a usable reference.
const (
	CauseNoReference  = "no reference"
	CauseBadReference = "bad reference"
)

// NoReference returns the error for a row without the reference that a reward needs.
func NoReference() error {
	return errors.New(CauseNoReference + ": the row has none; name its column with --map reference=COLUMN or reference_field")
}

// BadReference returns the error for a reference that a reward cannot use.
func BadReference(format string, args ...any) error {
	return fmt.Errorf(CauseBadReference+": "+format, args...)
}

// Absent reports whether a reference is null, NaN or blank.
func Absent(reference any) bool {
	switch v := reference.(type) {
	case nil:
		return true
	case string:
		return strings.TrimSpace(v) == ""
	case json.Number:
		return v == "NaN"
	case float64:
		return math.IsNaN(v)
	}
	return false
}

// Text returns a string, number or boolean as the text it was written with.
func Text(v any) (string, bool) {
	switch v := v.(type) {
	case string:
		return v, true
	case json.Number:
		return string(v), true
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64), true
	case bool, int, int64:
		return fmt.Sprint(v), true
	}
	return "", false
}

// Whole returns 1969 for 1969.0, which is how pandas writes the whole numbers
// of a column with gaps. Any other text comes back as it is, with false.
func Whole(text string) (string, bool) {
	whole, ok := strings.CutSuffix(strings.TrimSpace(text), ".0")
	if !ok || !jsonx.IsNumber(whole) || strings.ContainsAny(whole, ".eE") {
		return text, false
	}
	return whole, true
}

// Structured returns a reference in the types of package jsonx. Text that
// holds an object or list, in JSON or Python, is decoded, since CSV and Parquet
// files carry structured references that way; other text is returned as it is.
func Structured(reference any) any {
	var encoded string
	switch v := reference.(type) {
	case nil, bool, json.Number:
		return v
	case string:
		encoded = strings.TrimSpace(v)
		if !strings.HasPrefix(encoded, "{") && !strings.HasPrefix(encoded, "[") {
			return v
		}
	default:
		// A Go caller may have used any types, such as []string.
		encoded = string(jsonx.Append(nil, v))
	}
	decoded, err := jsonx.Options{}.ParseLiteral(encoded)
	if err != nil {
		return reference
	}
	return decoded
}
