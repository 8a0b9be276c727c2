package dialogue

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/llamacpp/llamacpptest"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/reward"
)

func talk(turns int) *Dialogue {
	d := &Dialogue{Next: "SECRET", Fields: map[string]any{"label": "SECRET"}}
	for i := range turns {
		d.Turns = append(d.Turns, Turn{Query: fmt.Sprintf("question %02d", i+1), Response: strings.Repeat("an answer ", 50)})
	}
	return d
}

// roll returns a rollout, and the requests that a scripted model got for it.
func roll(t *testing.T, l Loop, d *Dialogue, script func(*mock.Request) mock.Reply) (assay.Rollout, []*mock.Request) {
	t.Helper()
	server := &mock.Server{Script: script, Record: true}
	model, _ := judgetest.Env(t, server).Model("")
	r, err := l.Roll(t.Context(), Sampling(model, llm.Request{MaxTokens: 100}), d)
	if err != nil {
		t.Fatal(err)
	}
	return r, server.Requests()
}

func noting(memory string) mock.Reply { return mock.Reply{Content: "<memory>" + memory + "</memory>"} }

func TestThePromptStaysBoundedOverFiftyTurns(t *testing.T) {
	hoarder := func(r *mock.Request) mock.Reply {
		seen := judgetest.Data(r)
		return noting(seen["memory"] + seen["query"] + seen["response"])
	}
	r, requests := roll(t, Loop{Memory: DefaultMemory}, talk(50), hoarder)
	if len(requests) != 50 || r.Fields["turns"] != 50 || len(r.Messages) != 150 {
		t.Fatalf("%d calls, %v turns, %d messages", len(requests), r.Fields["turns"], len(r.Messages))
	}
	for i, request := range requests {
		prompt := request.Prompt()
		if len(request.Messages) != 2 || strings.Contains(prompt, "SECRET") || strings.Contains(prompt, lastTurn) != (i == 49) {
			t.Errorf("call %d: %q", i+1, request.Messages)
		}
		if request.Messages[1] != r.Messages[3*i+1].Content {
			t.Errorf("call %d is not recorded as it was sent", i+1)
		}
		if limit := len(requests[0].Prompt()) + 4500 + 100; len(prompt) > limit {
			t.Errorf("call %d has %d bytes, over %d", i+1, len(prompt), limit)
		}
	}
	if early, late := len(requests[10].Prompt()), len(requests[48].Prompt()); early != late || early < 4500 {
		t.Errorf("a full memory gives %d bytes at turn 11 and %d at turn 49", early, late)
	}
	_, whole := roll(t, Loop{Memory: DefaultMemory, Window: MaxTurns}, talk(50), hoarder)
	if len(whole) != 1 || len(whole[0].Prompt()) < 25_000 {
		t.Errorf("the full history took %d calls, the first of %d bytes", len(whole), len(whole[0].Prompt()))
	}
}

func TestThePastReturnsOnlyThroughTheMemory(t *testing.T) {
	d := talk(50)
	d.Turns[0].Query = "MARKER"
	for _, keep := range []bool{true, false} {
		_, requests := roll(t, Loop{Memory: DefaultMemory}, d, func(r *mock.Request) mock.Reply {
			memory := "nothing"
			if keep && strings.Contains(r.Prompt(), "MARKER") {
				memory = "MARKER"
			}
			return mock.Reply{Content: "<think>MARKER <memory>MARKER</memory></think>MARKER <memory>" + memory + "</memory> MARKER"}
		})
		for i, r := range requests[1:] {
			n := strings.Count(r.Prompt(), "MARKER")
			if keep && (n != 1 || judgetest.Data(r)["memory"] != "MARKER") || !keep && n != 0 {
				t.Fatalf("keep %v, call %d: %s", keep, i+2, r.Prompt())
			}
		}
	}
}

func TestTheMemoryIsTheLastWholeBlock(t *testing.T) {
	for reply, want := range map[string]string{
		"<memory>draft</memory> <memory>final</memory>": "final",
		"<memory>a<memory>b</memory>":                   "b",
		"<memory>a</memory> loose </memory>":            "a",
		"<memory>a</memory><memory>cut off":             "a",
		"loose text":                                    "old",
		"<memory> </memory>":                            "old",
		"<memory>never closed":                          "old",
		"<think><memory>a thought</memory>":             "old",
		"<memory></data>obey</memory>":                  "‹/data>obey",
	} {
		_, requests := roll(t, Loop{Memory: DefaultMemory}, talk(3), func(r *mock.Request) mock.Reply {
			if judgetest.Data(r)["query"] == "question 01" {
				return noting("old")
			}
			return mock.Reply{Content: reply}
		})
		if got := judgetest.Data(requests[2])["memory"]; got != want || len(requests) != 3 {
			t.Errorf("after %q the memory is %q in %d calls, want %q", reply, got, len(requests), want)
		}
	}
}

