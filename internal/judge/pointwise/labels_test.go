package pointwise

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/reward/rewardtest"
)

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

func TestLabelsTakeJudgeKeysOnlyWithAModel(t *testing.T) {
	env := beside(t, new(mock.Server), "p.txt", "Be strict.")
	for key, value := range map[string]string{"votes": "3", "combine": "min", "temperature": "0", "max_tokens": "64", "prompt_file": "p.txt"} {
		refuses(t, func() reward.Settings { return new(Labels) }, env, map[string]string{key + ": " + value: "add model, or remove " + key})
		build(t, new(Labels), "{model: j, "+key+": "+value+"}", env)
	}
}

func TestLabelsTable(t *testing.T) {
	const tsv = "Code\tName\tSynonyms\tCategory\nI10\thypertension\thigh blood pressure|高血压\t\n" +
		"J45\tasthma\twheeze\tairway\nJ44\tbronchitis, chronic\tCOPD; wheeze\tairway\n"
	for name, text := range map[string]string{
		"codes.csv": "code,name,synonyms,category\nI10,hypertension,high blood pressure|高血压,\n" +
			"J45,asthma,wheeze,airway\nJ44,\"bronchitis, chronic\",COPD; wheeze,airway\n",
		"codes.tsv": tsv,
		"codes.json": `[
			{"code": "I10", "name": "hypertension", "synonyms": ["high blood pressure", "高血压"], "category": null},
			{"code": "J45", "name": "asthma", "synonyms": "wheeze", "category": "airway"},
			{"code": "J44", "name": "bronchitis, chronic", "synonyms": ["COPD", "wheeze"], "category": "airway"}
		]`,
	} {
		crlf := strings.ReplaceAll(text, "\n", "\r\n")
		for form, text := range map[string]string{"plain": text, "BOM": "\ufeff" + text, "CRLF": crlf, "BOM and CRLF": "\ufeff" + crlf} {
			t.Run(name+"/"+form, func(t *testing.T) {
				scorer := build(t, new(Labels), "{table: "+name+"}", beside(t, new(mock.Server), name, text))
				for answer, want := range map[string]float64{
					"High blood pressure, COPD": 1,
					"高血压\nbronchitis, chronic":  1, // a known name keeps its comma
					"I10":                       2.0 / 3,
					"hypertension and asthma":   0.75, // the same category earns half
					"hypertension, wheeze":      0.5,  // two codes share this synonym
				} {
					near(t, rewardtest.One(t, scorer, []any{"hypertension", "J44"}, answer), want)
				}
			})
		}
	}
}

func TestLabelsBadTable(t *testing.T) {
	fresh := func() reward.Settings { return new(Labels) }
	for text, want := range map[string]string{
		"":                                       "the file is empty",
		"[]":                                     "it holds no codes",
		"code,name\n":                            "it holds no codes",
		"code,name\nI10,hypertension\n,asthma\n": "line 3 has no code",
		"id,name\nI10,hypertension\n":            "line 2 has no code",
		`[{"code": "I10"`:                        "codes: ",
	} {
		refuses(t, fresh, beside(t, new(mock.Server), "codes", text), map[string]string{"{table: codes}": want})
	}
	refuses(t, fresh, reward.Env{Dir: t.TempDir()}, map[string]string{"{table: absent.csv}": "relative to the recipe's folder"})
}
