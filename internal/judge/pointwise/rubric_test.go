package pointwise

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/reward/rewardtest"
)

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

// graded is a judge's reply that gives each item its grade.
func graded(grades ...string) mock.Reply {
	verdict := object{}
	for i, grade := range grades {
		verdict[itemName(i)] = object{"reason": "r", "grade": grade}
	}
	return mock.Reply{JSON: verdict}
}

// 4 points can be earned and 6 lost, so raw is net/4 and minmax is (net+6)/10.
func TestRubricScale(t *testing.T) {
	const criteria = "[{text: a, weight: 4}, {text: b, weight: -5}, {text: c, weight: -1, veto: true}]"
	for _, c := range []struct {
		name, response, grades string
		clipped, raw, minmax   float64
	}{
		{"perfect", "x", "yes none none", 1, 1, 1},
		{"minor error escapes the veto", "x", "yes none minor", 0.875, 0.875, 0.95},
		{"nothing earned or lost", "x", "no none none", 0, 0, 0.6},
		{"below zero", "x", "partly major none", 0, -0.75, 0.3},
		{"veto caps a gain", "x", "yes none major", 0, 0, 0},
		{"veto keeps a loss", "x", "yes major major", 0, -0.5, 0},
		{"worst", "x", "no major major", 0, -1.5, 0},
		{"silence is the worst", "", "yes none none", 0, -1.5, 0},
	} {
		for scale, want := range map[string]float64{"clipped": c.clipped, "raw": c.raw, "minmax": c.minmax} {
			t.Run(c.name+"/"+scale, func(t *testing.T) {
				scorer := judgetest.New(t, new(Rubric), "{scale: "+scale+", criteria: "+criteria+"}", always(graded(strings.Fields(c.grades)...)))
				near(t, rewardtest.One(t, scorer, nil, c.response), want)
			})
		}
	}
}

// Every item is met: 5 essential points, and 6 extras before saturation.
func TestRubricSaturateBy(t *testing.T) {
	const criteria = `[{text: a, tier: essential, weight: 5, tag: care},
		{text: b, tier: important, tag: care}, {text: c, tier: important, tag: Care}, {text: d, tier: highlight, tag: care},
		{text: e, tier: important, tag: cause}, {text: f, tier: important}, {text: g, tier: important}]`
	for keys, extras := range map[string]float64{
		"saturate_by: tier":               2 + 1,
		"saturate_by: tag":                2 + 1 + 2,
		"saturate_by: tag, saturation: 1": 1 + 1 + 1, // untagged extras are one group
		"saturate_by: tag, saturation: 3": 5,         // no more than the essentials earned
		"saturate_by: tag, saturation: 0": 6,
	} {
		t.Run(keys, func(t *testing.T) {
			server := always(graded(slices.Repeat([]string{"yes"}, 7)...))
			scorer := judgetest.New(t, new(Rubric), "{"+keys+", criteria: "+strings.ReplaceAll(criteria, "\n\t\t", " ")+"}", server)
			near(t, rewardtest.One(t, scorer, nil, "x"), (5+extras)/11)
		})
	}
}

func TestRubricVotes(t *testing.T) {
	for combine, want := range map[string]float64{"mean": 0.625, "median": 0.75, "majority": 1, "min": 0} {
		t.Run(combine, func(t *testing.T) {
			var calls atomic.Int32
			server := &mock.Server{Record: true, Script: func(*mock.Request) mock.Reply {
				return graded([]string{"yes", "no", "partly", "yes"}[calls.Add(1)%4])
			}}
			near(t, rewardtest.One(t, judgetest.New(t, new(Rubric), "{criteria: [a], votes: 4, combine: "+combine+"}", server), nil, "x"), want)
			var temperatures []string
			for _, r := range server.Requests() {
				temperatures = append(temperatures, fmt.Sprint(r.Fields["temperature"]))
			}
			if slices.Sort(temperatures); !slices.Equal(temperatures, []string{"0", "0.7", "0.7", "0.7"}) {
				t.Errorf("the temperatures were %v", temperatures)
			}
		})
	}
}

func TestRubricPanel(t *testing.T) {
	yes, partly, lost := graded("yes"), graded("partly"), mock.Reply{Fault: mock.Refusal}
	for _, c := range []struct {
		name, combine string
		a, b          mock.Reply
		want          *float64
	}{
		{"mean", "mean", yes, partly, new(0.75)},
		{"min", "min", yes, partly, new(0.5)},
		{"a tied majority is the mean", "majority", yes, partly, new(0.75)},
		{"a lost vote is not a zero", "mean", lost, partly, new(0.5)},
		{"a lost vote may have been the lowest", "min", yes, lost, nil},
		{"both lost", "mean", lost, lost, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			server := &mock.Server{Script: func(r *mock.Request) mock.Reply {
				if r.Fields["model"] == "ma" {
					return c.a
				}
				return c.b
			}}
			score := rewardtest.One(t, judgetest.New(t, new(Rubric), "{criteria: [a], model: [a, b], combine: "+c.combine+"}", server), nil, "x")
			if c.want != nil {
				near(t, score, *c.want)
			} else if score.Cause() != "model refused" {
				t.Errorf("got %+v, want a missing score", score)
			}
			votes, _ := score.Evidence["votes"].([]any)
			if len(votes) != 2 {
				t.Fatalf("got the votes %v, want 2", votes)
			}
			for i, reply := range []mock.Reply{c.a, c.b} {
				if vote, _ := votes[i].(assay.Evidence); vote["model"] != []string{"a", "b"}[i] || (vote["error"] != nil) != (reply.Fault != "") {
					t.Errorf("vote %d is %v", i, vote)
				}
			}
		})
	}
}

func TestRubricBadSettings(t *testing.T) {
	refuses(t, func() reward.Settings { return new(Rubric) }, judgetest.Env(t, new(mock.Server)), map[string]string{
		"{criteria: [a], criteria_field: f}":                   "keep one of the two keys",
		"{criteria: []}":                                       "no criterion earns points",
		"{criteria: [{text: a, tier: pitfall}]}":               "no criterion earns points",
		"{criteria: '[a'}":                                     "does not parse",
		"{criteria: [a, {weight: 1}]}":                         "item 2: it has no text",
		"{criteria: [{text: a, worth: 1}]}":                    `unknown key "worth"`,
		"{criteria: [{text: a, tier: vital}]}":                 `unknown tier "vital"`,
		"{criteria: [{text: a, weight: heavy}]}":               "not a number",
		"{criteria: [{text: a, weight: 1000001}]}":             "not a number within",
		"{criteria: [{text: a, tier: essential, weight: -1}]}": "its weight is negative",
		"{criteria: [{text: a, veto: true}]}":                  "only a pitfall",
		"{criteria: [{text: a, grades: [bad, good]}]}":         "three descriptions",
		"{criteria: [" + strings.Repeat("a, ", 100) + "a]}":    "limit of 100",
		"{scale: log}":          "minmax",
		"{saturate_by: weight}": "tag",
		"{saturation: -1}":      "saturation",
		"{votes: 0}":            "votes",
		"{combine: max}":        "median",
		"{model: [a, a]}":       "listed twice",
	})
}
