package llm_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/mock"
)

type memoryCache struct{ sync.Map }

func (c *memoryCache) Get(_ context.Context, key [32]byte) ([]byte, bool, error) {
	v, ok := c.Load(key)
	reply, _ := v.([]byte)
	return reply, ok, nil
}

func (c *memoryCache) Put(_ context.Context, key [32]byte, reply []byte) error {
	c.Store(key, reply)
	return nil
}

// connect returns a model with these further keys.
func connect(t *testing.T, server http.RoundTripper, keys string, cache llm.Cache) *llm.Model {
	t.Helper()
	if !strings.Contains(keys, "url:") {
		keys += "\nurl: http://mock/v1"
	}
	return judgetest.Model(t, "judge", "model: m\n"+keys, llm.Options{Transport: server, Cache: cache})
}

func request(text string) llm.Request {
	return llm.Request{
		Messages: []llm.Message{{Role: "user", Text: []string{text}}}, MaxTokens: 100,
		Schema: llm.Object(llm.Field("why", llm.Text("the reason")), llm.Field("answer", llm.Enum("yes", "no"))),
	}
}

// echo is a script whose right reply is the first line of the prompt.
func echo(r *mock.Request) mock.Reply {
	line, _, _ := strings.Cut(r.Prompt(), "\n")
	return mock.Reply{Content: "{" + line + "}"}
}

func ask(ctx context.Context, m *llm.Model, r llm.Request) (string, error) {
	return llm.Ask(ctx, m, r, func(reply *llm.Reply) (string, error) {
		if !strings.HasPrefix(reply.Text, "{") || !strings.HasSuffix(reply.Text, "}") {
			return "", errors.New("it has no braces")
		}
		return reply.Text, nil
	})
}

// askMany makes n distinct calls at once, checks each reply, and returns the errors.
func askMany(t *testing.T, m *llm.Model, n int) (failed []error) {
	t.Helper()
	var calls sync.WaitGroup
	var mu sync.Mutex
	for i := range n {
		calls.Go(func() {
			got, err := ask(t.Context(), m, request(fmt.Sprint(i)))
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				failed = append(failed, err)
			} else if got != fmt.Sprintf("{%d}", i) {
				t.Errorf("call %d got %q", i, got)
			}
		})
	}
	calls.Wait()
	return failed
}

func aSecond(*mock.Request) time.Duration { return time.Second }

// onFakeClock makes a test's waits take no real time.
func onFakeClock(test func(*testing.T)) func(*testing.T) {
	return func(t *testing.T) {
		t.Helper()
		synctest.Test(t, test)
	}
}

// outcome spells an error as "cause: …" for a failure, or "stop: …".
func outcome(err error) string {
	if _, ok := errors.AsType[*llm.Failure](err); ok || err == nil {
		return fmt.Sprint(err)
	}
	return "stop: " + err.Error()
}

func TestOneBadInput(t *testing.T) {
	for name, tt := range map[string]struct {
		reply    mock.Reply
		want     string
		requests int
	}{
		"prose":           {mock.Reply{Fault: mock.Prose}, "unusable reply: it has no braces", 4},
		"cut off":         {mock.Reply{Content: "{}{}", Fault: mock.CutOff}, "reply cut off", 4},
		"endless thought": {mock.Reply{Content: "{}", Fault: mock.OnlyThinking}, "unusable reply: its thinking never ends", 4},
		"aborted":         {mock.Reply{Content: "{}", Fault: mock.Aborted}, `server error: generation ended with "abort"`, 8},
		"500":             {mock.Reply{Fault: mock.ServerError}, "server error: 500: something broke", 8},
		"hang":            {mock.Reply{Fault: mock.Hang}, "timeout: no reply within 2m0s", 2},
		"refusal":         {mock.Reply{Fault: mock.Refusal}, "model refused", 1},
		"400":             {mock.Reply{Status: 400, Content: `{"object": "error", "message": "bad image"}`}, "request rejected: 400: bad image", 2}, // once more, without the unproven schema
		"unprocessable":   {mock.Reply{Status: 415}, "request rejected: 415", 1},
		"too long":        {mock.Reply{Status: 400, Content: `{"error": {"code": 400, "type": "exceed_context_size_error"}}`}, "prompt too long", 1},
		"no retry":        {mock.Reply{Status: 500, Header: map[string]string{"X-Should-Retry": "false"}}, "request rejected", 1},
		"no projector":    {mock.Reply{Status: 500, Content: `{"error": "image input is not supported"}`}, "request rejected", 1},
		"no quota":        {mock.Reply{Fault: mock.NoQuota}, "stop: model judge: http://mock/v1 answered 429: the account has no credit", 1},
		"unknown model":   {mock.Reply{Status: 404}, "stop: ", 1},
		"redirect":        {mock.Reply{Status: 307, Header: map[string]string{"Location": "/elsewhere"}}, "stop: ", 1},
		"a day's wait":    {mock.Reply{Status: 429, Header: map[string]string{"Retry-After": "86400"}}, "stop: ", 1},
	} {
		t.Run(name, onFakeClock(func(t *testing.T) {
			requests, cache := 0, new(memoryCache)
			m := connect(t, &mock.Server{Script: func(r *mock.Request) mock.Reply {
				if r.Prompt() == "ping" {
					return mock.Reply{}
				}
				requests++
				return tt.reply
			}}, "", cache)
			if _, err := ask(t.Context(), m, request("x")); !strings.HasPrefix(outcome(err), tt.want) || requests != tt.requests {
				t.Errorf("after %d requests: %s", requests, outcome(err))
			}
			for range cache.Range {
				t.Error("a failure was cached")
			}
		}))
	}
}

