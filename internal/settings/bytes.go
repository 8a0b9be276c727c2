package settings

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Bytes is a size, written as 64MiB, 2GB or a bare number.
type Bytes uint64

var byteUnits = map[string]float64{"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (b *Bytes) UnmarshalText(text []byte) error {
	number := strings.TrimRightFunc(string(text), unicode.IsLetter)
	n, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if n *= byteUnits[strings.ToLower(string(text[len(number):]))]; err != nil || n < 1 || n > 1<<50 {
		return errors.New("want a size such as 64MiB")
	}
	*b = Bytes(n)
	return nil
}

func (b Bytes) String() string {
	for _, unit := range []string{"GiB", "MiB", "KiB", "GB", "MB", "kB"} {
		if size := Bytes(byteUnits[strings.ToLower(unit)]); b >= size && b%size == 0 {
			return fmt.Sprintf("%d %s", b/size, unit)
		}
	}
	return fmt.Sprintf("%d bytes", uint64(b))
}
