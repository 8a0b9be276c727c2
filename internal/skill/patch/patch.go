// Package patch applies a model's edits to a skill.
//
// The operations are Trace2Skill's (arXiv 2603.25158). Its code applies them in
// sequence and skips a miss unseen. Here every edit is located in the frozen
// skill first, so none can move or feed another, and each one that is withheld
// comes back with its reason. Headings inside code fences are no headings,
// insertions fall between lines, and only a skill's Markdown can change, never
// its front matter. The paper's four fields for a target are two here, since
// every field of a schema must be written.
package patch

import "github.com/assay/assay/internal/llm"

// An Op is what an edit does.
type Op string

// The operations. [Guide] describes them.
const (
	Append        Op = "append_to_section"
	InsertBefore  Op = "insert_before"
	InsertAfter   Op = "insert_after"
	Replace       Op = "replace_in_section"
	AddSection    Op = "add_section"
	DeleteSection Op = "delete_section"
	Create        Op = "create"
	DeleteFile    Op = "delete_file"
)

// An Edit is one change to one file.
type Edit struct {
	File string `json:"file"`
	Op   Op     `json:"op"`
	// Section is a heading line, or "" for the whole file. For AddSection it is the new heading.
	Section string `json:"section,omitempty"`
	// Target is text quoted from the section. For AddSection it is the heading to follow.
	Target  string `json:"target,omitempty"`
	Content string `json:"content,omitempty"`
	// Sources are the distinct trajectories behind the edit. Code sets them, never a model.
	Sources []string `json:"sources,omitempty"`
}

// A Patch is a set of edits, all to the same frozen skill.
type Patch struct {
	Reasoning string `json:"reasoning"`
	Edits     []Edit `json:"edits"`
}

// Guide explains the fields and operations to a model.
const Guide = `Each edit names a Markdown file by its path in the skill, and one op. A section is named by its whole heading line, such as "## Steps", and runs to the next heading of the same or a higher level. Leave a field that the op does not use as "".
- append_to_section: adds content at the end of section, or of the file if section is "".
- insert_before, insert_after: adds content as new lines before or after the line that holds target, never within a sentence.
- replace_in_section: the first target in section becomes content.
- add_section: section is the new heading and content its body. It follows the section that target names, or else ends the file.
- delete_section: removes section, with its subsections.
- create: content is a whole new file, such as references/topic.md. Another edit must link to it.
- delete_file: removes a file. Other edits must remove the links to it.
Quote targets exactly from the skill as shown: an edit cannot build on another. No two edits may change the same line. Front matter, scripts and licences cannot be changed.`

// Schema returns the shape of a [Patch] of at most so many edits. Extra
// properties follow each edit's own.
func Schema(most int, extra ...llm.Property) *llm.Schema {
	return llm.Object(
		llm.Field("reasoning", llm.Text("why these edits")),
		llm.Field("edits", llm.Array(editSchema(extra...), 0, most)),
	)
}

// editSchema returns the shape of an [Edit] without its sources, and then any extra properties.
func editSchema(extra ...llm.Property) *llm.Schema {
	return llm.Object(append([]llm.Property{
		llm.Field("file", llm.Text("a path, such as SKILL.md")),
		llm.Field("op", llm.Enum(string(Append), string(InsertBefore), string(InsertAfter), string(Replace),
			string(AddSection), string(DeleteSection), string(Create), string(DeleteFile))),
		llm.Field("section", llm.Text("a heading line, or nothing")),
		llm.Field("target", llm.Text("an exact quotation, or nothing")),
		llm.Field("content", llm.Text("the new Markdown")),
	}, extra...)...)
}

// A Reason says why an edit was withheld, in a few fixed words.
type Reason string

// The reasons.
const (
	UnknownOp  Reason = "unknown operation"
	Outside    Reason = "path outside the skill"
	Protected  Reason = "protected"
	NoFile     Reason = "no such file"
	FileExists Reason = "file exists"
	NoSection  Reason = "section not found"
	NoTarget   Reason = "target not found"
	NoChange   Reason = "changes nothing"
	OpenFence  Reason = "leaves a code fence open"
	Overlap    Reason = "overlaps another edit"
	Unlinked   Reason = "nothing links to the new file"
	BrokenLink Reason = "broken link"
)

// Missed reports whether the edit quoted its place wrongly, so that a better quotation would mend it.
func (r Reason) Missed() bool { return r == NoSection || r == NoTarget }

// A Withheld is an edit that was not applied.
type Withheld struct {
	Edit
	// Index is its place among the edits given.
	Index  int    `json:"-"`
	Reason Reason `json:"reason"`
	Detail string `json:"detail,omitempty"`
}
