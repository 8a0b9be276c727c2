package chart

import (
	"bytes"
	"image"
	"image/png"
	"testing"
)

func TestAreasFollowValues(t *testing.T) {
	decoded, err := png.Decode(bytes.NewReader(PNG(Bar{"a", 5}, Bar{"b", 20}, Bar{"c", 0})))
	if err != nil {
		t.Fatal(err)
	}
	area := func(bar byte) int { return bytes.Count(decoded.(*image.Paletted).Pix, []byte{2 + bar}) }
	if area(0) == 0 || area(1) != 4*area(0) || area(2) != 0 {
		t.Errorf("areas %d, %d and %d for the values 5, 20 and 0", area(0), area(1), area(2))
	}
	if DataURI(Bar{"a", 5}) == DataURI(Bar{"b", 5}) {
		t.Error("the label is not drawn")
	}
}
