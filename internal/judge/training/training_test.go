package training

import (
	"math"
	"strings"
	"testing"

	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/reward/rewardtest"
)

func TestCritique(t *testing.T) {
	scorer := rewardtest.New(t, new(Critique), "{}")
	for _, c := range []struct {
		name, text string
		gold       any
		want       float64
	}{
		{"a wide margin", `\boxed{8, 5}`, "1", 2},
		{"a narrow margin", `so \boxed{6.5,7.5}.`, "b", 1.5},
		{"a tie", `\boxed{7, 7}`, 1.0, 0},
		{"wrong", `\boxed{8, 5}`, "2.0", 0},
		{"the served form", `{"critique": "A wrote \\boxed{0, 9}", "score_a": "9", "score_b": 2}`, "A", 2},
		{"in a code fence", "```json\n{\"score_a\": 9, \"score_b\": 2}\n```", "A", 2},
		{"a draft while thinking", `<think>\boxed{1, 9}</think>\boxed{9, 1}`, "A", 2},
		{"still thinking", `<think>\boxed{9, 1}`, "A", -2},
		{"over the scale", `\boxed{11, 5}`, "A", -2},
		{"under it", `\boxed{5, -1}`, "A", -2},
		{"not a number", `\boxed{NaN, 5}`, "A", -2},
		{"one score", `{"score_a": 9}`, "A", -2},
		{"three scores", `\boxed{9, 5, 1}`, "A", -2},
		{"a hedge", `\boxed{1, 9} or \boxed{9, 1}`, "A", -2},
		{"cut off", `\boxed{9, 1`, "A", -2},
	} {
		if got := rewardtest.One(t, scorer, c.gold, c.text); got.Value == nil || *got.Value != c.want {
			t.Errorf("%s: got %+v, want %v", c.name, got, c.want)
		}
	}
	if got, want := scorer.(reward.Reporter).Report(), "Of 6 verdicts, 5 went to the response shown first."; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	for gold, cause := range map[any]string{nil: reward.CauseNoReference, "0": reward.CauseBadReference, true: reward.CauseBadReference} {
		if got := rewardtest.One(t, scorer, gold, `\boxed{8, 5}`); got.Cause() != cause {
			t.Errorf("%v: got %+v, want %s", gold, got, cause)
		}
	}
	if got := rewardtest.One(t, rewardtest.New(t, new(Critique), "margin: 0"), "A", `\boxed{5.5, 5}`); *got.Value != 2 {
		t.Errorf("without a margin: got %v", *got.Value)
	}
}

const sound = `3
query intent: 想要食谱 \boxed{yes}
topic match: it is one \boxed{yes}
constraints met: vegan \boxed{yes}
completeness: no times \boxed{no}
3`

func TestAnswerFirst(t *testing.T) {
	scorer := rewardtest.New(t, new(AnswerFirst), "{}")
	edit := func(old, text string) string { return strings.Replace(sound, old, text, 1) }
	for _, c := range []struct {
		name, text, gold string
		want             float64
	}{
		{"three of four", sound, `{"label": 3, "checkpoints": ["yes", "yes", "yes", "yes"]}`, 0.925},
		{"a label alone", sound, "3.0", 1},
		{"a wrong label", sound, "2", 0},
		{"only checkpoints right", sound, `{"label": 2, "checkpoints": {"Completeness": false, "topic match": null}}`, 0.3},
		{"CRLF and blank lines", "\n" + strings.ReplaceAll(sound, "\n", "\r\n\r\n") + "\n", "3", 1},
		{"a list in bold", edit("topic match:", "2. **Topic match**:"), "3", 1},
		{"a boxed ending", edit("}\n3", "}\n\\boxed{3}"), "3", 1},
		{"a change of mind", edit("}\n3", "}\n2"), "3", 0},
		{"no ending", edit("}\n3", "}"), "3", 0},
		{"thinking first", "<think>hm</think>" + sound, "3", 0},
		{"words first", "Label: " + sound, "3", 0},
		{"a longer number", "3" + sound, "3", 0},
		{"a first token that is not the whole line", edit("3\n", "3 or 4\n"), "3", 0},
		{"a checkpoint absent", edit("completeness", "whole"), "3", 0},
		{"a checkpoint twice", edit("topic match", "query intent"), "3", 0},
		{"two boxes", edit(`\boxed{no}`, `\boxed{no} \boxed{yes}`), "3", 0},
		{"an empty box", edit(`\boxed{no}`, `\boxed{}`), "3", 0},
	} {
		if got := rewardtest.One(t, scorer, c.gold, c.text); got.Value == nil || math.Abs(*got.Value-c.want) > 1e-12 {
			t.Errorf("%s: got %+v, want %v", c.name, got, c.want)
		}
	}
	for _, gold := range []string{"5", `{"checkpoints": []}`, `{"label": 3, "checkpoints": ["yes"]}`, `{"label": 3, "checkpoints": {"topic": "yes"}}`, `{"label": 3, "checkpoints": "yes"}`} {
		if got := rewardtest.One(t, scorer, gold, sound); got.Cause() != reward.CauseBadReference {
			t.Errorf("%s: got %+v", gold, got)
		}
	}
	for _, keys := range []string{"labels: [a]", "labels: [a, A]", "labels: [a, a]", "checkpoints: [a, A]", "checkpoints: ['a: b']"} {
		if _, err := rewardtest.Build(new(AnswerFirst), keys, reward.Env{}); err == nil {
			t.Errorf("%s was accepted", keys)
		}
	}
}

func TestSpansCountCodePoints(t *testing.T) {
	text := " " + sound
	got := rewardtest.One(t, rewardtest.New(t, new(AnswerFirst), "{}"), `{"label": 3, "checkpoints": ["yes", null, null, "yes"]}`, text).Spans
	want := []struct {
		text  string
		value float64
	}{{"3", 1}, {`query intent: 想要食谱 \boxed{yes}`, 1}, {`completeness: no times \boxed{no}`, 0}}
	if len(got) != len(want) {
		t.Fatalf("got %v", got)
	}
	for i, span := range got {
		if part := string([]rune(text)[span.Start:span.End]); part != want[i].text || span.Value != want[i].value {
			t.Errorf("got %q worth %v, want %v", part, span.Value, want[i])
		}
	}
}

func FuzzParsers(f *testing.F) {
	for _, seed := range []string{sound, `\boxed{8, 5}`, `{"score_a": 1, "score_b": "2"}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if scores, err := ParseScores(text); err == nil && (min(scores[0], scores[1]) < 0 || max(scores[0], scores[1]) > maxScore) {
			t.Errorf("scores %v", scores)
		}
		trace, err := DefaultForm().Parse(text)
		if err != nil {
			return
		}
		end := trace.Label.End
		for _, p := range trace.Checkpoints {
			if p.Start < end || !strings.Contains(string([]rune(text)[p.Start:p.End]), boxOpen) {
				t.Errorf("%+v is out of place", p)
			}
			end = p.End
		}
	})
}
