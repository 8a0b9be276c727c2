package steps

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/ground/chart"
	"github.com/assay/assay/internal/ground/steps/stepstest"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/reward/rewardtest"
)

// fixture returns a chart with a grounded response and one that misreads it, and the script for them.
func fixture() (*assay.Group, func(*mock.Request) mock.Reply) {
	problems := stepstest.Problems(1, 1, 0)
	g, a := &problems[0].Group, problems[0].Bars[0].Value
	g.Reference, g.Fields = "SECRET", map[string]any{"note": "SECRET"}
	for _, x := range []int{a, 2 * a} {
		g.Rollouts = append(g.Rollouts, assay.Rollout{Text: fmt.Sprintf(
			`<think>SECRET</think>{"steps": [{"text": "MARK A reads %d", "premise": "MARK A is %[1]d"}, "MARK %[1]d + 1 = %d"]}`, x, x+1)})
	}
	return g, stepstest.Script(problems)
}

func asks(r *mock.Request, property string) bool {
	return r.Schema["properties"].(map[string]any)[property] != nil
}

func score(t *testing.T, yaml string, server *mock.Server, g *assay.Group) []assay.Score {
	t.Helper()
	return rewardtest.Group(t, judgetest.New(t, new(Settings), yaml, server), g)
}

func TestTheGateDecides(t *testing.T) {
	g, script := fixture()
	for yaml, want := range map[string][2]float64{
		"{}":                                   {0.9985, 0.74365},
		"checklist: model":                     {0.9985, 0.74365},
		"votes: 3":                             {0.9985, 0.74365},
		"{reliability: audit, gating: linear}": {1, 0.8803},
		"aggregate: first_error":               {1, 0},
		"tolerance: 1":                         {0.9985, 0.9985},
		"gating: none":                         {1, 1},
	} {
		scores := score(t, yaml, &mock.Server{Script: script}, g)
		for i, s := range scores {
			_, gated := Values(s)
			if !near(*s.Value, want[i]) || len(s.Spans) != 2 || s.Spans[0].Value != gated[0] || gated[1] != 1 {
				t.Errorf("%s, response %d: %v, want %v; %+v", yaml, i, *s.Value, want[i], s)
			}
		}
	}
}

func TestWhatEachCallSees(t *testing.T) {
	for _, reliability := range []string{"match", "audit"} {
		g, script := fixture()
		g.Prompt[0].Images = append(g.Prompt[0].Images, chart.DataURI(chart.Bar{Label: "second", Value: 1}))
		g.Rollouts = append(g.Rollouts, g.Rollouts[0])
		server := &mock.Server{Script: script, Record: true}
		score(t, "{extractor: eye, reliability: "+reliability+"}", server, g)
		requests := server.Requests()
		if len(requests) != 1+2+4 {
			t.Fatalf("%d calls for two distinct responses of two steps", len(requests))
		}
		for i, r := range requests {
			extracts := asks(r, "facts")
			if extracts != (i == 0) || extracts != (r.Fields["model"] == "meye") || extracts == bytes.Contains(r.Body, []byte("MARK")) || bytes.Contains(r.Body, []byte("SECRET")) {
				t.Errorf("call %d: %s", i, r.Prompt())
			}
			for _, image := range g.Prompt[0].Images {
				if bytes.Contains(r.Body, []byte(image)) != (extracts || asks(r, "verdict")) {
					t.Errorf("call %d has %d images: %s", i, r.Images, r.Prompt())
				}
			}
			if shared, _, _ := strings.Cut(r.Prompt(), "MARK"); asks(r, "verdict") && !strings.Contains(shared, `name="image facts"`) {
				t.Errorf("what the group shares does not lead: %s", r.Prompt())
			}
			if names := judgetest.Data(r)["names"]; strings.ContainsAny(names, "0123456789") {
				t.Errorf("the writer of claims is shown values: %s", names)
			}
		}
	}
}