func TestAskingAgainChangesTheRequest(t *testing.T) {
	server := &mock.Server{Record: true, Script: func(r *mock.Request) mock.Reply {
		if strings.Contains(string(r.Body), "maxLength") {
			return echo(r)
		}
		return mock.Reply{Fault: mock.CutOff}
	}}
	m := connect(t, server, "", new(memoryCache))
	for range 2 {
		if _, err := ask(t.Context(), m, request("x")); err != nil {
			t.Fatal(err)
		}
	}
	var got []string
	for _, r := range server.Requests() {
		got = append(got, fmt.Sprint(r.Fields["max_tokens"], " ", r.Fields["temperature"], " ", r.Fields["seed"], " ", strings.Contains(r.Prompt(), "ran past")))
	}
	if want := "[100 0 0 false 200 0.7 65536 true]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestQuirksAreLearntOnce(t *testing.T) {
	server := &mock.Server{Script: echo, Quirks: []mock.Quirk{mock.RefusesSchema, mock.RefusesMaxTokens, mock.RefusesTemperature, mock.ThinksInContent}}
	if failed := askMany(t, connect(t, server, "concurrency: 1", nil), 10); failed != nil || server.Stats().Requests > 10+3*10 {
		t.Errorf("%d requests, %v", server.Stats().Requests, failed)
	}
	m := connect(t, server, "", nil)
	askMany(t, m, 1)
	before := server.Stats().Requests
	if askMany(t, m, 5); server.Stats().Requests != before+5 {
		t.Errorf("%d requests for 5 calls", server.Stats().Requests-before)
	}
}

func TestARefusalCostsOnlyTheSchema(t *testing.T) {
	for _, refusal := range []string{"Constrained decoding is off.", `{"detail": [{"loc": ["body", "response_format"], "input": {"seed": 0, "temperature": 0}}]}`} {
		server := &mock.Server{Record: true, Script: func(r *mock.Request) mock.Reply {
			if r.Schema != nil {
				return mock.Reply{Status: 422, Content: refusal}
			}
			return echo(r)
		}}
		m := connect(t, server, "", nil)
		failed := append(askMany(t, m, 1), askMany(t, m, 1)...)
		if sent := server.Requests(); failed != nil || len(sent) != 3 || sent[2].Fields["temperature"] == nil {
			t.Errorf("%s: %d requests, %v", refusal, len(sent), failed)
		}
	}
}

func TestADiscoveredNameIsInTheKey(t *testing.T) {
	name, chat, cache := "", &mock.Server{Script: echo}, new(memoryCache)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			fmt.Fprint(w, name)
		} else {
			chat.ServeHTTP(w, r)
		}
	}))
	defer server.Close()
	for i, listing := range []string{`{"data": [{"id": "a"}]}`, `{"data": [{"id": "b"}]}`, "the server is off"} {
		name = listing
		_, err := ask(t.Context(), judgetest.Model(t, "judge", "url: "+server.URL, llm.Options{Cache: cache}), request("x"))
		if want := min(i+1, 2); err != nil || chat.Stats().Requests != want {
			t.Errorf("%s: %d requests, %v", listing, chat.Stats().Requests, err)
		}
	}
}

