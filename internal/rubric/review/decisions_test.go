package review

import (
	"strings"
	"testing"

	"github.com/assay/assay/internal/rubric"
)

const rules = "clear: Be clear.\nlong: Prefer the longer.\n"

func decide(file string) (*rubric.Rubric, error) {
	start := rubric.ParseGuideline(rules)
	d, err := ReadDecisions([]byte(strings.ReplaceAll(file, "HASH", start.Hash())))
	if err != nil {
		return nil, err
	}
	return d.Apply(start)
}

const decided = `rubric: HASH
edit: add sources
text: Cite a source.
decision: accept
rewrite:
edit: delete long
decision: rewrite
rewrite: Length earns nothing, in C# too.
edit: modify clear
text: Be ornate.
decision: reject
`

func TestVariationsGiveOneHash(t *testing.T) {
	const want = "clear: Be clear.\nlong: Length earns nothing, in C# too.\nsources: Cite a source.\n"
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(decided) }
	for name, file := range map[string]string{
		"plain":            decided,
		"BOM and CRLF":     "\ufeff" + swap("\n", "\r\n"),
		"no last newline":  strings.TrimSpace(decided),
		"blanks, comments": swap("\n", " \t\n\n  # decision: reject\n"),
		"letter case":      swap("decision: accept", "Decision: ACCEPT", "edit: add sources", "EDIT: Add Sources"),
		"spacing":          swap("decision: ", "  decision :\u00a0", "text: ", "text:"),
		"a wide colon":     swap("decision: ", "decision："),
		"synonyms":         swap(": accept", ": Yes.", ": reject", ": no", ": rewrite", `: "rewritten"`),
		"remarks":          swap(": accept", ": accept # good", ": reject", ": rejected, too flowery"),
		"wrapped":          swap("earns nothing", "earns\n\tnothing", ": accept", ":\n  accept"),
	} {
		if got, err := decide(file); err != nil || got.String() != want || got.Parent != rubric.ParseGuideline(rules).Hash() {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestBadDecisions(t *testing.T) {
	for _, tt := range []struct{ old, new, want string }{
		{": accept", ":", "line 2: this edit has no decision"},
		{": accept", ": acept", `line 4: "acept" is no decision`},
		{": accept", ": accept if shortened", "line 4"},
		{": reject", ": no problem", "line 11"},
		{": rewrite", ": rewrite: Be brief.", "line 7"},
		{": rewrite", ": accept", "line 6: this edit is accepted and also has a rewrite"},
		{": accept", ": rewrite", "line 2: this edit is to be rewritten"},
		{"earns nothing", "earns\nnothing", "line 9 starts with none of"},
		{"edit: delete long\n", "", "line 6 is a second `decision:`"},
		{"edit: add sources\n", "", "line 2: `text:` needs an `edit:`"},
		{"add sources", "append sources", "line 2: write add, modify or delete"},
		{"delete long", "delete lnog", `line 6: there is no rule "lnog"`},
		{"add sources", "modify long", "lines 2 and 6 both edit the rule long"},
		{"Cite a source.", strings.Repeat("x", 601), "line 2: the rule \"sources\" is longer"},
		{"Cite a source.", strings.Repeat("x", MaxFileBytes), "1 MiB"},
		{"HASH", "0123", "its edits are to the rubric 0123"},
		{"rubric: HASH\n", "", "lost the line"},
	} {
		if _, err := decide(strings.Replace(decided, tt.old, tt.new, 1)); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%.40q for %q: got %v, want %s", tt.new, tt.old, err, tt.want)
		}
	}
}

func TestRejectingEverythingChangesNothing(t *testing.T) {
	got, err := decide(strings.NewReplacer(": accept", ": reject", ": rewrite", ": reject").Replace(decided))
	if err != nil || got.String() != rules {
		t.Errorf("got %v, %v", got, err)
	}
}

func FuzzDecisions(f *testing.F) {
	f.Add(decided)
	f.Fuzz(func(t *testing.T, file string) {
		if got, err := decide(file); err == nil && rubric.ParseGuideline(got.String()).Hash() != got.Hash() {
			t.Errorf("%q does not read back", got)
		}
	})
}
