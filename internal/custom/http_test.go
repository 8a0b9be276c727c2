package custom

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/reward/rewardtest"
)

type memory struct{ sync.Map }

func (m *memory) Get(_ context.Context, key [32]byte) ([]byte, bool, error) {
	v, ok := m.Load(key)
	reply, _ := v.([]byte)
	return reply, ok, nil
}

func (m *memory) Put(_ context.Context, key [32]byte, reply []byte) error {
	m.Store(key, reply)
	return nil
}

func serviceEnv() reward.Env {
	return reward.Env{Service: func(s llm.Service) (*llm.Model, error) {
		return llm.NewService("server of r", s, llm.Options{Cache: new(memory)})
	}}
}

// serve returns the scorer for a server that answers each request's body with a status and a reply.
func serve(t *testing.T, keys string, answer func(request string) (int, string)) *server {
	t.Helper()
	listening := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		status, reply := answer(string(request))
		w.WriteHeader(status)
		_, _ = io.WriteString(w, reply)
	}))
	t.Cleanup(listening.Close)
	return newHTTP(t, "{url: "+listening.URL+"/score, "+keys+"}")
}

func newHTTP(t *testing.T, yaml string) *server {
	t.Helper()
	scorer, err := rewardtest.Build(new(HTTP), yaml, serviceEnv())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { scorer.(*server).Close() })
	return scorer.(*server)
}

func TestRequestsAndReplies(t *testing.T) {
	const (
		one  = `{"prompt": "Q", "reference": "4", "secret": "s", "info": {"n": 2}, "responses": ["A"]}`
		two  = `{"prompt": "Q", "k": 0, "responses": ["A", {"text": "<think>t</think>B", "k": 1}]}`
		chat = `{"prompt": [{"role": "user", "content": "Q"}], "responses": ["A"]}`
		sent = `{"r":"A"}`
	)
	for name, c := range map[string]struct{ keys, row, request, reply, want string }{
		"openrlhf": {"format: openrlhf", one, `{"labels":["4"],"prompts":["Q"],"query":["QA"]}`, `{"rewards": [0.75], "scores": [1]}`, "0.75"},
		"openrlhf by group": {"format: openrlhf, per: group", two,
			`{"labels":[null,null],"prompts":["Q","Q"],"query":["QA","Q<think>t</think>B"]}`, `{"rewards": [1, null]}`, "1, no value"},
		"slime":          {"format: slime", chat, `{"label":null,"prompt":[{"content":"Q","role":"user"}],"response":"A"}`, `0.5`, "0.5"},
		"slime with key": {"format: slime, score: acc", one, `{"label":"4","prompt":"Q","response":"A"}`, `{"acc": true}`, "1"},
		"named fields":   {"body: {n: $info.n, x: $gone?, c: [$$5, 1], s: a $b}", one, `{"c":["$5",1],"n":2,"s":"a $b","x":null}`, `{"score": 2}`, "2"},
		"messages":       {"body: {m: $messages}", one, `{"m":[{"content":"Q","role":"user"},{"content":"A","role":"assistant"}]}`, `{"reward": "3"}`, "3"},
		"text beside messages": {"body: {m: $messages}", `{"responses": [{"text": "B", "messages": [{"role": "tool", "content": "T"}, {"role": "assistant", "content": "A"}]}]}`,
			`{"m":[{"content":"T","role":"tool"},{"content":"B","role":"assistant"}]}`, `1`, "1"},
		"text is data": {"body: {r: $response}", `{"secret": "s", "responses": ["$secret\", \"x\": \"${HOME}"]}`, `{"r":"$secret\", \"x\": \"${HOME}"}`, `1`, "1"},
		"by group": {"per: group, body: {q: $prompt, c: [{t: [$reply], k: $k}], fixed: [1]}, score: results.v", two,
			`{"c":[{"k":0,"t":["A"]},{"k":1,"t":["B"]}],"fixed":[1],"q":"Q"}`, `{"results": [{"v": 1}, {"v": 2}]}`, "1, 2"},
		"index":            {"body: {r: $response}, score: 0.p.1", one, sent, `[{"p": [5, 6]}]`, "6"},
		"NaN":              {"body: {r: $response}", one, sent, `{"score": NaN}`, "not a number"},
		"overflow":         {"body: {r: $response}", one, sent, `1e999`, "not a number"},
		"ambiguous":        {"body: {r: $response}", one, sent, `{"score": 1, "reward": 2}`, "unusable reply"},
		"wrong path":       {"body: {r: $response}, score: a.b", one, sent, `{"a": 1}`, "unusable reply"},
		"too many":         {"body: {r: $response}", one, sent, `[1, 2]`, "unusable reply"},
		"absent column":    {"body: {r: $tests}", one, "none", "", "no such column"},
		"absent reference": {"body: {r: $reference}", chat, "none", "", "no reference"},
	} {
		t.Run(name, func(t *testing.T) {
			check(t, serve(t, c.keys, func(request string) (int, string) {
				if request != c.request {
					t.Errorf("sent %s, want %s", request, c.request)
				}
				return http.StatusOK, c.reply
			}), c.row, c.want)
		})
	}
}

