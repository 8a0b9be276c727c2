package spreadsheet

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/assay/assay/internal/prose"
)

// A value is what a cell stores. The zero value is an empty cell.
type value struct {
	kind kind
	// number is in days since 1899-12-30 for a date, and in whole milliseconds for a clock or a duration.
	number float64
	text   string
}

type kind uint8

const (
	empty        kind = iota
	uncalculated      // a formula with no stored value
	text
	number
	boolean
	date
	clock
	duration
)

const (
	secondsPerDay = 24 * 60 * 60
	msPerDay      = 1000 * secondsPerDay
	unixDay       = 25569   // 1970-01-01
	firstDay      = -693593 // 0001-01-01
	lastDay       = 2958465 // 9999-12-31
)

// normal returns the form in which values are compared: two are the same answer if these are equal.
func (v value) normal() value {
	switch v.kind {
	case text:
		if x, ok := numeric(v.text); ok {
			return value{kind: number, number: hundredths(x)}
		} else if v.text == "" {
			return value{}
		}
	case uncalculated:
		return value{}
	case number, boolean:
		return value{kind: number, number: hundredths(v.number)}
	case date:
		return value{kind: number, number: math.RoundToEven(v.number)}
	case clock:
		return value{kind: text, text: v.String()[:len("15:04")]}
	}
	return v
}

// hundredths rounds the exact binary value, as Python does: 2.675 is 2.67, and 0.125 is 0.12.
func hundredths(x float64) float64 {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'f', 2, 64), 64)
	return x
}

// numeric reads text as Python's float does, except that "nan" stays text and so equals itself.
func numeric(s string) (float64, bool) {
	// A million cells can share one long string.
	if len(s) > 400 || strings.ContainsAny(s, "xX") {
		return 0, false
	}
	s = strings.Map(asciiDigit, strings.TrimSpace(s))
	isDigit := func(i int) bool { return 0 <= i && i < len(s) && '0' <= s[i] && s[i] <= '9' }
	for i := range s {
		if s[i] == '_' && (!isDigit(i-1) || !isDigit(i+1)) {
			return 0, false
		}
	}
	x, err := strconv.ParseFloat(strings.ReplaceAll(s, "_", ""), 64)
	return x, (err == nil || math.IsInf(x, 0)) && !math.IsNaN(x)
}

// asciiDigit turns a digit of any script into its ASCII one. Unicode keeps them in runs of ten.
func asciiDigit(r rune) rune {
	if !unicode.IsDigit(r) {
		return r
	}
	zero := r
	for unicode.IsDigit(zero - 1) {
		zero--
	}
	return '0' + (r-zero)%10
}

// String shows a value to a model or a person, with text in quotes.
func (v value) String() string {
	switch v.kind {
	case empty:
		return "empty"
	case uncalculated:
		return "a formula with no stored value"
	case text:
		return strconv.Quote(prose.Shorten(v.text, 80))
	case boolean:
		return strconv.FormatBool(v.number != 0)
	case date:
		moment := time.Unix(int64(math.Round((v.number-unixDay)*secondsPerDay)), 0).UTC()
		return strings.TrimSuffix(moment.Format(time.DateTime), " 00:00:00")
	case clock:
		return time.UnixMilli(int64(v.number)).UTC().Format(time.TimeOnly)
	case duration:
		return fmt.Sprintf("a duration of %g s", v.number/1000)
	}
	return strconv.FormatFloat(v.number, 'g', 15, 64)
}

// serial returns what a stored number means under a format of the given kind.
func serial(x float64, format kind, since1904 bool) value {
	if format == duration {
		return value{kind: duration, number: math.RoundToEven(x * msPerDay)}
	} else if format != date {
		return value{kind: number, number: x}
	}
	day := math.Floor(x)
	ms := math.RoundToEven((x - day) * msPerDay)
	switch {
	case day == 0 && ms < msPerDay:
		return value{kind: clock, number: ms}
	case since1904:
		day += 1462
	case 0 < x && x < 60:
		day++ // Excel counts a 29 February 1900.
	}
	if day < firstDay || day > lastDay {
		return value{kind: text, text: "#VALUE!"}
	}
	return value{kind: date, number: day + math.Floor(ms/1000)/secondsPerDay}
}

// isoValue reads a date or a time of day that is stored as ISO 8601 text.
func isoValue(s string) value {
	s = strings.TrimSuffix(s, "Z")
	for _, layout := range []string{"2006-01-02T15:04:05", time.DateOnly} {
		if t, err := time.Parse(layout, s); err == nil {
			return value{kind: date, number: unixDay + float64(t.Unix())/secondsPerDay}
		}
	}
	if t, err := time.Parse(time.TimeOnly, strings.TrimPrefix(s, "T")); err == nil {
		return value{kind: clock, number: float64(1000 * (t.Hour()*3600 + t.Minute()*60 + t.Second()))}
	}
	return value{kind: text, text: s}
}

// builtinFormat returns the kind of number that one of the numbered formats shows.
func builtinFormat(id int) kind {
	switch {
	case id == 46:
		return duration
	case 14 <= id && id <= 22, id == 45, id == 47:
		return date
	}
	return number
}

// formatPiece matches quoted text, a bracket, an escaped character or a letter of a date.
var formatPiece = regexp.MustCompile(`"[^"]*"|\[[^\]]*\]|[\\_].|[dmyhs]`)

// customFormat returns the kind of number that a format such as "dd/mm/yy" shows.
func customFormat(code string) kind {
	positive, _, _ := strings.Cut(strings.ToLower(code), ";")
	shown := number
	for _, piece := range formatPiece.FindAllString(positive, 255) {
		switch piece {
		case "[h]", "[hh]", "[m]", "[mm]", "[s]", "[ss]":
			return duration
		case "d", "m", "y", "h", "s":
			shown = date
		}
	}
	return shown
}
