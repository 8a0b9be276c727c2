// Package chart draws bar charts whose facts are known, for tests, benchmarks
// and examples. The assay binary does not import it.
package chart

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/color"
	"image/png"
	"strconv"
	"strings"
)

// A Bar is a value of 0 or more with its label. Of the label, only ASCII
// letters and digits are drawn, in capitals.
type Bar struct {
	Label string
	Value int
}

// Sizes, in pixels.
const (
	dot     = 4 // of the font
	advance = 6 * dot
	line    = 7 * dot
	margin  = 16
	tallest = 200
)

// PNG draws the bars, each with its value above it and its label below.
func PNG(bars ...Bar) []byte {
	const axis, white, black, colours = 2*margin + line + tallest, 0, 1, 4
	most, slot := 1, 3*advance
	for _, b := range bars {
		most, slot = max(most, b.Value), max(slot, advance*(1+max(len(b.Label), len(strconv.Itoa(b.Value)))))
	}
	c := canvas{image.NewPaletted(image.Rect(0, 0, 2*margin+slot*len(bars), axis+2*margin+line), color.Palette{
		white: color.White, black: color.Black,
		color.RGBA{0, 114, 178, 255}, color.RGBA{230, 159, 0, 255}, color.RGBA{0, 158, 115, 255}, color.RGBA{204, 121, 167, 255},
	})}
	for i, b := range bars {
		centre, top := margin+i*slot+slot/2, axis-tallest*max(b.Value, 0)/most
		c.fill(image.Rect(centre-slot/3, top, centre+slot/3, axis), uint8(black+1+i%colours))
		c.write(strconv.Itoa(b.Value), centre, top-line-margin/2, black)
		c.write(strings.ToUpper(b.Label), centre, axis+margin, black)
	}
	c.fill(image.Rect(margin, axis, c.Rect.Dx()-margin, axis+2), black)
	var out bytes.Buffer
	if err := png.Encode(&out, c.Paletted); err != nil {
		panic(err) // The image is never empty, and a buffer takes any write.
	}
	return out.Bytes()
}

// DataURI returns the [PNG] as a data URI.
func DataURI(bars ...Bar) string {
	return "data:image/png;base64," + base64.StdEncoding.EncodeToString(PNG(bars...))
}

type canvas struct{ *image.Paletted }

func (c canvas) fill(r image.Rectangle, colour uint8) {
	for y := r.Min.Y; y < r.Max.Y; y++ {
		for x := r.Min.X; x < r.Max.X; x++ {
			c.SetColorIndex(x, y, colour)
		}
	}
}

func (c canvas) write(text string, centre, top int, colour uint8) {
	left := centre - (len(text)*advance-dot)/2
	for i := range len(text) {
		for row, bits := range glyphs[text[i]] {
			for column := range 5 {
				if bits>>(4-column)&1 == 1 {
					c.fill(image.Rect(0, 0, dot, dot).Add(image.Pt(left+i*advance+column*dot, top+row*dot)), colour)
				}
			}
		}
	}
}

// glyphs are seven rows of five dots, with the leftmost in the highest bit.
var glyphs = map[byte][7]byte{
	'0': {14, 17, 17, 17, 17, 17, 14}, '1': {4, 12, 4, 4, 4, 4, 14}, '2': {14, 17, 1, 2, 4, 8, 31},
	'3': {14, 17, 1, 6, 1, 17, 14}, '4': {2, 6, 10, 18, 31, 2, 2}, '5': {31, 16, 30, 1, 1, 17, 14},
	'6': {6, 8, 16, 30, 17, 17, 14}, '7': {31, 1, 2, 4, 8, 8, 8}, '8': {14, 17, 17, 14, 17, 17, 14},
	'9': {14, 17, 17, 15, 1, 2, 12}, 'A': {4, 10, 17, 17, 31, 17, 17}, 'B': {30, 17, 17, 30, 17, 17, 30},
	'C': {14, 17, 16, 16, 16, 17, 14}, 'D': {30, 17, 17, 17, 17, 17, 30}, 'E': {31, 16, 16, 30, 16, 16, 31},
	'F': {31, 16, 16, 30, 16, 16, 16}, 'G': {14, 17, 16, 23, 17, 17, 15}, 'H': {17, 17, 17, 31, 17, 17, 17},
	'I': {14, 4, 4, 4, 4, 4, 14}, 'J': {7, 2, 2, 2, 2, 18, 12}, 'K': {17, 18, 20, 24, 20, 18, 17},
	'L': {16, 16, 16, 16, 16, 16, 31}, 'M': {17, 27, 21, 21, 17, 17, 17}, 'N': {17, 17, 25, 21, 19, 17, 17},
	'O': {14, 17, 17, 17, 17, 17, 14}, 'P': {30, 17, 17, 30, 16, 16, 16}, 'Q': {14, 17, 17, 17, 21, 18, 13},
	'R': {30, 17, 17, 30, 20, 18, 17}, 'S': {15, 16, 16, 14, 1, 1, 30}, 'T': {31, 4, 4, 4, 4, 4, 4},
	'U': {17, 17, 17, 17, 17, 17, 14}, 'V': {17, 17, 17, 17, 17, 10, 4}, 'W': {17, 17, 17, 21, 21, 27, 17},
	'X': {17, 17, 10, 4, 10, 17, 17}, 'Y': {17, 17, 10, 4, 4, 4, 4}, 'Z': {31, 1, 2, 4, 8, 16, 31},
}