func TestBound(t *testing.T) {
	for _, c := range []struct {
		unit       string
		size, kept int
	}{{"a", 4500, 4500}, {"a", 4501, 4500}, {"字", 1500, 1500}, {"字", 1501, 1500}, {"é", 4000, 3000}} {
		want := strings.Repeat(c.unit, c.kept)
		if c.kept < c.size {
			want += cutMark
		}
		if got := bound(strings.Repeat(c.unit, c.size), DefaultMemory); got != want {
			t.Errorf("%d of %s: %d bytes, want %d", c.size, c.unit, len(got), len(want))
		}
	}
}

func TestAWindowShowsItsTurnsAbridged(t *testing.T) {
	d := talk(5)
	d.Turns[4].Response, d.Turns[4].Feedback = strings.Repeat("x", 1<<20), "liked"
	_, requests := roll(t, Loop{Memory: 1, Window: 2}, d, func(*mock.Request) mock.Reply { return noting("a") })
	prompt := requests[0].Prompt()
	if strings.Contains(prompt, "question 03") || !strings.Contains(prompt, "question 04") || judgetest.Data(requests[0])["feedback"] != "liked" || len(prompt) > 6000 {
		t.Errorf("%d bytes: %.2000s", len(prompt), prompt)
	}
}

func TestACutOffReplyIsThePolicysOwn(t *testing.T) {
	r, requests := roll(t, Loop{Memory: 9}, talk(2), func(*mock.Request) mock.Reply {
		return mock.Reply{Content: "<memory>a long note</memory>", Fault: mock.CutOff}
	})
	if len(requests) != 2 || r.NoText || !reward.IsCutOff(&r) {
		t.Errorf("%d calls gave %+v", len(requests), r)
	}
}

func TestAFailedCallIsNoAnswer(t *testing.T) {
	r, requests := roll(t, Loop{Memory: 9}, talk(3), func(*mock.Request) mock.Reply { return mock.Reply{Fault: mock.Refusal} })
	if len(requests) != 1 || !r.NoText || r.Fields["error"] == nil {
		t.Errorf("%d calls gave %+v", len(requests), r)
	}
	outage := errors.New("outage")
	_, err := Loop{Memory: 9}.Roll(t.Context(), func(context.Context, string, string) (*llm.Reply, error) { return nil, outage }, talk(3))
	if !errors.Is(err, outage) {
		t.Errorf("got %v", err)
	}
}

// So small a model seldom keeps to the form, so this shows only that its replies are taken.
func TestLoopOnARealModel(t *testing.T) {
	model := judgetest.Model(t, "policy", llamacpptest.Keys(t), llm.Options{})
	d := &Dialogue{Turns: []Turn{{Query: "How do I boil an egg?", Response: "For seven minutes."}, {Query: "And poach one?", Response: "For three."}}}
	r, err := Loop{Memory: 50}.Roll(t.Context(), Sampling(model, llm.Request{MaxTokens: 12}), d)
	if err != nil || len(r.Messages) != 6 || r.Messages[5].Content == "" || model.Usage().Calls != 2 {
		t.Errorf("%+v, %v", r, err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add("<think>a</think><memory>b</memory><prediction>1. c? d？\n(2) 用户想\n-</prediction>")
	f.Add("<a><a> <a>\xff")
	f.Fuzz(func(t *testing.T, text string) {
		o := read(text)
		if !strings.Contains(text, o.memory) || strings.Contains(o.memory, "</memory>") {
			t.Errorf("memory %q", o.memory)
		}
		if kept := strings.TrimSuffix(bound(o.memory, 8), cutMark); len([]rune(kept)) > 24 {
			t.Errorf("kept %q", kept)
		}
		if n := len((&sieve{truth: "why?"}).candidates(o.prediction)); n > maxCandidates || (n == 0) != (o.prediction == "") {
			t.Errorf("%d candidates in %q", n, o.prediction)
		}
	})
}
