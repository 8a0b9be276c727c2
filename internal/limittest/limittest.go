// Package limittest holds code to the limits that the docs state.
package limittest

import (
	"strings"
	"testing"
)

// Hold checks that try takes the limit, and refuses one more with an error that
// says want. Give the docs' figure, not the code's constant.
func Hold(t *testing.T, limit int, want string, try func(n int) error) {
	t.Helper()
	if err := try(limit); err != nil {
		t.Errorf("at the limit of %d: %.300v", limit, err)
	}
	if err := try(limit + 1); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("past the limit of %d: got %.300v, want an error with %q", limit, err, want)
	}
}
