package distill

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/diff"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/skill"
	"github.com/assay/assay/internal/skill/patch"
)

// A Result is a finished distillation. Its JSON is report.json.
type Result struct {
	// Skill is the chosen candidate's, even if it is worse than Start.
	Start, Skill *skill.Skill `json:"-"`
	Verdict      Verdict      `json:"verdict"`
	// Chosen is an index into Candidates.
	Chosen     int          `json:"chosen"`
	Candidates []*Candidate `json:"candidates"`
	// Analyses are in the order of the episodes.
	Analyses []*Analysis `json:"analyses"`
	// Rejected is for the caller to count the rows that could not be read.
	Rejected []assay.Failure `json:"rejected,omitempty"`
	// Unscored lists the work that was read but never became an episode, and why.
	Unscored []string `json:"unscored,omitempty"`
	// Closing is for the caller to end the summary with, such as a later test.
	Closing string `json:"-"`
}

// Best returns the chosen candidate.
func (r *Result) Best() *Candidate { return r.Candidates[r.Chosen] }

// Failures lists all that is missing from the result, each with its cause.
func (r *Result) Failures() []string {
	var failures []string
	for _, f := range r.Rejected {
		failures = append(failures, fmt.Sprintf("%s rejected: %s, first at %s", prose.Count(f.Count, "row"), f.Cause, f.First))
	}
	failures = append(failures, r.Unscored...)
	for _, a := range r.Analyses {
		if a.Status == Missing {
			failures = append(failures, "analysing "+a.ID+": "+a.Error)
		}
	}
	for _, c := range r.Candidates {
		for _, f := range c.Missing {
			failures = append(failures, fmt.Sprintf("%s failed: %s, first at %s", prose.Count(f.Count, "call"), f.Cause, f.First))
		}
		if c.Trial != nil && c.Trial.Missing > 0 {
			failures = append(failures, "selecting: "+prose.Count(c.Trial.Missing, "held-out task")+" had no score under the start or under a candidate")
		}
	}
	return failures
}

// CheckOutput returns an error unless [Result.Write] may make this folder.
func CheckOutput(dir string) error {
	entries, err := os.ReadDir(dir)
	switch {
	case len(entries) > 0:
		return fmt.Errorf("%s is not empty, and nothing is ever written over; name a new folder", dir)
	case errors.Is(err, fs.ErrNotExist):
		return nil
	}
	return err
}

// Write makes a new folder, whole or not at all. It holds the skill under its
// name, skill.diff, changes.md, report.json, traces.jsonl and any extra files.
func (r *Result) Write(dir string, extra map[string][]byte) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	report, err := json.MarshalIndent(r, "", " ")
	if err != nil {
		return err
	}
	files := map[string][]byte{
		"skill.diff":   []byte(diff.Files(r.Start.Files, r.Skill.Files)),
		"changes.md":   []byte(r.changes()),
		"report.json":  append(report, '\n'),
		"traces.jsonl": r.traces(),
	}
	partial := filepath.Join(filepath.Dir(dir), ".assay-"+rand.Text()[:8]+".partial")
	if err := errors.Join(CheckOutput(dir), os.MkdirAll(partial, 0o777)); err != nil {
		os.Remove(partial)
		return err
	}
	defer os.RemoveAll(partial)
	if err := r.Skill.Write(filepath.Join(partial, r.Skill.Name)); err != nil {
		return err
	}
	for _, set := range []map[string][]byte{files, extra} {
		for name, data := range set {
			if err := os.WriteFile(filepath.Join(partial, name), data, 0o666); err != nil {
				return err
			}
		}
	}
	os.Remove(dir) // only an empty folder goes
	return os.Rename(partial, dir)
}

// traces returns the log of each trajectory that an analyst was given, whole.
func (r *Result) traces() []byte {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	for _, a := range r.Analyses {
		if a.Status != Skipped || a.Finding != "" {
			log, _ := a.trajectory.Render(0)
			_ = encoder.Encode(map[string]string{"id": a.ID, "outcome": string(a.Outcome), "log": log}) // strings always encode
		}
	}
	return b.Bytes()
}

// changes returns the change log. Code writes it from what was applied, so it claims nothing else.
func (r *Result) changes() string {
	var b strings.Builder
	fmt.Fprintf(&b, "# Changes to %s\n\n%s", r.Skill.Name, fenced(r.Summary()))
	status := map[string]Status{}
	for _, a := range r.Analyses {
		status[a.ID] = a.Status
	}
	show := func(title string, e patch.Edit) {
		fmt.Fprintf(&b, "\n## %s\n\n%s", title, fenced(describe(e)))
		var sources []string
		for _, id := range e.Sources {
			sources = append(sources, fmt.Sprintf("%s (%s)", id, status[id]))
		}
		if sources != nil {
			fmt.Fprintf(&b, "\nFrom %s:\n\n%s", prose.Count(len(sources), "trace"), fenced(strings.Join(sources, "\n")))
		}
	}
	for i, e := range r.Best().Edits {
		show(fmt.Sprintf("Edit %d", i+1), e)
	}
	for i, e := range r.Best().Repairs {
		show(fmt.Sprintf("Repair %d", i+1), e)
	}
	for _, w := range r.Best().Withheld {
		show("Withheld: "+string(w.Reason), w.Edit)
	}
	return b.String()
}

// fenced returns text as a block of code that it cannot close.
func fenced(text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += fence
	}
	return fence + "text\n" + strings.TrimRight(text, "\n") + "\n" + fence + "\n"
}
