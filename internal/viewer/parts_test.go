package viewer

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/wire"
)

func TestGroundedEvidence(t *testing.T) {
	s, uri := newStore(t), "data:image/png;base64,"+strings.Repeat("A", 400)
	input, _ := json.Marshal(object{"prompt": "<image>Why?", "image": uri, "responses": []any{"长 one. 长 two."},
		"documents": []any{object{"text": attack, "images": []any{object{"id": "fig", "data": uri + "BBBB"}}}}})
	score := assay.Score{
		Value: new(0.5), Spans: []assay.Span{{Start: 7, End: 13, Value: -0.25}, {Start: 7, End: 99, Value: 1}},
		Trajectories: []assay.Trajectory{{Role: "checker", Reward: 1, Messages: []assay.Message{{Role: "assistant", Content: "It says 12."}}}},
		Evidence: object{"steps": []any{
			object{"step": 1, "text": attack, "value": 0.5, "base": 1, "premise": "A is 3", "reason": "sound"},
			object{"step": 2, "text": "So 4", "value": -1, "extra": "kept"},
		}},
	}
	line := wire.Append(nil, assay.Result{ID: "g", Rollouts: []assay.Outcome{{Scores: map[string]assay.Score{"a": score}}}})
	check(t, s.Record(t.Context(), &store.Request{Rows: []store.Row{{Input: input, Line: line}, {Line: line}}}))

	wantWords(t, s, 200, "/runs/last/groups/0", "steps base value 1 "+attack+" premise A is 3 sound 1 0.5 2 So 4 extra kept – −1",
		"长 two. characters 7–13 −0.25 characters 7–99 1", "The checker's trajectory, with reward 1 assistant It says 12.", "documents text "+attack)
	wantWords(t, s, 200, "/runs/last/groups/1", "their values characters 7–13 −0.25")

	var file strings.Builder
	run, err := s.Run(t.Context(), "last")
	check(t, err)
	_, err = Write(t.Context(), &file, s, run, 10)
	check(t, err)
	for _, page := range []string{file.String(), get(t, s, 200, "/runs/last/groups/0").Body.String()} {
		if n := strings.Count(page, `<img src="`+uri); n != 2 || strings.Contains(page, "<script") {
			t.Errorf("%d images, or a script, in %.3000s", n, words(page))
		}
	}
}

func TestObjectives(t *testing.T) {
	s := newStore(t)
	line := wire.Append(nil, assay.Result{ID: "g", PassRate: new(0.25), Rollouts: []assay.Outcome{{
		Kept: true, Passed: new(true), Clip: new(0.23), ClipTerms: &assay.ClipTerms{Signal: -0.05, Difficulty: 0.08},
		SpanAdvantages: []assay.Span{{Start: 0, End: 1, Value: 0.5}, {Start: 1, End: 4, Value: -1.5}},
	}}})
	check(t, s.Record(t.Context(), &store.Request{Rows: []store.Row{{Input: []byte(`{"responses": ["长one"]}`), Line: line}, {Line: line}}}))

	wantWords(t, s, 200, "/runs/last/groups/0", "pass rate 0.25", "Rollout #1 passed", "−0.05 for the advantage and +0.08 for the pass rate 0.23",
		"their advantages 长 characters 0–1 0.5 one characters 1–4 −1.5")
	wantWords(t, s, 200, "/runs/last/groups/1", "their advantages characters 0–1 0.5")
}
