package engine_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/llm/mock"
)

func TestCloseDropsARewardsConnectionToItsSearch(t *testing.T) {
	closed := make(chan struct{}, 16)
	search := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"result": [[{"id": "1", "text": "A lamp gives light."}]]}`)
	}))
	search.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateClosed {
			closed <- struct{}{}
		}
	}
	search.Start()
	defer search.Close()
	judge := httptest.NewServer(&mock.Server{Lenient: true})
	defer judge.Close()

	recipe := fmt.Sprintf("{models: {judge: {url: %q, model: m}}, rewards: {r: {type: relevance, search: %q}}}", judge.URL+"/v1", search.URL)
	e, err := engine.New("test", []byte(recipe), engine.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := e.Score(t.Context(), groups(t, `{"prompt": "lamp", "responses": ["It shines."]}`)); err != nil || len(closed) > 0 {
		t.Fatalf("got %v, with %d connections closed already", err, len(closed))
	}
	if err := e.Close(); err != nil {
		t.Fatal(err)
	}
	select {
	case <-closed:
	case <-time.After(2 * time.Second): // An idle one lapses by itself soon after.
		t.Error("the connection is still open")
	}
}
