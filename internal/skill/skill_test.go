package skill_test

import (
	"archive/zip"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/skill"
)

type files = map[string]string

const plain = "---\nname: demo\ndescription: Does a thing.\n---\nBody.\n"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func from(t *testing.T, f files) *skill.Skill {
	t.Helper()
	s, err := skill.FromFiles(f)
	must(t, err)
	return s
}

func TestReadsLeniently(t *testing.T) {
	for name, c := range map[string]struct{ text, description string }{
		"folded, not >-":   {"---\nname: demo\ndescription: >-\n  Does a\n  thing.\n---\nBody.", "Does a thing."},
		"BOM and CRLF":     {"\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"), "Does a thing."},
		"unquoted colon":   {"---\nname: demo\ndescription: Use when: asked\n---\nBody.", "Use when: asked"},
		"dashes in a text": {"---\nname: demo\ndescription: a --- b\n---\nBody.", "a --- b"},
		"a number is text": {"---\nname: demo\ndescription: 1.10\nextra: [1]\n---\nBody.", "1.10"},
	} {
		if s := from(t, files{"skill.md": c.text}); s.Name != "demo" || s.Description != c.description || s.Body != "Body." || s.Files[skill.Main] != c.text {
			t.Errorf("%s: got %q, %q, %q", name, s.Name, s.Description, s.Body)
		}
	}
}

func TestCheckAtEachLimit(t *testing.T) {
	named := func(name string) string { return "name: " + name + "\ndescription: d" }
	with := func(line string) string { return named("a") + "\n" + line }
	for front, want := range map[string]string{
		named(strings.Repeat("a", 64)): "",
		named(strings.Repeat("a", 65)): "65 characters",
		named("é-2"):                   "",
		named("Demo"):                  "lower-case",
		named("a_b"):                   "lower-case",
		named("-a"):                    "hyphen",
		named("a-"):                    "hyphen",
		named("a--b"):                  "hyphen",
		"description: d":               "needs a name",
		"name: a\ndescription: " + strings.Repeat("é", 1024): "",
		"name: a\ndescription: " + strings.Repeat("é", 1025): "1025 characters",
		with("compatibility: " + strings.Repeat("c", 500)):   "",
		with("compatibility: " + strings.Repeat("c", 501)):   "501 characters",
		with("metadata:\n  version: 1.0"):                    "",
		with("metadata:\n  a:\n    b: c"):                    "plain text",
		with("metadata: {a: b}"):                             "braces",
		with("allowed-tools:\n  - Bash"):                     "must be text",
		with("version: 1"):                                   `line 4: "version"`,
		with("license: see: LICENSE"):                        "quotes",
	} {
		got := from(t, files{skill.Main: "---\n" + front + "\n---\n"}).Check()
		if (want == "") != (got == nil) || !strings.Contains(fmt.Sprint(got), want) {
			t.Errorf("%.80q: got %v, want %q", front, got, want)
		}
	}
}

// Each verdict is that of skills-ref.
func TestCheckAgreesWithTheValidator(t *testing.T) {
	for front, valid := range map[string]bool{
		"name: x\ndescription: a --- b":      true,
		"name: x\ndescription: 'a --- b'":    false,
		"description: a --- b\nname: x":      false,
		"name: x\ndescription: null":         true,
		"name: x\ndescription: d\nmetadata:": true,
		"name: x\ndescription: a\tb":         false,
		"name:\tx\ndescription: d":           false,
		"name: x\ndescription: 'a\tb'":       true,
		"name: x\ndescription: |\n  a\tb":    true,
		"name: x\ndescription: a\x01b":       false,
		"name:\ndescription: d":              false,
	} {
		s, err := skill.FromFiles(files{skill.Main: "---\n" + front + "\n---\n"})
		if must(t, err); (len(s.Check()) == 0) != valid {
			t.Errorf("%q: got %v", front, s.Check())
		}
	}
}

func TestAnyValidSkillCanBeRenamed(t *testing.T) {
	for _, front := range []string{`"name": x` + "\ndescription: d", "  name: x\n  description: d", "# why\ndescription: >\n\n  d\n\nname: >-\n\n  x\nlicense: MIT", "description: d"} {
		s, err := skill.FromFiles(files{skill.Main: "---\n" + front + "\n---\n"})
		must(t, err)
		if s, err = s.Renamed("null"); err != nil || s.Name != "null" || s.Description != "d" || len(s.Check()) > 0 {
			t.Errorf("%q: got %+v, %v", front, s, err)
		}
	}
}

