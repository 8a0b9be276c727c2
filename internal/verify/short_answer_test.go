package verify_test

import (
	"encoding/json"
	"testing"

	"github.com/assay/assay/internal/reward/rewardtest"
	"github.com/assay/assay/internal/verify"
)

func TestShortAnswer(t *testing.T) {
	for _, tt := range []struct {
		why              string
		reference        any
		response         string
		em, f1, contains float64
	}{
		{"case, articles and punctuation", "The U.S. Navy", "a us  navy!", 1, 1, 1},
		{"an extra word", "red maple", "the red maple tree", 0, 0.8, 1},
		{"word order", "red maple", "maple red", 0, 1, 0},
		{"multiplicity", "ha ha", "ha ha ha", 0, 0.8, 1},
		{"part of a word", "art", "party", 0, 0, 0},
		{"the response inside the reference", "new york city", "york", 0, 0.5, 0},
		{"a hyphen is deleted, not a space", "x-ray", "x ray", 0, 0, 0},
		{"an en dash stays", "2001-02", "2001–02", 0, 0, 0},
		{"an article beside a Unicode mark", "“ end”", "“the end”", 1, 1, 1},
		{"no article beside a Unicode letter", "ño", "año", 0, 0, 0},
		{"Python's separators", "may 25", "May\u00a0\x1f25", 1, 1, 1},
		{"final sigma", "οδος", "ΟΔΟΣ", 1, 1, 1},
		{"dotted I keeps its dot", "izmir", "İzmir", 0, 0, 0},
		{"a reference of articles keeps them", "The The", "the the", 1, 1, 1},
		{"so another article differs", "A", "The", 0, 0, 0},
		{"empty", "A", " ", 0, 0, 0},
		{"the answer block", "Oslo", "Bergen? <answer>Oslo</answer>", 1, 1, 1},
		{"only in the thinking", "Oslo", "<think>Oslo</think>", 0, 0, 0},
		{"unfinished thinking", "Oslo", "<think>Oslo", 0, 0, 0},
		{"the best of a list", []string{"big blue whale", "blue fin", "?"}, "blue", 0, 2.0 / 3, 0},
		{"Search-R1's shape, as text", `{"target": ["Bergen", "Oslo"]}`, "oslo", 1, 1, 1},
		{"SQuAD's shape", `{"answers": {"text": ["Oslo"]}}`, "oslo", 1, 1, 1},
		{"a number", json.Number("1984"), "1,984", 1, 1, 1},
		{"pandas' whole number", json.Number("1969.0"), "1969", 1, 1, 1},
		{"as a cell", "1969.0", "in 1969.", 0, 2.0 / 3, 1},
		{"in a list", "[1969.0]", "1969", 1, 1, 1},
		{"answered as written", "1969.0", "1969.0", 1, 1, 1},
		{"not ten times it", "1969.0", "19690", 0, 0, 0},
		{"nor a fraction more", "1969.0", "1969.05", 0, 0, 0},
		{"listed text is SQuAD's", []string{"2.0"}, "2", 0, 0, 0},
		{"a Python list", "['Paris', 'City of Paris']", "Paris", 1, 1, 1},
	} {
		for metric, want := range map[string]float64{"em": tt.em, "f1": tt.f1, "contains": tt.contains} {
			scorer := rewardtest.New(t, &verify.ShortAnswer{}, "metric: "+metric)
			wantValue(t, metric+": "+tt.why, rewardtest.One(t, scorer, tt.reference, tt.response), want)
		}
	}
}

func TestShortAnswerUnsettled(t *testing.T) {
	scorer := rewardtest.New(t, &verify.ShortAnswer{}, "")
	for response, want := range map[string]bool{"Oslo": false, "Norway's capital": true, "": false, "<think>Hm": false} {
		if got := rewardtest.One(t, scorer, "Oslo", response).Unsettled; got != want {
			t.Errorf("%q: unsettled is %v, want %v", response, got, want)
		}
	}
}

func TestShortAnswerBadReference(t *testing.T) {
	scorer := rewardtest.New(t, &verify.ShortAnswer{}, "")
	wantMissing(t, "absent", rewardtest.One(t, scorer, nil, "x"), "no reference")
	for _, reference := range []string{"[]", `{"answers": [""]}`, `{"gold": "x"}`, `["x", ["y"]]`, "[NaN]", "?!"} {
		wantMissing(t, reference, rewardtest.One(t, scorer, reference, "x"), "bad reference")
	}
}
