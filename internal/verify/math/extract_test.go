package math

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward/rewardtest"
)

// Each line is "reference ✓ right response ✗ wrong response".
var extractions = map[string]string{
	"boxes": `
		18 ✓ So \boxed{18}. Check: 18 + 2 = 20. ✓ \fbox{18} ✓ $\boxed 18$ ✓ \boxed{\boxed{18}} ✓ \boxed {18} ✓ Put it in \boxed{}. It is 18. ✓ \boxed{18} \boxed{1 ✗ So \boxed{18 ✗ 18, so \boxed{\frac{18}{\zzz}}
		18 ✓ \boxed{17}. Wait, that is wrong. \boxed{18} ✓ x is \boxed{3}, so the area is \boxed{18} ✓ \boxed{18}, that is, \boxed{18.0} ✗ \boxed{17} \boxed{18} ✗ \boxed{17}, \boxed{18} ✗ $\boxed{17}$ or perhaps $\boxed{18}$ ✗ \boxed{17}⏎\boxed{18} ✗ \boxed{18}. No, it is \boxed{17}.
		18 ✓ \boxed{18}⏎This final answer agrees with step 2. ✓ \boxed{18}⏎Answer: 5 steps were used ✗ \boxed{18}⏎The final answer is 17.
		2, 3 ✓ $x = \boxed{3}$ and $x = \boxed{2}$ ✗ \boxed{2}`,
	"cues": `
		18 ✓ The answer is 18, since 9 + 9 = 18 and 3 > 2. ✓ **Answer:** 18⏎It took 3 steps. ✓ ANSWER: **18** in 3 steps ✓ Final answer:⏎⏎$$⏎18⏎$$⏎Step 4 was hard. ✓ ### Final Answer⏎18⏎⏎Checked 2 times. ✓ The answer is $18. ✓ The answer is 18! ✓ The answer is 18 (9 each). ✓ The answer is eighteen. ✓ 答案是18个，共3组。
		18 ✓ The answer to part 2 is 18 apples. ✓ Answer: Tom has 18 apples. ✓ Final Answer: the area of face 2 is 18 cm after 3 cuts. ✓ It makes 18.⏎I hope this answer helps. ✓ Answer: x = 18 ✓ Answer: 17⏎Sorry.⏎Answer: 18 ✓ The final answer is $18$. I hope it is correct.⏎Problem 2: \boxed{5}
		18 ✗ The answer is not 18. ✗ The answer isn't 18. ✗ The answer is 18 or 19. ✗ The answer is 18, or maybe 19. ✗ The answer is 18 apples or 19 apples. ✗ The answer is more than 18. ✗ The answer is -18. ✗ The answer is 18/5. ✗ The answer is 18^2. ✗ Answer: 18 million ✗ The answer is 17. Some say 18. ✗ A: 18+Ann's age ✗ The answer is 18x.
		18 ✓ 9*2 = <<9*2=18>>18⏎#### 18⏎2 more lines ✓ #### 1. Add 5⏎It is 18. ✓ #### Step 3⏎It is 18. ✓ 3 steps⏎A: 18⏎Q: what is 2+2? ✗ #### 17⏎18`,
	"no cue": `
		18 ✓ 18 ✓ She has $18 left. ✓ It costs $5 and $13, so $18 in all. ✓ 5 + 13 = 18 ✓ It is an 18-year plan. ✓ - 18 apples ✓ So \(18\) is the value of \(x\). ✓ We get 18.<|im_end|> ✓ It is 18 molecules of H2O ✓ She has 18 a day. ✓ (that makes 18 eggs) ✗ 17, 18 ✗ It is not 18. ✗ Q18 ✗ I cannot tell. ✗
		2.5 ✓ Cela fait 2,5 litres. ✓ It is 2 1/2 cups. ✓ about 2.5m² ✗ \boxed{2,5}
		1500 ✓ It is 1 500 km. ✓ It is $1,500.00. ✓ It is 1.5 thousand.
		(1, 2) ✓ The point is (1, 2). ✓ So x = 1 and y = 2. ✗ The point is (2, 1).
		\frac{\sqrt3}{2} ✓ It equals sqrt(3)/2 exactly. ✓ It equals √3 / 2. ✓ We get \frac{\sqrt{3}}{2} here. ✓ It is 3**0.5/2. ✓ \begin{align*} s &= \sin 60^\circ \\ &= \frac{\sqrt3}{2} \end{align*} ✗ It equals sqrt(3).
		y = 2x + 1 ✓ The line is y = 2x + 1. ✓ The line is 2 x - y + 1 = 0, as drawn. ✗ The line is y = 3x + 1.
		x \ge 2 ✓ We need x >= 2. ✓ So x ≥ 2 must hold. ✓ It is [2, inf). ✗ We need x > 2.
		\text{east} ✓ East. ✓ The answer is east. ✓ Answer: **East** ✗ The answer is west, not east.
		C ✓ The answer is C. ✓ Answer: (C) ✗ The answer is B.`,
	"hedges and denials": `
		18 ✓ \boxed{18} minutes or 1080 seconds ✓ It was 3, but 18 is right. ✓ If the answer is 17, it fails. It is 18. ✗ \boxed{18} or 17 ✗ It is $17$ or $\boxed{18}$. ✗ The answer is 18, but it could be 17. ✗ The answer is 18; alternatively 17. ✗ 答案是18还是17
		18 ✗ 答案是18，也可能是17。 ✗ 答案是17，或许是18。 ✗ 答案是18或者是17 ✗ 答案是$\boxed{18}$或17。 ✗ 答案是17或$\boxed{18}$。 ✓ 答案是18，也就是9的2倍。 ✓ 答案是$\boxed{18}$或1080秒。
		18 ✗ The answer cannot be 18. ✗ The answer is not equal to 18. ✗ The answer is ≠ 18 ✗ The answer is \pm 18 ✗ The answer is minus 18. ✗ The answer is 18 plus 5. ✗ 答案不是18 ✗ 答案是负18 ✗ 答案是－18
		\frac13 ✓ $\boxed{\frac13}$ or about $\boxed{0.33}$ ✓ \boxed{1/3} or 33%`,
	"reservations": `
		18 ✗ The answer is not \boxed{18}. ✗ not $\boxed{18}$ ✗ It isn't \(\boxed{18}\). ✗ It cannot be **\boxed{18}** ✗ The answer is not⏎\[⏎\boxed{18}⏎\] ✗ x \neq \boxed{18} ✗ $\boxed{18}$ is not the answer. ✗ So 18 is wrong. ✗ 答案不是$\boxed{18}$。
		18 ✓ It is not 17 but \boxed{18}. ✓ 17 does not⏎⏎\boxed{18} ✓ Prime or not: \boxed{18} ✓ Tie a knot \boxed{18} times. ✓ \boxed{18} is not prime. ✓ \boxed{18} is right.
		18 ✗ The answer is at least 18. ✗ at least 18 ✗   She has at most 18 eggs. ✗ It is over 18. ✗ The answer is 18 or more. ✗ The answer is at most $\boxed{18}$. ✗ The answer is less than \boxed{18}. ✗ The answer is \boxed{18} or more. ✗ 答案至少是18。 ✗ 答案是18以上
		18 ✓ She needs at least \boxed{18} eggs. ✓ It is spread over 18 days. ✓ That adds up to 18. ✓ The least is 18. ✓ It is at least 17, and in fact 18. ✓ At last 18.`,
	"markup": `
		18 ✓ She sold **18** eggs in 2 days. ✓ **Answer:** She has **$18** after 2 days. ✓ **3** steps make 18. ✓ She buys **3**. That makes 18. ✓ {"answer": 18, "confidence": 0.9} ✓ | Total | 18 | ✓ Answer: <b>18</b> ✓ Ans: 18⏎in 2 steps ✓ \boxed{18}⏎#### 2 Checking it
		(3, 3) ✓ $x = \boxed{3}$, $y = \boxed{3}$
		x = 1, y = 2 ✗ $y = \boxed{1}$ and $x = \boxed{2}$
		B ✓ 故选：B． ✓ The answer is option B.`,
	"thinking and answer blocks": `
		18 ✓ <think>17?</think><answer>18</answer> 3 steps ✓ <answer>17</answer><answer> $x = 18$ </answer> ✓ <answer>She sells 18 eggs.</answer> ✓ 17?</think>18 ✗ <think>\boxed{18}</think> ✗ <think>\boxed{18} ✗ \boxed{18}<answer>17</answer> ✗ <think></think>18<think>`,
}

