package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/skill"
	"github.com/assay/assay/internal/skill/judging"
)

type skillCommand struct {
	Check   skillCheckCommand   `cmd:"" help:"Validate a skill's folder."`
	Init    skillInitCommand    `cmd:"" help:"Start a judging skill from a built-in one."`
	Distill skillDistillCommand `cmd:"" help:"Improve a skill from traces, or from tasks that an agent attempts."`
}

type skillCheckCommand struct {
	Skill string `arg:"" placeholder:"PATH|NAME" hint:"general-judge,instruction-judge" help:"A skill's folder or zip file, or a built-in skill's name."`
	jsonFlag
}

func (*skillCheckCommand) Help() string {
	return `It checks the rules of the Agent Skills format, that no path or link leaves the folder, and resources.yaml if there is one. It runs nothing. The exit code is 0 for a valid skill, even with warnings, and 4 for an invalid one.

Example:

  assay skill check my-judge`
}

// skillFindings are what `assay skill check --json` prints.
type skillFindings struct {
	Valid    bool            `json:"valid"`
	Name     string          `json:"name,omitempty"`
	Hash     string          `json:"hash,omitempty"`
	Problems []skill.Problem `json:"problems"`
	Warnings []skill.Problem `json:"warnings"`

	files int
}

func (c *skillCheckCommand) Run() error {
	found := skillFindings{Problems: []skill.Problem{}, Warnings: []skill.Problem{}}
	s, err := skill.Open(c.Skill)
	switch _, absent := os.Lstat(c.Skill); {
	case err != nil && errors.Is(absent, fs.ErrNotExist):
		return usageError{err}
	case err != nil:
		found.Problems = append(found.Problems, skill.Problem{File: c.Skill, Message: strings.TrimPrefix(err.Error(), c.Skill+": ")})
	default:
		found.Name, found.Hash, found.files = s.Name, s.Hash(), len(s.Files)
		found.Problems = append(append(found.Problems, s.Check()...), judging.Check(s)...)
		found.Warnings = append(found.Warnings, s.Advice()...)
	}
	found.Valid = len(found.Problems) == 0
	if err := conclude(os.Stdout, found, c.JSON, false); err != nil || found.Valid {
		return err
	}
	return finding(c.Skill + " is not a valid skill: " + prose.Count(len(found.Problems), "problem"))
}

func (f skillFindings) String() string {
	var b strings.Builder
	for _, p := range f.Problems {
		fmt.Fprintln(&b, "error:", prose.Printable(p.String()))
	}
	for _, p := range f.Warnings {
		fmt.Fprintln(&b, "warning:", prose.Printable(p.String()))
	}
	if f.Valid {
		fmt.Fprintf(&b, "%s is a valid skill: %s, hash %.16s\n", f.Name, prose.Count(f.files, "file"), f.Hash)
	}
	return b.String()
}

type skillInitCommand struct {
	Dir  string `arg:"" placeholder:"DIR" help:"The new folder. Its name becomes the skill's."`
	From string `default:"general-judge" placeholder:"PATH|NAME" hint:"general-judge,instruction-judge" help:"The skill to copy: general-judge, instruction-judge, a folder or a zip file."`
}

func (*skillInitCommand) Help() string {
	return `Example:

  assay skill init my-judge && assay skill check my-judge`
}

func (c *skillInitCommand) Run() error {
	dir, err := filepath.Abs(c.Dir)
	if err != nil {
		return err
	}
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return usagef("%s already holds files; name a new folder", c.Dir)
	}
	from, err := skill.Open(c.From)
	if err != nil {
		return usagef("--from: %w", err)
	}
	s, err := from.Renamed(filepath.Base(dir))
	if err != nil {
		return usagef("a skill is named after its folder, and %w", err)
	}
	if err := s.Write(c.Dir); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "Wrote %s. Edit its SKILL.md, then use it in a recipe:\n\n  rewards:\n    quality: {type: skill, skill: %q}\n", prose.Printable(c.Dir), c.Dir)
	return nil
}
