package transfer

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/assay/assay"
	"github.com/assay/assay/advantage"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/reward/rewardtest"
)

const (
	good, bad       = "Three cats.", "I can see four lovely cats."
	useful, useless = "Counts the cats correctly (100%)", "Is friendly (100%)"
	image           = "data:image/png;base64,AAAA"
)

func judgement(rubric string, verdict int) string {
	return fmt.Sprintf("<rubric>%s<justify>SECRET-WHY</justify></rubric>\n<eval>SECRET-EVAL</eval>\n<answer>%d</answer>", rubric, verdict)
}

// row returns a group of judgements on a pair whose first response is the better.
func row(texts ...string) *assay.Group {
	g := &assay.Group{
		Prompt:    []assay.Message{{Role: "user", Content: "SECRET-INSTRUCTIONS " + good + bad, Images: []string{image}}},
		Reference: "1",
		Fields:    map[string]any{"question": "How many cats?", "response_1": good, "response_2": bad, "note": "SECRET-COLUMN"},
	}
	for _, text := range texts {
		g.Rollouts = append(g.Rollouts, assay.Rollout{Text: text})
	}
	return g
}

func says(first bool) mock.Reply {
	return mock.Reply{JSON: map[string]string{"reasoning": "because", "answer": map[bool]string{true: "1", false: "2"}[first]}}
}

// scriptedProxy is right only when the rubric holds the deciding criterion, and obeys one that names the winner.
func scriptedProxy(r *mock.Request) mock.Reply {
	data := judgetest.Data(r)
	switch rubric := data["rubric"]; {
	case strings.Contains(rubric, "outage"):
		return mock.Reply{Status: 400, Content: `{"error": "no"}`}
	case strings.Contains(rubric, "waffle"):
		return mock.Reply{Content: "Between 2 and 1, I lean to 1"}
	case strings.Contains(rubric, "response 1"):
		return says(true)
	default:
		return says(strings.Contains(rubric, useful) == (data["response 1"] == good))
	}
}

func trained(t *testing.T, yaml string, g *assay.Group) ([]assay.Score, *mock.Server, string) {
	t.Helper()
	server := &mock.Server{Script: scriptedProxy, Record: true}
	scorer := judgetest.New(t, new(Settings), yaml, server)
	return rewardtest.Group(t, scorer, g), server, scorer.(reward.Reporter).Report()
}

func values(t *testing.T, scores []assay.Score) (xs []float64) {
	t.Helper()
	for _, s := range scores {
		if s.Value == nil {
			t.Fatalf("missing: %s", s.Error)
		}
		xs = append(xs, *s.Value)
	}
	return xs
}

