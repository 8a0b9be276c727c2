package server

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/reward"
)

const (
	mathRecipe = "rewards: {correct: {type: math}}"
	oneGroup   = `{"groups": [{"reference": "4", "responses": ["4", "5"]}]}`
)

func ones(g *assay.Group) []assay.Score {
	return slices.Repeat([]assay.Score{reward.Verdict(true, nil)}, len(g.Rollouts))
}

func TestScoreAndAdvantagesAreTheLibrarys(t *testing.T) {
	r := start(t, `
rewards:
  short: {type: length, shape: budget, max: 50, gate: true}
  correct: {type: math}
  concise: {type: length, max: 50, weight: 0.5, when: 'kind == "a"'}
  rm: {type: given, field: other}
advantage: {estimator: gd2po_snr}`, options{})
	var rows []string
	for i := range 6 {
		var responses []string
		for j := range 4 {
			responses = append(responses, fmt.Sprintf(`{"text": "%d", "tokens": %d, "rewards": {"other": %s}}`, (i+j)%3, 7+(i*j*11)%53, []string{"0.1", "0.7", "null"}[i*j%3]))
		}
		rows = append(rows, fmt.Sprintf(`{"id": "g%d", "kind": %q, "reference": "1", "responses": [%s]}`, i, string("ab"[i%2]), strings.Join(responses, ",")))
	}
	list := "[" + strings.Join(rows, ",") + "]"
	var groups []*assay.Group
	if err := json.Unmarshal([]byte(list), &groups); err != nil {
		t.Fatal(err)
	}
	direct, _ := r.Engine.Score(t.Context(), groups)
	var want []assay.Result
	if text, _ := json.Marshal(direct); json.Unmarshal(text, &want) != nil {
		t.Fatal(string(text))
	}
	scored := r.results("/v1/score", `{"groups": `+list+`}`)
	if !reflect.DeepEqual(scored, want) {
		t.Errorf("served %+v\nwant %+v", scored, want)
	}

	// Only the values and the lengths go back.
	var bare []any
	for i, result := range scored {
		var responses []any
		for j, o := range result.Rollouts {
			values := map[string]any{}
			for name, score := range o.Scores {
				values[name] = score.Value
			}
			responses = append(responses, map[string]any{"tokens": groups[i].Rollouts[j].Tokens, "rewards": values})
		}
		bare = append(bare, map[string]any{"responses": responses})
	}
	body, _ := json.Marshal(map[string]any{"groups": bare})
	gated := 0
	for i, result := range r.results("/v1/advantages", string(body)) {
		for j, got := range result.Rollouts {
			o := scored[i].Rollouts[j]
			if gated += len(o.FailedGate); got.Advantage != o.Advantage || got.Kept != o.Kept || len(got.Scores) != len(o.Scores) {
				t.Errorf("group %d, rollout %d: got %+v, want %+v", i, j, got, o)
			}
		}
	}
	if gated == 0 {
		t.Error("no rollout failed the gate")
	}
	r.has(r.do(200, "GET /v1/recipe", ""), `{"name":"concise","type":"length","weight":0.5,"gate":false,"groupwise":false}`, "gd2po_snr")
	r.do(200, "GET /healthz", "")
	r.do(200, "GET /readyz", "")
}

func TestBadRequests(t *testing.T) {
	r := start(t, mathRecipe, options{})
	for body, want := range map[string]string{
		"":                                 "not JSON",
		`{"groups": [}`:                    "at byte 13",
		`[]`:                               "no JSON object",
		`{}`:                               "groups: want a list",
		`{"grups": []}`:                    `did you mean \"groups\"`,
		`{"groups": [], "recipe": "x"}`:    `unknown field \"recipe\"`,
		`{"groups": [], "step": -1}`:       "step: found -1",
		`{"groups": [], "deadline": "no"}`: "deadline: want",
		`{"groups": [], "run": 1}`:         "run: want text",
		strings.Repeat("[", 100):           "--max-depth",
	} {
		r.has(r.do(400, "POST /v1/score", body), want)
	}
	huge := `{"groups": []}` + strings.Repeat(" ", 1<<20)
	r.has(r.do(413, "POST /v1/score", huge, "Chunked", "yes"), "--max-request-bytes")
	r.has(r.do(413, "POST /v1/score", `{"groups": `+many(1001, "0")+`}`), "--max-rollouts")
	r.has(r.do(413, "POST /v1/score", `{"groups": [], "x": `+many(20000, "{}")+`}`), "--max-held-bytes")
	r.do(405, "GET /v1/score", "")
	r.do(404, "POST /score", "")
	r.has(r.do(200, "POST /v1/score", `{"groups": []}`, "Chunked", "yes"), `{"groups":[]}`)

	r.has(r.do(200, "POST /v1/score", "\uFEFF"+`{"groups": [3, {"responses": []}, {"responses": `+many(65, `""`)+`}, {"responses": ["`+strings.Repeat("x", 1<<16)+`"]},
		{"reference": 1, "x": NaN, "responses": ["\ud800 1"]}]}`),
		`{"line":1,"error":"not a group`, `{"line":2,"error":"invalid field: responses`, "--max-responses", "--max-row-bytes", `{"id":"5","rollouts":[{"reward":1,`)
	r.metric("rejected_groups_total 4", `held{what="bytes"} 0`, `held{what="requests"} 0`, `held{what="rollouts"} 0`)
}

