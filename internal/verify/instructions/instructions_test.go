package instructions_test

import (
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/reward/rewardtest"
	"github.com/assay/assay/internal/verify/instructions"
)

// verdict returns a score's evidence for constraint i.
func verdict(score assay.Score, i int) map[string]any {
	return score.Evidence["constraints"].([]any)[i].(map[string]any)
}

// reference returns a reference with one constraint, whose kwargs are JSON members.
func reference(id, kwargs string) string {
	return `{"instruction_id_list": ["` + id + `"], "kwargs": [{` + kwargs + `}]}`
}

func TestModesAndScores(t *testing.T) {
	const both = `{"instruction_id_list": ["startend:quotation", "punctuation:no_comma"]}`
	for _, tt := range []struct {
		why, response string
		strict, loose float64 // the share met
	}{
		{"both", `"Hi"`, 1, 1},
		{"one", `"Hi, you"`, 0.5, 0.5},
		{"a preamble", "Sure, here:\n\"Hi\"", 0, 1},
		{"a sign-off", "\"Hi\"\nBye", 0.5, 1},
		{"bold between the two", "Well,\n**\"Hi\"**\nBye, now", 0, 1},
		{"two lines of preamble", "Well,\nso,\n\"Hi\"", 0, 0},
		{"a blank reading passes nothing", "a, b", 0, 0},
		{"blank", " \n", 0, 0},
		{"thinking is not read", "<think>a, b</think>\"Hi\"", 1, 1},
		{"nor are the line breaks after it", "<think>a</think>\n\nSure,\n\"Hi\"", 0, 1},
		{"only thinking", `<think>"Hi"</think>`, 0, 0},
		{"unfinished thinking", `<think>"Hi"`, 0, 0},
	} {
		for mode, share := range map[string]float64{"strict": tt.strict, "loose": tt.loose} {
			for score, want := range map[string]float64{"share": share, "all": float64(int(share))} {
				scorer := rewardtest.New(t, &instructions.Settings{}, "{mode: "+mode+", score: "+score+"}")
				got := rewardtest.One(t, scorer, both, tt.response)
				if *got.Value != want || verdict(got, 1)["id"] != "punctuation:no_comma" {
					t.Errorf("%s, %s, %s: got %v, want %v: %v", tt.why, mode, score, *got.Value, want, got.Evidence)
				}
			}
		}
	}
}

func TestReasons(t *testing.T) {
	scorer := rewardtest.New(t, &instructions.Settings{}, "mode: loose")
	short := reference("length_constraints:number_words", `"relation": "less than", "num_words": 3`)
	for response, want := range map[string]string{
		"one":                  "has 1 word, needs less than 3",
		"one two\nthree":       "has 1 word, needs less than 3, without the first line",
		"one two three\na b c": "has 6 words, needs less than 3",
		"<think>one":           reward.Unfinished,
	} {
		if got := verdict(rewardtest.One(t, scorer, short, response), 0)["reason"]; got != want {
			t.Errorf("%q: got %q, want %q", response, got, want)
		}
	}
}

func TestReferenceForms(t *testing.T) {
	const id = "detectable_format:number_bullet_lists"
	scorer := rewardtest.New(t, &instructions.Settings{}, "")
	for why, reference := range map[string]any{
		"Go values":        map[string]any{"instruction_id_list": []string{id}, "kwargs": []map[string]int{{"num_bullets": 2}}},
		"padded floats":    reference(id, `"num_bullets": 2.0, "relation": null, "num_words": NaN, "keyword": ""`),
		"a number as text": reference(id, `"num_bullets": "2"`),
		"open-instruct":    `[{'instruction_id': ['` + id + `', 'punctuation:no_comma'], 'kwargs': [{'num_bullets': 2}, None]}]`,
		"text in a list":   []any{reference(id, `"num_bullets": 2`)},
		"columns as text":  map[string]any{"instruction_id_list": `['` + id + `']`, "kwargs": `[{'num_bullets': 2}]`},
		"kwargs as text":   map[string]any{"instruction_id": []any{id}, "kwargs": []any{`{"num_bullets": 2}`}},
		"no lists":         `{"instruction_id": "` + id + `", "kwargs": {"num_bullets": 2}}`,
	} {
		for response, want := range map[string]float64{"- a\n- b": 1, "- a": 0} {
			if got := rewardtest.One(t, scorer, reference, response); got.Value == nil || *got.Value != want {
				t.Errorf("%s, %q: got %+v, want %v", why, response, got, want)
			}
		}
	}
}

