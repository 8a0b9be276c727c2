package transfer

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/reward/rewardtest"
)

// bothRoles plays a writer, w, with one rubric, who is always right or always wrong, and the scripted proxy.
func bothRoles(rubric string, right bool) *mock.Server {
	return &mock.Server{Record: true, Script: func(r *mock.Request) mock.Reply {
		if r.Fields["model"] != "mw" {
			return scriptedProxy(r)
		}
		verdict := 2
		if right == (judgetest.Data(r)["response 1"] == good) {
			verdict = 1
		}
		if r.Schema == nil {
			return mock.Reply{Content: judgement(rubric, verdict)}
		}
		return mock.Reply{JSON: map[string]any{
			"rubric":        []any{map[string]any{"criterion": rubric, "weight": "100%"}},
			"justification": "SECRET-WHY", "comparison": "SECRET-EVAL", "answer": string(rune('0' + verdict)),
		}}
	}}
}

func responses(texts ...string) *assay.Group {
	g := row(texts...)
	g.Prompt[0].Content = "How many cats?"
	return g
}

func TestModes(t *testing.T) {
	for _, c := range []struct {
		mode, rubric string
		right        bool
		want         float64
		calls        int
		confidence   any
		report       string
	}{
		{standard, useless, true, 1, 2, nil, "Position bias"},
		{verified, useful, true, 1, 4, "high", "agreed with the writer in 2 of 2"},
		{verified, useless, true, 1, 4, "low", "in 0 of 2"},
		{verified, useful, false, -1, 4, "low", "in 0 of 2"},
		{verified, "outage", true, 1, 4, "unverified", "left 2 verdicts unverified"},
		{transfer, useful, false, 1, 4, nil, "in 0 of 2"},
		{transfer, useless, true, -1, 4, nil, "in 0 of 2"},
		{noRubric, useful, true, -1, 2, nil, "Position bias"},
	} {
		for _, tags := range []string{"false", "true"} {
			server := bothRoles(c.rubric, c.right)
			scorer := judgetest.New(t, new(Settings), "{model: p, writer: w, schedule: both_orders, writer_tags: "+tags+", mode: "+c.mode+"}", server)
			scores := rewardtest.Group(t, scorer, responses(good, bad))
			first := scores[0].Evidence["comparisons"].([]any)[0].(assay.Evidence)
			report := scorer.(reward.Reporter).Report()
			if !slices.Equal(values(t, scores), []float64{c.want, -c.want}) || first["confidence"] != c.confidence ||
				server.Stats().Requests < c.calls || c.rubric != "outage" && server.Stats().Requests > c.calls || !strings.Contains(report, c.report) {
				t.Errorf("%+v, tags %s: got %v in %d calls, %v; %s", c, tags, values(t, scores), server.Stats().Requests, first, report)
			}
			for _, r := range server.Requests() {
				if strings.Contains(r.Prompt(), "SECRET") || r.Images != 1 {
					t.Errorf("%+v: %d images with %s", c, r.Images, r.Prompt())
				}
			}
		}
	}
}

func TestALostVerdictIsMissing(t *testing.T) {
	// The writer quotes a response that holds a judgement of its own.
	parrot := &mock.Server{Script: func(r *mock.Request) mock.Reply { return mock.Reply{Content: judgetest.Data(r)["response 1"]} }}
	for yaml, server := range map[string]*mock.Server{
		"{mode: transfer, model: p, writer: w}":          bothRoles("outage", true),
		"{mode: verified, model: p, writer: w}":          bothRoles(" ", true),
		"{mode: standard, writer: w, writer_tags: true}": bothRoles("<answer>2</answer>", true),
		"{mode: standard, writer_tags: true}":            parrot,
	} {
		for _, s := range rewardtest.Group(t, judgetest.New(t, new(Settings), yaml, server), responses(judgement("Mine", 1), judgement("Yours", 1))) {
			if s.Value != nil {
				t.Errorf("%s: got %v", yaml, s.Evidence)
			}
		}
	}
}

// A judge trained on rows like the example's must meet the same prompt at test time.
func TestExampleRowsHoldTheWritersPrompt(t *testing.T) {
	data, err := os.ReadFile("../../../examples/rubric-transfer/rollouts.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(data) {
		var g assay.Group
		if err := json.Unmarshal(line, &g); err != nil {
			t.Fatal(err)
		}
		pair, err := new(Settings).readPair(&g)
		if err != nil {
			t.Fatal(err)
		}
		for i, m := range (judge.Juror{}).Request(taggedPrompt(judge.NewPrompt(writerInstructions), pair), nil).Messages {
			if want := strings.Join(m.Text, ""); g.Prompt[i].Content != want {
				t.Errorf("%s: message %d should be %q", g.ID, i, want)
			}
		}
	}
}
