package wire

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/assay/assay"
)

func TestSpansAndTrajectoriesSurvive(t *testing.T) {
	want := assay.Score{
		Value: new(1.0),
		Spans: []assay.Span{{Start: 0, End: 3, Value: -0.5}},
		Trajectories: []assay.Trajectory{{Role: "checker", Reward: -1, Messages: []assay.Message{
			{Role: "user", Content: "q <&>\u0085", Images: []string{"data:image/png;base64,AA=="}}, {Role: "assistant", Content: "答"},
		}}},
	}
	line := Append(nil, assay.Result{Rollouts: []assay.Outcome{{Scores: map[string]assay.Score{"a": want}}}})
	if !strings.Contains(string(line), `q <&>\u0085`) {
		t.Errorf("%s has escaped tags, or a raw line end", line)
	}
	var plain assay.Result
	if err := json.Unmarshal(line, &plain); err != nil || !reflect.DeepEqual(plain.Rollouts[0].Scores["a"], want) {
		t.Errorf("%s reads as %+v, %v", line, plain, err)
	}
	if decoded, err := Decode(line); err != nil || string(Append(nil, decoded)) != string(line) {
		t.Errorf("%s comes back as %s, %v", line, Append(nil, decoded), err)
	}
}
