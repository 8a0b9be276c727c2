package records

import (
	"fmt"
	"strings"
	"testing"

	"github.com/assay/assay/internal/limittest"
)

// firstError returns the first fault in reading a text, whether a row's or the file's.
func firstError(text string, opts Options) error {
	s, err := New(strings.NewReader(text), opts)
	if err != nil {
		return err
	}
	defer s.Close()
	for _, err := range s.All() {
		if err != nil {
			return err
		}
	}
	return nil
}

func TestStatedLimits(t *testing.T) {
	for _, size := range []int{100, 300_000} { // within the cursor's first buffer, and beyond it
		opts := Options{MaxRowBytes: size, Expects: testOptions.Expects, Headless: true}
		for _, form := range []struct{ before, row, after string }{
			{"", `{"a":"%s"}`, "\n"}, {"[", `{"a":"%s"}`, "]"}, {"a,b\r\n", `1,"%s"`, "\r\n"}, {"", "1\t%s", ""},
		} {
			limittest.Hold(t, size, "--max-row-bytes", func(n int) error {
				return firstError(form.before+fmt.Sprintf(form.row, strings.Repeat("x", n-len(form.row)+2))+form.after, opts)
			})
		}
	}
	limittest.Hold(t, 200, "--max-depth", func(n int) error {
		return firstError(strings.Repeat(`{"a":`, n)+"1"+strings.Repeat("}", n), Options{Expects: testOptions.Expects})
	})
}
