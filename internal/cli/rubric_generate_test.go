package cli

import (
	"encoding/json"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/rubric/generate/generatetest"
)

func TestRubricGenerate(t *testing.T) {
	example, err := filepath.Abs("../../examples/rubric-generate")
	if err != nil {
		t.Fatal(err)
	}
	var refusing atomic.Bool
	var answers atomic.Int64
	server := &mock.Server{Script: func(r *mock.Request) mock.Reply {
		if step := generatetest.Step(r); step == "review" && refusing.Load() {
			return mock.Reply{Fault: mock.Refusal}
		} else if step == "answer" {
			answers.Add(1)
		}
		return generatetest.Script(r)
	}}
	listening := httptest.NewServer(server)
	defer listening.Close()
	t.Setenv("JUDGE_URL", listening.URL+"/v1")
	j := job{t, t.TempDir()}
	read := func(name string) string {
		data, _ := os.ReadFile(filepath.Join(j.dir, "out", name))
		return string(data)
	}
	recipe := filepath.Join(example, "recipe.yaml")
	command := func(queries string, more ...string) []string {
		return append([]string{"rubric", "generate", queries, "-r", recipe, "-o", "out"}, more...)
	}
	args := command(filepath.Join(example, "queries.jsonl"), "--search", filepath.Join(example, "corpus.jsonl"))

	refusing.Store(true)
	if stdout, _ := j.run(3, args...); !strings.Contains(stdout, "2  model refused, first at query") || read("rubrics.jsonl")+read("expert.jsonl") != "" {
		t.Errorf("after a failed review: %s", stdout)
	}
	refusing.Store(false)
	stdout, stderr := j.run(0, args...)
	if !strings.Contains(stdout, "2 of 2, in out. They have 12 items, 2 with a citation") || !strings.Contains(stderr, "Writing rubrics (2)") || answers.Load() != 2*9 {
		t.Error(stdout, stderr, answers.Load())
	}
	rubrics, paid := read("rubrics.jsonl"), server.Stats().Requests
	single, multi, _ := strings.Cut(rubrics, "\n")
	if strings.Contains(rubrics, "bleach") || !strings.Contains(read("log.jsonl"), "bleach") || !strings.Contains(single, `"id":"orlo-care"`) ||
		strings.Contains(single, "aspect") || !strings.Contains(multi, `"aspect":"memory"`) {
		t.Error(rubrics)
	}
	if j.run(0, args...); read("rubrics.jsonl") != rubrics || server.Stats().Requests != paid {
		t.Errorf("running again made %d requests", server.Stats().Requests-paid)
	}

	// The unaided answers earn 6 of 8 points, so a perfect one is stretched to ¾ + 2 × ¼.
	scores, _ := j.run(0, "score", "out/rubrics.jsonl", "-r", recipe)
	var first struct{ Rollouts []struct{ Reward float64 } }
	if err := json.NewDecoder(strings.NewReader(scores)).Decode(&first); err != nil || len(first.Rollouts) != 2 || first.Rollouts[0].Reward != 1.25 || first.Rollouts[1].Reward != 0 {
		t.Error(err, scores)
	}

	// Rows with one prompt share a rubric, which replaces their old one.
	j.write("rows.csv", "\uFEFFid,Question,response,Rubric\r\n1,Descale?,x,old\r\n\r\n1,Descale?,y,old\r\n2,,z,old\r\n")
	stdout, _ = j.run(3, command("rows.csv", "--json")...)
	if rubrics = read("rubrics.jsonl"); !strings.HasPrefix(stdout, `{"queries":1,"rubrics":1,`) || strings.Count(rubrics, "\n") != 2 || strings.Contains(rubrics, `"old"`) {
		t.Error(stdout, rubrics)
	}
	j.run(0, "score", "out/rubrics.jsonl", "-r", recipe)

	j.write("one.jsonl", `{"query": "Descale?"}`)
	j.run(0, command("one.jsonl", "--answerers", "c", "--search", filepath.Join(example, "corpus.jsonl"))...)
	if expert := read("expert.jsonl"); !strings.Contains(expert, `"expert":"too few facts are backed"`) || read("rubrics.jsonl") != "" {
		t.Error(expert)
	}
	for _, bad := range [][]string{{"--rounds", "0"}, {"--answerers", "a"}, {"--answerers", "a,a"}, {"--checkers", "d"}} {
		j.run(2, command("one.jsonl", bad...)...)
	}
	t.Setenv("MODEL_B", "a")
	if _, stderr := j.run(2, command("one.jsonl")...); !strings.Contains(stderr, "a and b are the same model") {
		t.Error(stderr)
	}
}
