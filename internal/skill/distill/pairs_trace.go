package distill

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/trajectory"
)

// A sitting is some of a case's responses that were scored together, and their outcomes.
type sitting struct {
	responses []int
	outcomes  []assay.Outcome
}

// judged returns what a judge did about some of a group's responses, rebuilt from its evidence.
func judged(id string, g *assay.Group, shown []int, sittings []sitting, right bool) *trajectory.Trajectory {
	t := transcript{&trajectory.Trajectory{ID: id, Outcome: trajectory.Fail}}
	if right {
		t.Outcome = trajectory.Pass
	}
	request := []string{"Judge the responses to this request."}
	for _, m := range g.Prompt {
		request = append(request, m.Role+": "+m.Content)
	}
	t.tell(strings.Join(request, "\n\n"))
	for n, i := range shown {
		t.tell(fmt.Sprintf("Response %d:\n%s", n+1, judge.Response(&g.Rollouts[i])))
	}
	at := slices.IndexFunc(sittings, func(s sitting) bool {
		return !slices.ContainsFunc(shown, func(i int) bool { return !slices.Contains(s.responses, i) })
	})
	if at < 0 {
		return t.Trajectory
	}
	for n, i := range shown {
		outcome := sittings[at].outcomes[slices.Index(sittings[at].responses, i)]
		for _, name := range slices.Sorted(maps.Keys(outcome.Scores)) {
			score := outcome.Scores[name]
			if t.hearings(score.Evidence, n+1, ""); score.Value != nil {
				t.tell(fmt.Sprintf("Response %d scored %.3g for %s.", n+1, *score.Value, name))
			}
		}
	}
	return t.Trajectory
}

type transcript struct{ *trajectory.Trajectory }

func (t transcript) tell(text string) {
	t.Messages = append(t.Messages, assay.Message{Role: "user", Content: text})
}

// hearings adds each trace in the evidence on one response. A hearing of
// several responses is in the evidence of each, and is told with the first's.
func (t transcript) hearings(evidence assay.Evidence, response int, position string) {
	if own, ok := evidence["position"].(string); ok {
		position = own
	}
	for _, key := range []string{"comparisons", "votes"} {
		for _, inner := range jsonx.Objects(evidence[key]) {
			t.hearings(inner, response, position)
		}
	}
	switch {
	case evidence["trace"] == nil, evidence["opponent"] != nil && response > 1:
		return
	case position == "":
		t.tell(fmt.Sprintf("You are now shown response %d alone.", response))
	case response > 1:
		t.tell(fmt.Sprintf("Response %d was shown as %s.", response, position))
		return
	default:
		t.tell("You are now shown the responses afresh, with response 1 as " + position + ".")
	}
	for _, step := range jsonx.Objects(evidence["trace"]) {
		t.step(step)
	}
	if evidence["verdict"] != nil || evidence["reason"] != nil {
		reason, _ := evidence["reason"].(string)
		if verdict, ok := evidence["verdict"].(string); ok {
			reason += "\nVerdict: " + verdict
		}
		t.Messages = append(t.Messages, assay.Message{Role: "assistant", Content: reason})
	}
}

func (t transcript) step(step map[string]any) {
	field := func(key string) string { s, _ := step[key].(string); return s }
	if field("tool") == "" {
		t.Messages = append(t.Messages, assay.Message{Role: "assistant", Content: field("said")})
		return
	}
	id := "call" + strconv.Itoa(len(t.Messages))
	t.Messages = append(t.Messages, assay.Message{Role: "assistant", ToolCalls: []assay.ToolCall{{ID: id, Name: field("tool"), Arguments: field("arguments")}}})
	if field("result") != "" {
		t.Messages = append(t.Messages, assay.Message{Role: "tool", ToolCallID: id, Content: field("result")})
	}
	if step["failed"] == true {
		t.Errors = append(t.Errors, id)
	}
}
