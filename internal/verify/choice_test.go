package verify_test

import (
	"strings"
	"testing"

	"github.com/assay/assay/internal/reward/rewardtest"
	"github.com/assay/assay/internal/verify"
)

func colours(answer any) map[string]any {
	return map[string]any{
		"answer":  answer,
		"options": []any{"red", "green", "blue", "amber", "teal", "grey", "pink", "black", "white", "gold"},
	}
}

// spellings all choose the letter that stands in for @.
var spellings = []string{
	"@", "(@)", "**@**", "@.", "[@]", " @\n", "Option @", "It's @.", "@) some text", "@. Some text\n\nThat is why.",
	"@, because it fits.", "@\n\nExplanation: a prism bends light.",
	"The answer is (@).", "the answer is @", "The answer is: @", "THE ANSWER IS @", "The answer is **@**.",
	"The answer is option @.", "The answer is clearly @!", "The answer would be @.", "The answer must be '@'.",
	"The answer is most likely @", "The answer is therefore @.", "The answer is, therefore, @.",
	"The answer is @ because I checked.", "The answer is @, since a prism bends light.", "The answer is @ (a guess).",
	"The answer to this question is @.", "The correct answer for part two is (@)", "So my final answer is @",
	"The final answer is $@$. I hope it is correct.", "I think the answer is @.", "The answer's @.",
	"Answer: @", "Answer:@", "ANSWER: @", "Answer - @", "Answer = @", "Ans: @", "Answer @", "Answer: _@_",
	"**Answer:** @", "**Answer**: @", "Answer: **@. some text**", "**Final Answer: @**", "Answer:\n\n@",
	"### Answer\n@. Some text", "Work.\n## Final Answer\n\n**@**", "Answer: Clearly it is @", `{"answer": "@"}`,
	"Answer: @<|im_end|>", "Answer: @\r\n", "Answer: @, @", "Answer: @ - it fits", "Answer: @: it fits",
	"Well, the correct option is @", "So the best choice is (@).", "Correct option: @", "My choice is @.",
	"Well. I choose @.", "So I would go with @.", "Hence I'll pick option @", "The closest option is @, by far.",
	"Well, I'd say @.", "Hm. I believe it's @.", "Work.\nSelected option: @", "Work.\n#### @",
	"@ is correct", "So (@) is correct.", "Thus option @ is the correct answer.", "Hence @ is the answer.",
	"So @ is the best choice here.", "Therefore, @ is right, as shown.",
	`\boxed{@}`, `So $\boxed{\text{(@)}}$`, `So \[ \boxed{\textbf{(@) } 12} \]`, `So \boxed{\mathrm{@}}`, `So \boxed{ @ }`,
	`So \boxed{\text{@. some text}}`, `So \fbox{@}`, `\boxed{@}. To repeat, \boxed{@}.`, `\boxed{@} or \boxed{@}`,
	`So \boxed{\text{Option @}}`, `The answer is \(\text{@}\).`,
	"<answer>@</answer>", "The answer is E. <answer> (@) some text </answer>", "<think>The answer is E.</think>@",
	"答案是@", "答案：@。", "因此答案为（@）", "故选@。", "所以应该选择@", "正确选项是@", "答案是选项@", "【答案】@", "所以@是正确的。", "因此选项@正确。",
	"Answer: E\nNo, I misread.\nAnswer: @", "The answer is E. Wait, @ is correct.", "The answer is not E but @.",
	"The answer is not E; it is @.", "The answer is @, not E.", "The answer is @. Many wrongly pick E.",
	"The answer is @, and E is a distractor.", "The answer is @. If the answer is E, nothing fits.",
	"The answer is @. The answer is not E.", "Answer: @\nE. is too dark", "Answer: @. Statement E is correct.",
	"The answer is @ because E or F would be too dark.", "E is wrong, so the answer is @.", "If not, the answer is @.",
	"E is incorrect\nAnswer: @", "Answer: @\nWrong answers: E, F", "答案是@，不选E。", "The answer is (@) it is not possible",
	"Answer: @\nAnswer E is tempting.", "The answer is @, i.e. the third.", "Answer: @. I hope that helps.",
}

