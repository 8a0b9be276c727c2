package service

import (
	"fmt"
	"strings"
	"testing"

	"github.com/assay/assay/internal/limittest"
)

func TestStatedLimits(t *testing.T) {
	ask := func(queries, topK int) error {
		_, err := readRequest(fmt.Sprintf(`{"topk": %d, "queries": [%s"q"]}`, topK, strings.Repeat(`"q",`, queries-1)), 3)
		return err
	}
	limittest.Hold(t, 1000, "from 1 to 1000", func(n int) error { return ask(1, n) })
	limittest.Hold(t, 16_384, "in parts", func(n int) error { return ask(n, 1) })
	limittest.Hold(t, 100_000/10, "in parts", func(n int) error { return ask(n, 10) })
}
