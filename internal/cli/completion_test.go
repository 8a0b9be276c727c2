package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestComplete(t *testing.T) {
	root := rootOf(t)
	for line, want := range map[string]string{
		"se":                                    "words serve select search",
		"help sco":                              "words score",
		"rubric re":                             "words refine review",
		"rubric review ":                        "files propose check replay",
		"rubric review data.jsonl ch":           "files",
		"runs --js":                             "words --json",
		"runs --store x show l":                 "words last",
		"score ":                                "files",
		"score rows.jsonl ":                     "words",
		"score -q - ":                           "words",
		"score --map a = b ":                    "files",
		"score --store postgres : //host ":      "files",
		"score --re":                            "words --recipe",
		"score -r math-c":                       "files math-concise",
		"score --recipe=math-c":                 "files --recipe=math-concise",
		"score --recipe = math-c":               "files math-concise",
		"score --run ":                          "words",
		"select a b --method =":                 "words score knockout",
		"select a b ":                           "files",
		"audit --hacks empty,pad":               "words empty,padding",
		"completion ":                           "words bash zsh fish",
		"nonsense --unknown=":                   "words",
		"search query index what --top-k 3 els": "words",
	} {
		if got := strings.Join(strings.Fields(complete(root, strings.Split(line, " ")).String()), " "); got != want {
			t.Errorf("assay %s: got %q, want %q", line, got, want)
		}
	}
}

func TestCompletionInRealShells(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"my rollouts.jsonl", "tuned.yaml"} {
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	cases := [][2]string{
		{"calib", "calibrate"},
		{"export curr", "export curriculum"},
		{"score --dry", "score --dry-run"},
		{"score my", "score my rollouts.jsonl"},
		{"score -r math-c", "score -r math-concise"},
		{"score -r tun", "score -r tuned.yaml"},
		{"score --recipe=math-c", "score --recipe=math-concise"},
		{"score --recipe=tun", "score --recipe=tuned.yaml"},
		{"select --method k", "select --method knockout"},
		{"score --run tun", "score --run tun"},
	}
	command := func(t *testing.T, shell string, args ...string) *exec.Cmd {
		t.Helper()
		if _, err := exec.LookPath(shell); err != nil {
			t.Skip(err)
		}
		cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "HOME="+t.TempDir(), "TERM=dumb", "SHELL=/bin/sh", "INPUTRC=/dev/null")
		return cmd
	}
	// Bash and zsh complete only in their line editors, so script gives them a terminal, and Tab is pressed.
	for shell, start := range map[string][2]string{"bash": {"bash --norc -i", ""}, "zsh": {"zsh -f -i", "bindkey -e; autoload compinit; compinit -uD\n"}} {
		t.Run(shell, func(t *testing.T) {
			if version, _ := exec.Command("script", "--version").Output(); !strings.Contains(string(version), "util-linux") {
				t.Skip("there is no script command of util-linux")
			}
			var keys, want strings.Builder
			keys.WriteString(start[1] + `eval "$(assay completion ` + shell + `)"; note() { shift; echo "$*" >>"$HOME/got"; }` + "\n")
			for _, c := range cases {
				keys.WriteString("assay " + c[0] + "\t\x01note \n") // Ctrl-A goes to the start of the line.
				want.WriteString(c[1] + "\n")
			}
			cmd := command(t, shell, "timeout", "120", "script", "-qec", start[0], os.DevNull)
			cmd.Stdin = strings.NewReader(keys.String() + `mv "$HOME/got" ` + shell + ".got; exit\n")
			screen, err := cmd.CombinedOutput()
			if got, _ := os.ReadFile(filepath.Join(dir, shell+".got")); err != nil || string(got) != want.String() {
				t.Errorf("%v; got:\n%s\nwant:\n%s\nthe screen:\n%s", err, got, &want, screen)
			}
		})
	}
	t.Run("fish", func(t *testing.T) {
		script, want := "assay completion fish | source\n", []string{}
		for _, c := range cases[:len(cases)-1] {
			script += "complete -C 'assay " + c[0] + "'\n"
			want = append(want, c[1][strings.LastIndex(c[0], " ")+1:])
		}
		out, err := command(t, "fish", "fish", "--no-config", "-c", script+"complete -C 'assay score --run tun'; true").CombinedOutput()
		if got := strings.Split(strings.TrimSpace(string(out)), "\n"); err != nil || !slices.Equal(got, want) {
			t.Errorf("%v; got %q, want %q", err, got, want)
		}
	})
}
