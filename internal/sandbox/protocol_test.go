package sandbox

import (
	"bytes"
	"testing"
)

// A remote step can spoil its report.
func FuzzReport(f *testing.F) {
	f.Add([]byte("000000020 00000002hi00000000"))
	f.Add([]byte("ffffffff"))
	f.Fuzz(func(t *testing.T, report []byte) {
		if o, err := readOutcome(bytes.NewReader(report), 8192); err == nil && len(o.Stdout)+len(o.Stderr)+24 > len(report) {
			t.Errorf("%+v is more than %q holds", o, report)
		}
	})
}
