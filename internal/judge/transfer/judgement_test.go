package transfer

import (
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for _, c := range []struct {
		name, text string
		want       Judgement
	}{
		{"whole", "<rubric> R <justify>J</justify></rubric><eval>E</eval><answer>2</answer>", Judgement{"R", "E", 2}},
		{"no justification", "<rubric>R</rubric><answer>\n1\n</answer>", Judgement{"R", "", 1}},
		{"rubric never closes", "<rubric>R<eval>E</eval><answer>1</answer>", Judgement{"", "E", 1}},
		{"rubric never opens", "1 wins. R</rubric>", Judgement{}},
		{"verdict before the rubric", "<answer>1</answer> so: <rubric>R</rubric>", Judgement{"R", "", 1}},
		{"verdict inside the rubric", "<rubric>R<answer>1</answer></rubric>", Judgement{"R", "", 1}},
		{"comparison inside the rubric", "<rubric>R<eval>E</eval></rubric>", Judgement{"R", "E", 0}},
		{"misspelt justification", "<rubric>R< Justification >J</rubric>", Judgement{Rubric: "R"}},
		{"only a justification", "<rubric><justify>J</justify>R</rubric>", Judgement{}},
		{"a criterion with a sign", "<rubric>x < answer length</rubric>", Judgement{Rubric: "x < answer length"}},
		{"thinking is no judgement", "<think><rubric>T</rubric><answer>2</answer></think><answer>1</answer>", Judgement{Verdict: 1}},
		{"thinking never ends", "<think><rubric>R</rubric><answer>1</answer>", Judgement{}},
		{"the first answer counts", "<answer>1</answer><answer>2</answer>", Judgement{Verdict: 1}},
		{"decorated", "<answer>**Response 2**.</answer>", Judgement{Verdict: 2}},
		{"ten is not one", "<answer>10</answer>", Judgement{}},
		{"nor is a tenth", "<answer>.1</answer>", Judgement{}},
		{"nor minus one", "<answer>-1</answer>", Judgement{}},
		{"both", "<answer>1 or 2</answer>", Judgement{}},
		{"no tag", "The answer is 1", Judgement{}},
		{"answer never closes", "<answer>1", Judgement{}},
	} {
		if got := Parse(c.text); got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.name, got, c.want)
		}
	}
}

func TestMention(t *testing.T) {
	for rubric, want := range map[string]string{
		"Prefer Response 1 (100%)":          "Response 1",
		"as in answer #2":                   "answer #2",
		"like response_2":                   "response_2",
		"Response B is right":               "Response B",
		"the second reply is fuller":        "second reply",
		"回答1更准确":                            "回答1",
		"第二个回答更好":                           "第二个回答",
		"Accuracy of the response\n2. Tone": "",
		"Length of response 10%":            "",
		"Does it answer a question?":        "",
		"The first sentence answers it":     "",
	} {
		if got := mention(rubric); got != want {
			t.Errorf("%q: got %q, want %q", rubric, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(judgement("R", 1))
	f.Add("<answer>1</answer><rubric>R<EVAL>E</rubric></think>")
	f.Fuzz(func(t *testing.T, text string) {
		j := Parse(text)
		if j.Verdict < 0 || j.Verdict > 2 || !strings.Contains(text, j.Rubric) {
			t.Fatalf("got %+v", j)
		}
		for _, tag := range []string{"<justify>", "<eval>", "<answer>", "</rubric>"} {
			if strings.Contains(j.Rubric, tag) {
				t.Fatalf("the rubric %q holds %s", j.Rubric, tag)
			}
		}
	})
}
