package relevance

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/reward/rewardtest"
)

type object = map[string]any

const (
	bridge = "The Orrin lamp was invented in 1871 by Maud Tessel."
	answer = "Tessel was born in Harwick, a port on the Ane, in 1840."
	cheese = "Orrin is a blue cheese."
)

// scripted gives 3 to a document about the inventor only if the frame names her.
// It proves the mechanism, and says nothing of any real judge.
func scripted(r *mock.Request) mock.Reply {
	data := judgetest.Data(r)
	switch {
	case data["analysis"] != "":
		return mock.Reply{Content: "3", Logprobs: map[string]float64{"3": math.Log(0.4), "1": math.Log(0.4), "7": -3}}
	case data["frame"] != "":
		grade := 0
		if strings.Contains(data["frame"], "Tessel") && strings.Contains(data["document"], "Tessel") {
			grade = 3
		}
		return mock.Reply{JSON: object{"analysis": Analysis{Coverage: "c"}, "grade": grade}}
	case data["passage 1"] != "":
		return mock.Reply{JSON: object{"summary": data["passage 1"] + data["passage 2"]}}
	}
	return mock.Reply{JSON: Frame{Knowledge: data["background"]}}
}

func group(evidence any, documents ...string) *assay.Group {
	g := &assay.Group{Prompt: []assay.Message{{Role: "user", Content: "Where was the inventor of the Orrin lamp born?"}}, Fields: object{"evidence": evidence}}
	for _, d := range documents {
		g.Rollouts = append(g.Rollouts, assay.Rollout{Text: d})
	}
	return g
}

func run(t *testing.T, keys string, server *mock.Server, g *assay.Group) (scores []assay.Score, values string) {
	t.Helper()
	scores = rewardtest.Group(t, judgetest.New(t, new(Settings), keys, server), g)
	var words []string
	for _, s := range scores {
		if s.Value == nil {
			words = append(words, "missing")
		} else {
			words = append(words, fmt.Sprintf("%.3g", *s.Value))
		}
	}
	return scores, strings.Join(words, " ")
}

func TestEvidenceReachesTheGradeThroughOneFrame(t *testing.T) {
	server := &mock.Server{Script: scripted, Record: true}
	if _, got := run(t, "{}", server, group([]any{bridge}, answer, cheese, " ")); got != "1 0 0" {
		t.Errorf("got %s", got)
	}
	requests := server.Requests()
	if len(requests) != 4 {
		t.Fatalf("%d calls, want a summary, a frame and two grades", len(requests))
	}
	for _, r := range requests[:2] {
		if strings.Contains(r.Prompt(), "Harwick") || strings.Contains(r.Prompt(), "cheese") {
			t.Errorf("a document reached the frame:\n%s", r.Prompt())
		}
	}
	if scores, got := run(t, "{}", server, group(nil, answer)); got != "0" || scores[0].Evidence["passages"] != 0 {
		t.Errorf("without evidence: got %s, %v", got, scores[0].Evidence)
	}
}

func TestALaterRunReusesTheFrame(t *testing.T) {
	server, cache := &mock.Server{Script: scripted}, new(judgetest.Cache)
	env := reward.Env{Model: func(string) (*llm.Model, error) {
		return judgetest.Model(t, "m", "{url: 'http://mock/v1', model: m}", llm.Options{Transport: server, Cache: cache}), nil
	}}
	for i, document := range []string{answer, cheese, cheese} {
		scorer, err := rewardtest.Build(new(Settings), "{}", env)
		if err != nil {
			t.Fatal(err)
		}
		rewardtest.Group(t, scorer, group(bridge, document))
		if got, want := server.Stats().Requests, min(3+i, 4); got != want {
			t.Errorf("after run %d: %d calls, want %d", i+1, got, want)
		}
	}
}

func TestADocumentIsNotItsOwnEvidence(t *testing.T) {
	scores, _ := run(t, "passages: 1", &mock.Server{Script: scripted}, group([]any{object{"title": "Tessel", "text": answer}, bridge}, answer, cheese))
	knowledge := func(i int) any { return scores[i].Evidence["frame"].(assay.Evidence)["knowledge"] }
	if knowledge(0) != bridge || scores[0].Evidence["withheld"] != 1 || knowledge(1) != "Tessel\n"+answer {
		t.Errorf("got %v", scores)
	}
}