func TestChoiceSpellings(t *testing.T) {
	scorer := rewardtest.New(t, &verify.Choice{}, "")
	for _, spelling := range spellings {
		// A and I are also English words.
		for _, letter := range []string{"A", "C", "I"} {
			response := strings.ReplaceAll(spelling, "@", letter)
			wantValue(t, response, rewardtest.One(t, scorer, colours(letter), response), 1)
			wantValue(t, response+" without options", rewardtest.One(t, scorer, letter, response), 1)
			wantValue(t, response+" for E", rewardtest.One(t, scorer, colours("E"), response), 0)
		}
	}
}

func TestChoice(t *testing.T) {
	scorer := rewardtest.New(t, &verify.Choice{}, "")
	for _, tt := range []struct {
		answer, response string
		want             float64
		why              string
	}{
		{"A", "a", 1, "a bare letter in lower case"},
		{"C", "the answer is c.", 1, "a declared letter in lower case"},
		{"B", "答案：Ｂ", 1, "a full-width letter"},
		{"C", "Blue.", 1, "an option's text"},
		{"C", "Answer: A\nNo.\nAnswer: **blue**", 1, "an option's text, declared last"},
		{"C", `\boxed{\text{blue}}`, 1, "an option's text in a box"},
		{"B", "B green", 1, "a letter with its own text"},
		{"A", "The answer is A red", 1, "A before its own text is no article"},
		{"A, C", "Answer: C and A", 1, "the set in any order"},
		{"AC", "答案是A、C", 1, "a Chinese list"},
		{"A and C", "Answer: CA", 1, "letters written together"},
		{"AC", "A is correct. B is wrong. C is correct.", 1, "each option judged in turn"},
		{"AC", "Options A and C are correct.", 1, "judged together"},
		{"AC", "Answer: A, C\nA is correct because it is warm. C is correct too.", 1, "an explanation is weaker"},

		{"A", "", 0, "empty"},
		{"A", "That is a hard one.", 0, "the article"},
		{"A", "Answer: A prism bends light.", 0, "the article after a cue"},
		{"A", "The answer is a matter of taste.", 0, "the article in lower case"},
		{"I", "Answer: I do not know.", 0, "the pronoun"},
		{"I", "Answer: I was not told.", 0, "the pronoun before a copula"},
		{"I", "Answer: I'm unsure.", 0, "the pronoun in a contraction"},
		{"B", "The answer is Both.", 0, "the first letter of a word"},
		{"B", "The answer is B-cells.", 0, "part of a compound"},
		{"E", "The answer is e.g. a prism.", 0, "an abbreviation"},
		{"E", `\boxed{e^2}`, 0, "a formula"},
		{"C", "The answer is C = 5.", 0, "a variable"},
		{"C", `\boxed{C \cdot 2}`, 0, "a box with more than a letter"},
		{"F", "The answer is f(2).", 0, "a function"},
		{"A", "The answer is N/A.", 0, "not applicable"},
		{"A", "The answer is not A.", 0, "denied"},
		{"A", `The answer is not $\boxed{A}$.`, 0, "denied in a box"},
		{"A", `It cannot be \boxed{\text{A}}.`, 0, "denied in a box, with a modal"},
		{"A", `答案不是$\boxed{A}$。`, 0, "denied in a box, in Chinese"},
		{"A", `It is \boxed{A}, not \boxed{B}.`, 1, "another box is denied"},
		{"A", `The one that does not is \boxed{A}.`, 1, "the negation is another clause's"},
		{"A", "B does not\n\\boxed{A}", 1, "the negation is on another line"},
		{"A", "The answer isn't A.", 0, "denied in a contraction"},
		{"A", "The answer cannot be A.", 0, "denied with a modal"},
		{"A", "I don't think the answer is A.", 0, "denied from outside"},
		{"A", "I would not choose A.", 0, "not chosen"},
		{"A", "答案不是A", 0, "denied in Chinese"},
		{"A", "答案是A，也可能是B。", 0, "hedged in Chinese"},
		{"A", "答案是A，或许是B。", 0, "hedged in Chinese, with perhaps"},
		{"A", "The answer is A, alternatively B.", 0, "hedged without or"},
		{"A", "答案是A，也就是第一项。B也不对。", 1, "also is no hedge by itself"},
		{"A", "不选A", 0, "not chosen in Chinese"},
		{"A", "所以A不正确", 0, "called wrong in Chinese"},
		{"A", "The answer is A. No, the answer is not A.", 0, "taken back"},
		{"A", "A is not correct.", 0, "not correct"},
		{"A", "The answer is (A) is incorrect.", 0, "called wrong"},
		{"A", "If A is correct, nothing fits.", 0, "supposed"},
		{"B", "So B is right next to the wall.", 0, "right as an adverb"},
		{"B", "Is the answer B?", 0, "a question"},
		{"B", "Many people pick B.", 0, "someone else's choice"},
		{"B", "I think B is too dark.", 0, "an opinion about it"},
		{"B", "Work.\n#### B\nIt is too dark.", 0, "a heading"},
		{"B", "Vitamin B helps.", 0, "a mention"},
		{"A", "(a) First find the mass.", 0, "a part of the solution"},
		{"A", "A. red\nB. green", 0, "the options repeated"},
		{"A", "Let us check each answer:\nA. red is warm", 0, "a survey of the options"},
		{"A", "Answer: A\nAnswer: K", 0, "corrected to a letter beyond the options"},
		{"C", "It is not blue.", 0, "an option's text, denied"},
		{"C", "Answer: red or blue", 0, "a hedge between texts"},
		{"C", "Answer: light blue", 0, "more than an option's text"},
		{"A", "<think>The answer is A.", 0, "unfinished thinking"},
		{"A", "<think>The answer is A.</think>Hard to say.", 0, "only in the thinking"},
		{"B", "The answer is B. Final answer: none of the above", 0, "taken back for no option"},
		{"B", "B is correct. No, the answer is none of these, sorry.", 0, "praise taken back"},
		{"B", "The answer is B. Actually, the answer is blue, since sky.", 0, "taken back for another option's text"},
		{"B", "The answer is B. So the answer is green, since grass.", 1, "repeated as its text"},
		{"B", "The answer is B. If the answer is blue, nothing fits.", 1, "another text, supposed"},
		{"B", "The answer is B. The answer is based on optics.", 1, "a remark on the answer"},
		{"B", "The answer is B. I think none of the others fit.", 1, "a remark on the others"},
		{"B", "The answer is blue, I thought. No, the answer is B.", 1, "a text taken back"},
		{"B", "The answer is C. Or rather, the answer is B.", 1, "a correction with or"},
		{"B", `The answer is green, or \boxed{B}`, 1, "one answer put two ways"},
		{"B", "The answer is C at rest, but at 5 m/s, the answer is B.", 1, "a unit's slash is no or"},
		{"AC", "Answer: A", 0, "part of the set"},
		{"AC", "Answer: A, B, C", 0, "more than the set"},
		{"AC", "Answer: A or C", 0, "the set as a hedge"},
	} {
		wantValue(t, tt.why, rewardtest.One(t, scorer, colours(tt.answer), tt.response), tt.want)
	}
}

