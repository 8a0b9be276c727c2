package distill

import (
	"context"
	"embed"
	"slices"
	"strings"

	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/skill"
	"github.com/assay/assay/internal/skill/patch"
	"github.com/assay/assay/internal/slots"
)

//go:embed prompts
var prompts embed.FS

func instructions(name string) string {
	text, _ := prompts.ReadFile("prompts/" + name + ".txt") // embedded, so it is there
	return string(text)
}

// Sizes in tokens.
const (
	mostReply = 4096
	usualRoom = 32000 // for the data in a prompt, where the model's context is not stated
	leastRoom = 200
	overhead  = 800 // our instructions and the form of the reply
)

func replyTokens(m *llm.Model) int {
	if m.Context() > 0 {
		return min(mostReply, max(m.Context()/4, 1))
	}
	return mostReply
}

// An asker puts one candidate's questions to the model.
type asker struct{ judge.Juror }

// asker returns a candidate's. The first is greedy, and the others sample.
func (d *Distiller) asker(candidate int) asker {
	panel := judge.Panel{Votes: candidate + 1, MaxTokens: replyTokens(d.Model)}
	jurors := panel.Of(d.Model)
	j := jurors[candidate]
	j.Vote += d.Seed << 8
	return asker{j}
}

// room returns the tokens that a prompt has for its data.
func (a asker) room() int {
	if a.Model.Context() == 0 {
		return usualRoom
	}
	return max(a.Model.Context()-replyTokens(a.Model)-overhead, leastRoom)
}

// fitting calls ask with less and less room, until its prompt is not too long.
func fitting[T any](ctx context.Context, a asker, ask func(ctx context.Context, room int) (T, error)) (T, error) {
	var within func(room int) (T, error)
	within = func(room int) (T, error) {
		return llm.OrShorter(ctx, room/2 >= leastRoom,
			func(ctx context.Context) (T, error) { return ask(ctx, room) },
			func() (T, error) { return within(room / 2) })
	}
	return within(a.room())
}

// failure returns the words of a call's own failure. Any other error, which
// must end the run, it returns as it is.
func failure(err error) (string, error) {
	missing, err := judge.Missing(err)
	return missing.Error, err
}

// abridge shortens text visibly to about so many tokens.
func abridge(text string, tokens int) string {
	n := reward.EstimateTokens(text)
	if n <= tokens {
		return text
	}
	return prose.Abridge(text, max(len([]rune(text))*tokens/n, 40))
}

// showSkill adds the files that a patch may change, within so many tokens. SKILL.md has first call on them.
func showSkill(p judge.Prompt, s *skill.Skill, tokens int) judge.Prompt {
	paths := s.Paths()
	others := slices.DeleteFunc(slices.Clone(paths), func(name string) bool {
		return name == skill.Main || !patch.Editable(name) || !skill.IsText(s.Files[name])
	})
	main := abridge(s.Text(skill.Main), tokens)
	p, tokens = p.Data(skill.Main, main), tokens-reward.EstimateTokens(main)
	if len(paths) > 1 {
		p = p.Data("paths of the skill's files", abridge(strings.Join(paths, "\n"), max(tokens/4, 50)))
	}
	for i, name := range others {
		if share := tokens / (len(others) - i); share >= leastRoom/4 {
			text := name + "\n\n" + abridge(s.Text(name), share)
			p, tokens = p.Data("a file, after its path", text), tokens-reward.EstimateTokens(text)
		}
	}
	return p
}

// each runs a stage of n steps, and returns their results in order.
func each[T any](ctx context.Context, d *Distiller, title string, n int, f func(context.Context, int) (T, error)) ([]T, error) {
	step := func() {}
	if d.Stage != nil && n > 0 {
		step = d.Stage(title, n)
	}
	return slots.Bounded(ctx, n, d.inFlight(), func(ctx context.Context, i int) (T, error) {
		defer step()
		return f(ctx, i)
	})
}

// inFlight is few more steps than the model can serve, since each holds a prompt.
func (d *Distiller) inFlight() int { return 2 * d.Model.Concurrency() }
