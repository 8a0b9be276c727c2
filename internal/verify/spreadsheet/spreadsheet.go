// Package spreadsheet scores a workbook by SpreadsheetBench's comparison: in the
// answer's range, every stored value must equal the gold workbook's once both are
// normalised. The workbook is either what a response's program makes of the
// input, in the sandbox, or a finished file that the response names.
//
// Gold is read here and never enters the sandbox, so a program that passes has
// rebuilt the output without it.
//
// It departs from the benchmark's scorer in that a range with no sheet is on
// answer_sheet, a quoted sheet name may hold a comma, the text "nan" equals
// itself, and a time of day is cut to minutes even if it has a fraction of a
// second. Formulas are not recalculated.
package spreadsheet

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/sandbox"
	"github.com/assay/assay/internal/settings"
	"github.com/assay/assay/internal/slots"
	"github.com/assay/assay/internal/verify/code"
)

// Settings are the recipe keys of the type spreadsheet.
type Settings struct {
	Folder  string        `key:"folder" default:"." help:"Where the tasks' workbooks are. No row can name a file outside it."`
	Input   string        `key:"input" default:"./{id}/input.xlsx" help:"A task's input workbook, in that folder. Braces name a column, and a * in the file's name matches several test cases."`
	Gold    string        `key:"gold" default:"./{id}/golden.xlsx" help:"Its gold workbook, written the same way."`
	Outputs string        `key:"outputs" help:"The folder of finished workbooks, which responses may then name in their workbook field."`
	Scoring string        `key:"score" default:"all" enum:"all,share" help:"Give 1 only if every test case passes, or give the share that pass."`
	Timeout time.Duration `key:"timeout" default:"30s" help:"The CPU time and sleep that a program may take on one test case."`

	built *scorer
}

// The names of the workbooks in a program's folder.
const (
	inputName  = "input.xlsx"
	outputName = "output.xlsx"
)

// New implements [reward.Settings].
func (s *Settings) New(env reward.Env) (_ assay.Scorer, err error) {
	switch _, after, _ := strings.Cut(s.Input, "*"); {
	case strings.ContainsAny(after, "*/"):
		return nil, settings.Errorf("input", "it may have one *, in the file's own name")
	case strings.Count(s.Gold, "*") != strings.Count(s.Input, "*"):
		return nil, settings.Errorf("gold", "a * pairs each test case with its answer, so give input and gold one each, or none")
	case s.Gold == s.Input:
		return nil, settings.Errorf("gold", "it names the input, which programs can read")
	}
	s.built = &scorer{Settings: s}
	if s.built.folder, err = findFolder(env, "folder", s.Folder); err != nil {
		return nil, err
	}
	if s.Outputs != "" {
		if s.built.outputs, err = findFolder(env, "outputs", s.Outputs); err != nil {
			return nil, err
		}
	}
	s.built.box, err = env.Sandbox()
	return s.built, err
}

func findFolder(env reward.Env, key, name string) (string, error) {
	folder := env.Path(name)
	if info, err := os.Stat(folder); err != nil || !info.IsDir() {
		return "", settings.Errorf(key, "there is no folder %q; a path starts from the recipe's folder", folder)
	}
	return folder, nil
}

type scorer struct {
	*Settings
	folder, outputs string
	box             *sandbox.Sandbox
	hasLibrary      atomic.Bool // the sandbox is known to have openpyxl
}

// An attempt is a response's program, or else the workbook that it names.
type attempt struct{ program, workbook string }

// Score implements [assay.Scorer]. Equal programs are run once.
func (s *scorer) Score(ctx context.Context, g *assay.Group) ([]assay.Score, error) {
	t, err := s.readTask(g)
	if err != nil {
		return slices.Repeat([]assay.Score{{Error: err.Error()}}, len(g.Rollouts)), nil
	}
	return reward.EachOnce(ctx, g, s.attempt, func(ctx context.Context, a attempt) (assay.Score, error) {
		score, err := s.grade(ctx, t, a)
		if _, isFault := errors.AsType[*sandbox.Fault](err); isFault || errors.Is(err, errWorkbook) {
			return assay.Score{Error: err.Error()}, nil
		} else if slots.Late(ctx, err) {
			return reward.Late(), nil
		}
		return score, err
	})
}

// errWorkbook is the cause of a missing score for a response's workbook that may not be read.
var errWorkbook = errors.New("bad workbook")