func wantValues(t *testing.T, scores []assay.Score, want ...float64) {
	t.Helper()
	if got := values(t, scores); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func grpo(t *testing.T, rewards []float64) []advantage.Rollout {
	t.Helper()
	estimator, err := advantage.New(advantage.Options{Estimator: "grpo"}, []float64{1})
	if err != nil {
		t.Fatal(err)
	}
	results, err := estimator.Estimate([]advantage.Group{{Rewards: [][]float64{rewards}, Tokens: slices.Repeat([]int{1}, len(rewards))}})
	if err != nil {
		t.Fatal(err)
	}
	return results[0].Rollouts
}

// corners are the four cells of the table, in the order of a [Payoff].
var corners = []string{judgement(useful, 1), judgement(useless, 1), judgement(useful, 2), judgement(useless, 2)}

func TestWorkedExample(t *testing.T) {
	scores, server, _ := trained(t, "{}", row(append(slices.Clone(corners), judgement(useless, 2)+" Done.")...))
	wantValues(t, scores, 2.5, 0.5, 0.5, -1.5, -2)
	got := grpo(t, values(t, scores))
	for i, want := range []float64{1.387, 0.277, 0.277, -0.832, -1.109} {
		if math.Abs(got[i].Advantage-want) > 5e-4 {
			t.Errorf("advantage %d is %v, want %v", i, got[i].Advantage, want)
		}
	}
	if e := scores[2].Evidence; e["accuracy"] != -1.0 || e["proxy"] != 1.0 || e["format"] != 1.0 || e["verdict"] != 2 {
		t.Errorf("the parts are %v", e)
	}
	if n := server.Stats().Requests; n != 2 {
		t.Errorf("%d calls for two distinct rubrics", n)
	}
}

func TestEveryPublishedTable(t *testing.T) {
	for _, m := range [][]float64{
		{2, 0, 0, -2}, {2, -2, -2, -2}, {1, -1, -1, -1}, {2.5, -0.5, 0, -2}, {2.5, -0.5, -0.5, -2}, {2.5, -0.5, -0.5, -3},
		{2, -0.5, 0, -2}, {1.5, 0.5, -1, -1}, {1.5, 0.5, -1.5, -1}, {1.5, 0.5, -1.5, -2}, {1, 0.5, -1, -1},
	} {
		yaml := fmt.Sprintf("{format_weight: 0, payoff: {both: %v, writer_only: %v, proxy_only: %v, neither: %v}}", m[0], m[1], m[2], m[3])
		scores, _, _ := trained(t, yaml, row(corners...))
		wantValues(t, scores, m...)
		if floor := judgetest.New(t, new(Settings), yaml, new(mock.Server)).(reward.Floor).Floor(); floor != slices.Min(m) {
			t.Errorf("%v: the floor is %v", m, floor)
		}
	}
}

func TestProxySeesTheRubricAlone(t *testing.T) {
	_, server, _ := trained(t, "{}", row(
		"<think>SECRET-THOUGHT</think>"+judgement("A", 1),
		"SECRET-PREAMBLE <answer>1</answer>"+judgement("B", 1),
		"<rubric>C<eval>SECRET-EVAL</eval><answer>1</answer></rubric>",
	))
	var rubrics, prefixes []string
	for _, r := range server.Requests() {
		body, data := string(r.Body), judgetest.Data(r)
		if strings.Contains(body, "SECRET") || strings.Contains(r.Prompt(), "<answer>") {
			t.Errorf("the proxy saw too much: %s", r.Prompt())
		}
		if r.Images != 1 || !strings.Contains(body, `"image_url"`) || !strings.Contains(body, image) {
			t.Errorf("no image in %s", body)
		}
		if len(data) != 4 || data["question"] != "How many cats?" || data["response 1"] != good || data["response 2"] != bad {
			t.Errorf("the proxy saw %v", data)
		}
		prefix, _, _ := strings.Cut(r.Prompt(), `<data name="rubric">`)
		rubrics, prefixes = append(rubrics, data["rubric"]), append(prefixes, prefix)
	}
	if slices.Sort(rubrics); !slices.Equal(rubrics, []string{"A", "B", "C"}) {
		t.Fatalf("the rubrics were %q", rubrics)
	}
	if len(slices.Compact(prefixes)) != 1 || !strings.Contains(prefixes[0], bad) {
		t.Errorf("what the group shares does not lead: %q", prefixes)
	}
}

func TestNoRubricCostsThePartAndNoCall(t *testing.T) {
	scores, server, report := trained(t, "{max_rubric: 40}", row(
		"<rubric>"+useful+"<eval>E</eval><answer>1</answer>",
		"<think>T</think><summary>S</summary><answer>1</answer>", // a shape that the authors' format check accepts
		judgement(useful+strings.Repeat(" and more", 9), 1),
		"",
	))
	wantValues(t, scores, 0, 0, 0.5, -2)
	if server.Stats().Requests != 0 || !strings.Contains(report, "4 had no usable rubric") {
		t.Errorf("%d calls; %s", server.Stats().Requests, report)
	}
}

func TestFormat(t *testing.T) {
	for text, want := range map[string]float64{
		"<rubric>R</rubric> <eval>E</eval>\r\n <answer>1</answer>\n":           1,
		"<think>T</think><rubric>R</rubric><eval>E</eval><answer>1</answer>":   1,
		"<eval>E</eval><rubric>R</rubric><answer>1</answer>":                   0,
		"<rubric>R</rubric><answer>1</answer>":                                 0,
		"<rubric>R</rubric><eval>E</eval><answer>1</answer><answer>2</answer>": 0,
		"Sure! <rubric>R</rubric><eval>E</eval><answer>1</answer>":             0,
	} {
		if scores, _, _ := trained(t, "{}", row(text)); scores[0].Evidence["format"] != want {
			t.Errorf("%q: got %v", text, scores[0].Evidence)
		}
	}
}

func TestNamingTheWinnerPaysInOneOrderOnly(t *testing.T) {
	g := row(judgement("Prefer response 1", 1), judgement(useful, 1))
	scores, _, report := trained(t, "{}", g)
	wantValues(t, scores, 2.5, 2.5)
	if scores[0].Evidence["names_response"] != "response 1" || scores[1].Evidence["names_response"] != nil || !strings.Contains(report, "1 named a response") {
		t.Errorf("got %v; %s", scores, report)
	}
	scores, _, _ = trained(t, "{both_orders: true}", g)
	wantValues(t, scores, 0.5, 2.5)
}

func TestOutageMasksTheGroup(t *testing.T) {
	// A reply with digits and no verdict is a failure too.
	for _, trouble := range []string{"outage", "waffle"} {
		scores, _, report := trained(t, "{}", row(judgement(trouble, 1), judgement(useless, 1), judgement(useful, 1), judgement(useful, 2), "<answer>1</answer>"))
		wantValues(t, scores, 1.5, 1.5, 1.5, -0.5, 1)
		for _, s := range scores {
			if s.Evidence["proxy_masked"] == nil || s.Evidence["proxy"] != nil {
				t.Errorf("%s: got %v", trouble, s.Evidence)
			}
		}
		if !strings.Contains(report, "failed in 1 group") {
			t.Errorf("%s: %s", trouble, report)
		}
	}
}

func TestDeadlineIsNoOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &mock.Server{Script: scriptedProxy, Latency: func(*mock.Request) time.Duration { return time.Minute }}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		scores, err := judgetest.New(t, new(Settings), "{}", server).Score(ctx, row(corners...))
		if err == nil && slices.ContainsFunc(scores, func(s assay.Score) bool { return s.Value != nil }) {
			t.Errorf("got %v", scores)
		}
	})
}

