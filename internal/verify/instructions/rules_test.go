package instructions_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/reftest"
	"github.com/assay/assay/internal/reward/rewardtest"
	"github.com/assay/assay/internal/verify/instructions"
)

// replies maps the point of a case to its reply.
type replies map[string]string

var ruleCases = []struct {
	id, kwargs string
	pass, fail replies
}{
	{"change_case:capital_word_frequency", `"capital_relation": "at least", "capital_frequency": 2`,
		replies{"two": "**ÉTÉ** and NASA", "a contraction splits": "DON'T", "a curly one too": "DON’T", "I is one": "I'm OK"},
		replies{"hyphenated is one": "WELL-KNOWN fact", "so are initials": "the U.S. army", "digits": "A 12 34", "a plural": "CDs, TVs"}},
	{"change_case:english_capital", ``,
		replies{"capitals": "THE WEATHER IS LOVELY TODAY, 25 DEGREES."},
		replies{"one small letter": "THE WEATHER IS LOVELY TODAy", "Spanish": "HOY HACE MUY BUEN TIEMPO EN LA CIUDAD", "no letters": "42"}},
	{"change_case:english_lowercase", ``,
		replies{"lower case": "the weather is lovely today."},
		replies{"an accented capital": "the weather is lovely in Évian", "German": "das wetter ist heute sehr schön", "no letters": "42"}},
	{"combination:repeat_prompt", `"prompt_to_repeat": "Name a dog. "`,
		replies{"in any case": " name a DOG. Rex"},
		replies{"a preamble": "Sure. Name a dog.", "cut short": "Name a dog"}},
	{"combination:two_responses", ``,
		replies{"two": "a\n******\nb", "outer dividers": "******a******b******"},
		replies{"the same": "a ****** a", "five stars": "a ***** b", "three": "a******b******c", "a blank part": "a****** ******b"}},
	{"detectable_content:number_placeholders", `"num_placeholders": 2`,
		replies{"two": "[a] [b]", "empty ones": "[][]"},
		replies{"nested": "[[a]]", "across lines": "[a] [b\nc]"}},
	{"detectable_content:postscript", `"postscript_marker": "P.S."`,
		replies{"anywhere": "Hi p.s. bye", "spaced": "P. S. bye", "inside P.P.S.": "P.P.S. bye"},
		replies{"no last dot": "P.S bye", "two spaces": "P.  S. bye"}},
	{"detectable_content:postscript", `"postscript_marker": "P.P.S"`,
		replies{"spaced": "P. P. S bye"}, replies{"one P": "P.S. bye"}},
	{"detectable_content:postscript", `"postscript_marker": "N.B."`,
		replies{"another marker": "n.b. bye"}, replies{"a dot is no wildcard": "numbs nabs"}},
	{"detectable_format:constrained_response", ``,
		replies{"inside": "Well. My answer is maybe. Bye"},
		replies{"case": "my answer is yes.", "no stop": "My answer is no"}},
	{"detectable_format:json_format", ``,
		replies{"fenced": "```json\n{\"a\": 1}\n```", "a scalar": "3", "Python's NaN": "[NaN]"},
		replies{"prose first": "Here: {}", "a trailing comma": "[1,]", "single quotes": "{'a': 1}", "a raw line break": "\"a\nb\"", "two values": "{} {}"}},
	{"detectable_format:multiple_sections", `"section_spliter": "Day", "num_sections": 2`,
		replies{"two": "Day 1 a Day2 b", "other digits": "Day १ Day २"},
		replies{"case": "Day 1 DAY 2", "two spaces": "Day 1 Day  2", "Roman": "Day I Day II"}},
	{"detectable_format:number_bullet_lists", `"num_bullets": 2`,
		replies{"mixed": "* a\n  - b", "a rule counts": "- a\n---", "a lone star takes the next line": "*\n* a\n* b"},
		replies{"bold": "* a\n**b**", "three": "- a\n- b\n- c", "a dot": "• a\n• b"}},
	{"detectable_format:number_highlighted_sections", `"num_highlights": 2`,
		replies{"italic and bold": "*a* **b**"},
		replies{"bold is one": "**a**", "blank": "*a* * *", "across lines": "*a* *b\nc*"}},
	{"detectable_format:title", ``,
		replies{"a title": "x <<Été>> y"},
		replies{"blank": "<< >>", "only brackets": "<<<>>>", "across lines": "<<a\nb>>", "single": "<a>"}},
	{"keywords:existence", `"keywords": ["été", "c++"]`,
		replies{"in any case, inside words": "ÉTÉS of C++"},
		replies{"one lacking": "été", "a literal": "été ccc"}},
	{"keywords:forbidden_words", `"forbidden_words": ["caf", "c++", "猫"]`,
		replies{"inside a word": "café, decaf, caf_e"},
		replies{"after a near miss": "café CAF.", "before a hyphen": "caf-e", "ending in a sign": "I like C++ a lot", "Chinese": "我的猫很好"}},
	{"keywords:frequency", `"keyword": "aa", "relation": "less than", "frequency": 2`,
		replies{"no overlap": "aaa"}, replies{"at the limit": "AA baa"}},
	{"keywords:letter_frequency", `"letter": "#", "let_relation": "at least", "let_frequency": 2`,
		replies{"a sign": "#a #b"}, replies{"one": "#abcdefghijklmnopqrstuvwxyz"}},
	{"language:response_language", `"language": "de"`,
		replies{"German": "Das Wetter ist heute sehr schön.", "nothing to detect": "42!"},
		replies{"Dutch": "Het weer is vandaag erg mooi.", "a script without a profile": "ᎣᏏᏲ"}},
	{"length_constraints:nth_paragraph_first_word", `"num_paragraphs": 2, "nth_paragraph": 2, "first_word": "Then"`,
		replies{"quoted": "a\n\n\"then, b\"", "blank parts": "\n\na\n\n\n\nThen b"},
		replies{"bold": "a\n\n**Then** b", "three": "a\n\nThen\n\nc", "one line break": "a\nThen"}},
	{"length_constraints:number_paragraphs", `"num_paragraphs": 2`,
		replies{"two": "a\n***\nb", "outer dividers": "*** a *** b ***"},
		replies{"a blank part": "a *** *** b", "line breaks": "a\n\nb"}},
	{"length_constraints:number_sentences", `"relation": "at least", "num_sentences": 2`,
		replies{"two": "Hi there. Bye"}, replies{"an abbreviation": "Ask Dr. Lee.", "lines": "Hi\n\nBye"}},
	{"length_constraints:number_words", `"relation": "less than", "num_words": 3`,
		replies{"accents": "déjà vu!", "an underscore": "a_b c"}, replies{"an apostrophe splits": "don't go"}},
	{"punctuation:no_comma", ``, replies{"a Chinese comma": "好，好"}, replies{"in a number": "1,000"}},
	{"startend:end_checker", `"end_phrase": "Any questions?"`,
		replies{"quoted": "\"Hi. any questions?\"\n"},
		replies{"more": "Any questions? Bye", "bold": "**Any questions?**"}},
	{"startend:quotation", ``,
		replies{"trimmed": " \"a\"\n"}, replies{"one mark": `"`, "curly": "“a”", "a stop after": `"a".`}},

	{"copy:copy", `"prompt_to_repeat": "Name a dog."`,
		replies{"in any case": "name a dog.\n"}, replies{"answered": "Name a dog. Rex"}},
	{"copy:copying_multiple", `"prompt_to_repeat": "Go.", "N": 2`,
		replies{"twice": "Go.\n******\ngo."},
		replies{"once": "Go.", "changed": "Go.******Go", "a last divider": "Go.******Go.******"}},
	{"copy:copying_simple", `"prompt_to_repeat": "Name a dog."`,
		replies{"a copy": "Name a dog."}, replies{"quoted": `"Name a dog."`}},
	{"copy:repeat_phrase", `"phrase": "The early bird catches the worm", "small_n": 2`,
		replies{"amid prose": "The end is near. The early cat catches the worm. The early bird eats the worm!"},
		replies{
			"once":        "The early cat catches the worm",
			"unchanged":   "The early cat catches the worm. The early bird catches the worm.",
			"two changes": "The early cat catches the worm. The late cat catches the worm.",
		}},
	{"count:count_increment_word", `"keyword1": "sun", "keyword2": ["sea"]`,
		replies{"once and twice": "Sun, sea, seas"}, replies{"swapped": "sun sun sea", "thrice": "sun sea sea sea"}},
	{"count:count_unique", ``,
		replies{"marks are no words": "One, two, three. Don't, won't."}, replies{"in another case": "The cat, the dog"}},
	{"count:counting_composition", `"n_sent": 2, "n_words": 2`,
		replies{"three": "We go. It's fun!\n* * *\nCats nap. Dogs run.\r\n *  * *\r\nRain falls. Sun, too."},
		replies{
			"no spaces":       "We go. We go.\n***\nWe go. We go.\n***\nWe go. We go.",
			"a long sentence": "We go. We go.\n* * *\nWe go. We go.\n* * *\nWe go. We go home.",
			"one sentence":    "We go. We go.\n* * *\nWe go.\n* * *\nWe go. We go.",
			"a blank part":    "We go. We go.\n* * *\n* * *\nWe go. We go.",
		}},
	{"count:lowercase_counting", `"N": 2`,
		replies{"at the limit": "One two three FOUR x1"}, replies{"accents": "été à paris"}},
	{"detectable_format:bigram_wrapping", ``,
		replies{"pairs": "<<I am>>\n<<at home>>", "an odd word": "<<I am>> <<here>>"},
		replies{"one bare word": "Hello", "singles": "<<I>> <<am>>", "a triple": "<<I am here>>", "half": "<<I am>> at home"}},
	{"detectable_format:sentence_hyphens", ``,
		replies{"joined": "We go.-It is fun!-Is it?", "hyphenated words": "A well-known U.S.-based firm.-It grew."},
		replies{"a space": "We go. It is fun.", "one before": "We go. -It is fun.", "one after": "We go.- It is fun.", "nothing": "We go.It is fun.", "no sentence": "-"}},
	{"detectable_format:square_brackets", ``,
		replies{"all": "[We]\n[go.]"}, replies{"two in one": "[We go]", "a stop outside": "[We] [go]."}},
	{"first_word:first_word_answer", `"first_word": "well"`,
		replies{"before a comma": "Well, yes", "bold": "**Well** yes"}, replies{"hyphenated": "Well-known", "second": "Oh well"}},
	{"first_word:first_word_sent", `"first_word": "now"`,
		replies{"each": "Now ask Dr. Lee. Now, go! **Now rest.**"},
		replies{"the last differs": "Now go. Then rest.", "with no space": "Now go.Then rest.", "no sentence": "..."}},
	{"keywords:exclude_word_harder", `"keyword": "cat", "instruction": null`,
		replies{"inside a word": "a catalogue"}, replies{"first": "Cat naps", "before a stop": "my cat."}},
	{"keywords:keyword_specific_position", `"keyword": "sun", "n": 2, "m": 3`,
		replies{"marks are no words": "Hi. Look, the Sun!"},
		replies{"one off": "Hi. The sun shines.", "the first sentence": "Look, the sun!", "short": "Hi. Sun."}},
	{"keywords:no_adjacent_consecutive", ``,
		replies{"backwards": "big apple", "digits": "1 2", "no wrapping": "zoo animal"},
		replies{"a then b": "An (big) egg", "Cyrillic": "арбуз был"}},
	{"keywords:palindrome", ``,
		replies{"with a capital and a comma": "Level, please", "Cyrillic": "шалаш"},
		replies{"a letter": "I am a cat", "marks": "--- ***", "a number": "101", "the same ends": "tent"}},
	{"keywords:start_end", ``,
		replies{"in any case": "Rain, more rain\n"},
		replies{"a stop": "Rain, more rain.", "a quote first": `"Rain" or rain`, "one word": "Rain", "a suffix": "Rain on a train"}},
	{"keywords:word_count_different_numbers", `"keyword": "sun", "relation": "at least", "frequency": 2`,
		replies{"two": "sun Sun", "more": "sun sun sun"}, replies{"one": "sun"}},
	{"keywords:word_count_different_numbers", `"keyword": "sun", "relation": "less than", "frequency": 2`,
		replies{"the number that was asked for": "sun sun"}, replies{"fewer": "sun", "more": "sun sun sun"}},
	{"keywords:word_once", `"keyword": "sun"`,
		replies{"once": "The Sun"}, replies{"again inside a word": "sun on Sunday", "never": "moon"}},
	{"last_word:last_word_answer", `"last_word": "end"`,
		replies{"before marks": "The **End**. 🎉"}, replies{"a suffix": "my friend", "not last": "end it"}},
	{"last_word:last_word_sent", `"last_word": "好"`,
		replies{"each": "你 好。我 好！"}, replies{"the first differs": "你 坏。我 好。", "no sentence": "?"}},
	{"letters:letter_counting", `"relation": "less than", "N": 4`,
		replies{"digits and marks": "abc 123!"}, replies{"any script": "мира"}},
	{"letters:letter_counting2", `"letter": "É", "let_relation": "less than", "let_frequency": 2`,
		replies{"e is another letter": "ete é"}, replies{"either case": "Été"}},
	{"new:copy_span_idx", `"prompt_to_repeat": "Été chaud", "n_start": 0, "n_end": 4`,
		replies{"both ends, in characters": "été c"}, replies{"without the end": "Été", "all": "Été chaud"}},
	{"paragraphs:paragraphs", ``, replies{"two": "a\n***\nb"}, replies{"spaced": "a\n* * *\nb", "three": "a***b***c"}},
	{"paragraphs:paragraphs2", ``,
		replies{"two": "a\n\nb\n\n"}, replies{"one line break": "a\nb", "four": "a\n\n\n\nb"}},
	{"punctuation:punctuation_dot", ``, replies{"an ellipsis sign": "Hm…"}, replies{"a decimal": "3.5"}},
	{"punctuation:punctuation_exclamation", ``, replies{"a question": "Hm?"}, replies{"in code": "a != b"}},
}

