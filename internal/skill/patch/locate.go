package patch

import (
	"path"
	"strings"

	"github.com/assay/assay/internal/skill"
)

// A change is an edit located in the frozen skill: text takes the place of cut.
type change struct {
	index int
	file  string
	op    Op
	cut   span
	text  string
	// claim is the lines that the edit changes, or that it is placed by.
	claim span
}

func (c change) wholeFile() bool { return c.op == Create || c.op == DeleteFile }
func (c change) inserts() bool   { return c.cut.from == c.cut.to }

// conflicts reports whether two changes cannot both be made. Insertions never
// conflict with each other, unless one repeats the other.
func (c change) conflicts(d change) bool {
	switch {
	case c.wholeFile() || d.wholeFile():
		return collide(c.file, d.file)
	case c.file != d.file:
		return false
	case c.inserts() && d.inserts():
		return c.cut == d.cut && c.text == d.text
	}
	return c.claim.meets(d.claim) || c.cut.meets(d.cut)
}

// collide reports whether two paths cannot name separate files on every file system.
func collide(a, b string) bool {
	a, b = strings.ToLower(a)+"/", strings.ToLower(b)+"/"
	return strings.HasPrefix(a, b) || strings.HasPrefix(b, a)
}

// confined reports whether a cleaned path stays in the folder, on any system.
func confined(name string) bool {
	return skill.CheckPath(name) == nil && len(name) <= 200 && !strings.HasPrefix(name, "~")
}

// Editable reports whether a patch may touch a file: Markdown that is no
// licence, is not hidden and is not among the scripts.
func Editable(name string) bool {
	name = strings.ToLower(name)
	for _, legal := range []string{"license", "licence", "copying", "notice"} {
		if strings.HasPrefix(path.Base(name), legal) {
			return false
		}
	}
	return path.Ext(name) == ".md" && !strings.HasPrefix(name, "scripts/") && !strings.Contains("/"+name, "/.")
}

// path returns the name of the edit's file. Small models write skill.md for SKILL.md.
func (e Edit) path() string {
	name := path.Clean(strings.TrimSpace(e.File))
	if strings.EqualFold(name, "SKILL.md") {
		return "SKILL.md"
	}
	return name
}

// locate finds an edit's place, or says why it has none.
func locate(files map[string]string, e Edit) (change, Reason) {
	c := change{file: e.path(), op: e.Op}
	switch {
	case strings.TrimSpace(e.File) == "":
		return c, NoFile
	case !confined(c.file):
		return c, Outside
	case !Editable(c.file), c.wholeFile() && c.file == "SKILL.md":
		return c, Protected
	case strings.TrimSpace(e.Content) == "" && e.Op != Replace && e.Op != DeleteSection && e.Op != DeleteFile:
		return c, NoChange
	}
	text, exists := files[c.file]
	switch {
	case e.Op == Create:
		for name := range files {
			if collide(name, c.file) {
				return c, FileExists
			}
		}
		c.text = block(e.Content)
	case !exists:
		return c, NoFile
	case e.Op == DeleteFile:
		return c, ""
	default:
		if why := c.place(parse(text), e); why != "" {
			return c, why
		}
	}
	if parse(splice(text, []change{c})).openFence && !parse(text).openFence {
		return c, OpenFence
	}
	return c, ""
}

// place sets the range and text of a change within a file.
func (c *change) place(o *outline, e Edit) Reason {
	name := e.Section
	if e.Op == AddSection {
		name = e.Target
	}
	in := section{span: o.body}
	if strings.TrimSpace(name) != "" || e.Op == DeleteSection {
		var found bool
		if in, found = o.find(name); !found {
			return NoSection
		}
	}
	insert := func(at int, text string, claim span) {
		c.cut, c.text, c.claim = span{at, at}, o.native(text), claim
	}
	switch e.Op {
	case Append:
		insert(o.end(in.span), "\n"+block(e.Content), in.head)
	case AddSection:
		head := strings.TrimSpace(e.Section)
		level, title := heading(head)
		if title == "" {
			return NoSection
		} else if level == 0 {
			head = "## " + title
		}
		// Models often repeat the heading at the top of the content.
		insert(o.end(in.span), "\n"+head+"\n\n"+block(strings.TrimPrefix(block(e.Content), head+"\n")), in.head)
	case DeleteSection:
		c.cut, c.claim = in.span, in.span
	case InsertBefore, InsertAfter, Replace:
		target := o.native(e.Target)
		at := strings.Index(o.text[in.from:in.to], target)
		switch {
		case strings.TrimSpace(target) == "":
			return NoTarget
		case at < 0 && strings.Contains(o.text[:o.body.from], target):
			return Protected
		case at < 0:
			return NoTarget
		}
		found := span{in.from + at, in.from + at + len(target)}
		switch {
		case e.Op == InsertBefore:
			lines := o.landing(found, in.span)
			insert(lines.from, block(e.Content), lines)
		case e.Op == InsertAfter:
			lines := o.landing(found, in.span)
			insert(lines.to, block(e.Content), lines)
		case o.native(e.Content) == target:
			return NoChange
		default:
			c.cut, c.text, c.claim = found, o.native(e.Content), o.lines(found)
		}
	default:
		return UnknownOp
	}
	return ""
}

// block returns content as whole lines, with no blank ones around them.
func block(content string) string {
	return strings.TrimRight(strings.TrimLeft(content, "\r\n"), " \t\r\n") + "\n"
}
