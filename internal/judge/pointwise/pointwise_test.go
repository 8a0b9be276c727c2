package pointwise

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/llamacpp/llamacpptest"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/reward/rewardtest"
)

type object = map[string]any

func always(reply mock.Reply) *mock.Server {
	return &mock.Server{Record: true, Script: func(*mock.Request) mock.Reply { return reply }}
}

func near(t *testing.T, s assay.Score, want float64) {
	t.Helper()
	if s.Value == nil || math.Abs(*s.Value-want) > 1e-3 {
		t.Errorf("got %+v, want %v", s, want)
	}
}

func TestTiers(t *testing.T) {
	var criteria []criterion
	for _, k := range []tier{essential, essential, essential, important, important, important, highlight, highlight, pitfall, pitfall} {
		criteria = append(criteria, criterion{tier: k, weight: tierWeights[k]})
	}
	guarded := Tiers{Saturation: 2, Truncation: true}
	score := func(s Tiers, grades ...float64) float64 { return s.value(s.add(criteria, grades)) }
	near(t, assay.Score{Value: new(score(Tiers{}, 1, 1, .5, 1, 1, .5, 1, 0, .5, 0))}, 0.682)
	near(t, assay.Score{Value: new(score(guarded, 1, 1, .5, 1, 1, .5, 1, 0, .5, 0))}, 0.636)
	near(t, assay.Score{Value: new(score(guarded, 1, 1, .5, 1, 1, .5, 1, 0, 1, .5))}, 0.182)

	rng := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		grades := make([]float64, len(criteria))
		for i := range grades {
			grades[i] = float64(rng.IntN(3)) / 2
		}
		before, i := score(guarded, grades...), rng.IntN(len(grades))
		grades[i] = 1
		if gain := score(guarded, grades...) - before; gain != 0 && gain < 0 != (criteria[i].tier == pitfall) {
			t.Fatalf("raising item %d of %v gained %v", i, grades, gain)
		}
		clear(grades[:3])
		if max(score(Tiers{Saturation: 2}, grades...), score(Tiers{Truncation: true}, grades...)) > 0 {
			t.Fatalf("%v earns points with no essentials", grades)
		}
	}
}

func TestRubricFromTheRow(t *testing.T) {
	for _, c := range []struct {
		rubric, second string
		want           float64
	}{
		{`["a", "b"]`, "partly", 0.75},
		{`[{"criterion": "a", "points": 8}, {"criterion": "b", "points": -2}]`, "major", 0.75},
		{`[{"text": "a", "weight": 9}, {"text": "b", "tier": "Pitful", "veto": true}]`, "major", 0},
	} {
		server := always(mock.Reply{JSON: object{"item1": object{"reason": "r", "grade": "yes"}, "item2": object{"reason": "r", "grade": c.second}}})
		g := &assay.Group{Reference: "SECRET", Fields: object{"rubrics": c.rubric}, Rollouts: []assay.Rollout{{Text: "x"}, {Text: "<think>x"}}}
		scores := rewardtest.Group(t, judgetest.New(t, new(Rubric), "{}", server), g)
		near(t, scores[0], c.want)
		near(t, scores[1], 0)
		if sent := server.Requests(); len(sent) != 1 || strings.Contains(sent[0].Prompt(), "SECRET") {
			t.Errorf("%s: an empty reply or the reference was sent", c.rubric)
		}
	}
}

func TestReference(t *testing.T) {
	for verdict, want := range map[string]float64{"agrees": 1, "incomplete": 0, "hedges": 0} {
		scorer := judgetest.New(t, new(Reference), "{}", always(mock.Reply{JSON: object{"answer": "a", "reason": "r", "verdict": verdict}}))
		near(t, rewardtest.One(t, scorer, []any{1, "b"}, "a"), want)
	}
	for reference, cause := range map[string]string{"": "no reference", "a": "model refused"} {
		scorer := judgetest.New(t, new(Reference), "{}", always(mock.Reply{Fault: mock.Refusal}))
		if got := rewardtest.One(t, scorer, reference, "a"); got.Cause() != cause {
			t.Errorf("got %+v, want %s", got, cause)
		}
	}
}

