package custom

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/sandbox"
	"github.com/assay/assay/internal/settings"
)

// Python runs a reward function that was written for TRL or verl. It is the
// user's own code, and runs with their environment and no sandbox.
type Python struct {
	File        string        `key:"file" help:"The Python file, relative to the recipe. Leave it out for an installed module."`
	Function    string        `key:"function" default:"compute_score" help:"The function's name in the file or, without a file, module:name."`
	Signature   string        `key:"signature" default:"auto" enum:"auto,trl,verl" help:"How the function is called. Its parameters usually tell."`
	Completions string        `key:"completions" default:"auto" enum:"auto,text,messages" help:"The form in which a TRL function gets prompts and completions."`
	Kwargs      any           `key:"kwargs" help:"Keywords to add to every call, like verl's reward_kwargs."`
	Factory     any           `key:"factory" help:"For a class, or a function that returns the reward function: the keywords to call it with, once in each worker."`
	PerResponse []string      `key:"per_response" help:"The row's columns that list one item for each response. When only some rollouts are scored, these keep only their items."`
	Groupwise   bool          `key:"groupwise" default:"false" help:"Say that it compares the rollouts of a group, so that it is never given one alone."`
	Python      string        `key:"python" help:"The interpreter, 3.9 or later. Without it ASSAY_PYTHON, or else python3."`
	Workers     int           `key:"workers" min:"1" max:"1024" help:"The most processes, each making one call at a time. Without it one for each core, up to 8."`
	Timeout     time.Duration `key:"timeout" default:"1m" help:"The longest that one call may take."`
}

// New implements [reward.Settings]. It starts no process.
func (s *Python) New(env reward.Env) (assay.Scorer, error) {
	setup, err := s.setup(env)
	if err != nil {
		return nil, err
	}
	p := program{title: "reward " + env.Name, python: s.interpreter(env), setup: setup, timeout: s.Timeout, log: env.Log}
	return newPool(p, cmp.Or(s.Workers, min(runtime.GOMAXPROCS(0), 8)), s.PerResponse), nil
}

// ReadsReference implements [reward.MayReadReference]. A TRL function names its own columns.
func (s *Python) ReadsReference() bool { return s.Signature == "verl" }

// ComparesRollouts implements [reward.MayCompare].
func (s *Python) ComparesRollouts() bool { return s.Groupwise }

// setup returns what a worker needs to load the function.
func (s *Python) setup(env reward.Env) (map[string]any, error) {
	module, function, qualified := strings.Cut(s.Function, ":")
	switch {
	case !isMapping(s.Kwargs):
		return nil, settings.Errorf("kwargs", "want names and values, as in {format_score: 0.1}")
	case !isMapping(s.Factory):
		return nil, settings.Errorf("factory", "want names and values, as in {max_len: 512}, or {} for none")
	case s.File == "" && !qualified:
		return nil, settings.Errorf("file", "required, unless function names a module as in trl.rewards:accuracy_reward")
	case s.File != "" && qualified:
		return nil, settings.Errorf("function", "give a file or a module, not both")
	}
	folder, err := filepath.Abs(env.Dir)
	if err != nil {
		return nil, err
	}
	file := ""
	if s.File != "" {
		module, function, file = "", s.Function, reward.Path(folder, s.File)
		if info, err := os.Stat(file); err != nil || info.IsDir() {
			return nil, settings.Errorf("file", "there is no file %s; %s", env.Path(s.File), suggestFile(file))
		}
	}
	return map[string]any{
		"file": file, "module": module, "function": function, "folder": folder,
		"signature": s.Signature, "completions": s.Completions,
		"kwargs": s.Kwargs, "factory": s.Factory, "timeout": s.Timeout.Seconds(),
	}, nil
}

func isMapping(v any) bool {
	_, ok := v.(map[string]any)
	return ok || v == nil
}

func suggestFile(path string) string {
	var names []string
	entries, _ := os.ReadDir(filepath.Dir(path))
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".py") {
			names = append(names, entry.Name())
		}
	}
	if names == nil {
		return "the path is relative to the recipe"
	}
	return settings.Suggest(filepath.Base(path), names)
}

func (s *Python) interpreter(env reward.Env) string {
	if s.Python != "" && filepath.Base(s.Python) != s.Python {
		return env.Path(s.Python)
	}
	return sandbox.Interpreter(s.Python)
}