func TestAccess(t *testing.T) {
	r := start(t, mathRecipe, options{adjust: func(c *Config) { c.Token, c.Hosts = "s3cret-token", []string{"Rewards.internal"} }})
	const post, auth, bearer = "POST /v1/score", "Authorization", "Bearer s3cret-token"
	for _, wrong := range []string{"", "Bearer", "Bearer s3cret", "s3cret-token", "Basic czNjcmV0LXRva2VuOg=="} {
		r.do(401, post, oneGroup, auth, wrong)
	}
	r.do(401, "GET /metrics", "")
	r.do(200, "GET /healthz", "")
	r.do(200, post, oneGroup, auth, "bearer s3cret-token")
	r.do(200, post, oneGroup, auth, "Basic eDpzM2NyZXQtdG9rZW4=")
	for host, status := range map[string]int{"localhost:1": 200, "[::1]:1": 200, "rewards.internal": 200, "evil.example": 403, "127.0.0.1.evil.example": 403} {
		r.do(status, post, oneGroup, auth, bearer, "Host", host)
	}
	for origin, status := range map[string]int{r.url: 200, "http://evil.example": 403, "null": 403, "http://127.0.0.1:1": 403} {
		r.do(status, post, oneGroup, auth, bearer, "Origin", origin)
	}
	r.do(403, post, oneGroup, auth, bearer, "Sec-Fetch-Site", "cross-site")
	if strings.Contains(r.logs(), "s3cret") {
		t.Error(r.logs())
	}
}

const judgedRecipe = "models: {judge: {JUDGE}}\nrewards: {judged: {type: reference}, correct: {type: math}}"

func TestNoAddressReachesAModel(t *testing.T) {
	judge := &mock.Server{Record: true}
	r := start(t, judgedRecipe, options{judge: judge})
	for url, want := range map[string]string{"http://example.invalid/a.png": "image address", "file:///a.png": "image address", "data:image/png;base64,AA==": "bad image", "data:image/png;base64,iVBORw0KGgo=": "rollouts"} {
		r.has(r.do(200, "POST /v1/score", `{"groups": [{"reference": "4", "responses": ["4"], "prompt": [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "`+url+`"}}]}]}]}`), want)
	}
	for columns, want := range map[string]string{
		`"images": ["../../docs/viewer.png"]`:                                   "image address: images[0]",
		`"image": {"bytes": null, "path": "a.png"}`:                             "image address: image",
		`"documents": [{"images": [{"data": "http://example.invalid/a.png"}]}]`: "image address: documents[0].images[0]",
		`"prompt": [{"role": "user", "parts": [{"image_url": "a.png"}]}]`:       "image address: prompt[0].parts[0]",
	} {
		r.has(r.do(200, "POST /v1/score", `{"groups": [{"reference": "4", "responses": ["4"], `+columns+`}]}`), want)
	}
	if n := len(judge.Requests()); n != 1 {
		t.Errorf("%d calls", n)
	}
}

func TestAnImageThatGoesNowhereCostsNoGroup(t *testing.T) {
	r := start(t, "rewards: {correct: {type: math}}", options{})
	r.has(r.do(200, "POST /v1/score", `{"groups": [{"reference": "4", "responses": ["4"], "image": "data:image/svg+xml;utf8,<svg/>"}]}`), `"advantage"`)
}