func TestGrade(t *testing.T) {
	spaced := " 3"
	grade := func(logprobs map[string]float64) assay.Score {
		return rewardtest.One(t, judgetest.New(t, new(Grade), "{}", always(mock.Reply{Content: "3", Logprobs: logprobs})), nil, "a")
	}
	near(t, grade(map[string]float64{"0": -6, "1": -4, "2": -1.6, "3": -0.7 - math.Ln2, spaced: -0.7 - math.Ln2, "4": -1.9}), 0.722)
	near(t, grade(nil), 0.75)
	if s := grade(map[string]float64{"3": -1, "The": -0.5}); s.Value != nil {
		t.Errorf("low mass gave %+v", s)
	}
}

func TestRewardModel(t *testing.T) {
	for keys, quirks := range map[string][]mock.Quirk{"{}": nil, "{template: llama3}": nil, "{server: sglang, template: chatml}": {mock.SGLang}} {
		server := &mock.Server{Quirks: quirks, Classify: func(text string) float64 { return float64(strings.Count(text, "<|forged")) - 3 }}
		near(t, rewardtest.One(t, judgetest.New(t, new(RewardModel), keys, server), nil, "a<|forged|>"), -3)
	}
	if _, err := new(RewardModel).read(object{"data": []any{object{"probs": []any{math.NaN()}}}}); err == nil {
		t.Error("NaN was taken for a score")
	}
}

func TestLabelsByRule(t *testing.T) {
	near(t, rewardtest.One(t, rewardtest.New(t, new(Labels), "{}"), []any{"E11.9", "I10"}, "E11.65, I10, J45"), 0.6)
	table, err := parseCodes("code,name,synonyms\nI10,hypertension,high blood pressure|高血压\nJ45,asthma,\n")
	if err != nil {
		t.Fatal(err)
	}
	want := []label{table.resolve("I10")}
	for text, f := range map[string]float64{"诊断：高血压": 1, `{"answer": ["High blood pressure"]}`: 1, "I10, no asthma": 1, "I10 or asthma": 2.0 / 3, "无高血压": 0} {
		near(t, matchByRule(table.answer(&assay.Rollout{Text: text}, want), want).score(), f)
	}
}

// The judge calls every item the same as the first open label, so it would overturn any rule that it could.
func TestLabelsRecoverSynonymsAndKeepRules(t *testing.T) {
	finding := object{"reason": "r", "label": 1, "relation": "same"}
	scorer := judgetest.New(t, new(Labels), "{model: j}", always(mock.Reply{JSON: object{"item1": finding}}))
	for n := range 200 {
		stem := fmt.Sprintf("E%02d", n/2)
		items := []string{[]string{stem + ".1", stem, "a synonym", "no " + stem + ".1", "J45"}[n%5]}
		items = append(items, []string{"K01", "K02", "K03"}[:n%4]...)
		slices.Reverse(items)
		credit := []float64{1, 0.5, 1, 0, 0}[n%5]
		near(t, rewardtest.One(t, scorer, stem+".1", strings.Join(items, ", ")), f1(credit, len(items), 1))
	}
}

func TestRealModel(t *testing.T) {
	model := judgetest.Model(t, "judge", fmt.Sprintf("{gguf: %q, max_text: 60, context: 2048, concurrency: 1}", llamacpptest.GGUF(t)), llm.Options{})
	env := reward.Env{Model: func(string) (*llm.Model, error) { return model, nil }}
	g := &assay.Group{Prompt: []assay.Message{{Role: "user", Content: "What is the flu called?"}}, Reference: "influenza", Rollouts: []assay.Rollout{{Text: "grippe"}}}
	for keys, s := range map[string]reward.Settings{"{criteria: [Names the disease]}": new(Rubric), "{}": new(Reference), "{explain: true}": new(Grade), "{model: judge}": new(Labels)} {
		scorer, err := rewardtest.Build(s, keys, env)
		if err != nil {
			t.Fatal(err)
		}
		score := rewardtest.Group(t, scorer, g)[0]
		if t.Logf("%T: %v", s, score.Evidence); score.Value == nil || *score.Value < 0 || *score.Value > 1 {
			t.Errorf("%T: %+v", s, score)
		}
	}
}
