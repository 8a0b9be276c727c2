package patch

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
)

const (
	front = "---\nname: demo\ndescription: Only here.\n---\n"
	body  = "# Demo\n\n## Steps\n\nOpen it. Save it.\n\n```sh\n# Notes\nrun\n```\n\n### Detail\n\nSee [old](references/old.md).\n\n## End\n\nSave it.\n"
)

func demo() map[string]string {
	return map[string]string{"SKILL.md": front + body, "references/old.md": "# Old", "LICENSE.md": "Mine.\n", "scripts/run.py": "pass\n", "resources.yaml": "{}\n"}
}

func edit(op Op, section, target, content string) Edit {
	return Edit{File: "SKILL.md", Op: op, Section: section, Target: target, Content: content}
}

func create(file, content string) Edit { return Edit{File: file, Op: Create, Content: content} }

func TestOperations(t *testing.T) {
	for name, c := range map[string]struct {
		edits    []Edit
		old, new string
	}{
		"append passes fences and subsections": {[]Edit{edit(Append, "## Steps", "", "New.")}, "old.md).\n", "old.md).\n\nNew.\n"},
		"append to the file":                   {[]Edit{edit(Append, "", "", "New.\n\n")}, "End\n\nSave it.\n", "End\n\nSave it.\n\nNew.\n"},
		"the main file in lower case":          {[]Edit{{File: "skill.md", Op: Append, Content: "New."}}, "End\n\nSave it.\n", "End\n\nSave it.\n\nNew.\n"},
		"heading without its level":            {[]Edit{edit(Append, "detail", "", "New.")}, "old.md).\n", "old.md).\n\nNew.\n"},
		"before, never inside a line":          {[]Edit{edit(InsertBefore, "", "Save it", "New.")}, "Open it.", "New.\nOpen it."},
		"after":                                {[]Edit{edit(InsertAfter, "## Steps", "Open", "New.")}, "it. Save it.\n", "it. Save it.\nNew.\n"},
		"replace keeps to its section":         {[]Edit{edit(Replace, "## End", "Save", "Close")}, "End\n\nSave", "End\n\nClose"},
		"add after a section":                  {[]Edit{edit(AddSection, "## More", "## Steps", "## More\nNew.")}, "## End", "## More\n\nNew.\n\n## End"},
		"delete takes subsections":             {[]Edit{edit(DeleteSection, "## Steps", "", "")}, body[8:strings.Index(body, "## End")], ""},
		"appends come before a new section": {
			[]Edit{edit(AddSection, "More", "", "Three."), edit(Append, "## End", "", "One."), edit(Append, "## End", "", "Two.")},
			"End\n\nSave it.\n", "End\n\nSave it.\n\nOne.\n\nTwo.\n\n## More\n\nThree.\n",
		},
	} {
		for _, eol := range []string{"\n", "\r\n"} {
			files := demo()
			files["SKILL.md"] = strings.ReplaceAll(files["SKILL.md"], "\n", eol)
			frozen := maps.Clone(files)
			r := Apply(files, c.edits)
			if want := strings.ReplaceAll(front+strings.Replace(body, c.old, c.new, 1), "\n", eol); r.Files["SKILL.md"] != want || len(r.Withheld) > 0 {
				t.Errorf("%s: withheld %v, and made\n%q, want\n%q", name, r.Withheld, r.Files["SKILL.md"], want)
			}
			if !maps.Equal(files, frozen) {
				t.Errorf("%s changed the original", name)
			}
		}
	}
}