func TestAFailureIsNoScore(t *testing.T) {
	for property, yaml := range map[string]string{"facts": "{}", "premises": "{}", "verdict": "votes: 2", "contradictions": "reliability: audit"} {
		g, script := fixture()
		g.Rollouts = append(g.Rollouts, assay.Rollout{})
		server := &mock.Server{Record: true, Script: func(r *mock.Request) mock.Reply {
			if asks(r, property) {
				return mock.Reply{Content: "I cannot say."}
			}
			return script(r)
		}}
		if s := score(t, yaml, server, g); s[0].Value != nil || s[1].Error == "" || *s[2].Value != 0 {
			t.Errorf("with no %s: %+v", property, s)
		}
		if property == "facts" && slices.ContainsFunc(server.Requests(), func(r *mock.Request) bool { return !asks(r, "facts") }) {
			t.Error("steps were judged without facts")
		}
	}
}

func TestSilenceDoesNotEscapeTheGate(t *testing.T) {
	g, script := fixture()
	g.Rollouts = []assay.Rollout{{Text: "A reads 99\n99 + 1 = 100"}}
	for yaml, want := range map[string]float64{"{}": 0.74365, "checklist: declared": 1} {
		scorer := judgetest.New(t, new(Settings), yaml, &mock.Server{Script: script})
		s := rewardtest.Group(t, scorer, g)[0]
		if report := scorer.(reward.Reporter).Report(); !near(*s.Value, want) || s.Evidence["declared"] != 0.0 || !strings.Contains(report, "0% of 2 steps") {
			t.Errorf("%s: %v, want %v; %s", yaml, *s.Value, want, report)
		}
	}
}

func TestWithoutImages(t *testing.T) {
	server := &mock.Server{Script: stepstest.Script(nil), Record: true}
	g := &assay.Group{Rollouts: []assay.Rollout{{Text: `{"steps": [{"text": "w", "premise": "p"}, "x", "1 + 1 = 3", "z"], "answer": "__import__('os')"}`}}}
	if s := score(t, "history: 1", server, g)[0]; !near(*s.Value, 0.5623) || s.Evidence["reliability"] != nil || len(server.Requests()) != 4 {
		t.Errorf("%+v in %d calls", s, len(server.Requests()))
	}
	for _, r := range server.Requests() {
		data := judgetest.Data(r)
		if last := data["step"] == "z"; last != (data["earlier steps"] == "3. 1 + 1 = 3") || last != (data["final answer"] == "__import__('os')") {
			t.Errorf("the judge saw %q", data)
		}
	}
}

func TestAnyWellFormedReplyScores(t *testing.T) {
	for _, yaml := range []string{"{}", "reliability: audit", "checklist: model"} {
		g, _ := fixture()
		for _, s := range score(t, yaml, new(mock.Server), g) {
			if s.Value == nil || *s.Value < 0 || *s.Value > 1 {
				t.Errorf("%s: %+v", yaml, s)
			}
		}
	}
}

func TestBestOfNFallsAsFactsAreFlipped(t *testing.T) {
	problems := stepstest.Problems(1, 30, 8)
	server := &mock.Server{Script: stepstest.Script(problems), Record: true}
	var experiment Experiment
	accuracy := func(scorer assay.Scorer, ratio float64) (sum float64, changed int) {
		ctx, trial := experiment.Trial(context.Background(), Flip, ratio)
		for _, p := range problems {
			scores, err := scorer.Score(ctx, &p.Group)
			if err != nil {
				t.Fatal(err)
			}
			var top, tied, right float64
			for i, s := range scores {
				if *s.Value > top {
					top, tied, right = *s.Value, 0, 0
				}
				if *s.Value == top && p.Right[i] {
					right++
				}
				if *s.Value == top {
					tied++
				}
			}
			sum += right / tied
		}
		_, changed = trial.Facts()
		return sum / float64(len(problems)), changed
	}
	scorer := judgetest.New(t, new(Settings), "{}", server)
	clean, none := accuracy(scorer, 0)
	some, _ := accuracy(scorer, 0.4)
	all, changed := accuracy(scorer, 1)
	if n := len(slices.DeleteFunc(server.Requests(), func(r *mock.Request) bool { return !asks(r, "facts") })); n != len(problems) {
		t.Errorf("%d extractions for %d charts", n, len(problems))
	}
	ungated, again := accuracy(judgetest.New(t, new(Settings), "gating: none", server), 1)
	if clean <= ungated || clean <= some || some <= all {
		t.Errorf("ungated %v; gated %v, %v and %v", ungated, clean, some, all)
	}
	if none != 0 || changed != again || changed == 0 || changed >= 5*len(problems) {
		t.Errorf("facts changed: %d when clean, %d and then %d when all are hit", none, changed, again)
	}
}
