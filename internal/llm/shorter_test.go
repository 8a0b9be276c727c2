package llm_test

import (
	"context"
	"strings"
	"testing"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/mock"
)

func TestOnlyARefusalThatStandsIsAFailure(t *testing.T) {
	for name, tt := range map[string]struct {
		keys   string
		server *mock.Server
		least  int // the fewest words that the caller can do with
		cause  string
		failed int
	}{
		"refused by the server":  {"", &mock.Server{Script: echo, Context: 500}, 1, "", 0},
		"refused before sending": {"context: 1024", &mock.Server{Script: echo}, 1, "", 0},
		"still too long":         {"", &mock.Server{Script: echo, Context: 500}, 2000, llm.CauseTooLong, 1},
		"another failure":        {"", &mock.Server{Script: func(*mock.Request) mock.Reply { return mock.Reply{Fault: mock.Refusal} }}, 1, "model refused", 1},
	} {
		m := connect(t, tt.server, tt.keys, nil)
		var halving func(words int) (string, error)
		halving = func(words int) (string, error) {
			return llm.OrShorter(t.Context(), words > tt.least,
				func(ctx context.Context) (string, error) {
					return ask(ctx, m, request("a\n"+strings.Repeat("word ", words)))
				},
				func() (string, error) { return halving(words / 2) })
		}
		var cause string
		if _, err := halving(8000); err != nil {
			cause, _, _ = strings.Cut(err.Error(), ": ")
		}
		if failed := m.Usage().Failed; cause != tt.cause || failed != tt.failed {
			t.Errorf("%s: cause %q and %d failed calls, want %q and %d", name, cause, failed, tt.cause, tt.failed)
		}
	}
}
