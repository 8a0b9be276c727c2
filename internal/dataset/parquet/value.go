package parquet

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
)

// converterOf returns the function that turns a column's plain-encoded values
// into jsonx values. An annotation that it does not know, or that does not
// suit the physical type, leaves the physical value.
func converterOf(e *format.SchemaElement) func(raw string) any {
	if scale, ok := decimalScale(e); ok {
		isInteger := e.Type.V == format.Int32 || e.Type.V == format.Int64
		return func(raw string) any { return decimal(raw, isInteger, scale) }
	}
	switch e.Type.V {
	case format.Boolean:
		return func(raw string) any { return raw == booleans[1] }
	case format.Int32, format.Int64:
		return integerConverter(e)
	case format.Int96:
		return julianTime
	case format.Float:
		return func(raw string) any { return float(float64(math.Float32frombits(uint32(littleEndian(raw)))), 32) }
	case format.Double:
		return func(raw string) any { return float(math.Float64frombits(littleEndian(raw)), 64) }
	}
	_, isText := e.LogicalType.Value.(*format.StringType)
	_, isUUID := e.LogicalType.Value.(*format.UUIDType)
	_, isHalf := e.LogicalType.Value.(*format.Float16Type)
	switch width, _ := widthOf(e); {
	case isText || converted(e, deprecated.UTF8):
		return text
	case isUUID && width == 16:
		return func(s string) any { return fmt.Sprintf("%x-%x-%x-%x-%x", s[:4], s[4:6], s[6:8], s[8:10], s[10:]) }
	case isHalf && width == 2:
		return half
	}
	return textOrBase64
}

func text(raw string) any {
	if utf8.ValidString(raw) {
		return raw
	}
	return strings.ToValidUTF8(raw, string(utf8.RuneError))
}

// textOrBase64 reads bytes with no annotation: an image, or an old writer's text.
func textOrBase64(raw string) any {
	if utf8.ValidString(raw) {
		return raw
	}
	return base64.StdEncoding.EncodeToString([]byte(raw))
}

func integerConverter(e *format.SchemaElement) func(string) any {
	_, isDate := e.LogicalType.Value.(*format.DateType)
	integer, _ := e.LogicalType.Value.(*format.IntType)
	switch unit := timestampUnit(e); {
	case unit != 0:
		perSecond := int64(time.Second / unit)
		return func(raw string) any {
			n := signed(raw)
			return timestamp(n/perSecond, n%perSecond*int64(unit))
		}
	case isDate || converted(e, deprecated.Date):
		return func(raw string) any { return time.Unix(signed(raw)*secondsPerDay, 0).UTC().Format(time.DateOnly) }
	case integer != nil && !integer.IsSigned || converted(e, deprecated.Uint32) || converted(e, deprecated.Uint64):
		return func(raw string) any { return json.Number(strconv.FormatUint(littleEndian(raw), 10)) }
	}
	return func(raw string) any { return json.Number(strconv.FormatInt(signed(raw), 10)) }
}

func signed(raw string) int64 {
	unused := 64 - 8*len(raw)
	return int64(littleEndian(raw)) << unused >> unused
}

// timestampUnit returns what a timestamp column counts, or 0 for any other.
func timestampUnit(e *format.SchemaElement) time.Duration {
	if t, ok := e.LogicalType.Value.(*format.TimestampType); ok {
		switch t.Unit.Value.(type) {
		case *format.MilliSeconds:
			return time.Millisecond
		case *format.MicroSeconds:
			return time.Microsecond
		}
		return time.Nanosecond
	}
	switch {
	case converted(e, deprecated.TimestampMillis):
		return time.Millisecond
	case converted(e, deprecated.TimestampMicros):
		return time.Microsecond
	}
	return 0
}

const secondsPerDay = 24 * 60 * 60

// julianTime reads Spark's timestamps: nanoseconds, then a Julian day.
func julianTime(raw string) any {
	const unixEpoch = 2440588
	return timestamp((signed(raw[8:])-unixEpoch)*secondsPerDay, signed(raw[:8]))
}

func timestamp(seconds, nanoseconds int64) string {
	return time.Unix(seconds, nanoseconds).UTC().Format(time.RFC3339Nano)
}

// float spells x with the fewest digits that identify it at its precision,
// so that a 32-bit 0.1 is 0.1 and not 0.10000000149.
func float(x float64, bitSize int) json.Number {
	switch size := math.Abs(x); {
	case math.IsInf(x, 1):
		return "Infinity"
	case math.IsInf(x, -1):
		return "-Infinity"
	case size != 0 && size < 1e-6 || size >= 1e21:
		return json.Number(strconv.FormatFloat(x, 'e', -1, bitSize))
	}
	return json.Number(strconv.FormatFloat(x, 'f', -1, bitSize))
}

func half(raw string) any {
	n := littleEndian(raw)
	exponent, fraction := int(n>>10&31), float64(n&1023)
	x := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		x = math.Ldexp(fraction, -24)
	case exponent == 31 && fraction == 0:
		x = math.Inf(1)
	case exponent == 31:
		x = math.NaN()
	}
	if n>>15 == 1 {
		x = -x
	}
	return float(x, 32)
}

// maxDecimal bounds a decimal's scale and its bytes, far above any writer's.
const maxDecimal = 256

func decimalScale(e *format.SchemaElement) (int, bool) {
	scale, ok := e.Scale.V, converted(e, deprecated.Decimal)
	if d, annotated := e.LogicalType.Value.(*format.DecimalType); annotated {
		scale, ok = d.Scale, true
	}
	return int(scale), ok && 0 <= scale && scale <= maxDecimal
}

// decimal reads a two's complement number, which is big-endian unless it is
// stored as an integer.
func decimal(raw string, isInteger bool, scale int) any {
	if len(raw) > maxDecimal {
		return textOrBase64(raw)
	}
	b := []byte(raw)
	if isInteger {
		slices.Reverse(b)
	}
	n := new(big.Int).SetBytes(b)
	if len(b) > 0 && b[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
	}
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return json.Number(new(big.Rat).SetFrac(n, unit).FloatString(scale))
}
