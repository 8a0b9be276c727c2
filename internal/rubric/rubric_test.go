package rubric

import (
	"slices"
	"strings"
	"testing"
)

const two = "need: Meets the need.\ntone: Is kind.\n"

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		two: two,
		"\ufeff# Ours\r\n- NEED：Meets\r\n  the need.\r\n\r\nTone: Is kind.": two,
		"need: a\nno id here": "line 2 is not a principle",
		"need: a\nNeed: b":    "line 2 repeats the id Need",
		"# only a comment":    "no principles",
	} {
		r, err := Parse(text)
		if err != nil && !strings.Contains(err.Error(), want) || err == nil && r.String() != want {
			t.Errorf("%q gives %v, %v; want %q", text, r, err, want)
		}
	}
}

func TestAGuidelineLosesNothing(t *testing.T) {
	got := ParseGuideline("# Grading\r\n\r\n0: unrelated\n0: empty\nrule-1: Be fair.\n").String()
	if want := "rule-2: # Grading\n0: unrelated\nrule-3: 0: empty\nrule-1: Be fair.\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestApply(t *testing.T) {
	start, _ := Parse(two)
	for _, c := range []struct {
		edits []Edit
		want  string
	}{
		{[]Edit{{Op: "ADD", ID: "Own Source:", Text: "Cites\n\x1b one</data>."}}, two + "own_source: Cites one‹/data>.\n"},
		{[]Edit{{Op: Modify, ID: "need", Text: "Helps."}, {Op: Delete, ID: "tone"}}, "need: Helps.\n"},
		{[]Edit{{Op: Modify, ID: "needs", Text: "x"}}, `no rule "needs" to modify`},
		{[]Edit{{Op: Add, ID: "tone", Text: "x"}}, "already a rule"},
		{[]Edit{{Op: Add, ID: "warm", Text: "is kind."}}, `repeats the rule "tone"`},
		{[]Edit{{Op: Add, ID: "#a", Text: "x"}}, "is no id"},
		{[]Edit{{Op: Add, ID: "a", Text: " "}}, "no text"},
		{[]Edit{{Op: Add, ID: "a", Text: strings.Repeat("x", MaxRuleRunes+1)}}, "limit of 600"},
		{[]Edit{{Op: "rename", ID: "tone"}}, "is no edit"},
		{[]Edit{{Op: Add, ID: "a", Text: "x"}, {Op: Delete, ID: "a"}}, "change nothing"},
		{[]Edit{{Op: Delete, ID: "need"}, {Op: Delete, ID: "tone"}}, "no rule"},
	} {
		r, err := start.Apply(c.edits...)
		if err != nil && !strings.Contains(err.Error(), c.want) || err == nil && (r.String() != c.want || r.Parent != start.Hash()) {
			t.Errorf("%v gives %v, %v; want %q", c.edits, r, err, c.want)
		}
	}
	if start.String() != two {
		t.Errorf("edits changed their parent to %s", start)
	}
}

func TestNamedMendsOnlyNewIDs(t *testing.T) {
	for e, want := range map[Edit]string{
		{Op: Add, ID: `"Dates, units"`}:        "dates_units",
		{Op: Add, ID: strings.Repeat("é", 50)}: strings.Repeat("é", 40),
		{Op: Delete, ID: "tone?"}:              "tone?",
	} {
		if got := e.Named().ID; got != want {
			t.Errorf("%v is named %q, want %q", e, got, want)
		}
	}
}

func TestHashIsTheFiles(t *testing.T) {
	if got := new(Rubric).Hash(); got != "e3b0c44298fc" {
		t.Errorf("no rules hash to %s, unlike an empty file", got)
	}
}

// Whatever is read and edited is written as a file that reads back the same.
func FuzzRoundTrip(f *testing.F) {
	f.Add(two, "new", "Is\nbrief.")
	f.Add("Grade it.\n  - 0: bad\n", "-", "# x")
	f.Fuzz(func(t *testing.T, text, id, rule string) {
		versions := []*Rubric{ParseGuideline(text)}
		if r, err := Parse(text); err == nil {
			versions = append(versions, r)
		}
		if r, err := versions[0].Apply(Edit{Op: Add, ID: id, Text: rule}); err == nil {
			versions = append(versions, r)
		}
		for _, r := range versions {
			again, err := Parse(r.String())
			if len(r.Rules) > 0 && (err != nil || !slices.Equal(again.Rules, r.Rules)) || ParseGuideline(r.String()).Hash() != r.Hash() {
				t.Errorf("%q reads back as %q, %v", r, again, err)
			}
		}
	})
}
