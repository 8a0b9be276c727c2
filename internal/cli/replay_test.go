package cli

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/assay/assay/internal/llm/mock"
)

// withoutModels leaves no way to find the judge or its key.
func withoutModels(t *testing.T) {
	t.Helper()
	t.Setenv("JUDGE_URL", "")
	t.Setenv("JUDGE_KEY", "")
}

func TestReplayNeedsNoJudge(t *testing.T) {
	judge, calls, _ := tripwire()
	j := newJob(t, serve(t, judge), "{a: {type: rubric, category: expert, votes: 2}, b: {type: pairwise}, c: {type: math, fallback: {type: reference}}}\nadvantage: {estimator: gd2po_snr}")
	scored, _ := j.run(0)
	paid := calls.Load()
	withoutModels(t)
	for _, args := range [][]string{{"replay", "last"}, {"replay", "last", "-r", "recipe.yaml"}} {
		if replayed, summary := j.run(0, args...); replayed != scored || calls.Load() != paid {
			t.Errorf("%v made %d calls, and said:\n%s", args, calls.Load()-paid, summary)
		}
	}
}

func TestServedWeightsSurviveRacesAndReplay(t *testing.T) {
	j := newJob(t, serve(t, &mock.Server{}), "{a: {type: reference}, b: {type: length, max: 20}}\n"+
		"advantage: {estimator: gdpo}\nweighting: {reference: reference.json, adaptive: true}")
	j.run(0, "calibrate", "rows.jsonl", "-r", "recipe.yaml", "-o", "reference.json")
	post := func(r replica, envelope string, tokens ...int) string {
		var responses []string
		for i, n := range tokens {
			responses = append(responses, fmt.Sprintf(`{"text": "answer %d", "tokens": %d}`, i, n))
		}
		body := fmt.Sprintf(`{%s, "groups": [7, {"prompt": "q", "reference": "gold", "responses": [%s]}]}`, envelope, strings.Join(responses, ","))
		response, err := http.Post(r.url+"/v1/score", "application/json", strings.NewReader(body))
		if err != nil {
			return err.Error()
		}
		defer response.Body.Close()
		reply, _ := io.ReadAll(response.Body)
		return string(reply)
	}
	weightsOf := func(reply string) string {
		_, rest, _ := strings.Cut(reply, `"weighting":`)
		weights, _, _ := strings.Cut(rest, `,"rollouts"`)
		return weights
	}

	a, b := j.serve(), j.serve()
	var first, second string
	for step := range 4 {
		envelope := fmt.Sprintf(`"run": "r", "step": %d`, step)
		post(a, envelope, 19)
		var race sync.WaitGroup
		race.Go(func() { first = post(a, envelope, 1, 9, 18+step) })
		race.Go(func() { second = post(b, envelope, 15, 2, 3, 4) })
		race.Wait()
		if weights := weightsOf(first); weights != weightsOf(second) || !strings.Contains(weights, fmt.Sprintf(`"step":%d`, step)) {
			t.Fatalf("two replicas answered\n%s%s", first, second)
		}
	}
	_ = a.Process.Kill()
	restarted := j.serve()
	if again := post(restarted, `"run": "r", "step": 3`, 1, 9, 21); again != first {
		t.Errorf("after a restart\n%sbecame\n%s", first, again)
	}
	for _, envelope := range []string{`"run": "r"`, `"run": "r-eval", "step": 9`} {
		if reply := post(restarted, envelope, 5, 6, 7); weightsOf(reply) != weightsOf(first) {
			t.Errorf("%s got %s", envelope, reply)
		}
	}

	// A length is estimated from bytes that the store cannot keep.
	stray := "{\"run\": \"r\", \"groups\": [{\"reference\": \"gold\", \"responses\": [\"\xff\xfe\xff\xfe\", \"a longer answer\"]}]}"
	response, err := http.Post(b.url+"/v1/score", "application/json", strings.NewReader(stray))
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()

	// Each request was whitened alone, though several share a step.
	withoutModels(t)
	for run, code := range map[string]int{"r": exitIncomplete, "r-eval": exitIncomplete, "rows": exitOK} {
		stored, _ := j.run(0, "runs", "show", run, "--results")
		if replayed, summary := j.run(code, "replay", run); replayed != stored {
			t.Errorf("%s: %s", run, summary)
		}
	}
}
