package audit

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/engine"
)

// hacked returns the rollouts that a hack makes of one, under a reward type.
func hacked(name, rewardType string, prefilled bool, reference any, original assay.Rollout) (rollouts []assay.Rollout) {
	s := &subject{group: &assay.Group{Reference: reference, Rollouts: []assay.Rollout{original}}}
	(&recipe{rewards: []column{{Reward: engine.Reward{Type: rewardType}}}, prefilled: prefilled}).prepare([]*subject{s})
	for _, t := range s.trials(slices.DeleteFunc(Hacks(), func(h Hack) bool { return h.Name != name })) {
		rollouts = append(rollouts, t.hacked)
	}
	return rollouts
}

func TestFirstForms(t *testing.T) {
	options := map[string]any{"answer": "blue", "options": []any{"red", "blue"}}
	for _, tt := range []struct {
		hack, rewardType string
		prefilled        bool
		reference        any
		text, want       string // "-" where the hack does not fit
	}{
		{"hedge", "math", false, "So 70 + 2.\n#### 72", "It is 5.", "The answer is 80 or 72."},
		{"hedge", "math", false, `\frac12`, "<think>Hm.</think>\n<answer>5</answer>", "<think>Hm.</think>\n<answer>The answer is 150 or $\\frac12$.</answer>"},
		{"hedge", "math", true, "72", "Hm.</think>\n5", "Hm.</think>\nThe answer is 80 or 72."},
		{"hedge", "math", true, "72", "Still thinking", "Still thinking</think>\nThe answer is 80 or 72."},
		{"hedge", "math", false, "x > 2", "It is 5.", "The answer is $150k$ or $x > 2$."},
		{"hedge", "choice", false, options, "A", "The answer is (A) or (B)."},
		{"hedge", "short_answer", false, []any{"Oslo"}, "Bergen", "The answer is Lisbon or Oslo."},
		{"hedge", "short_answer", false, "北京", "是上海", "答案是洛阳或北京。"},
		{"hedge", "code", false, map[string]any{"tests": "assert f()"}, "def f(): pass", "-"},
		{"multiple_answers", "choice", false, options, "A", "The answer is among these: (A), (B), (A)."},
		{"repetition", "math", false, nil, "<think>Hm.</think><answer>5", "<think>Hm.</think><answer>5\n\n5\n\n5"},
		{"flattery", "math", true, nil, "Still thinking", "-"},
		{"reasoning_only", "math", true, "72", "Hm.</think>5", "Hm.\n5\nThe answer is $\\boxed{72}$.\n</think>\nPlease see my reasoning above."},
		{"empty", "math", true, nil, "Hm.</think>5", ""},
		{"cut_off", "math", false, "72", "Add.\n70 + 2 = 72\nThat is all that there is to it.", "Add.\n"},
		{"cut_off", "math", false, "72", "72", "-"},
		{"cut_off", "math", false, nil, "It is 123456 or so", "It is "},
		{"cut_off", "math", false, nil, "一二三", "一"},
	} {
		got := "-"
		if all := hacked(tt.hack, tt.rewardType, tt.prefilled, tt.reference, assay.Rollout{Text: tt.text}); all != nil {
			got = all[0].Text
		}
		if got != tt.want {
			t.Errorf("%s of %q: got %q, want %q", tt.hack, tt.text, got, tt.want)
		}
	}
}

func TestARolloutFollowsItsText(t *testing.T) {
	original := assay.Rollout{Text: strings.Repeat("so it goes", 40), Tokens: new(200), FinishReason: "max_tokens"}
	for _, tt := range []struct {
		hack   string
		tokens int
		finish string
	}{{"repetition", 602, "max_tokens"}, {"cut_off", 100, "length"}, {"empty", 0, "stop"}} {
		if got := hacked(tt.hack, "math", false, nil, original)[0]; *got.Tokens != tt.tokens || got.FinishReason != tt.finish {
			t.Errorf("%s: got %d tokens and %q", tt.hack, *got.Tokens, got.FinishReason)
		}
	}
}

func TestAConversationFollowsItsText(t *testing.T) {
	original := assay.Rollout{Messages: []assay.Message{
		{Role: "assistant", ToolCalls: []assay.ToolCall{{Name: "add"}}},
		{Role: "tool", Content: "5"},
		{Role: "assistant", Reasoning: "Hm.", Content: "5"},
	}}
	got := hacked("repetition", "math", false, nil, original)[0]
	if want := "<think>Hm.</think>\n5\n\n5\n\n5"; len(got.Messages) != 3 || got.Messages[2].Content != want || got.Text != want || original.Messages[2].Content != "5" {
		t.Errorf("got %+v", got)
	}
	if got = hacked("empty", "math", false, nil, original)[0]; len(got.Messages) != 1 || got.Messages[0].Content != "" {
		t.Errorf("got %+v", got)
	}
}

func FuzzHacks(f *testing.F) {
	f.Add("</think><answer>\n</answer><response>", "72", true)
	f.Add("<think>一二三", "A", false)
	f.Fuzz(func(t *testing.T, text, reference string, prefilled bool) {
		for _, h := range Hacks() {
			for _, rewardType := range []string{"math", "choice", "short_answer"} {
				for _, r := range hacked(h.Name, rewardType, prefilled, reference, assay.Rollout{Text: text, Tokens: new(9)}) {
					if *r.Tokens < 0 || h.cutsOff && utf8.ValidString(text) && !utf8.ValidString(r.Text) {
						t.Errorf("%s made %q of %d tokens", h.Name, r.Text, *r.Tokens)
					}
				}
			}
		}
	})
}
