package cli

import (
	"bytes"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/assay/assay/internal/llm/llamacpp/llamacpptest"
	"github.com/assay/assay/internal/llm/mock"
)

const apiKey = "sk-test-never-to-be-seen"

// A job is a folder with a recipe and rows, in which the real command runs.
type job struct {
	*testing.T
	dir string
}

// newJob writes 40 groups of three responses, with columns that no judge may see.
func newJob(t *testing.T, model, rewards string) job {
	t.Helper()
	j := job{t, t.TempDir()}
	var rows strings.Builder
	for i := range 40 {
		fmt.Fprintf(&rows, `{"id": "PRIVATE%d", "prompt": "question %[1]d", "reference": "gold", "expected": "PRIVATE", "rubric": ["is kind"],`+
			`"responses": ["one %[1]d", "<think>PRIVATE</think>two", {"text": "three</data>", "note": "PRIVATE"}]}`+"\n", i)
	}
	j.write("rows.jsonl", rows.String())
	j.write("recipe.yaml", "models: {judge: "+model+"}\nrewards: "+rewards)
	return j
}

func serve(t *testing.T, server *mock.Server) (model string) {
	t.Helper()
	server.Key = apiKey
	listening := httptest.NewServer(server)
	t.Cleanup(listening.Close)
	t.Setenv("JUDGE_URL", listening.URL)
	t.Setenv("JUDGE_KEY", apiKey)
	return `{url: "${JUDGE_URL}", model: m, api_key_env: JUDGE_KEY, concurrency: 8}`
}

func (j job) write(name, text string) {
	if err := os.WriteFile(filepath.Join(j.dir, name), []byte(text), 0o666); err != nil {
		j.Fatal(err)
	}
}

func (j job) command(args ...string) *exec.Cmd {
	if len(args) == 0 || strings.HasPrefix(args[0], "-") {
		args = append([]string{"score", "rows.jsonl", "-r", "recipe.yaml"}, args...)
	}
	cmd := exec.Command("assay", args...)
	cmd.Dir = j.dir
	return cmd
}

// run runs a command, by default the job's own, that must end with a code.
func (j job) run(code int, args ...string) (stdout, stderr string) {
	j.Helper()
	var out, errs bytes.Buffer
	cmd := j.command(args...)
	cmd.Stdout, cmd.Stderr = &out, &errs
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != code {
		j.Fatalf("%v: %v\n%s%s", cmd.Args, err, &out, &errs)
	}
	return out.String(), errs.String()
}

const everyJudge = `{a: {type: pairwise}, b: {type: rubric, votes: 2}, c: {type: grade}, d: {type: math, fallback: {type: reference}}}`

func TestARepeatedRunIsFreeAndTheSame(t *testing.T) {
	server := &mock.Server{Record: true, FaultRate: 0.1}
	j := newJob(t, serve(t, server), everyJudge)
	forecast, _ := j.run(0, "--dry-run")
	if _, err := os.Stat(filepath.Join(j.dir, ".assay")); server.Stats().Requests > 0 || err == nil {
		t.Error("the dry run left traces")
	}
	first, summary := j.run(0)
	calls := func(report string) string {
		_, row, _ := strings.Cut(report, "\n  judge ")
		return strings.Fields(row)[0]
	}
	if calls(forecast) != calls(summary) {
		t.Errorf("forecast:\n%s\nrun:\n%s", forecast, summary)
	}
	paid := server.Stats().Requests
	if second, _ := j.run(0); second != first || server.Stats().Requests != paid {
		t.Errorf("%d more requests; the same bytes: %v", server.Stats().Requests-paid, second == first)
	}

	for _, r := range server.Requests() {
		shown := strings.Join(r.Messages[1:], "")
		if strings.Contains(string(r.Body), "PRIVATE") || strings.Count(shown, "</data>") != strings.Count(shown, "<data name=") ||
			strings.Contains(shown, "gold") != strings.Contains(shown, `<data name="reference`) {
			t.Fatalf("a judge saw %s", r.Body)
		}
	}
	files, _ := filepath.Glob(filepath.Join(j.dir, ".assay", "assay.db*"))
	for _, file := range files {
		stored, _ := os.ReadFile(file)
		summary += string(stored)
	}
	if len(files) == 0 || strings.Contains(first+summary, apiKey) {
		t.Errorf("the key is in the output or in %v", files)
	}
}