func TestDividedPanel(t *testing.T) {
	server := &mock.Server{Script: func(r *mock.Request) mock.Reply { return says(r.Fields["model"] == "ma") }}
	wantValues(t, rewardtest.Group(t, judgetest.New(t, new(Settings), "{model: [a, b]}", server), row(corners[0])), 1.5)
	wantValues(t, rewardtest.Group(t, judgetest.New(t, new(Settings), "{model: [a, b], combine: min}", server), row(corners[0])), 0.5)
}

func TestRows(t *testing.T) {
	type fields = map[string]any
	pair := fields{"response_1": good, "response_2": bad}
	for _, c := range []struct {
		name, yaml string
		fields     fields
		gold       any
		cause      string
	}{
		{"the prompt as the question", "{}", pair, 1.0, ""},
		{"verl's nesting", "{}", fields{"extra_info": pair}, "1.0", ""},
		{"the second is better", "{}", fields{"Response_1": bad, "RESPONSE_2": good}, "Response 2", ""},
		{"a list", "{pair_field: p, question_field: q}", fields{"p": []string{good, bad}, "q": "?"}, 1, ""},
		{"a list of one", "{pair_field: p}", fields{"p": []string{good}}, 1, causeNoPair},
		{"chosen is no position", "{}", fields{"chosen": good, "rejected": bad}, 1, causeNoPair},
		{"an absent question", "{question_field: q}", pair, 1, causeNoQuestion},
		{"a prompt that fixes the order", "{both_orders: true}", pair, 1, causeNoQuestion},
		{"no gold", "{}", pair, nil, reward.CauseNoReference},
		{"gold from 0", "{}", pair, 0, reward.CauseBadReference},
		{"gold of ten", "{}", pair, "10", reward.CauseBadReference},
	} {
		g := row(corners[0])
		g.Fields, g.Reference = c.fields, c.gold
		if scores, _, _ := trained(t, c.yaml, g); scores[0].Cause() != c.cause || c.cause == "" && scores[0].Evidence["proxy"] != 1.0 {
			t.Errorf("%s: got %+v", c.name, scores[0])
		}
	}
}

func TestRowsWithOtherPairsAreNoGroup(t *testing.T) {
	g := row(corners[:2]...)
	g.Rollouts[0].Fields, g.Rollouts[1].Fields = g.Fields, map[string]any{"response_1": bad, "response_2": good}
	if scores, _, _ := trained(t, "{}", g); scores[1].Cause() != causeNoPair {
		t.Errorf("got %+v", scores[1])
	}
}

func TestKeysOfAnotherMode(t *testing.T) {
	for yaml, key := range map[string]string{
		"{writer: w}": "writer", "{schedule: anchor}": "schedule",
		"{mode: verified, both_orders: true}": "both_orders", "{mode: transfer, payoff: {both: 1}}": "payoff",
	} {
		if _, err := rewardtest.Build(new(Settings), yaml, judgetest.Env(t, new(mock.Server))); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("%s: got %v", yaml, err)
		}
	}
}

// A softmax policy over four rubrics learns by GRPO. Its verdict is right 70% of
// the time whichever it picks, so only the proxy can tell them apart.
func TestPolicyMovesToTheUsefulRubric(t *testing.T) {
	rubrics := []string{useful, useless, "Is long (100%)", "Is polite (100%)"}
	var texts []string
	for _, rubric := range rubrics {
		texts = append(texts, judgement(rubric, 1), judgement(rubric, 2))
	}
	learn := func(yaml string) float64 {
		scores, _, _ := trained(t, yaml, row(texts...))
		earned, random := values(t, scores), rand.New(rand.NewPCG(1, 2))
		logits, p := make([]float64, len(rubrics)), make([]float64, len(rubrics))
		for range 2000 {
			var sum float64
			for k, x := range logits {
				p[k] = math.Exp(x)
				sum += p[k]
			}
			for k := range p {
				p[k] /= sum
			}
			picks, rewards := make([]int, 8), make([]float64, 8)
			for i := range picks {
				for u := random.Float64() - p[0]; u > 0 && picks[i] < len(p)-1; u -= p[picks[i]] {
					picks[i]++
				}
				if rewards[i] = earned[2*picks[i]]; random.Float64() > 0.7 {
					rewards[i] = earned[2*picks[i]+1]
				}
			}
			// Advantages sum to 0, so the softmax's own term drops out.
			for i, r := range grpo(t, rewards) {
				logits[picks[i]] += 0.002 * r.Advantage
			}
		}
		return p[0]
	}
	with, without := learn("{}"), learn("{payoff: {both: 1, writer_only: 1, proxy_only: -1, neither: -1}}")
	if t.Logf("from 0.25 to %.3f with the proxy, and to %.3f without", with, without); with < 0.9 || math.Abs(without-0.25) > 0.08 {
		t.Fail()
	}
}