func TestARetryIsFree(t *testing.T) {
	var runs atomic.Int32
	judge := &mock.Server{Record: true}
	r := start(t, "models: {judge: {JUDGE}}\nrewards: {judged: {type: reference}, own: {type: mine}}", options{judge: judge,
		mine: func(_ context.Context, g *assay.Group) ([]assay.Score, error) { runs.Add(1); return ones(g), nil }})
	body := `{"run": "a\"b", "step": 3, ` + oneGroup[1:]
	for _, headers := range [][]string{nil, {retryHeader, "k"}} {
		if first, again := r.do(200, "POST /v1/score", body, headers...), r.do(200, "POST /v1/score", body, headers...); first != again || !strings.Contains(first, `"step":3`) {
			t.Errorf("%s\n%s", first, again)
		}
	}
	run, err := r.Store.Run(t.Context(), `a"b`)
	if err != nil || run.Results != 2 || len(judge.Requests()) != 2 || runs.Load() != 3 {
		t.Errorf("%d results, %d calls and %d runs: %v", run.Results, len(judge.Requests()), runs.Load(), err)
	}
	r.metric("replayed_requests_total 1", `model_calls_total{model="judge",outcome="answered",reward="judged"} 2`,
		`model_calls_total{model="judge",outcome="reused",reward="judged"} 4`, `reward_seconds_count{reward="own"} 3`, `score_sum{reward="own"} 6`)
}

func TestAPolicyJudgeIsCachedWithinAStepOfARun(t *testing.T) {
	judge := &mock.Server{Record: true}
	r := start(t, strings.Replace(judgedRecipe, "JUDGE", "JUDGE, cache: step", 1), options{judge: judge})
	for _, c := range []struct {
		envelope string
		calls    int
	}{
		{`"step": 1, "run": "a",`, 2}, {`"step": 1, "run": "a",`, 2}, {`"step": 2, "run": "a",`, 4}, {`"step": 2, "run": "b",`, 6},
		{`"run": "a",`, 8}, {`"run": "a",`, 10}, {`"step": 1,`, 12}, {`"step": 1,`, 14},
	} {
		if r.do(200, "POST /v1/score", "{"+c.envelope+oneGroup[1:]); len(judge.Requests()) != c.calls {
			t.Errorf("after %s: %d calls, want %d", c.envelope, len(judge.Requests()), c.calls)
		}
	}
}

func TestADeadlineReturnsWhatIsScored(t *testing.T) {
	var slow atomic.Bool
	judge := &mock.Server{Latency: func(*mock.Request) time.Duration {
		if slow.Load() {
			return time.Hour
		}
		return 0
	}}
	r := start(t, judgedRecipe, options{judge: judge})
	r.do(200, "POST /v1/score", `{"groups": [{"reference": "4", "responses": ["4"]}]}`)
	slow.Store(true)
	// More groups than the judge has room for.
	groups := []string{`{"reference": "4", "responses": ["4", "5"]}`}
	for i := range 200 {
		groups = append(groups, fmt.Sprintf(`{"reference": "4", "responses": ["%d"]}`, 100+i))
	}
	body := `{"deadline": 2, "groups": [` + strings.Join(groups, ",") + `]}`
	results := r.results("/v1/score", body, retryHeader, "k")
	first, last := results[0].Rollouts, results[200].Rollouts[0]
	if first[0].Scores["judged"].Value == nil || first[1].Scores["judged"].Cause() != "deadline" || last.Scores["judged"].Cause() != "deadline" || last.Scores["correct"].Value == nil {
		t.Errorf("%+v\n%+v", first, last)
	}
	r.metric(`missing_scores_total{cause="deadline",reward="judged"} 201`)
	slow.Store(false)
	if again := r.results("/v1/score", body, retryHeader, "k"); again[0].Rollouts[1].Scores["judged"].Value == nil {
		t.Errorf("a retry did not mend %+v", again[0])
	}
}

func TestAJudgeThatIsGoneIsAnErrorUntilItIsBack(t *testing.T) {
	judge := &mock.Server{Key: "another"}
	r := start(t, judgedRecipe, options{judge: judge})
	r.has(r.do(500, "POST /v1/score", oneGroup), "reward judged: model judge", "401")
	r.has(r.do(200, "POST /slime?on_missing=-1", `{"response": "4", "label": "4"}`), "-1")
	judge.Key = ""
	r.do(200, "POST /v1/score", oneGroup)
}