func TestRefused(t *testing.T) {
	body := func(text string) files { return files{skill.Main: plain + text} }
	for _, c := range []struct {
		files files
		want  string
	}{
		{files{"README.md": ""}, "no SKILL.md"},
		{files{skill.Main: "# Title"}, "must start"},
		{files{skill.Main: "---\nname: a\n"}, "never closed"},
		{files{skill.Main: "---\nname: a\ndescription: ' '\n---"}, "needs a description"},
		{files{skill.Main: plain, "../x": ""}, "not a plain path"},
		{files{skill.Main: plain, "/x": ""}, "not a plain path"},
		{files{skill.Main: plain, `..\x`: ""}, "not a plain path"},
		{files{skill.Main: plain, "a": "", "a/b": ""}, "both a file"},
		{files{skill.Main: plain, "big": strings.Repeat("x", skill.MaxFileBytes+1)}, "over the limit"},
		{files{skill.Main: plain, "a/b.md": "[x](../../c)"}, "leaves"},
		{body("[x](../x.md)"), "leaves"},
		{body(`![x](a/../../x.png "title")`), "leaves"},
		{body("[x](%2e%2e/x)"), "leaves"},
		{body("[x](</notes/a b>)"), "leaves"},
		{body("[x](file:///notes)"), "leaves"},
		{body(`[x](C:\notes)`), "leaves"},
		{body("[x]: ~/notes"), "leaves"},
		{body(`<a href="../x">x</a>`), "leaves"},
		{body("```\ncode\n```\n[x](../x)"), "leaves"},
		{body("1. ```sh\n   code\n   ```\n[x](../x)"), "leaves"},
	} {
		if _, err := skill.FromFiles(c.files); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.90q: got %v, want %q", c.files, err, c.want)
		}
	}
}

func TestLinks(t *testing.T) {
	got := skill.Links("[a](a.md#part) [again](a.md) [`b`](b%20c.md) [web](https://example.com/x) [top](#top) `f[0](../no)`\n" +
		"````\n```\n[no](../no)\n````\n[^1]: note\n[Note]: not a link\n[d]: d.md 'title'\n")
	if want := []string{"a.md", "b c.md", "d.md"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLinksTakeLinearTime(t *testing.T) {
	for _, piece := range []string{"[ <a href=x>\n", "](a ( <a href=x>", "](< <a href=x "} {
		start := time.Now()
		if links := skill.Links(strings.Repeat(piece, 10_000)); !slices.Equal(links, []string{"x"}) || time.Since(start) > 5*time.Second {
			t.Errorf("%q: got %q in %v", piece, links, time.Since(start))
		}
	}
}

func TestFolderRoundTrip(t *testing.T) {
	s, dir := from(t, files{skill.Main: plain, "scripts/a.py": "print(1)", "assets/b": "\x00\xff"}), filepath.Join(t.TempDir(), "other")
	must(t, s.Write(dir))
	must(t, os.WriteFile(filepath.Join(dir, ".env"), nil, 0o600))
	must(t, os.WriteFile(filepath.Join(dir, ".env.local"), nil, 0o600))
	back, err := skill.Load(dir)
	must(t, err)
	if back.Hash() != s.Hash() || !strings.Contains(fmt.Sprint(back.Check()), `the folder is "other"`) {
		t.Errorf("got %q with problems %v", back.Paths(), back.Check())
	}
	if info, err := os.Stat(filepath.Join(dir, "scripts/a.py")); err != nil || info.Mode()&0o100 == 0 {
		t.Errorf("the script is not executable: %v", err)
	}
	if err := s.Write(dir); err == nil {
		t.Error("it wrote over a folder")
	}
	must(t, os.Symlink("..", filepath.Join(dir, "up")))
	if _, err := skill.Load(dir); err == nil || !strings.Contains(err.Error(), "is a link") {
		t.Errorf("a symbolic link gave %v", err)
	}
}

func TestZip(t *testing.T) {
	load := func(names ...string) (*skill.Skill, error) {
		f, err := os.Create(filepath.Join(t.TempDir(), "s.zip"))
		must(t, err)
		defer f.Close()
		w := zip.NewWriter(f)
		for _, name := range names {
			entry, err := w.Create(name)
			must(t, err)
			fmt.Fprint(entry, plain)
		}
		must(t, w.Close())
		return skill.Load(f.Name())
	}
	for _, names := range [][]string{{"SKILL.md"}, {"demo/SKILL.md", "__MACOSX/x"}} {
		if s, err := load(names...); err != nil || !maps.Equal(s.Files, files{skill.Main: plain}) {
			t.Errorf("%q: got %v, %v", names, s, err)
		}
	}
	if _, err := load("SKILL.md", "../x"); err == nil {
		t.Error("a path that leaves the archive was accepted")
	}
}

func TestBuiltinsAreValid(t *testing.T) {
	for _, name := range skill.Builtins() {
		s, ok := skill.Builtin(name)
		if !ok || s.Check() != nil || s.Advice() != nil {
			t.Fatalf("%s: loaded %v, with %v %v", name, ok, s.Check(), s.Advice())
		}
		renamed, err := s.Renamed("mine")
		if err != nil || renamed.Name != "mine" || renamed.Description != s.Description || renamed.Body != s.Body || renamed.Check() != nil {
			t.Errorf("%s renamed: %+v, %v", name, renamed, err)
		}
	}
}

func FuzzFromFiles(f *testing.F) {
	f.Add(plain + "[a](b) `c`\n```\n")
	f.Add("---\nname: &a x\ndescription: a: b\nmetadata:\n  k: *a\n---")
	f.Fuzz(func(t *testing.T, text string) {
		s, err := skill.FromFiles(files{skill.Main: text})
		if err != nil {
			return
		}
		s.Check()
		s.Advice()
		for _, link := range skill.Links(text) {
			if target, _ := skill.Resolve(skill.Main, link); !filepath.IsLocal(target) {
				t.Errorf("accepted a link to %q", link)
			}
		}
	})
}
