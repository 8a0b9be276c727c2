// Package judging is the skill reward, after Skill-RM: a judge that starts with
// only a skill's name and description, and opens the procedure, references and
// verifiers that a case needs before it gives its verdict.
//
// It departs from the paper's code where that leaks or guesses. What the judge
// may see of a row is an allow-list. Pairs are shown on the shared schedules,
// never in an order that follows a label. Code adds up checklists and applies
// caps, resources count as used only if a tool served them, and a judge that
// gives no verdict yields a missing score rather than 0.5.
package judging

import (
	"os"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/judge/pairwise"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/settings"
	"github.com/assay/assay/internal/skill"
)

// Settings are the recipe keys of the skill reward.
type Settings struct {
	judge.Panel
	Skill        string        `key:"skill" default:"general-judge" help:"A skill's folder or zip file, or a built-in one: general-judge or instruction-judge."`
	Mode         string        `key:"mode" default:"pointwise" enum:"pointwise,pairwise,listwise" help:"Whether the judge scores each response from 0 to 1, compares two at a time, or picks the best of all."`
	Schedule     string        `key:"schedule" default:"ring" enum:"ring,both_orders,anchor,bootstrap" help:"In pairwise mode, which pairs are judged, as for the pairwise reward."`
	Show         []string      `key:"show" help:"The columns that the judge may open, and reference for the row's reference. Without it, only the prompt and the responses."`
	Resources    []string      `key:"resources" help:"The skill's resources that are on offer, by id or path; * is a wildcard. Without it, all that the skill allows."`
	Verifiers    settings.Node `key:"verifiers" help:"Rewards of any type that the judge may run, by name, as in {answer: {type: math}}."`
	Caps         settings.Node `key:"caps" help:"The most that a response scores if it fails the verifier of that name, or incurs the skill's cap of that name, as in {answer: 0.3}."`
	Preload      bool          `key:"preload" help:"Put the procedure and the index in the first prompt. That saves a turn, and the judge cannot skip them."`
	RunCode      bool          `key:"run_code" default:"true" help:"Offer the skill's scripts and a Python tool, both in the sandbox."`
	CodeTimeout  time.Duration `key:"code_timeout" default:"3s" help:"The limit on one script or program."`
	MaxTurns     int           `key:"max_turns" default:"6" min:"1" max:"100" help:"Model calls for one verdict, before the judge is made to answer."`
	MaxResources int           `key:"max_resources" default:"5" min:"1" max:"1000" help:"Distinct resources that may be read for one verdict."`
	MaxRuns      int           `key:"max_runs" default:"3" min:"1" max:"100" help:"Runs of verifiers and scripts for one verdict, and as many again of the Python tool."`
	MaxOutput    int           `key:"max_output" default:"10000" min:"100" max:"10000000" help:"The most characters shown of a resource or a run's result. A longer one is shortened visibly."`
	TokenBudget  int           `key:"token_budget" min:"1" help:"Estimated tokens over all turns of one verdict, before the judge is made to answer. Without it, no limit."`

	// Swap, if not nil, is given the skill that the recipe names, and returns the one to judge with.
	Swap func(named *skill.Skill) *skill.Skill

	version string
}

// reference is the name under which a row's reference is shown, whatever its column.
const reference = "reference"

// ReadsReference implements [reward.MayReadReference].
func (s *Settings) ReadsReference() bool {
	return slices.ContainsFunc(s.Show, func(column string) bool { return strings.EqualFold(topOf(column), reference) })
}

// topOf returns the column of which a path such as meta.topic names a member.
func topOf(path string) string {
	top, _, _ := strings.Cut(path, ".")
	return top
}

// Version implements [reward.Versioned].
func (s *Settings) Version() string { return s.version }

// ComparesRollouts implements [reward.MayCompare].
func (s *Settings) ComparesRollouts() bool { return s.Mode != "pointwise" }

// New implements [reward.Settings].
func (s *Settings) New(env reward.Env) (assay.Scorer, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	folder, err := s.open(env)
	if err != nil {
		return nil, settings.Errorf("skill", "%v", err)
	}
	if s.Swap != nil {
		folder = s.Swap(folder)
	}
	b, err := newBank(env, s, folder)
	if err != nil {
		return nil, err
	}
	s.version = "skill@" + b.hash[:16]
	switch s.Mode {
	case "pairwise":
		return pairwise.Scheduled(env, s.Panel, s.Schedule, b.compare)
	case "listwise":
		return s.Scorer(env, b.pickBest)
	}
	return s.Scorer(env, b.scoreEach)
}

func (s *Settings) check() error {
	for _, column := range s.Show {
		if hasName([]string{"responses", "rewards", "expected", "chosen", "rejected"}, topOf(column)) {
			return settings.Errorf("show", "%s holds labels, or lists the responses in an order that may follow them; remove it", column)
		}
	}
	switch {
	case s.Mode != "pairwise" && s.Schedule != "ring":
		return settings.Errorf("schedule", "it applies only with mode: pairwise")
	case s.Mode != "pointwise" && s.Caps.Present():
		return settings.Errorf("caps", "a cap bounds a score, so it applies only with mode: pointwise")
	}
	return nil
}

// open finds the skill beside the recipe, or else among ours.
func (s *Settings) open(env reward.Env) (*skill.Skill, error) {
	if _, err := os.Lstat(env.Path(s.Skill)); err != nil {
		if builtin, ok := skill.Builtin(s.Skill); ok {
			return builtin, nil
		}
	}
	return skill.Open(env.Path(s.Skill))
}

func hasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}
