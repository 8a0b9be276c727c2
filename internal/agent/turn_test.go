package agent_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/assay/assay/internal/agent"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/mock"
)

func TestOnlyTheChosenDraftIsKept(t *testing.T) {
	g := newRig(t, "", nil, func(r *mock.Request, turn int) mock.Reply { return echoing(fmt.Sprint("draft", turn))(r, turn) })
	var turns []int
	g.Turns, g.Choose = 2, func(ctx context.Context, turn *agent.Turn) (*llm.Reply, error) {
		turns = append(turns, turn.Number)
		if _, err := turn.Draft(ctx, agent.Draft{Temperature: new(0.5)}); err != nil {
			return nil, err
		}
		return turn.Draft(ctx, agent.Draft{Note: "NOTE"})
	}
	trace, err := g.run(t, "task")
	if err != nil || g.echoed != 2 || trace.Ending != agent.Forced || fmt.Sprint(turns) != "[0 1]" {
		t.Fatalf("%+v, turns %v, %v", trace, turns, err)
	}
	requests := g.server.Requests()
	if fmt.Sprint(requests[0].Fields["temperature"]) != "0.5" || !strings.Contains(requests[1].Prompt(), "NOTE") {
		t.Errorf("sent %s\nthen %s", requests[0].Body, requests[1].Body)
	}
	if last := g.lastPrompt(); strings.Contains(last, "NOTE") || strings.Contains(last, "draft1") || !strings.Contains(last, "heard draft2") {
		t.Errorf("the history is %s", last)
	}
}