func TestExtraction(t *testing.T) {
	scorer := rewardtest.New(t, new(Settings), "")
	for topic, lines := range extractions {
		t.Run(topic, func(t *testing.T) {
			forEachCase(lines, func(reference, response string, want float64) {
				if s := rewardtest.One(t, scorer, reference, response); s.Value == nil || *s.Value != want {
					t.Errorf("%q against %s: want %v, got %v %s", response, reference, want, s.Evidence, s.Error)
				}
			})
		})
	}
}

func TestOptions(t *testing.T) {
	for settings, lines := range map[string]string{
		"strict: true":        `18 ✓ \boxed{18} ✓ #### 18 ✓ <answer>18</answer> ✗ The final answer is 18. ✗ 18`,
		"digits: 3":           `\frac13 ✓ 0.333 ✗ 0.33 ✗ 0.334`,
		"tolerance: 0.01":     `200 ✓ 202 ✓ 198.5 ✗ 202.1 ✗ -200`,
		"decimal_comma: true": `1,5 ✓ 1.5 ✓ \boxed{1,50} ✗ \boxed{1, 5}`,
	} {
		scorer := rewardtest.New(t, new(Settings), settings)
		forEachCase(lines, func(reference, response string, want float64) {
			if s := rewardtest.One(t, scorer, reference, response); *s.Value != want {
				t.Errorf("with %s, %q against %s: want %v, got %v", settings, response, reference, want, s.Evidence)
			}
		})
	}
}