func TestASpentBudgetTakesTheServerOutOfService(t *testing.T) {
	r := start(t, strings.Replace(judgedRecipe, "JUDGE", "JUDGE, budget: {calls: 2}", 1), options{judge: &mock.Server{}})
	r.do(200, "GET /readyz", "")
	r.do(200, "POST /v1/score", oneGroup)
	r.has(r.do(503, "GET /readyz", ""), "budget is spent")
	r.has(r.do(503, "POST /v1/score", strings.Replace(oneGroup, "5", "6", 1)), "the budget of 2 calls is spent")
	r.has(r.do(200, "POST /slime?on_missing=-1", `{"response": "7", "label": "4"}`), "-1")
	r.do(200, "POST /v1/score", oneGroup) // What is cached costs nothing.
	r.do(200, "GET /healthz", "")
}

func TestRecipeNamesAGivenRewardsField(t *testing.T) {
	r := start(t, "rewards: {a: {type: given, field: rm}, b: {type: given}}", options{})
	r.has(r.do(200, "GET /v1/recipe", ""), `"gate":false,"field":"rm"`, `{"name":"b","type":"given","weight":1,"gate":false,"groupwise"`)
}

func TestAScoreThatLacksACallAtTheDeadlineIsMissing(t *testing.T) {
	for _, judged := range []string{"{type: reference, votes: 2}", "{type: pairwise}"} {
		var calls atomic.Int32
		judge := &mock.Server{Latency: func(*mock.Request) time.Duration { return time.Duration(calls.Add(1)%2) * time.Hour }}
		r := start(t, "models: {judge: {JUDGE}}\nrewards: {a: "+judged+"}", options{judge: judge})
		responses := map[bool]string{true: `"4"`, false: `"4", "5"`}[strings.Contains(judged, "votes")]
		for _, o := range r.results("/v1/score", `{"deadline": 0.5, "groups": [{"reference": "4", "responses": [`+responses+`]}]}`)[0].Rollouts {
			if o.Scores["a"].Cause() != "deadline" {
				t.Errorf("%s: %+v", judged, o.Scores["a"])
			}
		}
	}
}

func TestABatchGetsItsTurnAmongSingleRollouts(t *testing.T) {
	judge := &mock.Server{Latency: func(*mock.Request) time.Duration { return 5 * time.Millisecond }}
	r := start(t, strings.Replace(judgedRecipe, "JUDGE", "JUDGE, concurrency: 1", 1), options{judge: judge})
	var done atomic.Bool
	var n atomic.Int32
	var others sync.WaitGroup
	for range 40 {
		others.Go(func() {
			for !done.Load() {
				r.do(200, "POST /slime", fmt.Sprintf(`{"response": "other %d", "label": "4"}`, n.Add(1)))
			}
		})
	}
	r.eventually("the queue is long", func() bool { return n.Load() > 45 })
	reply := r.do(200, "POST /v1/score", `{"deadline": 20, "groups": [{"reference": "4", "responses": ["a"]}, {"reference": "4", "responses": ["b"]}]}`)
	done.Store(true)
	if others.Wait(); strings.Contains(reply, "deadline") {
		t.Error(reply)
	}
}

func TestOneRequestsFailuresStopNoOther(t *testing.T) {
	r := start(t, judgedRecipe, options{judge: &mock.Server{Context: 1000}})
	long := func(i int) string {
		return fmt.Sprintf(`{"reference": "4", "responses": ["%d %s"]}`, i, strings.Repeat("word ", 2000))
	}
	var all []string
	for i := range 40 {
		r.has(r.do(200, "POST /v1/score", `{"groups": [`+long(i)+`]}`), "prompt too long")
		all = append(all, long(i))
	}
	r.has(r.do(500, "POST /v1/score", `{"groups": [`+strings.Join(all, ",")+`]}`), "max_failure_rate")
}

