package judging_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/skill"
)

func checklist(caps []any, met ...string) script {
	var items []any
	for _, m := range met {
		items = append(items, object{"item": "a demand", "met": m})
	}
	return call("final_answer", object{"reason": "r", "checklist": items, "caps": append([]any{}, caps...), "confidence": "high"})
}

func TestChecklistAndCaps(t *testing.T) {
	fourOfFive := func(caps ...any) script { return checklist(caps, "yes", "yes", "no", "yes", "yes") }
	const isJSON = "verifiers: {invalid_structure: {type: json_schema, schema: {type: object}}}"
	const isRight = "verifiers: {right: {type: math}}, caps: {right: 0.3}"
	for name, c := range map[string]struct {
		keys, row string
		judge     script
		want      string
	}{
		"4 of 5":                 {"", `"responses": ["x"]`, fourOfFive(), "0.8"},
		"invalid JSON":           {"", `"responses": ["x"]`, fourOfFive("invalid_structure"), "0.55"},
		"the lowest cap":         {"", `"responses": ["x"]`, fourOfFive("wrong_language", "wrong_task"), "0.25"},
		"a cap raises nothing":   {"", `"responses": ["x"]`, checklist([]any{"wrong_language"}, "no"), "0"},
		"the recipe's cap":       {"caps: {wrong_task: 0.1}", `"responses": ["x"]`, fourOfFive("wrong_task"), "0.1"},
		"the judge overlooks it": {isJSON, `"responses": ["{oops"]`, fourOfFive(), "0.55"},
		"the judge imagines it":  {isJSON, `"responses": ["{}"]`, fourOfFive("invalid_structure"), "0.8"},
		"a wrong answer":         {isRight, `"responses": ["\\boxed{3}"], "reference": "4"`, fourOfFive(), "0.3"},
		"no reference":           {isRight, `"responses": ["\\boxed{3}"]`, fourOfFive(), "0.8"},
		"a broken verifier":      {"verifiers: {v: {type: instructions}}, caps: {v: 0}", `"responses": ["x"], "reference": 7`, fourOfFive(), "missing: bad reference"},
		"an item is dropped":     {"show: checklist", `"responses": ["x"], "checklist": ["a", "b"]`, inTurn(checklist(nil, "yes"), checklist(nil, "yes", "no")), "0.5"},
		"too many items":         {"show: checklist", `"responses": ["x"], "checklist": [` + strings.Repeat(`"a", `, 100) + `"a"]`, fourOfFive(), "missing: bad checklist"},
		"an empty reply":         {"", `"responses": [" "]`, fourOfFive(), "0"},
	} {
		if s := newRig(t, nil, "skill: instruction-judge, "+c.keys, c.judge).scores(t, "{"+c.row+"}")[0]; value(s) != c.want {
			t.Errorf("%s: got %s, want %s: %+v", name, value(s), c.want, s)
		}
	}
}

func TestComparingModes(t *testing.T) {
	for _, c := range []struct {
		keys  string
		judge script
		want  string
	}{
		{"mode: pairwise, schedule: both_orders", perfect, "-2 2 0 2"},
		{"mode: listwise", perfect, "0 1 0 1"},
		// Always favouring the first place earns nobody anything.
		{"mode: pairwise", say("**A**"), "0 0 0 0"},
		{"mode: pairwise, schedule: both_orders", say("a"), "0 0 0 0"},
		{"mode: listwise, max_turns: 1", say("A or B"), strings.TrimSpace(strings.Repeat("missing: unusable reply ", 4))},
	} {
		var got []string
		for _, s := range newRig(t, demo, c.keys, c.judge).scores(t, `{"responses": ["1", "3", "2", "3"]}`) {
			got = append(got, value(s))
			contains(t, s.Evidence, "trace:")
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %s", c.keys, got, c.want)
		}
	}
}

func labelled(t *testing.T, row string) *eval.Set {
	t.Helper()
	file := filepath.Join(t.TempDir(), "rows.jsonl")
	must(t, os.WriteFile(file, []byte(row), 0o600))
	set, err := eval.Load([]string{file}, eval.LoadOptions{})
	must(t, err)
	return set
}