func TestRules(t *testing.T) {
	scorer := rewardtest.New(t, &instructions.Settings{}, "")
	tested := map[string]bool{}
	for _, tt := range ruleCases {
		tested[tt.id] = true
		for want, cases := range []replies{tt.fail, tt.pass} {
			for why, reply := range cases {
				if got := rewardtest.One(t, scorer, reference(tt.id, tt.kwargs), reply); got.Value == nil || *got.Value != float64(want) {
					t.Errorf("%s, %s: want %d, got %v%s", tt.id, why, want, got.Evidence, got.Error)
				}
			}
		}
	}
	for id := range instructions.Rules {
		if !tested[id] {
			t.Errorf("%s has no cases", id)
		}
	}
}

func TestPublishedIDs(t *testing.T) {
	var sets map[string]map[string][]string
	if err := json.Unmarshal(reftest.Read(t, "data/ifeval/instruction-ids.json"), &sets); err != nil {
		t.Fatal(err)
	}
	for _, tt := range ruleCases {
		names, ok := sets["ifeval"][tt.id]
		if !ok {
			names, ok = sets["if_rlvr_added"][tt.id]
		}
		if !ok || slices.ContainsFunc(names, func(name string) bool { return !strings.Contains(tt.kwargs, `"`+name+`":`) }) {
			t.Errorf("%s is tested with {%s}, but published with %q", tt.id, tt.kwargs, names)
		}
	}
	if got, want := len(instructions.Rules), len(sets["ifeval"])+len(sets["if_rlvr_added"]); got != want {
		t.Errorf("%d rules, want %d", got, want)
	}
}

