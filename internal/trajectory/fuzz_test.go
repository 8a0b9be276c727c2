package trajectory

import (
	"strings"
	"testing"
)

func FuzzRedact(f *testing.F) {
	f.Add("curl -u me:", "@host\npassword = 'abcdefg'")
	f.Add("-----BEGIN PRIVATE KEY-----", `\"Authorization: Bearer abcdefghi`)
	f.Fuzz(func(t *testing.T, before, after string) {
		key := "sk-" + strings.Repeat("x", 24)
		if clean, n := redact(before + " " + key + " " + after); n == 0 || strings.Contains(clean, " "+key+" ") {
			t.Errorf("%d secrets were hidden, leaving %q", n, clean)
		}
	})
}