func TestBadReferences(t *testing.T) {
	scorer := rewardtest.New(t, &instructions.Settings{}, "")
	if got := rewardtest.One(t, scorer, nil, "x"); got.Cause() != reward.CauseNoReference {
		t.Errorf("no reference: got %+v", got)
	}
	const bullets = "detectable_format:number_bullet_lists"
	for _, tt := range []struct{ reference, want string }{
		{"42", `want {"instruction_id_list"`},
		{`{"instruction_id_list": [], "kwargs": []}`, "at least one id"},
		{`{"instruction_id_list": [7]}`, "unknown instruction id 7"},
		{`{"instruction_id_list": ["copy:copy"], "kwargs": [{}, {}]}`, "has 1 id but kwargs for 2"},
		{`{"instruction_id_list": ["copy:copy"], "kwargs": [3]}`, "want an object or null"},
		{reference("punctuation:no_commas", ""), `did you mean "punctuation:no_comma"?`},
		{reference(bullets, `"num_bullets": null`), bullets + ": num_bullets is missing"},
		{reference(bullets, `"num_bullets": 2.5`), "num_bullets is 2.5, want a whole number"},
		{reference(bullets, `"num_bullets": -1`), "num_bullets is -1"},
		{reference(bullets, `"num_bullets": true`), "num_bullets is true"},
		{reference(bullets, `"num_bullets": 1e99`), "num_bullets is 1e99"},
		{reference("letters:letter_counting", `"N": 2, "relation": "around"`), `relation is "around"`},
		{reference("keywords:existence", `"keywords": []`), "keywords is []"},
		{reference("keywords:forbidden_words", `"forbidden_words": ["a", ""]`), "want a list of words"},
		{reference("keywords:word_once", `"keyword": 3`), "keyword is 3, want text"},
		{reference("keywords:exclude_word_harder", `"instruction": "Say hello"`), "keyword is missing"},
		{reference("letters:letter_counting2", `"letter": "ab"`), "want one character"},
		{reference("first_word:first_word_sent", `"first_word": "a b"`), "want one word"},
		{reference("language:response_language", `"language": "xx"`), `language is "xx", want one of af`},
		{reference("copy:repeat_phrase", `"phrase": "Too short", "small_n": 2`), "three or more words"},
		{reference("new:copy_span_idx", `"prompt_to_repeat": "abc", "n_start": 2, "n_end": 1`), "n_end is 1"},
		{reference("new:copy_span_idx", `"prompt_to_repeat": "abc", "n_start": 3, "n_end": 4`), "n_start is 3"},
		{reference("length_constraints:nth_paragraph_first_word", `"num_paragraphs": 1, "nth_paragraph": 2, "first_word": "a"`), "nth_paragraph is 2"},
	} {
		// The reference is at fault even when there is no reply to check.
		got := rewardtest.One(t, scorer, tt.reference, "")
		if got.Cause() != reward.CauseBadReference || !strings.Contains(got.Error, tt.want) {
			t.Errorf("%s: got %+v, want a bad reference with %q", tt.reference, got, tt.want)
		}
	}
}

func TestConstraintsInRecipe(t *testing.T) {
	s := &instructions.Settings{}
	scorer := rewardtest.New(t, s, `
score: share
constraints:
  - punctuation:no_comma
  - {id: "length_constraints:number_words", relation: less than, num_words: 3}`)
	if got := rewardtest.One(t, scorer, "another reward's", "Yes, sir"); *got.Value != 0.5 || s.ReadsReference() {
		t.Errorf("got %+v", got)
	}
	unquoted := rewardtest.New(t, &instructions.Settings{},
		"constraints: [punctuation:no_comma, startend:quotation, {id: keywords:word_once, keyword: sun}]")
	if got := rewardtest.One(t, unquoted, nil, `"Sun"`); *got.Value != 1 {
		t.Errorf("unquoted ids: got %+v", got)
	}
	for constraints, want := range map[string]string{
		`[]`:                     "at least one",
		`[{keyword: a}]`:         "has no id",
		`["startend:quote"]`:     `did you mean "startend:quotation"?`,
		`["keywords:word_once"]`: "keyword is missing",
		`[{id: "keywords:word_once", keyword: a, keywords: b}]`: `takes no "keywords"; did you mean "keyword"?`,
	} {
		_, err := rewardtest.Build(&instructions.Settings{}, "constraints: "+constraints, reward.Env{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", constraints, err, want)
		}
	}
}
