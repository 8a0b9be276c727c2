//go:build vision

package llm_test

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/color"
	"image/png"
	"os"
	"strings"
	"testing"

	"github.com/assay/assay/internal/llm"
)

func TestARealModelSeesTheImage(t *testing.T) {
	config := llm.Config{
		GGUF: os.Getenv("ASSAY_TEST_VISION_GGUF"), Projector: os.Getenv("ASSAY_TEST_VISION_PROJECTOR"),
		GGUFArgs: []string{"-t", "1"}, Concurrency: 1, Context: 2048,
	}
	if config.GGUF == "" {
		t.Fatal("set ASSAY_TEST_VISION_GGUF and ASSAY_TEST_VISION_PROJECTOR, as docs/models.md says")
	}
	m, err := llm.New("vision", config, llm.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer m.Close()
	for name, colour := range map[string]color.RGBA{"red": {R: 255, A: 255}, "green": {G: 160, A: 255}, "blue": {B: 255, A: 255}} {
		var file bytes.Buffer
		if err := png.Encode(&file, image.NewPaletted(image.Rect(0, 0, 64, 64), color.Palette{colour})); err != nil {
			t.Fatal(err)
		}
		question := llm.Message{
			Role: "user", Text: []string{"What colour is this? Answer in one word."},
			Images: []string{"data:image/png;base64," + base64.StdEncoding.EncodeToString(file.Bytes())},
		}
		answer, err := llm.Ask(t.Context(), m, llm.Request{Messages: []llm.Message{question}, MaxTokens: 30},
			func(r *llm.Reply) (string, error) { return r.Text, nil })
		if t.Logf("%s: %q", name, answer); err != nil || !strings.Contains(strings.ToLower(answer), name) {
			t.Errorf("%s: got %q, %v", name, answer, err)
		}
	}
}