func TestFlippingALabelChangesNoByte(t *testing.T) {
	for _, mode := range []string{"pointwise", "pairwise", "listwise"} {
		for _, show := range []string{"", "show: [reference, topic]"} {
			scored := func(labels string) string {
				g := newRig(t, demo, "mode: "+mode+", "+show, perfect)
				g.scores(t, `{"prompt": "p", "reference": "THE-KEY", "topic": "t", "responses": ["1", "2"], `+labels+`}`)
				return g.sent()
			}
			evaluated := func(labels string) string {
				g := newRig(t, demo, "mode: "+mode+", "+show, perfect)
				run, err := eval.NewJudge(g.Engine, eval.Options{}).Run(t.Context(), labelled(t, `{"prompt": "p", "reference": "THE-KEY", "topic": "t", `+labels+`}`))
				if must(t, err); run.ReferenceAssisted != (show != "") || run.Pairwise != (mode == "pairwise") {
					t.Errorf("%s %s: got %+v", mode, show, run)
				}
				return g.sent()
			}
			for _, pair := range [][2]string{
				{scored(`"expected": [1, 0], "order": 1`), scored(`"expected": [0, 1], "order": 2`)},
				{evaluated(`"chosen": "1", "rejected": "2", "order": 1`), evaluated(`"chosen": "2", "rejected": "1", "order": 2`)},
			} {
				shown := strings.Contains(pair[0], "THE-KEY") && strings.Contains(pair[0], "case/topic")
				if pair[0] != pair[1] || pair[0] == "" || shown != (show != "") {
					t.Errorf("%s %s: the requests differ, or hold the wrong columns:\n%s\n\n%s", mode, show, pair[0], pair[1])
				}
			}
		}
	}
}

func TestKnockout(t *testing.T) {
	g := newRig(t, demo, "mode: pairwise", perfect)
	set := labelled(t, `{"prompt": "p", "responses": ["3", "7", "5", "9"], "expected": [3, 7, 5, 9]}`)
	s, err := eval.NewJudge(g.Engine, eval.Options{}).Select(t.Context(), set, eval.SelectOptions{})
	if must(t, err); s.Method != eval.ByKnockout || s.Comparisons != 3 || s.Draws != 0 || s.Picks[0].Index != 3 {
		t.Errorf("got %+v", s)
	}
}

func TestBadSettings(t *testing.T) {
	for _, c := range []struct{ keys, manifest, want string }{
		{"show: [Expected]", "", "holds labels"},
		{"schedule: anchor", "", "only with mode: pairwise"},
		{"mode: listwise, caps: {a: 1}", "", "only with mode: pointwise"},
		{"mode: pairwise, combine: min", "", "least margin"},
		{"caps: {a: 0.5}", "", "no verifier or cap"},
		{"verifiers: {v: {type: math}}, caps: {v: 2}", "", "from 0 to 1"},
		{"verifiers: {v: {type: maths}}", "", "verifiers.v.type"},
		{"resources: [b]", "- {id: a, path: a.md}", "matches nothing"},
		{"", "- {path: ../recipe.yaml}", "not a file inside"},
		{"", "- {id: x, reward: {type: python}}", "under verifiers in the recipe"},
		{"", "- {id: x, reward: {type: http}}", "under verifiers in the recipe"},
		{"", "- {id: x, reward: {type: math, fallback: {type: python}}}", "may not set fallback"},
		{"", "- {id: x, reward: {type: math, reference_field: expected}}", "may not set reference_field"},
		{"", "- {id: x, reward: {type: regex}}", "pattern"},
		{"", "- {path: a.md, leakage_levle: oracle_only}", `did you mean "leakage_level"`},
		{"", "- {path: a.md, leakage_level: oracle}", "oracle_only"},
		{"", "[{path: a.md}, {path: a.md}]", "is taken"},
		{"", "caps: [{id: c, max: 0.5}]", "needs a when"},
	} {
		_, err := build(t, files{skill.Main: demo[skill.Main], "a.md": "", "resources.yaml": c.manifest}, c.keys, "{url: 'http://mock/v1', model: m}")
		if !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s%s: got %v, want %q", c.keys, c.manifest, err, c.want)
		}
	}
}