// holding returns a scorer that waits to be released, and counts the groups that wait.
func holding() (scorer scorerFunc, waiting *atomic.Int32, release func()) {
	waiting, gate := new(atomic.Int32), make(chan struct{})
	return func(ctx context.Context, g *assay.Group) ([]assay.Score, error) {
		waiting.Add(1)
		defer waiting.Add(-1)
		select {
		case <-gate:
			return ones(g), nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}, waiting, sync.OnceFunc(func() { close(gate) })
}

func TestAFullServerAnswers429(t *testing.T) {
	for flag, adjust := range map[string]func(*Config){
		"--max-requests":   func(c *Config) { c.Requests = 2 },
		"--max-rollouts":   func(c *Config) { c.Rollouts = 5 },
		"--max-held-bytes": func(c *Config) { c.HeldBytes = 2*len(oneGroup) + 1 },
	} {
		mine, waiting, release := holding()
		r := start(t, "rewards: {a: {type: mine}}", options{mine: mine, adjust: adjust})
		var admitted sync.WaitGroup
		for range 2 {
			admitted.Go(func() { r.do(200, "POST /v1/score", oneGroup) })
		}
		r.eventually("both are admitted", func() bool { return waiting.Load() == 2 })
		r.has(r.do(429, "POST /v1/score", oneGroup), flag)
		r.do(200, "GET /healthz", "")
		release()
		admitted.Wait()
		r.eventually("both are released", func() bool { return r.admission.level(requests) == 0 })
		r.do(200, "POST /v1/score", oneGroup)
	}
}

func TestAClientThatLeavesCancelsItsWork(t *testing.T) {
	mine, waiting, _ := holding()
	r := start(t, "rewards: {a: {type: mine}}", options{mine: mine})
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, r.url+"/v1/score", strings.NewReader(oneGroup))
	go func() { _, _ = http.DefaultClient.Do(request) }()
	r.eventually("it is admitted", func() bool { return waiting.Load() == 1 })
	leave()
	r.eventually("it is cancelled", func() bool { return r.admission.level(requests) == 0 })
	r.metric(`request_seconds_count{route="/v1/score",status="499"} 1`)
}

func TestStoppingDrains(t *testing.T) {
	mine, waiting, release := holding()
	r := start(t, "rewards: {a: {type: mine}}", options{mine: mine})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var both sync.WaitGroup
	both.Go(func() {
		if err := r.Serve(ctx, listener, time.Minute); err != nil || waiting.Load() != 0 {
			t.Errorf("returned with %d waiting: %v", waiting.Load(), err)
		}
	})
	both.Go(func() {
		response, err := http.Post("http://"+listener.Addr().String()+"/v1/score", "", strings.NewReader(oneGroup))
		if err != nil || response.StatusCode != http.StatusOK {
			t.Errorf("the request under way: %v, %v", response, err)
		}
	})
	r.eventually("it is admitted", func() bool { return waiting.Load() == 1 })
	stop()
	r.eventually("it is stopping", r.stopping.Load)
	r.do(503, "GET /readyz", "")
	r.do(503, "POST /v1/score", oneGroup)
	release()
	both.Wait()
}

func TestAFailingStoreCostsOnlyTheRecord(t *testing.T) {
	r := start(t, mathRecipe, options{})
	r.Store.Close()
	r.do(200, "POST /v1/score", oneGroup, retryHeader, "k")
	r.do(503, "GET /readyz", "")
	r.metric("store_errors_total 1")
}

func TestMissingScoresAreLoggedOnceForEachCause(t *testing.T) {
	r := start(t, "rewards: {correct: {type: math}, rm: {type: given}}", options{})
	r.do(200, "POST /v1/score", `{"groups": [{"reference": 1, "responses": [{"text": "1", "rewards": {"rm": 1}}]}]}`)
	for range 2 {
		r.do(200, "POST /v1/score", `{"groups": [{"responses": [{"text": "1", "rewards": {"rm": 1}}, {"text": "2", "rewards": {"rm": 0}}]}]}`)
	}
	if logs := r.logs(); strings.Count(logs, "A score is missing") != 1 || !strings.Contains(logs, "no reference") {
		t.Errorf("want one warning, of no reference, in %s", logs)
	}
}

func TestWarningsAreLoggedOnce(t *testing.T) {
	r := start(t, mathRecipe, options{})
	r.do(200, "POST /v1/score", `{"groups": [{"reference": 1, "responses": ["a</think>1", "2"]}]}`)
	r.do(200, "POST /v1/score", `{"groups": [{"reference": 1, "responses": ["a</think>1", "2", "3"]}]}`)
	if n := strings.Count(r.logs(), "thinking: prefilled"); n != 1 {
		t.Errorf("%d warnings in %s", n, r.logs())
	}
}
