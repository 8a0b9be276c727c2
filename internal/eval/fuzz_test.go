package eval

import (
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/dataset"
)

func FuzzLoad(f *testing.F) {
	for _, seed := range []string{
		`{"prompt": "q", "responses": ["a", "b"], "expected": [1, "wrong"]}`,
		`{"prompt": "q", "chosen": [{"role": "assistant", "content": "a"}], "rejected": "b", "chosen_rm": 1, "rejected_rm": 0}`,
		`{"question": "q", "response_A": "a", "response_B": "b", "label": "B>A", "source": "mmlu-pro-law"}`,
		`{"id": "tied:1", "prompt": "q", "chosen": ["a", "b"], "rejected": ["c"], "subset": "Ties", "num_correct": 2}`,
		`{"prompt": "q", "chosen": ["a", "b", "c"], "rejected": ["d", "e", "f"], "domain": "chat"}`,
		`{"prompt": "q", "response_1": "a", "response_2": "b", "winner": "model_a"}`,
		`{"prompt": "q", "response_1": "a", "response_2": "b", "scores": [true, false], "sampled_conflict_pairs": [[0, 1]]}`,
		`{"prompt": "q", "documents": "d", "response": "a", "hallucinated": true}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, rows string) {
		set, err := Load([]string{"-"}, LoadOptions{Reading: dataset.Options{ImagesAsWritten: true}, Stdin: strings.NewReader(rows)})
		if err != nil {
			return
		}
		for _, c := range set.Cases {
			n := len(c.Group.Rollouts)
			outside := func(p Pair) bool {
				return min(p.Better, p.Worse) < 0 || max(p.Better, p.Worse) >= n || p.Better == p.Worse
			}
			if len(c.Labels) != n || slices.ContainsFunc(c.Pairs, outside) {
				t.Errorf("%d responses have the labels %v and the pairs %v", n, c.Labels, c.Pairs)
			}
		}
	})
}