func TestRequestAndReplyFields(t *testing.T) {
	calls := []assay.ToolCall{{ID: "c1", Name: "look", Arguments: `{"q":"x"}`}}
	server := &mock.Server{Record: true, Script: func(*mock.Request) mock.Reply { return mock.Reply{Content: "<think>hm</think> ok", ToolCalls: calls} }}
	r := request("see")
	r.Messages[0].Images = []string{"data:,"}
	r.Messages = append(r.Messages, llm.Message{Role: "assistant", ToolCalls: calls}, llm.Message{Role: "tool", ToolCallID: "c1", Text: []string{"a", `"b`}})
	r.Tools = []llm.Tool{{Name: "look", Parameters: llm.Object(llm.Field("q", llm.Text("")))}}
	reply, err := llm.Ask(t.Context(), connect(t, server, "body: {top_p: null, temperature: 0.3, top_k: 5}", nil), r, func(r *llm.Reply) (*llm.Reply, error) { return r, nil })
	if err != nil || !reflect.DeepEqual(reply, &llm.Reply{Text: "ok", Reasoning: "hm", ToolCalls: calls}) {
		t.Fatalf("got %+v, %v", reply, err)
	}
	sent := server.Requests()[0]
	for _, want := range []string{
		`"tool_call_id":"c1"`, `"content":"a\"b"`, `"temperature":0.3`, `"top_k":5`, `"function":{"name":"look"`,
		`"properties":{"why":{"type":"string"},"answer":{"type":"string","enum":["yes","no"]}},"required":["why","answer"],"additionalProperties":false`,
	} {
		if !strings.Contains(string(sent.Body), want) {
			t.Errorf("no %s in %s", want, sent.Body)
		}
	}
	if sent.Images != 1 || strings.Contains(string(sent.Body), "top_p") {
		t.Errorf("sent %s", sent.Body)
	}
}

func TestASilentlyCutPromptIsNoVerdict(t *testing.T) {
	m := connect(t, &mock.Server{Script: echo, Context: 2048, Quirks: []mock.Quirk{mock.CutsPrompts}}, "", nil)
	if _, err := ask(t.Context(), m, request("x\n"+strings.Repeat("some words ", 3000))); !strings.HasPrefix(outcome(err), "prompt too long: the server read only 2048") {
		t.Errorf("got %v", err)
	}
	// A real tokenizer makes few tokens of padding, which must not pass for a cut.
	if _, err := ask(t.Context(), m, request("x\n"+strings.Repeat("-", 30000))); err != nil {
		t.Errorf("padding: %v", err)
	}
}

func TestUnderLoad(t *testing.T) {
	t.Run("mixed faults lose nothing", onFakeClock(func(t *testing.T) {
		m := connect(t, &mock.Server{Script: echo, FaultRate: 0.2, Latency: aSecond}, "", nil)
		if failed := askMany(t, m, 2000); len(failed) > 1 || m.Usage().Faults < 400 {
			t.Errorf("%v, %+v", failed, m.Usage())
		}
	}))
	t.Run("concurrency adapts to 429", onFakeClock(func(t *testing.T) {
		server := &mock.Server{Script: echo, Slots: 16, Reject: true, Latency: aSecond}
		failed := askMany(t, connect(t, server, "concurrency: 64", nil), 1600)
		if stats := server.Stats(); failed != nil || stats.Rejected > 160 || stats.Last.Sub(stats.First) > 115*time.Second {
			t.Errorf("%v, %+v", failed, stats)
		}
	}))
	t.Run("the ceiling is reached and kept", onFakeClock(func(t *testing.T) {
		server := &mock.Server{Script: echo, Latency: aSecond}
		if askMany(t, connect(t, server, "concurrency: 50", nil), 200); server.Stats().Peak != 50 {
			t.Errorf("%+v", server.Stats())
		}
	}))
	t.Run("a hang costs one timeout", onFakeClock(func(t *testing.T) {
		var hung atomic.Bool
		start := time.Now()
		failed := askMany(t, connect(t, &mock.Server{Script: func(r *mock.Request) mock.Reply {
			if r.Prompt() == "3" && !hung.Swap(true) {
				return mock.Reply{Fault: mock.Hang}
			}
			return echo(r)
		}}, "timeout: 10s", nil), 10)
		if elapsed := time.Since(start); failed != nil || elapsed > 11*time.Second {
			t.Errorf("%v after %v", failed, elapsed)
		}
	}))
	t.Run("Retry-After is obeyed", onFakeClock(func(t *testing.T) {
		start := time.Now()
		server := &mock.Server{Script: func(r *mock.Request) mock.Reply {
			if time.Since(start) < 20*time.Second {
				return mock.Reply{Status: 429, Header: map[string]string{"Retry-After": "20"}}
			}
			return echo(r)
		}}
		if failed := askMany(t, connect(t, server, "", nil), 100); failed != nil || server.Stats().Requests > 110 || time.Since(start) > 21*time.Second {
			t.Errorf("%v, %+v", failed, server.Stats())
		}
	}))
	for _, fault := range []mock.Fault{mock.Dropped, mock.ServerError, mock.RateLimited, mock.Hang} {
		for outage, lost := range map[time.Duration]bool{30 * time.Second: false, time.Hour: true} {
			t.Run(fmt.Sprint(fault, " for ", outage), onFakeClock(func(t *testing.T) {
				start := time.Now().Add(3 * time.Second)
				failed := askMany(t, connect(t, &mock.Server{Latency: aSecond, Script: func(r *mock.Request) mock.Reply {
					if since := time.Since(start); 0 < since && since < outage {
						return mock.Reply{Fault: fault}
					}
					return echo(r)
				}}, "timeout: 5s", nil), 300)
				if (failed != nil) != lost || !lost && time.Since(start) > outage+30*time.Second {
					t.Fatalf("after %v: %.200v", time.Since(start), errors.Join(failed...))
				}
				for _, err := range failed {
					if !strings.Contains(outcome(err), "stop: model judge: http://mock/v1 has not answered") {
						t.Fatal(outcome(err))
					}
				}
			}))
		}
	}
}