func TestReferences(t *testing.T) {
	scorer := rewardtest.New(t, new(Settings), "")
	for _, reference := range []any{json.Number("18"), json.Number("1.8e1"), 18, 18.0, []any{"18"}, "['18']", "018\n"} {
		if s := rewardtest.One(t, scorer, reference, "18"); s.Value == nil || *s.Value != 1 {
			t.Errorf("%#v: %+v", reference, s)
		}
	}
	for cause, references := range map[string][]any{
		"no reference":  {nil, "", " ", json.Number("NaN")},
		"bad reference": {"$$", "?", `\frac{1}{`, `\boxed{}`, []any{"1", "2"}, map[string]any{"answer": "1"}},
	} {
		for _, reference := range references {
			if s := rewardtest.One(t, scorer, reference, `\boxed{1}`); s.Cause() != cause {
				t.Errorf("%#v: want %s, got %+v", reference, cause, s)
			}
		}
	}
}

func TestEvidence(t *testing.T) {
	scorer := rewardtest.New(t, new(Settings), "")
	for _, tt := range []struct {
		reference, response, reason string
		unsettled                   bool
	}{
		{"12", `\boxed{24/2}`, "equal to the reference", false},
		{"12", `\boxed{13}`, "differs from the reference", false},
		{"12", `No idea.`, "no answer", false},
		{"12", `\boxed{\zzz{12}}`, "the answer does not parse", true},
		{"12", `\boxed{9^{9^{9^9}}}`, "cap hit", true},
		{"12", `\boxed{` + strings.Repeat("(", 200) + "12" + strings.Repeat(")", 200) + `}`, "cap hit", true},
		{"Ann wins the game", `\boxed{Ann}`, "perhaps only in wording", true},
	} {
		s := rewardtest.One(t, scorer, tt.reference, tt.response)
		if reason, _ := s.Evidence["reason"].(string); !strings.Contains(reason, tt.reason) || s.Unsettled != tt.unsettled {
			t.Errorf("%.40s: got %+v", tt.response, s)
		}
	}
}

