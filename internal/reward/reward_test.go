package reward_test

import (
	"encoding/json"
	"math"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/reward/rewardtest"
)

func TestRule(t *testing.T) {
	prepared := 0
	equals := reward.Rule(func(g *assay.Group) (func(*assay.Rollout) assay.Score, error) {
		prepared++
		if g.Reference == nil {
			return nil, reward.BadReference("found %s", "nothing")
		}
		return func(r *assay.Rollout) assay.Score {
			return reward.Verdict(r.Text == g.Reference, assay.Evidence{"extracted": r.Text})
		}, nil
	})
	g := &assay.Group{Reference: "b", Rollouts: []assay.Rollout{{Text: "a"}, {Text: "b"}}}
	if s := rewardtest.Group(t, equals, g); *s[0].Value != 0 || *s[1].Value != 1 || prepared != 1 {
		t.Errorf("got %v and %v from %d preparations, want 0 and 1 from one", *s[0].Value, *s[1].Value, prepared)
	}
	g.Reference = nil
	for _, s := range rewardtest.Group(t, equals, g) {
		if s.Value != nil || s.Cause() != "bad reference" {
			t.Errorf("got %+v, want a bad reference", s)
		}
	}
}

func TestExcerpt(t *testing.T) {
	if got := reward.Excerpt("short"); got != "short" {
		t.Errorf("got %q", got)
	}
	got := reward.Excerpt("a" + strings.Repeat("語", 999))
	if !utf8.ValidString(got) || len(got) > 250 || !strings.HasSuffix(got, "語…") {
		t.Errorf("got %q, want a short text cut between characters", got)
	}
}

func TestAnswer(t *testing.T) {
	for _, tt := range []struct {
		text, reply, answer string
		tagged, finished    bool
	}{
		{"a", "a", "a", false, true},
		{"<think>a</think>b", "b", "b", false, true},
		{"a</think>b</think>c", "c", "c", false, true},
		{"<think>a", "", "", false, false},
		{"<think>a</think>b<think>c", "", "", false, false},
		{"<think><answer>a</answer></think>b", "b", "b", false, true},
		{"<answer>a</answer><answer>b</answer>c", "<answer>a</answer><answer>b</answer>c", "b", true, true},
		{"<answer>a", "<answer>a", "a", true, true},
	} {
		if reply, finished := reward.Reply(tt.text); reply != tt.reply || finished != tt.finished {
			t.Errorf("Reply(%q) = %q, %v", tt.text, reply, finished)
		}
		if answer, tagged, finished := reward.Answer(tt.text); answer != tt.answer || tagged != tt.tagged || finished != tt.finished {
			t.Errorf("Answer(%q) = %q, %v, %v", tt.text, answer, tagged, finished)
		}
	}
}

func TestTokens(t *testing.T) {
	conversation := []assay.Message{
		{Role: "assistant", Reasoning: "abcd", ToolCalls: []assay.ToolCall{{Name: "fn", Arguments: "{}"}}},
		{Role: "tool", Content: "not written by the policy"},
		{Role: "assistant", Content: "abcd"},
	}
	for name, tt := range map[string]struct {
		rollout assay.Rollout
		want    int
	}{
		"counted":             {assay.Rollout{Text: "abcde", Tokens: new(0)}, 0},
		"empty":               {assay.Rollout{}, 0},
		"rounded up":          {assay.Rollout{Text: "abcde"}, 2},
		"CJK":                 {assay.Rollout{Text: "中文かな한abcd"}, 6},
		"the assistant alone": {assay.Rollout{Text: "abcd", Messages: conversation}, 3},
	} {
		if n, estimated := reward.Tokens(&tt.rollout); n != tt.want || estimated != (tt.rollout.Tokens == nil) {
			t.Errorf("%s: got %d, estimated %v; want %d", name, n, estimated, tt.want)
		}
	}
}

func TestAbsent(t *testing.T) {
	for reference, want := range map[any]bool{
		nil: true, " \n": true, json.Number("NaN"): true, math.NaN(): true,
		"NaN": false, json.Number("0"): false, false: false,
	} {
		if got := reward.Absent(reference); got != want {
			t.Errorf("Absent(%#v) = %v", reference, got)
		}
	}
}

func TestText(t *testing.T) {
	for v, want := range map[any]string{"a": "a", json.Number("1.50"): "1.50", 1e6: "1000000", 7: "7", true: "true", nil: ""} {
		if got, ok := reward.Text(v); got != want || ok != (v != nil) {
			t.Errorf("Text(%#v) = %q, %v", v, got, ok)
		}
	}
}

func TestStructured(t *testing.T) {
	for _, tt := range []struct{ reference, want any }{
		{nil, nil},
		{"42", "42"},
		{"[1, 2)", "[1, 2)"},
		{` {"a": [1]}`, map[string]any{"a": []any{json.Number("1")}}},
		{[]string{"a"}, []any{"a"}},
		{2.5, json.Number("2.5")},
	} {
		if got := reward.Structured(tt.reference); !reflect.DeepEqual(got, tt.want) {
			t.Errorf("Structured(%#v) = %#v, want %#v", tt.reference, got, tt.want)
		}
	}
}