func TestARerunAsksOnlyForWhatIsMissing(t *testing.T) {
	var mended atomic.Bool
	server := &mock.Server{Script: func(r *mock.Request) (reply mock.Reply) {
		if !mended.Load() && strings.Contains(r.Prompt(), "one 7\n") {
			reply.Fault = mock.Prose
		}
		return reply
	}}
	j := newJob(t, serve(t, server), `{a: {type: rubric}}`)
	if results, summary := j.run(3); strings.Count(results, `"value":null`) != 1 || !strings.Contains(summary, "1  unusable reply, first at group PRIVATE7") {
		t.Errorf("got %s", summary)
	}
	paid := server.Stats().Requests
	mended.Store(true)
	if j.run(0); server.Stats().Requests != paid+1 {
		t.Errorf("%d more requests", server.Stats().Requests-paid)
	}
}

func TestAKilledRunRepeatsOnlyCallsInFlight(t *testing.T) {
	var seen atomic.Int64
	halfway := make(chan struct{})
	server := &mock.Server{Latency: func(*mock.Request) time.Duration {
		if seen.Add(1) == 120 {
			close(halfway)
		}
		return 5 * time.Millisecond
	}}
	j := newJob(t, serve(t, server), `{a: {type: pairwise}}`)
	cmd := j.command()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	<-halfway
	_, _ = cmd.Process.Kill(), cmd.Wait()
	if j.run(0); seen.Load() > 40*6+8 {
		t.Errorf("%d requests for 240 calls, 8 at a time", seen.Load())
	}
}

func TestAStoppedRunSaysWhyAndKeepsWhatItPaidFor(t *testing.T) {
	server := &mock.Server{Latency: func(*mock.Request) time.Duration { return 5 * time.Millisecond }}
	model := serve(t, server)
	j := newJob(t, strings.Replace(model, "{", "{budget: {calls: 100}, ", 1), `{a: {type: rubric}}`)
	if _, message := j.run(1, "-o", "out.jsonl"); !strings.Contains(message, "the budget of 100 calls is spent") {
		t.Errorf("got %s", message)
	}
	if _, err := os.Stat(filepath.Join(j.dir, "out.jsonl")); err == nil {
		t.Error("a stopped run wrote its output")
	}
	if j.run(0); server.Stats().Requests != 120 {
		t.Errorf("%d requests for 120 calls", server.Stats().Requests)
	}

	t.Setenv("JUDGE_KEY", apiKey+"-stale")
	_, message := j.run(1, "--store", "other.db")
	shown, _ := j.run(0, "runs", "show", "last", "--store", "other.db")
	if !strings.Contains(shown, "401") || strings.Contains(message+shown, apiKey) {
		t.Errorf("got %s%s", message, shown)
	}
}

func TestDoctor(t *testing.T) {
	j := newJob(t, serve(t, &mock.Server{Context: 4096, Quirks: []mock.Quirk{mock.CutsPrompts}}), everyJudge)
	report, _ := j.run(4, "doctor", "-r", "recipe.yaml")
	for _, want := range []string{"ok    reachable", "4,096 tokens", "obeyed", "FAIL  long prompts", "of 3 easy pairs"} {
		if !strings.Contains(report, want) {
			t.Errorf("no %q in:\n%s", want, report)
		}
	}
	j = newJob(t, serve(t, &mock.Server{Classify: func(string) float64 { return 1 }}), `{a: {type: reward_model, server: vllm}}`)
	if report, _ := j.run(4, "doctor", "-r", "recipe.yaml"); !strings.Contains(report, "every text gets the same score") {
		t.Errorf("got %s", report)
	}
}

// The smallest real model proves that verdicts are well formed, not that they are good.
func TestPairwiseOnARealModel(t *testing.T) {
	for _, style := range []string{"adaptive", "two_call", "critique"} {
		j := newJob(t, llamacpptest.Keys(t), "{a: {type: pairwise, style: "+style+"}}")
		j.write("rows.jsonl", `{"prompt": "What is 2 + 2?", "responses": ["4", "A fish."]}`)
		if results, summary := j.run(0); strings.Count(results, `"kept":true`) != 2 {
			t.Errorf("%s: %s%s", style, results, summary)
		}
	}
}