// hosts sends each request to the server for its host.
type hosts map[string]*mock.Server

func (h hosts) RoundTrip(r *http.Request) (*http.Response, error) { return h[r.URL.Host].RoundTrip(r) }

func TestFailover(t *testing.T) {
	for name, broken := range map[string]mock.Reply{"dropped": {Fault: mock.Dropped}, "loading": {Status: 503}} {
		t.Run(name, onFakeClock(func(t *testing.T) {
			servers := hosts{"a": {Script: func(*mock.Request) mock.Reply { return broken }}, "b": {Script: echo, Latency: aSecond}, "c": {Script: echo, Latency: aSecond}}
			start := time.Now()
			failed := askMany(t, connect(t, servers, "url: ['http://a', 'http://b', 'http://c']", nil), 600)
			a, b, c := servers["a"].Stats().Requests, servers["b"].Stats().Requests, servers["c"].Stats().Requests
			if failed != nil || a > 60 || min(b, c) < 250 || time.Since(start) > 25*time.Second {
				t.Errorf("%d, %d and %d requests in %v; %v", a, b, c, time.Since(start), failed)
			}
		}))
	}
}

func TestWhatStopsARun(t *testing.T) {
	for name, tt := range map[string]struct {
		server     *mock.Server
		keys, want string
		requests   int
	}{
		"a dead server": {&mock.Server{FaultRate: 1, Faults: []mock.Fault{mock.Dropped}}, "", "does not answer", 0},
		"failures":      {&mock.Server{FaultRate: 1, Faults: []mock.Fault{mock.Refusal}}, "", "over max_failure_rate", 0},
		"calls":         {&mock.Server{Script: echo}, "budget: {calls: 7}", "the budget of 7 calls is spent", 7},
		"tokens":        {&mock.Server{Script: echo}, "concurrency: 1\nbudget: {tokens: 10}", "the budget of 10 tokens", 5},
		"cost":          {&mock.Server{Script: echo}, "concurrency: 1\nbudget: {cost: 9}\nprice: {input: 1e6, output: 2e6}", "the budget for cost", 3},
	} {
		t.Run(name, onFakeClock(func(t *testing.T) {
			start := time.Now()
			err := errors.Join(askMany(t, connect(t, tt.server, tt.keys, nil), 50)...)
			if n := tt.server.Stats().Requests; !strings.Contains(fmt.Sprint(err), tt.want) || n != cmp.Or(tt.requests, n) || time.Since(start) > 10*time.Second {
				t.Errorf("%d requests in %v: %.200v", n, time.Since(start), err)
			}
		}))
	}
}

func TestCacheKey(t *testing.T) {
	server, cache := &mock.Server{Script: echo}, new(memoryCache)
	for _, tt := range []struct {
		keys   string
		sample int
		step   int64
		paid   bool
	}{
		{"", 0, 1, true}, {"", 0, 2, false}, {"timeout: 1s\nconcurrency: 3", 0, 1, false},
		{"", 1, 1, true}, {"body: {seed: 7}", 0, 1, true}, {"body: {seed: 7}", 1, 1, true},
		{"url: http://other/v1", 0, 1, true}, {"body: {top_k: 1}", 0, 1, true}, {"cache: off", 0, 1, true},
		{"revision: a", 0, 1, true}, {"revision: a\nurl: http://moved/v1", 0, 1, false}, {"revision: b", 0, 1, true},
		{"cache: step", 0, 1, true}, {"cache: step", 0, 1, false}, {"cache: step", 0, 2, true},
	} {
		before, r := server.Stats().Requests, request("x")
		r.Sample = tt.sample
		_, err := ask(llm.WithScope(t.Context(), llm.Scope{Run: "r", Step: &tt.step}), connect(t, server, tt.keys, cache), r)
		if paid := server.Stats().Requests > before; err != nil || paid != tt.paid {
			t.Errorf("%+v: paid = %v, %v", tt, paid, err)
		}
	}
}

