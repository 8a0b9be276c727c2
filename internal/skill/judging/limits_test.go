package judging_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/assay/assay/internal/limittest"
)

func TestAListHolds26Responses(t *testing.T) {
	r := newRig(t, demo, "mode: listwise", say("A"))
	limittest.Hold(t, 26, "a list holds 26", func(n int) error {
		responses := make([]string, n)
		for i := range responses {
			responses[i] = fmt.Sprintf(`"%d"`, i)
		}
		if s := r.scores(t, `{"responses": [`+strings.Join(responses, ",")+`]}`)[0]; s.Value == nil {
			return errors.New(s.Error)
		}
		return nil
	})
}
