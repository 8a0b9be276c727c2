package store

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/wire"
)

func FuzzImagesComeBack(f *testing.F) {
	f.Add(`{"images":["` + imageURI("A") + `","` + imageURI("A") + `"],"x":"data:image/png;base64,AA"}`)
	f.Add(`["` + stubStart + `00","say \"` + imageURI("B") + `\"","data:image/`)
	f.Fuzz(func(t *testing.T, input string) {
		var a album
		rest, _ := a.take([]byte(input))
		back := swapImages(rest, func(stub []byte) []byte {
			if hash, ok := strings.CutPrefix(string(stub), stubStart); ok {
				key, _ := hex.DecodeString(hash)
				return a.uris[string(key)]
			}
			return stub
		})
		if string(back) != input {
			t.Errorf("it came back as %q", back)
		}
	})
}

// A result's id and step are found as it was written, and no other line is harmful.
func FuzzIdentify(f *testing.F) {
	f.Add("q1", int64(7))
	f.Add(`{"id":"a\"`, int64(0))
	f.Add("é\n\\", int64(1)<<62)
	f.Fuzz(func(t *testing.T, id string, step int64) {
		identify([]byte(id))
		id = strings.ToValidUTF8(id, "") + "."
		if gotID, gotStep := identify(wire.Append(nil, assay.Result{ID: id, Step: &step})); gotID != id || gotStep != step {
			t.Errorf("got %q and %v", gotID, gotStep)
		}
	})
}
