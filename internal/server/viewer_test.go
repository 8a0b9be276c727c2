package server

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestViewerIsBehindTheToken(t *testing.T) {
	for _, noInputs := range []bool{false, true} {
		r := start(t, "rewards: {correct: {type: math}}", options{adjust: func(c *Config) { c.Token, c.NoInputs = "secret", noInputs }})
		r.do(200, "POST /v1/score", `{"groups": [{"reference": "4", "responses": ["surely 4", "5"]}]}`, "Authorization", "Bearer secret")
		get := func(path, password string) (status int, challenge, body string) {
			request, w := httptest.NewRequest(http.MethodGet, "http://localhost"+path, nil), httptest.NewRecorder()
			request.SetBasicAuth("anyone", password)
			r.ServeHTTP(w, request)
			data, _ := io.ReadAll(w.Body)
			return w.Code, w.Header().Get("WWW-Authenticate"), string(data)
		}
		for _, path := range []string{"/", "/runs/1", "/runs/1/groups", "/runs/1/groups/0?text=0", "/reports/1"} {
			if status, challenge, _ := get(path, "wrong"); status != 401 || !strings.HasPrefix(challenge, "Basic ") {
				t.Errorf("%s without the token: %d, %q", path, status, challenge)
			}
		}
		if _, challenge, _ := get("/metrics", ""); !strings.HasPrefix(challenge, "Bearer ") {
			t.Errorf("a route that is no page has the challenge %q", challenge)
		}
		if status, _, body := get("/runs/1/groups/0", "secret"); status != 200 || strings.Contains(body, "surely 4") == noInputs {
			t.Errorf("with NoInputs %v: %d, %s", noInputs, status, body)
		}
	}
}
