package verify_test

import (
	"testing"

	"github.com/assay/assay/internal/reward/rewardtest"
	"github.com/assay/assay/internal/verify"
)

func TestFormat(t *testing.T) {
	const usual = "<think>a</think><answer>b</answer>"
	for _, tt := range []struct {
		why, yaml string
		reference any
		response  string
		want      float64
	}{
		{"no space", "", nil, usual, 1},
		{"space outside", "", nil, " <think>\na\n</think>\n\n<answer>b</answer>\n", 1},
		{"another reward's reference", "", `{"answer": "B"}`, usual, 1},
		{"the reference's tags", "", `{"tags": ["plan"]}`, "<plan>a</plan>", 1},
		{"the recipe wins", "tags: code", `{"tags": ["plan"]}`, "<code>a</code>", 1},
		{"other tags inside", "", nil, "<think><b>a</b></think><answer>b</answer>", 1},
		{"free text", "free_text: true", nil, "<think>a</think> b", 1},

		{"empty", "", nil, "", 0},
		{"text before", "", nil, "So " + usual, 0},
		{"text between", "", nil, "<think>a</think>so<answer>b</answer>", 0},
		{"text after", "", nil, usual + ".", 0},
		{"wrong order", "", nil, "<answer>b</answer><think>a</think>", 0},
		{"nested", "", nil, "<think>a<answer>b</answer></think>", 0},
		{"crossed", "", nil, "<think>a<answer></think>b</answer>", 0},
		{"closed before it opens", "", nil, "<think>a</answer></think><answer>b", 0},
		{"unclosed", "", nil, "<think>a</think><answer>b", 0},
		{"blank", "", nil, "<think> \n</think><answer>b</answer>", 0},
		{"a tag inside its own block", "", nil, "<think>a<think></think><answer>b</answer>", 0},
		{"upper case", "", nil, "<THINK>a</THINK><answer>b</answer>", 0},
		{"no free text", "free_text: true", nil, "<think>a</think>\n", 0},
		{"thinking again in the free text", "free_text: true", nil, "<think>a</think>b<think>", 0},
	} {
		wantValue(t, tt.why, rewardtest.One(t, rewardtest.New(t, &verify.Format{}, tt.yaml), tt.reference, tt.response), tt.want)
	}
	for _, reference := range []string{`{"tags": []}`, `{"tags": [1]}`} {
		wantMissing(t, reference, rewardtest.One(t, rewardtest.New(t, &verify.Format{}, ""), reference, usual), "bad reference")
	}
}
