// Package llamacpptest finds a real model for tests.
package llamacpptest

import (
	"fmt"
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

// Keys returns the recipe keys of the model at [GGUF], set for short replies.
// It has one thread, since test packages run side by side and llama.cpp's
// threads spin while they wait for each other.
func Keys(t testing.TB) string {
	t.Helper()
	return fmt.Sprintf("{gguf: %q, gguf_args: [-t, 1, -fa, off, -ctk, f32, -ctv, f32], max_text: 20, context: 4096, concurrency: 1}", GGUF(t))
}
