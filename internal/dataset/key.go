package dataset

import (
	"encoding/json"
	"math"
	"reflect"
	"strconv"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
)

// appendKey appends v so that unequal values stay apart, though 7 and "7" are one.
func appendKey(key []byte, v any) []byte {
	if text, ok := scalarText(v); ok {
		return append(append(strconv.AppendInt(append(key, '/'), int64(len(text)), 10), ':'), text...)
	}
	return jsonx.Append(append(key, '='), v)
}

func scalarText(v any) (string, bool) {
	if n, ok := v.(json.Number); ok {
		return string(n), true
	}
	text, ok := v.(string)
	return text, ok
}

// stepKey is the same for 3 and 3.0, and different for no step at all.
func stepKey(v any) uint64 {
	if n, ok := assay.Number(v); ok {
		return math.Float64bits(n)
	}
	return math.MaxUint64
}

// same reports whether two values of a role are equal, as their keys would be.
func same(of role, a, b any) bool {
	if of == step {
		return stepKey(a) == stepKey(b)
	}
	if x, ok := scalarText(a); ok {
		y, ok := scalarText(b)
		return ok && x == y
	}
	return reflect.DeepEqual(a, b)
}