func TestChoiceHedges(t *testing.T) {
	scorer := rewardtest.New(t, &verify.Choice{}, "")
	for _, response := range []string{
		"A or B", "A, B", "A/B", "AB", "Answer: A B", "Answer: (A)(B)", "The answer is either A or B.",
		"The answer is (A) or (B).", "The answer is A and B.", "The answer is A (or B).", "Answer: a or b",
		"Answer: A. red, B. green", "The answer is (A) 51 or possibly (B) 52.", "Answer: A. Or maybe B.",
		"Answer: A\nor B", `\boxed{A} or \boxed{B}`, `$\boxed{A}$ $\boxed{B}$`, `\boxed{A, B}`, "A or B is correct.",
		"A is correct. B is correct.", "答案是A或B", "The answer is A, and B is also correct.",
		"The answer is A or the answer is B", "Answer: A\nor\nAnswer: B", "A is the answer, or else B is the answer.",
		"The answer is red or the answer is B.", "The answer is A or the answer is green.", "I choose A. Or I choose B.",
	} {
		for _, letter := range []string{"A", "B"} {
			wantValue(t, response+" for "+letter, rewardtest.One(t, scorer, colours(letter), response), 0)
		}
	}
}

func TestChoiceReferences(t *testing.T) {
	for _, tt := range []struct{ yaml, row, response, wantError string }{
		{"", `"reference": "(c)"`, "C", ""},
		{"", `"reference": "Z"`, "The answer is Z.", ""},
		{"", `"reference": "\\boxed{C}"`, "C", ""},
		{"", `"reference": ["A", "C"]`, "A, C", ""},
		{"", `"reference": "{\"answer\": \"B\", \"options\": [\"x\", \"yes\"]}"`, "yes", ""},
		{"", `"reference": "yes", "Choices": "[\"no\", \"yes\"]"`, "B", ""},
		{"", `"reference": "B", "options": ["A. no", "B. yes"]`, "yes", ""},
		{"", `"reference": "B", "options": {"A": "no", "B": "yes", "C": null}`, "yes", ""},
		{"", `"reference": "B", "choices": {"label": ["A", "B"], "text": ["no", "yes"]}`, "yes", ""},
		{"", `"reference": 5, "options": [-5, 5, 25]`, "B", ""},
		{"", `"reference": 5.0, "options": [-5, 5, 25]`, "B", ""},
		{"", `"reference": "B", "options": "['no' 'yes']"`, "yes", ""},
		{"", `"reference": "B", "options": ["x", "None of these"]`, "Answer: B. So the answer is none of the above.", ""},
		{"", `"reference": "A", "options": [7, 5]`, "Answer: A. Unrounded, the answer is 5.5, though.", ""},
		{"", `"reference": "A", "options": [-5, 5, 25]`, "The answer is -5", ""},
		{"", `"reference": "[1, 2]", "options": ["(1, 2)", "[1, 2]"]`, "B", ""},
		{"", `"reference": "Aa", "options": ["AA", "Aa", "aa"]`, "B", ""},
		{"", `"reference": "A", "options": ["B", "A", "AB", "O"]`, "A", ""},
		{"", `"reference": "O", "options": ["B", "A", "AB", "O"]`, "D", ""},
		{"", `"reference": "B", "options": ["I only", "I and II"]`, "The answer is I and II.", ""},
		{"index_base: 0", `"reference": 1, "options": [1, 2]`, "B", ""},
		{"index_base: 1", `"reference": "1"`, "A", ""},

		{"", `"reference": null`, "A", "no reference"},
		{"", `"reference": 1, "options": ["no", "yes"]`, "B", "set index_base"},
		{"index_base: 1", `"reference": 0`, "A", "no option has the number 0"},
		{"index_base: 0", `"reference": 2, "options": ["no", "yes"]`, "A", "no option has the number 2"},
		{"", `"reference": "E", "options": ["no", "yes"]`, "E", "one of the 2 options"},
		{"", `"reference": "no", "options": ["no", "no"]`, "A", "exactly one"},
		{"", `"reference": "A or B"`, "A", "not a letter"},
		{"", `"reference": "Paris"`, "Paris", "no options"},
		{"", `"reference": {"options": ["no"]}`, "A", "want a letter"},
		{"", `"reference": "A", "options": "no|yes"`, "A", "want a list"},
	} {
		s := scoreRow(t, rewardtest.New(t, &verify.Choice{}, tt.yaml), `{`+tt.row+`, "responses": ["`+tt.response+`"]}`)[0]
		if tt.wantError == "" {
			wantValue(t, tt.row, s, 1)
		} else {
			wantMissing(t, tt.row, s, tt.wantError)
		}
	}
}

func FuzzChoice(f *testing.F) {
	for _, spelling := range spellings {
		f.Add(strings.ReplaceAll(spelling, "@", "B"), "green")
	}
	scorer := rewardtest.New(f, &verify.Choice{}, "")
	f.Fuzz(func(t *testing.T, response, option string) {
		paid := 0.0
		for _, answer := range []string{"A", "B", "C"} {
			s := rewardtest.One(t, scorer, map[string]any{"answer": answer, "options": []any{"red", option, "blue"}}, response)
			paid += *s.Value
		}
		if paid > 1 {
			t.Errorf("%q is paid for %v different references", response, paid)
		}
	})
}