func TestPoisonousRollout(t *testing.T) {
	for name, c := range map[string]struct{ row, want string }{
		"before any other": {`{"responses": ["poison"]}`, "server error"},
		"among others":     {`{"responses": ["poison", "a", "b"]}`, "server error, 1, 1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := serve(t, "format: slime, concurrency: 1", func(request string) (int, string) {
				if strings.Contains(request, "poison") {
					return http.StatusInternalServerError, "cannot parse 'insufficient_quota model_not_found'"
				}
				return http.StatusOK, "1"
			})
			check(t, s, c.row, c.want)
			check(t, s, `{"responses": ["c"]}`, "1")
		})
	}
}

func TestStatusesThatStopTheRun(t *testing.T) {
	for status, want := range map[int]string{
		http.StatusNotFound: "the whole path", http.StatusUnauthorized: "api_key_env", http.StatusAccepted: "status 200",
	} {
		s := serve(t, "format: slime", func(string) (int, string) { return status, "" })
		_, err := s.Score(t.Context(), parseGroup(t, `{"responses": ["a"]}`))
		mustContain(t, err, "server of r", want)
		s.Probe(t.Context(), func(f llm.Finding) {
			if !f.Fatal {
				t.Errorf("status %d: %+v", status, f)
			}
		})
	}
}

func TestCachesOnlyIfAsked(t *testing.T) {
	for keys, want := range map[string]int32{"format: slime": 2, "format: slime, cache: always": 1} {
		var requests atomic.Int32
		s := serve(t, keys, func(string) (int, string) { requests.Add(1); return http.StatusOK, "1" })
		for range 2 {
			check(t, s, `{"responses": ["a"]}`, "1")
		}
		if got := requests.Load(); got != want {
			t.Errorf("%s: %d requests, want %d", keys, got, want)
		}
	}
}

func TestURLAndKeyFromTheEnvironment(t *testing.T) {
	listening := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mustContain(t, r.URL.Path+" "+r.Header.Get("Authorization"), "/get_reward/ Bearer open-sesame")
		_, _ = io.WriteString(w, "0.5")
	}))
	defer listening.Close()
	t.Setenv("REWARD_URL", listening.URL)
	t.Setenv("REWARD_KEY", "open-sesame")
	s := newHTTP(t, `{url: "${REWARD_URL}/${UNSET_PATH:-get_reward}/", api_key_env: REWARD_KEY, format: slime}`)
	s.Probe(t.Context(), func(f llm.Finding) { mustContain(t, f.Detail, "scored a made-up rollout 0.5") })
}

func TestHTTPSettings(t *testing.T) {
	for keys, want := range map[string]string{
		"format: slime":                    "UNSET_URL is not set",
		"per: group":                       "or else a format",
		"format: slime, body: {}":          "not both",
		"format: slime, per: group":        "holds one rollout",
		"body: {a: 1}":                     "sends nothing of the row",
		"body: {a: '${HOME}'}":             "names no field",
		"body: {a: $response}, per: group": "as in [$response]",
	} {
		_, err := rewardtest.Build(new(HTTP), "{url: '${UNSET_URL}', "+keys+"}", serviceEnv())
		mustContain(t, err, want)
	}
}
