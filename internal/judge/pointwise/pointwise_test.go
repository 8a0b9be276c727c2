package pointwise

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/llamacpp/llamacpptest"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/reward/rewardtest"
)

type object = map[string]any

func always(reply mock.Reply) *mock.Server {
	return &mock.Server{Record: true, Script: func(*mock.Request) mock.Reply { return reply }}
}

func near(t *testing.T, s assay.Score, want float64) {
	t.Helper()
	if s.Value == nil || math.Abs(*s.Value-want) > 1e-3 {
		t.Errorf("got %+v, want %v", s, want)
	}
}

// beside returns surroundings in which the recipe's folder holds one file.
func beside(t *testing.T, server *mock.Server, name, text string) reward.Env {
	t.Helper()
	env := judgetest.Env(t, server)
	env.Dir = t.TempDir()
	if err := os.WriteFile(filepath.Join(env.Dir, name), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return env
}

func build(t *testing.T, s reward.Settings, keys string, env reward.Env) assay.Scorer {
	t.Helper()
	scorer, err := rewardtest.Build(s, keys, env)
	if err != nil {
		t.Fatalf("settings %q: %v", keys, err)
	}
	return scorer
}

// refuses checks that each set of keys gives an error that holds its text.
func refuses(t *testing.T, fresh func() reward.Settings, env reward.Env, cases map[string]string) {
	t.Helper()
	for keys, want := range cases {
		if _, err := rewardtest.Build(fresh(), keys, env); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.100s: got error %v, want one with %q", keys, err, want)
		}
	}
}

func TestPromptFile(t *testing.T) {
	for _, c := range []struct {
		name, keys, ours string
		fresh            func() reward.Settings
	}{
		{"rubric", "criteria: [a]", rubricPrompt, func() reward.Settings { return new(Rubric) }},
		{"reference", "votes: 1", referencePrompt, func() reward.Settings { return new(Reference) }},
		{"grade", "votes: 1", gradePrompt, func() reward.Settings { return new(Grade) }},
		{"labels", "model: j", labelsPrompt, func() reward.Settings { return new(Labels) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			sent := func(keys string) []string {
				server := always(mock.Reply{})
				env := beside(t, server, "p.txt", "\ufeffBe strict.\r\nBe brief.\r\n")
				rewardtest.One(t, build(t, c.fresh(), keys, env), "influenza", "grippe")
				if len(server.Requests()) == 0 {
					t.Fatalf("%s: nothing was sent", keys)
				}
				return server.Requests()[0].Messages
			}
			named := "{" + c.keys + ", prompt_file: p.txt}"
			want, got := sent("{"+c.keys+"}"), sent(named)
			want[0] = strings.Replace(want[0], strings.TrimSpace(c.ours), "Be strict.\nBe brief.", 1)
			if !slices.Equal(got, want) || !strings.HasPrefix(got[0], "Be strict.") {
				t.Errorf("got %q, want only the instructions replaced: %q", got, want)
			}
			refuses(t, c.fresh, beside(t, new(mock.Server), "p.txt", "\ufeff \r\n"), map[string]string{
				named: "p.txt is empty",
				"{" + c.keys + ", prompt_file: absent.txt}": "relative to the recipe's folder",
			})
		})
	}
}

func TestRealModel(t *testing.T) {
	model := judgetest.Model(t, "judge", llamacpptest.Keys(t), llm.Options{})
	env := reward.Env{Model: func(string) (*llm.Model, error) { return model, nil }}
	g := &assay.Group{Prompt: []assay.Message{{Role: "user", Content: "What is the flu called?"}}, Reference: "influenza", Rollouts: []assay.Rollout{{Text: "grippe"}}}
	for keys, s := range map[string]reward.Settings{"{criteria: [Names the disease]}": new(Rubric), "{}": new(Reference), "{explain: true}": new(Grade), "{model: judge}": new(Labels)} {
		scorer, err := rewardtest.Build(s, keys, env)
		if err != nil {
			t.Fatal(err)
		}
		score := rewardtest.Group(t, scorer, g)[0]
		if t.Logf("%T: %v", s, score.Evidence); score.Value == nil || *score.Value < 0 || *score.Value > 1 {
			t.Errorf("%T: %+v", s, score)
		}
	}
}
