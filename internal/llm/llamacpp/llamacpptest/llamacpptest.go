// Package llamacpptest finds real models for tests.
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
	return find(t, "ASSAY_TEST_GGUF")
}

func find(t testing.TB, variable string) string {
	t.Helper()
	path := os.Getenv(variable)
	if path == "" {
		t.Skipf("%s is not set; `source .ci/tools.sh && install_test_model` makes a model and sets it", variable)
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

// RerankerKeys returns the recipe keys of a small cross-encoder, from
// ASSAY_TEST_RERANKER_GGUF. It skips the test as [GGUF] does.
func RerankerKeys(t testing.TB) string {
	t.Helper()
	return fmt.Sprintf("{gguf: %q, gguf_args: [--reranking, -t, 1]}", find(t, "ASSAY_TEST_RERANKER_GGUF"))
}

// EmbedderKeys returns the recipe keys of a small embedding model, from
// ASSAY_TEST_EMBEDDER_GGUF. It skips the test as [GGUF] does.
func EmbedderKeys(t testing.TB) string {
	t.Helper()
	return fmt.Sprintf("{gguf: %q, gguf_args: [--embeddings, -t, 1]}", find(t, "ASSAY_TEST_EMBEDDER_GGUF"))
}