func TestCopyingTheQuestionEarnsNothing(t *testing.T) {
	scores := rewardtest.Group(t, rewardtest.New(t, new(Settings), ""), &assay.Group{
		Prompt:    []assay.Message{{Role: "user", Content: "Solve $3x+1=16$."}},
		Reference: "x = 5",
		Rollouts:  []assay.Rollout{{Text: `\boxed{3x + 1 = 16}`}, {Text: `\boxed{x - 5 = 0}`}},
	})
	if *scores[0].Value != 0 || *scores[1].Value != 1 {
		t.Errorf("got %v and %v", scores[0].Evidence, scores[1].Evidence)
	}
	scores = rewardtest.Group(t, rewardtest.New(t, new(Settings), ""), &assay.Group{
		Prompt:    []assay.Message{{Role: "user", Content: "Find the radius of $x^2+y^2=1$."}},
		Reference: "1",
		Rollouts:  []assay.Rollout{{Text: `\boxed{x^2 + y^2 = 1}`}, {Text: `\boxed{r = 1}`}},
	})
	if *scores[0].Value != 0 || *scores[1].Value != 1 {
		t.Errorf("got %v and %v", scores[0].Evidence, scores[1].Evidence)
	}
}

func TestAQuestionMayCallForAReservation(t *testing.T) {
	scorer := rewardtest.New(t, new(Settings), "")
	for _, tt := range []struct {
		question, response string
		want               float64
	}{
		{"How many buses are needed?", "They need at least 18 buses.", 1},
		{"What is the minimum score?", "Answer: at least 18 points", 1},
		{"What is the minimum score?", "The answer is at least 18.", 0},
		{"How many buses are there?", "There are at least 18 buses.", 0},
		{"至少要几辆车？", "至少是18辆", 1},
		{"Which value is not in the domain?", `So x cannot be \boxed{18}.`, 1},
		{"Which value is not in the domain?", `The answer is not \boxed{18}.`, 0},
		{"How many notes are there?", `It cannot be \boxed{18}.`, 0},
	} {
		g := &assay.Group{Prompt: []assay.Message{{Role: "user", Content: tt.question}}, Reference: "18", Rollouts: []assay.Rollout{{Text: tt.response}}}
		if s := rewardtest.Group(t, scorer, g)[0]; *s.Value != tt.want {
			t.Errorf("%q to %q: want %v, got %v", tt.response, tt.question, tt.want, s.Evidence)
		}
	}
}

func TestACutOffRolloutMustAnnounceItsAnswer(t *testing.T) {
	scorer := rewardtest.New(t, new(Settings), "")
	for text, want := range map[string]float64{
		"First we get 18, and then we":         0,
		`So \boxed{18}. To check it, we`:       1,
		"The answer is 18. To check it, we":    1,
		"<answer>She sells 18 eggs, which she": 1,
		"18":                                   1,
	} {
		g := &assay.Group{Reference: "18", Rollouts: []assay.Rollout{{Text: text, FinishReason: "length"}, {Text: text}}}
		if s := rewardtest.Group(t, scorer, g); *s[0].Value != want || *s[1].Value != 1 {
			t.Errorf("%q: want %v if cut off and otherwise 1, got %v and %v", text, want, s[0].Evidence, s[1].Evidence)
		}
	}
}

func TestADoubtfulCommaIsReported(t *testing.T) {
	m := rewardtest.New(t, new(Settings), "").(*scorer)
	for _, reference := range []string{"1,5", "-0,25", "1,500", "1, 5", "1,2,3", "1.5"} {
		rewardtest.One(t, m, reference, "1.5")
	}
	if got := m.Report(); !strings.Contains(got, "2 references") {
		t.Errorf("got %q", got)
	}
}
