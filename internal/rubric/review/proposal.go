package review

import (
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/rubric"
	"github.com/assay/assay/internal/rubric/refine"
)

// A Proposal is a judge's misses by cause, with the edits that might mend them.
type Proposal struct {
	start *rubric.Rubric
	// Rubric is the hash of the version that missed.
	Rubric string `json:"rubric"`
	Cases  int    `json:"cases"`
	// Misses counts the cases missed, of which a sample may have been studied.
	Misses int `json:"misses"`
	// Clusters are in order of size, the largest first.
	Clusters []Cluster `json:"clusters"`
	// Missing counts what no model's answer was had for.
	Missing []assay.Failure `json:"missing,omitempty"`
}

// A Cluster is the misses that share a cause.
type Cluster struct {
	Cause  string        `json:"cause"`
	Misses []Diagnosis   `json:"misses"`
	Edits  []rubric.Edit `json:"edits,omitempty"`
}

// A Diagnosis is why a model thinks that the judge missed a case.
type Diagnosis struct {
	Case  string `json:"case"`
	Cause string `json:"cause"`

	miss refine.Miss
}

// Edits counts the edits to decide on.
func (p *Proposal) Edits() (n int) {
	for _, c := range p.Clusters {
		n += len(c.Edits)
	}
	return n
}

const heading = `# After each "decision:" write accept, rewrite or reject.
# For rewrite, put the whole rule in your own words after "rewrite:".
# Indent a line to continue the one above. You may add edits of your own.
# A model wrote the causes and the edits, from text in the data: read each one.

`

// String returns the decisions file, with nothing yet decided. Whatever a row or a
// model wrote stands in a comment or on one line, so it cannot make a decision.
func (p *Proposal) String() string {
	var b strings.Builder
	comment := func(indent, format string, args ...any) {
		for line := range strings.Lines(prose.Wrap("", fmt.Sprintf(format, args...))) {
			b.WriteString("# " + indent + line)
		}
	}
	b.WriteString(heading + "rubric: " + p.Rubric + "\n")
	for i, c := range p.Clusters {
		b.WriteString("\n# " + strings.Repeat("-", 78) + "\n")
		comment("", "Cause %d, in %s: %s", i+1, prose.Count(len(c.Misses), "case"), c.Cause)
		for _, d := range c.Misses {
			comment("  ", "%s: %s", prose.Shorten(d.Case, 200), d.Cause)
		}
		if len(c.Edits) == 0 {
			comment("", "No edit is proposed for it.")
		}
		for _, e := range c.Edits {
			b.WriteString("\n")
			comment("", "Why: %s", e.Reason)
			if at := p.start.Index(e.ID); at >= 0 {
				comment("", "Now: %s", p.start.Rules[at].Text)
			}
			if name := c.quotedBy(e.Text); name != "" {
				comment("", "Take care: it repeats words of %s, and may fit only that case.", prose.Shorten(name, 200))
			}
			b.WriteString("edit: " + e.Op + " " + e.ID + "\n")
			if e.Op != rubric.Delete {
				b.WriteString("text: " + e.Text + "\n")
			}
			b.WriteString("decision:\nrewrite:\n")
		}
	}
	return title(b.String()) + "\n" + b.String()
}

// title returns a file's first line, which holds a checksum of the rest.
func title(rest string) string {
	return fmt.Sprintf("# assay rubric review, proposal %08x", crc32.ChecksumIEEE([]byte(rest)))
}

// Untouched reports whether a decisions file is as it was written, and so holds no one's work.
func Untouched(file []byte) bool {
	first, rest, _ := strings.Cut(string(file), "\n")
	return first == title(rest)
}

// quoteWords is how many words in a row make a quotation.
const quoteWords = 6

// quotedBy returns the name of a case that a rule quotes, or "".
func (c Cluster) quotedBy(rule string) string {
	words := strings.Fields(strings.ToLower(rule))
	for _, d := range c.Misses {
		var all []string
		for _, m := range d.miss.Case.Group.Prompt {
			all = append(all, strings.Fields(m.Content)...)
		}
		for _, r := range d.miss.Case.Group.Rollouts {
			all = append(all, strings.Fields(r.Text)...)
		}
		text := strings.ToLower(strings.Join(all, " "))
		for i := quoteWords; i <= len(words); i++ {
			if strings.Contains(text, strings.Trim(strings.Join(words[i-quoteWords:i], " "), `.,;"'`)) {
				return d.Case
			}
		}
	}
	return ""
}
