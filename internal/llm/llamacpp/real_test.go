package llamacpp_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/assay/assay/internal/llm/llamacpp"
	"github.com/assay/assay/internal/llm/llamacpp/llamacpptest"
)

func TestRealModel(t *testing.T) {
	s, err := llamacpp.Start(t.Context(), llamacpp.Options{
		GGUF: llamacpptest.GGUF(t), Slots: 2, Context: 512, Args: []string{"--threads", "1"},
	})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()

	const question = "What is the capital of France?"
	for _, tt := range []struct{ name, key, prompt, want string }{
		{"chats", s.Key, question, "Paris"},
		{"needs the key", "guess", question, "authentication_error"},
		{"gives each slot the whole context", s.Key, strings.Repeat(question, 100), `"n_ctx":512`},
	} {
		body := `{"messages": [{"role": "user", "content": "` + tt.prompt + `"}], "temperature": 0, "max_tokens": 10}`
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL+"/chat/completions", strings.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		req.Header.Set("Authorization", "Bearer "+tt.key)
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		reply, _ := io.ReadAll(resp.Body)
		resp.Body.Close()
		if !strings.Contains(string(reply), tt.want) {
			t.Errorf("%s: reply = %s, want %q in it", tt.name, reply, tt.want)
		}
	}
}
