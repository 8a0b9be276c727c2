package server

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func many(n int, item string) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }

// TestBadRequests goes past each of the harness's limits.
func TestRequestsAtEachLimitAreScored(t *testing.T) {
	r := start(t, mathRecipe, options{})
	request := func(groups ...string) string { return `{"groups": [` + strings.Join(groups, ",") + `]}` }
	group := func(responses int) string { return `{"reference": 1, "responses": ` + many(responses, `"1"`) + `}` }
	const row = `{"reference":1,"responses":["1"],"x":%s}`
	small := request(group(1))
	for limit, body := range map[string]string{
		"request bytes": small + strings.Repeat(" ", r.RequestBytes-len(small)),
		"row bytes":     request(fmt.Sprintf(row, `"`+strings.Repeat("x", r.RowBytes-len(row))+`"`)),
		"responses":     request(group(r.Responses)),
		"rollouts":      request(slices.Repeat([]string{group(50)}, r.Rollouts/50)...),
		"depth":         request(fmt.Sprintf(row, strings.Repeat("[", r.Depth-1)+strings.Repeat("]", r.Depth-1))),
	} {
		if reply := r.do(200, "POST /v1/score", body); strings.Contains(reply, `"error"`) {
			t.Errorf("at the limit on %s: %.200s", limit, reply)
		}
	}
}

// In quadratic time this would outlast the test.
func TestAPolicyThatRepeatsTokensAndSpacesIsReadAtOnce(t *testing.T) {
	rest := "x" + strings.Repeat(" ", 1<<20)
	if withoutSpecialTokens(strings.Repeat("<s>", 1<<20)+rest) != rest {
		t.Error("the tokens stay, or the text goes")
	}
}
