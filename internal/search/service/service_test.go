package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/search"
)

type searchFunc func(query string, k int) ([]search.Hit, error)

func (f searchFunc) Search(_ context.Context, query string, k int) ([]search.Hit, error) {
	return f(query, k)
}

func hit(id, title, text string, score float64) search.Hit {
	return search.Hit{Passage: search.Passage{ID: id, Title: title, Text: text}, Score: score}
}

var found = []search.Hit{hit("7", "Emma", "A novel.\nBy Austen.", 2.5), hit("8", "", "无题", 1)}

func library(query string, k int) ([]search.Hit, error) {
	switch {
	case query == "fail":
		return nil, errors.New("the disk is gone")
	case query == "nothing":
		return nil, nil
	case len(query) > maxQueryBytes:
		return nil, errors.New("not cut")
	}
	return found[:min(k, len(found))], nil
}

func serve(f searchFunc) http.Handler { return Handler(f, 1, slog.New(slog.DiscardHandler)) }

func send(h http.Handler, method, path, body string) (int, string) {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequestWithContext(context.Background(), method, path, strings.NewReader(body)))
	return w.Code, w.Body.String()
}

func TestHandler(t *testing.T) {
	const emma = `{"contents":"\"Emma\"\nA novel.\nBy Austen.","id":"7","text":"A novel.\nBy Austen.","title":"Emma"}`
	many := func(n int) string { return `{"queries":[` + strings.Repeat(`"nothing",`, n-1) + `"nothing"]` }
	h := serve(library)
	for _, test := range []struct {
		body   string
		status int
		want   string
	}{
		{`{"queries":["a","nothing"],"topk":1,"return_scores":true}`, 200, `{"result":[[{"document":` + emma + `,"score":2.5}],[]]}`},
		{`{"queries":["a"],"topk":null,"other":1}`, 200, `{"result":[[` + emma + `]]}`},
		{`{"queries":["a"],"topk":0}`, 200, `{"result":[[` + emma + `]]}`},
		{`{"queries":["a"],"topk":2}`, 200, `"contents":"\"\"\n无题"`},
		{`{"queries":[]}`, 200, `{"result":[]}`},
		{`{"queries":["` + strings.Repeat("é", maxQueryBytes) + `"]}`, 200, emma},
		{`{"queries":["a","fail"]}`, 500, "queries[1]: the disk is gone"},
		{`{"query":"a"}`, 400, "queries: want a list"},
		{`{"queries":["a",null]}`, 400, "queries[1]: want a string"},
		{`{"queries":["a"],"topk":1.5}`, 400, "topk"},
		{`{"queries":["a"],"topk":-1}`, 400, "topk"},
		{`{"queries":["a"],"topk":1001}`, 400, "topk"},
		{`{"queries":["a"],"return_scores":"no"}`, 400, "return_scores"},
		{`{"queries":`, 400, "not JSON"},
		{many(100) + `,"topk":1000}`, 200, "result"},
		{many(101) + `,"topk":1000}`, 400, "may have 100;"},
		{many(maxQueries+1) + `}`, 400, "in parts"},
		{strings.Repeat(" ", maxRequestBytes+1), 413, "16 MiB"},
	} {
		if status, body := send(h, "POST", route, test.body); status != test.status || !strings.Contains(body, test.want) {
			t.Errorf("%.70s: got %d %.300s, want %d %s", test.body, status, body, test.status, test.want)
		}
	}
	for path, want := range map[string]int{route: 405, "/": 404, "/healthz": 200} {
		if status, _ := send(h, "GET", path, ""); status != want {
			t.Errorf("GET %s: got %d, want %d", path, status, want)
		}
	}
}

func TestRequestsWaitTheirTurnUpToALimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		h := serve(func(string, int) ([]search.Hit, error) { <-release; return nil, nil })
		ask := func(want int) {
			if status, _ := send(h, "POST", route, `{"queries":["a"]}`); status != want {
				t.Errorf("got %d, want %d", status, want)
			}
		}
		var waiting sync.WaitGroup
		for range maxWaiting {
			waiting.Go(func() { ask(200) })
		}
		synctest.Wait()
		ask(429)
		close(release)
		waiting.Wait()
		ask(200)
	})
}

