package pointwise

import (
	"math"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
)

func FuzzCriteria(f *testing.F) {
	f.Add(`["Is clear", {"text": "Errs", "tier": "pitfall", "veto": true, "grades": {"0": "a", "0.5": "b", "1": "c"}}]`)
	f.Add(`[{'criterion': 'Is kind', 'points': 5}, {'criterion': 'Is rude', 'points': -2}]`)
	f.Fuzz(func(t *testing.T, text string) {
		criteria, _ := readCriteria(text, false)
		for _, c := range criteria {
			if c.text == "" || !(0 <= c.weight && c.weight <= maxWeight) || c.veto && c.tier != pitfall || c.grades != nil && len(c.grades) != 3 {
				t.Errorf("%q gave %+v", text, c)
			}
		}
	})
}

func FuzzLabels(f *testing.F) {
	f.Add("code,name,synonyms\nJ18.9,Pneumonia,chest infection|肺炎\n", "Pneumonia; flu", "1. J18.9 (pneumonia), but no flu or 肺炎")
	f.Add(`[{"code": "A", "synonyms": ["b"]}]`, `["b"]`, "```json\n{\"answer\": [\"A\", \"b\"]}\n```")
	f.Fuzz(func(t *testing.T, file, reference, response string) {
		table, _ := parseCodes(file)
		want, _ := table.reference(reference)
		// A label that counted twice would be paid twice.
		for _, labels := range [][]label{want, table.answer(&assay.Rollout{Text: response}, want)} {
			seen := map[string]bool{"": true}
			for _, l := range labels {
				if seen[l.identity()] {
					t.Errorf("%+v is blank or repeated in %+v", l, labels)
				}
				seen[l.identity()] = true
			}
		}
	})
}

func FuzzRewardModelReply(f *testing.F) {
	f.Add(`{"data": [{"probs": [0.1, 0.9]}]}`)
	f.Add(`[{"embedding": [NaN]}]`)
	f.Add(`{"results": [{"relevance_score": 1e999}], "data": []}`)
	f.Fuzz(func(t *testing.T, body string) {
		response, _ := jsonx.Parse(body)
		for _, s := range []RewardModel{{Server: "vllm"}, {Server: "sglang"}, {Server: "llamacpp"}} {
			if x, err := s.read(response); err == nil && (math.IsNaN(x) || math.IsInf(x, 0)) {
				t.Errorf("%s: got %v", s.Server, x)
			}
		}
	})
}