func TestWhereAnEditLands(t *testing.T) {
	before := func(target string) []Edit { return []Edit{edit(InsertBefore, "", target, "X")} }
	after := func(target string) []Edit { return []Edit{edit(InsertAfter, "", target, "X")} }
	for want, edits := range map[string][]Edit{
		"- Open it and\n  save it\nX\n- Stop\n": after("Open it"),
		"Go.\nX\nOpen it and\nsave it.\n":       before("save it"),
		"Open it.\nX\nSave it.\n":               after("Open"),
		"1. Open\nX\n2. Save\n":                 after("Open"),
		"## Steps\nX\nOpen\n":                   after("## Steps"),
		"| a |\nX\n| b |\n":                     after("| a"),
		"```\n# Notes\n```\n\n# Notes\nX\n":     after("# Notes"),
		"### Notes\n\nX\n## Notes\n":            before("## Notes"),
		"Run\n```\none\nX\ntwo\n```\n":          after("one"),
		"## Steps\n\nGo.\n\nX\n\n## End\n":      {edit(AddSection, "## Steps", "", "## Steps\nX")},
	} {
		text := strings.Replace(strings.Replace(want, "\nX\n\n## End", "\n## End", 1), "X\n", "", 1)
		if r := Apply(map[string]string{"SKILL.md": front + text}, edits); r.Files["SKILL.md"] != front+want {
			t.Errorf("made %q, want %q; withheld %v", r.Files["SKILL.md"], want, r.Withheld)
		}
	}
	rewrite := Apply(demo(), []Edit{edit(DeleteSection, "## Steps", "", ""), edit(AddSection, "## Steps", "", "X")})
	if !strings.HasSuffix(rewrite.Files["SKILL.md"], "Save it.\n\n## Steps\n\nX\n") {
		t.Errorf("a section that is deleted and added again: %+v", rewrite)
	}
}

func TestWithheld(t *testing.T) {
	link, unlink := edit(Append, "", "", "See [it](references/new.md)."), edit(Replace, "", "See [old](references/old.md).", "")
	remove := Edit{File: "references/old.md", Op: DeleteFile}
	supported := edit(Replace, "", "Save", "Keep")
	supported.Sources = []string{"a", "b"}
	for name, c := range map[string]struct {
		edits []Edit
		want  []Reason
	}{
		"a comment is no heading": {[]Edit{edit(Append, "# Notes", "", "x")}, []Reason{NoSection}},
		"target elsewhere":        {[]Edit{edit(Replace, "## End", "Open", "x")}, []Reason{NoTarget}},
		"no edit feeds another":   {[]Edit{edit(Append, "", "", "Fresh"), edit(Replace, "", "Fresh", "x")}, []Reason{"", NoTarget}},
		"unknown":                 {[]Edit{edit("rewrite", "", "", "x")}, []Reason{UnknownOp}},
		"empty":                   {[]Edit{edit(Append, "", "", " \n"), edit(Replace, "", "Open", "Open")}, []Reason{NoChange, NoChange}},
		"missing file":            {[]Edit{{File: "no.md", Op: Append, Content: "x"}}, []Reason{NoFile}},
		"front matter":            {[]Edit{edit(Replace, "", "Only here", "x")}, []Reason{Protected}},
		"protected": {
			[]Edit{{File: "LICENSE.md", Op: DeleteFile}, create("scripts/a.md", "x"), create("resources.yaml", "x"), create(".git/a.md", "x"), {File: "SKILL.md", Op: DeleteFile}},
			slices.Repeat([]Reason{Protected}, 5),
		},
		"outside": {
			[]Edit{create("../a.md", "x"), create("/a.md", "x"), create("a/../../a.md", "x"), create(`..\a.md`, "x"), create("C:a.md", "x"), edit(Append, "", "", "[a](../a.md)")},
			slices.Repeat([]Reason{Outside}, 6),
		},
		"a link bent outwards":    {[]Edit{edit(Replace, "", "references/", "../")}, []Reason{Outside}},
		"exists in another case":  {[]Edit{create("references/OLD.md", "x"), create("references/old.md/a.md", "x")}, []Reason{FileExists, FileExists}},
		"fences":                  {[]Edit{edit(Append, "", "", "```\nx"), edit(Replace, "", "run\n```", "go")}, []Reason{OpenFence, OpenFence}},
		"same line":               {[]Edit{edit(Replace, "", "Open", "x"), edit(Replace, "", "Save", "y")}, []Reason{"", Overlap}},
		"support wins":            {[]Edit{edit(Replace, "", "Open", "x"), supported}, []Reason{Overlap, ""}},
		"into a deleted section":  {[]Edit{edit(DeleteSection, "## Steps", "", ""), edit(Append, "### Detail", "", "x")}, []Reason{"", Overlap}},
		"repeated":                {[]Edit{edit(Append, "", "", "x"), edit(Append, "## End", "", "x")}, []Reason{"", Overlap}},
		"file and link":           {[]Edit{create("references/new.md", "x"), link}, []Reason{"", ""}},
		"file alone":              {[]Edit{create("references/new.md", "I am references/new.md")}, []Reason{Unlinked}},
		"link alone":              {[]Edit{link}, []Reason{BrokenLink}},
		"a bad file takes a link": {[]Edit{create("references/new.md", "[a](no.md)"), link}, []Reason{BrokenLink, BrokenLink}},
		"a loser is freed":        {[]Edit{edit(Replace, "", "Open", "[a](no.md)"), edit(Replace, "", "Open", "x")}, []Reason{BrokenLink, ""}},
		"deleted but linked":      {[]Edit{remove}, []Reason{BrokenLink}},
		"deleted and unlinked":    {[]Edit{remove, unlink}, []Reason{"", ""}},
	} {
		r := Apply(demo(), c.edits)
		got := make([]Reason, len(c.edits))
		for _, w := range r.Withheld {
			got[w.Index] = w.Reason
		}
		if !slices.Equal(got, c.want) || len(r.Applied)+len(r.Withheld) != len(c.edits) {
			t.Errorf("%s: reasons %q, want %q", name, got, c.want)
		}
		if changed := !maps.Equal(r.Files, demo()); changed != (len(r.Applied) > 0) {
			t.Errorf("%s: %d edits applied, and changed is %v", name, len(r.Applied), changed)
		}
	}
}