func TestCopies(t *testing.T) {
	for _, c := range []struct {
		name, a, b string
		want       bool
	}{
		{"case and punctuation", answer, strings.ToUpper(strings.ReplaceAll(answer, ",", "")), true},
		{"an excerpt", answer, bridge + " " + answer + " " + cheese, true},
		{"one word", "Harwick", "harwick.", true},
		{"Chinese", "泰塞尔出生于哈里克港口", "传记：泰塞尔出生于哈里克港口。", true},
		{"a phrase", "born in Harwick", answer, false},
		{"the same topic", answer, "Tessel was born in a year of floods, far from any port.", false},
	} {
		if a, b := runsOf(c.a), runsOf(c.b); a.copies(b) != c.want || b.copies(a) != c.want {
			t.Errorf("%s: want %v", c.name, c.want)
		}
	}
}

func TestSearchSuppliesEvidence(t *testing.T) {
	status := http.StatusOK
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); !strings.Contains(string(body), "Orrin lamp") {
			t.Errorf("asked %s", body)
		}
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"result": [[{"id": "1", "title": "Lamps", "text": %q}]]}`, bridge)
	}))
	defer service.Close()
	keys, server := "search: "+service.URL, &mock.Server{Script: scripted}
	if _, got := run(t, keys, server, group(nil, answer)); got != "1" {
		t.Errorf("got %s", got)
	}
	if _, got := run(t, keys, server, group(cheese, answer)); got != "0" {
		t.Errorf("the row's own passages did not come first: got %s", got)
	}
	status = http.StatusBadRequest
	if scores, err := judgetest.New(t, new(Settings), keys, server).Score(t.Context(), group(nil, answer)); err == nil && scores[0].Value != nil {
		t.Errorf("a failed search was scored: %+v", scores[0])
	}
}

func TestAFailureIsMissing(t *testing.T) {
	for stage, want := range map[string]string{"passage 1": "missing missing", "background": "missing missing", "document": "1 missing"} {
		server := &mock.Server{Script: func(r *mock.Request) mock.Reply {
			if text := judgetest.Data(r)[stage]; text != "" && text != answer {
				return mock.Reply{JSON: object{"analysis": Analysis{}, "grade": 4}}
			}
			return scripted(r)
		}}
		if _, got := run(t, "{}", server, group(bridge, answer, cheese)); got != want {
			t.Errorf("%s: got %s, want %s", stage, got, want)
		}
	}
	if scores, _ := run(t, "{}", new(mock.Server), &assay.Group{Rollouts: []assay.Rollout{{Text: answer}}}); scores[0].Cause() != "no query" {
		t.Errorf("got %+v", scores[0])
	}
}

func TestBreakTies(t *testing.T) {
	g := group(bridge, answer, cheese)
	if _, got := run(t, "break_ties: true", &mock.Server{Script: scripted}, g); got != "0.967 0.0667" {
		t.Errorf("with an expected grade of 2: got %s", got)
	}
	if _, got := run(t, "break_ties: true", &mock.Server{Script: scripted, Quirks: []mock.Quirk{mock.NoLogprobs}}, g); got != "1 0" {
		t.Errorf("without probabilities: got %s", got)
	}
}

func TestAStudentIsServedAsItWasTrained(t *testing.T) {
	server := &mock.Server{Record: true, Script: func(*mock.Request) mock.Reply { return mock.Reply{Content: Judgement{Grade: 2}.String()} }}
	g := group(bridge, answer)
	if _, got := run(t, "student: true", server, g); got != "0.667" {
		t.Errorf("got %s", got)
	}
	var trained []string
	for _, m := range StudentRequest(g, answer).Messages {
		trained = append(trained, strings.Join(m.Text, ""))
	}
	if requests := server.Requests(); len(requests) != 1 || !slices.Equal(requests[0].Messages, trained) {
		t.Errorf("got %d calls, the first:\n%s", len(requests), requests[0].Prompt())
	}
}
