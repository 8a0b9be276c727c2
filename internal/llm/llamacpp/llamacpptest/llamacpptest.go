// Package llamacpptest finds a real model for tests.
package llamacpptest

import (
	"os"
	"testing"

	"github.com/assay/assay/internal/llm/llamacpp"
)

// GGUF returns the path of a small chat model, from ASSAY_TEST_GGUF. It skips
// the test if there is none, or no llama-server to run it.
func GGUF(t testing.TB) string {
	t.Helper()
	path := os.Getenv("ASSAY_TEST_GGUF")
	if path == "" {
		t.Skip("ASSAY_TEST_GGUF is not set; `source .ci/tools.sh && install_test_model` makes a model and sets it")
	}
	if _, err := llamacpp.Binary(); err != nil {
		t.Skip(err)
	}
	return path
}