func TestClient(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer open-sesame" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		serve(library).ServeHTTP(w, r)
	}))
	defer server.Close()
	ask := func(url string) ([]search.Hit, error) {
		c, err := NewClient(url, llm.Options{})
		if err != nil {
			return nil, err
		}
		defer c.Close()
		return c.Search(t.Context(), "a", 5)
	}

	t.Setenv("ASSAY_TOKEN", "open-sesame")
	t.Setenv(tokenVariable, "")
	for _, url := range []string{server.URL, strings.Replace(server.URL, "//", "//me:secret@", 1)} {
		if _, err := ask(url); err == nil || !strings.Contains(err.Error(), tokenVariable) || strings.Contains(err.Error(), "secret") {
			t.Errorf("without its token: %v", err)
		}
	}
	t.Setenv(tokenVariable, "open-sesame")
	for _, url := range []string{server.URL, server.URL + "/", server.URL + route} {
		if hits, err := ask(url); !reflect.DeepEqual(hits, found) {
			t.Errorf("%s: got %v, %v", url, hits, err)
		}
	}
}

func read(text string) ([]search.Hit, error) {
	response, err := jsonx.Parse(text)
	if err != nil {
		return nil, err
	}
	return readHits(response)
}

func TestOtherServicesReplies(t *testing.T) {
	for _, test := range []struct{ why, items, want string }{
		{"Search-R1's corpus", `{"document":{"id":"3","contents":"\"Emma\"\nA novel."},"score":0.8}`, `[{{3 Emma A novel.} 0.8}]`},
		{"a number for an id, and a bare title", `{"document":{"id":21015323,"contents":"Emma\nA novel."},"score":2}`, `[{{21015323 Emma A novel.} 2}]`},
		{"one line is no title", `{"document":{"id":"3","contents":"A novel."},"score":2}`, `[{{3  A novel.} 2}]`},
		{"a title of its own", `{"document":{"id":"3","title":"Emma","contents":"A\nnovel."},"score":2}`, "[{{3 Emma A\nnovel.} 2}]"},
		{"no scores", `{"id":"a","text":"x"},{"id":"b","text":"y"}`, `[{{a  x} 1} {{b  y} 0.5}]`},
		{"distances", `{"document":{"id":"a","text":"x"},"score":3},{"document":{"id":"b","text":"y"},"score":4}`, `[{{a  x} 1} {{b  y} 0.5}]`},
		{"a repeat", `{"document":{"id":"a","text":"x"},"score":3},{"document":{"id":"a","text":"x"},"score":3}`, `[{{a  x} 3}]`},
		{"nothing", ``, `[]`},
	} {
		if hits, err := read(`{"result":[[` + test.items + `]]}`); err != nil || fmt.Sprint(hits) != test.want {
			t.Errorf("%s: got %v, %v", test.why, hits, err)
		}
	}
	if hits, _ := read(`{"result":[["x","y",{"contents":"x"}]]}`); len(hits) != 2 || hits[0].ID == "" {
		t.Errorf("passages without ids should get them from their words: %v", hits)
	}
	for _, bad := range []string{`{}`, `[[]]`, `{"result":[]}`, `{"result":[[],[]]}`, `{"result":[null]}`, `{"result":[[{"document":{"id":"a"}}]]}`} {
		if hits, err := read(bad); err == nil {
			t.Errorf("%s gave %v", bad, hits)
		}
	}
}

func FuzzWire(f *testing.F) {
	f.Add(`{"queries":["a"],"topk":3,"return_scores":true}`)
	f.Add(`{"result":[[{"document":{"id":1,"contents":"\"\nb"},"score":1}]]}`)
	f.Fuzz(func(t *testing.T, body string) {
		if q, err := readRequest(body, 3); err == nil && (q.topK < 1 || q.topK*len(q.queries) > maxHits) {
			t.Errorf("accepted %+v", q)
		}
		hits, _ := read(body)
		for i, h := range hits {
			if h.ID == "" || i > 0 && h.Score > hits[i-1].Score {
				t.Errorf("got %v", hits)
			}
		}
	})
}