// If this key changed, every user's store would lose the replies that were paid for.
func TestCacheKeysStayAsReleased(t *testing.T) {
	cache := new(memoryCache)
	if _, err := ask(t.Context(), connect(t, &mock.Server{Script: echo}, "", cache), request("x")); err != nil {
		t.Fatal(err)
	}
	var keys []string
	for key := range cache.Range {
		keys = append(keys, fmt.Sprintf("%x", key))
	}
	if want := "84d07de99ac44bf5baa8c6761d0444f0ef06505c83e8161a488fafe33177751c"; strings.Join(keys, " ") != want {
		t.Errorf("the keys are %v, want %s", keys, want)
	}
}

func TestThePolicyIsCachedByStepUnlessTold(t *testing.T) {
	for keys, want := range map[string]int{"": 2, "cache: always": 1} {
		server := &mock.Server{Script: echo}
		m := connect(t, server, keys, new(memoryCache))
		for _, step := range []int64{1, 1, 2} {
			if _, err := ask(llm.AsPolicy(llm.WithScope(t.Context(), llm.Scope{Step: &step})), m, request("x")); err != nil {
				t.Fatal(err)
			}
		}
		if got := server.Stats().Requests; got != want {
			t.Errorf("%q: %d requests, want %d", keys, got, want)
		}
	}
}

func TestIdenticalCallsInFlightAreMadeOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &mock.Server{Script: echo, Latency: aSecond}
		m := connect(t, server, "", nil)
		// The first caller leaves, which must not fail the others.
		leaving, leave := context.WithTimeout(t.Context(), time.Second/2)
		defer leave()
		var calls sync.WaitGroup
		calls.Go(func() { _, _ = ask(leaving, m, request("x")) })
		synctest.Wait()
		for range 20 {
			calls.Go(func() {
				if got, err := ask(t.Context(), m, request("x")); got != "{x}" {
					t.Errorf("got %q, %v", got, err)
				}
			})
		}
		calls.Wait()
		if u := m.Usage(); server.Stats().Requests != 2 || u.Calls != 1 || u.Reused != 19 {
			t.Errorf("%d requests, %+v", server.Stats().Requests, u)
		}
	})
}

func TestARefusedKeyIsNotRepeated(t *testing.T) {
	server := httptest.NewServer(&mock.Server{Key: "right"})
	defer server.Close()
	t.Setenv("JUDGE_KEY", "sk-wrong-and-secret")
	_, err := ask(t.Context(), judgetest.Model(t, "judge", "api_key_env: JUDGE_KEY\nurl: "+server.URL, llm.Options{}), request("x"))
	if got := outcome(err); !strings.Contains(got, "401: Incorrect API key provided: [key]") {
		t.Errorf("got %s", got)
	}
	t.Setenv("JUDGE_KEY", "base64/secret")
	escaping := &mock.Server{Script: func(*mock.Request) mock.Reply { return mock.Reply{Status: 401, Content: `{"error": "base64\/secret"}`} }}
	if _, err := ask(t.Context(), connect(t, escaping, "api_key_env: JUDGE_KEY", nil), request("x")); strings.Contains(outcome(err), "secret") {
		t.Errorf("got %v", err)
	}
}

func TestProbe(t *testing.T) {
	for want, server := range map[string]*mock.Server{
		"":                        {Context: 8192},
		"schema? ":                {Quirks: []mock.Quirk{mock.IgnoresSchema}},
		"context? schema? ":       {Context: 2048, Quirks: []mock.Quirk{mock.RefusesSchema}},
		"log-probabilities? ":     {Quirks: []mock.Quirk{mock.NoLogprobs}},
		"long prompts! ":          {Context: 4096, Quirks: []mock.Quirk{mock.CutsPrompts}},
		"reachable! unreachable ": {Key: "another"},
	} {
		got := ""
		reachable := connect(t, server, "", nil).Probe(t.Context(), func(f llm.Finding) {
			if f.Fatal {
				got += f.Name + "! "
			} else if f.Doubtful {
				got += f.Name + "? "
			}
		})
		if !reachable {
			got += "unreachable "
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