func TestOutline(t *testing.T) {
	for text, want := range map[string]string{
		"# A\n~~~\n```\n# no\n~~~\n## B ##\n":      "A B",
		"````\n```\n# no\n```\n````\n# A":          "A",
		"```\n```go\n# no\n```\n# A":               "A",
		"```x``` is inline\n# A\n#no\n    # no\n":  "A",
		"1. ```\n   # no\n   ```\n# C#":            "C#",
		"\ufeff---\n# no\nname: a --- b\n---\n# A": "A",
	} {
		var titles []string
		for _, s := range parse(text).sections {
			titles = append(titles, s.title)
		}
		if got := strings.Join(titles, " "); got != want {
			t.Errorf("%q has the headings %q, want %q", text, got, want)
		}
	}
}

func TestALastLineGetsItsBreak(t *testing.T) {
	r := Apply(demo(), []Edit{{File: "./references/old.md", Op: InsertAfter, Target: "Old", Content: "x"}})
	if got := r.Files["references/old.md"]; got != "# Old\nx\n" {
		t.Errorf("got %q", got)
	}
}

func FuzzApply(f *testing.F) {
	seed, _ := json.Marshal([]Edit{edit(DeleteSection, "### Detail", "", ""), edit(InsertAfter, "", "run", "x"), edit(Replace, "", "\n\n## End", "y"), create("a.md", "x")})
	f.Add(body, seed)
	f.Fuzz(func(t *testing.T, text string, encoded []byte) {
		var edits []Edit
		if json.Unmarshal(encoded, &edits) != nil {
			return
		}
		files := demo()
		files["SKILL.md"] = front + text
		r := Apply(files, edits)
		if len(r.Applied)+len(r.Withheld) != len(edits) || !strings.HasPrefix(r.Files["SKILL.md"], front) {
			t.Fatalf("an edit was lost, or the front matter changed: %+v", r)
		}
		for name, text := range r.Files {
			if !confined(name) || !Editable(name) && text != files[name] {
				t.Fatalf("%s was written", name)
			}
		}
	})
}
