package custom

import (
	"math"
	"regexp"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
)

func FuzzReply(f *testing.F) {
	f.Add(`{"score": 0.5}`, "", uint8(1))
	f.Add(`{"data": [{"r": [NaN]}, {"r": [null]}]}`, "data.r.0", uint8(2))
	f.Fuzz(func(t *testing.T, body, path string, n uint8) {
		reply, _ := jsonx.Parse(body)
		scores, err := readScores(reply, path, int(n))
		if err == nil && len(scores) != int(n) {
			t.Errorf("%d scores for %d rollouts", len(scores), n)
		}
		for _, s := range scores {
			if (s.Value == nil) == (s.Error == "") || s.Value != nil && !(math.Abs(*s.Value) <= math.MaxFloat64) {
				t.Errorf("%s gave %+v", body, s)
			}
		}
	})
}

// A row's text fills a place in the request, and changes nothing else.
func FuzzTemplate(f *testing.F) {
	f.Add(`{"q": "$prompt", "a": ["$response"], "cost": "$$5", "level": "$extra.level?"}`, true, "$reference")
	f.Add(`{"items": [{"text": "$query", "turns": "$messages"}, 1]}`, false, `"}`)
	f.Fuzz(func(t *testing.T, body string, perGroup bool, response string) {
		parsed, _ := jsonx.Parse(body)
		object, _ := parsed.(map[string]any)
		template, err := compile(object, perGroup)
		if err != nil {
			return
		}
		shape := func(text string) string {
			g := &assay.Group{Reference: []any{}, Rollouts: []assay.Rollout{{Text: text}, {Text: text}}}
			request, lacking := template.fill(g, g.Rollouts)
			return lacking + jsonString.ReplaceAllString(string(jsonx.Append(nil, request)), "")
		}
		if got, want := shape("a"+response), shape("a"); got != want {
			t.Errorf("the request's shape is %s, want %s", got, want)
		}
	})
}

var jsonString = regexp.MustCompile(`"(?:\\.|[^"\\])*"`)