// attempt returns what there is to grade in a rollout, or else its score. A
// workbook is never named by the text, which the policy writes.
func (s *scorer) attempt(r *assay.Rollout) (attempt, assay.Score) {
	named, _ := r.Field("workbook")
	reply, finished := reward.Reply(r.Text)
	switch program := code.Extract(reply, "python"); {
	case !reward.Absent(named):
		name, isText := reward.Text(named)
		if !isText || s.outputs == "" {
			return attempt{}, assay.Missing(errWorkbook.Error(), "want a file's name, and its folder as the reward's outputs")
		}
		return attempt{workbook: strings.TrimSpace(name)}, assay.Score{}
	case r.NoText:
		return attempt{}, assay.Missing("no text", "the response has neither a program nor a workbook field")
	case !finished:
		return attempt{}, reward.Wrong(reward.Unfinished)
	case strings.TrimSpace(program) == "":
		return attempt{}, reward.Wrong("no answer: there is no program")
	default:
		return attempt{program: program}, assay.Score{}
	}
}

// grade tries an attempt on each test case. The evidence is that of the first failure.
func (s *scorer) grade(ctx context.Context, t *task, a attempt) (assay.Score, error) {
	try := s.run
	if a.workbook != "" {
		try = s.read
	}
	var evidence assay.Evidence
	passed := 0
	for i, c := range t.cases {
		pass, found, err := try(ctx, a, c)
		if err != nil {
			return assay.Score{}, err
		}
		if passed == i {
			if evidence = found; !pass && c.name != "" {
				evidence["case"] = c.name
			}
		}
		if pass {
			passed++
		} else if s.Scoring == "all" {
			break
		}
	}
	evidence["passed"], evidence["total"] = passed, len(t.cases)
	if s.Scoring == "share" {
		return reward.Value(float64(passed)/float64(len(t.cases)), evidence), nil
	}
	return reward.Verdict(passed == len(t.cases), evidence), nil
}

// read checks a finished workbook. One that is not there fails, as in the benchmark.
func (s *scorer) read(_ context.Context, a attempt, c testCase) (pass bool, _ assay.Evidence, _ error) {
	root, err := os.OpenRoot(s.outputs)
	if err != nil {
		return false, nil, err
	}
	defer root.Close()
	output, err := readFile(root, strings.Replace(a.workbook, "*", c.name, 1))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errTooLarge) {
		return false, assay.Evidence{"reason": "no answer: " + err.Error()}, nil
	} else if err != nil {
		return false, nil, fmt.Errorf("%w: %w", errWorkbook, err)
	}
	pass, evidence := c.answer.check(output)
	return pass, evidence, nil
}

// run checks what a program makes of a case's input. The file decides, even if
// the program fails after writing it.
func (s *scorer) run(ctx context.Context, a attempt, c testCase) (pass bool, evidence assay.Evidence, err error) {
	if err := s.guardGold(ctx, c); err != nil {
		return false, nil, err
	}
	var complaint string
	for o, err := range s.box.Run(ctx, s.job(a.program, map[string]string{inputName: c.input})) {
		switch output, written := o.Files[outputName]; {
		case err != nil:
			return false, nil, err
		case written && o.Limit == "":
			pass, evidence = c.answer.check(output)
		case o.OK():
			evidence = assay.Evidence{"reason": "no answer: the program did not write " + outputName}
		default:
			evidence = assay.Evidence{"reason": "the program failed: " + o.String()}
		}
		if !pass && !o.OK() {
			complaint = prose.LastLine(o.Stderr)
		}
	}
	if complaint != "" {
		evidence["error"] = reward.Excerpt(complaint)
	}
	// A program can print anything, so its word is not taken for it.
	if strings.Contains(complaint, "No module named 'openpyxl'") {
		err = s.needLibrary(ctx)
	}
	return pass, evidence, err
}

func (s *scorer) job(program string, files map[string]string) *sandbox.Job {
	return &sandbox.Job{Files: files, Steps: []sandbox.Step{{
		Program: sandbox.Program{Python: program, Name: "main.py"}, Timeout: s.Timeout, Fetch: []string{outputName},
	}}}
}

// guardGold returns an error, which ends the run, if programs could read a case's gold workbook.
func (s *scorer) guardGold(ctx context.Context, c testCase) error {
	shared, err := s.box.Shares(ctx, c.goldPath)
	if shared != "" {
		return fmt.Errorf("programs could read %s, since the sandbox lets them read %s; move the tasks out of that folder", prose.Printable(c.goldPath), shared)
	}
	return err
}

// needLibrary returns a fault if the sandbox lacks openpyxl.
func (s *scorer) needLibrary(ctx context.Context) error {
	if s.hasLibrary.Load() {
		return nil
	}
	for o, err := range s.box.Run(ctx, s.job("import importlib.util\nprint(importlib.util.find_spec('openpyxl'))", nil)) {
		if err != nil {
			return err
		} else if o.Stdout == "None\n" {
			return &sandbox.Fault{Detail: "its Python has no openpyxl; install it, or name one that has as sandbox.python or ASSAY_PYTHON"}
		}
	}
	s.hasLibrary.Store(true)
	return nil
}