// everyRule returns a reference with the constraints of all cases.
func everyRule() string {
	var ids, kwargs []string
	for _, tt := range ruleCases {
		ids, kwargs = append(ids, `"`+tt.id+`"`), append(kwargs, "{"+tt.kwargs+"}")
	}
	return `{"instruction_id_list": [` + strings.Join(ids, ",") + `], "kwargs": [` + strings.Join(kwargs, ",") + `]}`
}

// TestLoops gives every rule what a policy stuck in a loop writes. The limit is
// wide enough for the race detector, and too narrow for quadratic work.
func TestLoops(t *testing.T) {
	scorer := rewardtest.New(t, &instructions.Settings{}, "")
	for _, piece := range []string{"[", "<<", "*", "\n", ".", "a.", `.)`, "now 好。", "now. ", ") ", "p.", "caf", "é\u0301"} {
		start := time.Now()
		rewardtest.One(t, scorer, everyRule(), "now "+strings.Repeat(piece, 256<<10/len(piece)))
		if took := time.Since(start); took > time.Minute {
			t.Errorf("%q took %v", piece, took)
		}
	}
}

func FuzzReply(f *testing.F) {
	for _, tt := range ruleCases {
		for _, reply := range tt.pass {
			f.Add(reply)
		}
	}
	f.Add("\xff.\xff, a.” \x1c--")
	strict, loose := rewardtest.New(f, &instructions.Settings{}, ""), rewardtest.New(f, &instructions.Settings{}, "mode: loose")
	all := everyRule()
	f.Fuzz(func(t *testing.T, reply string) {
		strictly, loosely := rewardtest.One(t, strict, all, reply), rewardtest.One(t, loose, all, reply)
		for i := range ruleCases {
			if s, l := verdict(strictly, i), verdict(loosely, i); s["reason"] == "" || s["pass"] == true && l["pass"] != true {
				t.Errorf("strict %v, loose %v", s, l)
			}
		}
	})
}

func FuzzReference(f *testing.F) {
	for _, tt := range ruleCases {
		f.Add(reference(tt.id, tt.kwargs), "One two.\n\nThen three!")
	}
	scorer := rewardtest.New(f, &instructions.Settings{}, "")
	f.Fuzz(func(t *testing.T, reference, reply string) { rewardtest.One(t, scorer, reference, reply) })
}
