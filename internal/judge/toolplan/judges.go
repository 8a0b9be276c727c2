package toolplan

import (
	"context"
	_ "embed" // for the prompts
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/reward"
)

var (
	//go:embed prompts/setting.txt
	settingPrompt string
	//go:embed prompts/precision.txt
	precisionPrompt string
	//go:embed prompts/recall.txt
	recallPrompt string
	//go:embed prompts/chief.txt
	chiefPrompt string
)

// A bench is the three judges of one item.
type bench struct {
	*Settings
	juror    judge.Juror
	imageIDs []string
	// shared starts every prompt. A judge is told its role only after the
	// answer, so that a prefix cache serves all three with the images read once.
	shared    judge.Prompt
	captioned bool
}

func (s *Settings) convene(j judge.Juror, g *assay.Group) (*bench, error) {
	it, err := readItem(g, s.DocumentsField)
	if err != nil {
		return nil, err
	}
	v, err := it.view(s.Captions)
	if err != nil {
		return nil, err
	}
	shared := judge.NewPrompt(settingPrompt, s.syntax.manual()).Images(v.uris...).Data("documents", v.documents).Data("images", v.images).QuestionText(g)
	return &bench{s, j, it.ids(), shared, v.captioned}, nil
}

// assess scores one plan. Its error is a call's.
func (b *bench) assess(ctx context.Context, p *plan) (assay.Score, error) {
	shown := b.shared.Data("answer", p.numbered())
	var tested map[string]answers
	var misses []miss
	_, err := judge.Every(ctx, 2, func(ctx context.Context, i int) (none struct{}, err error) {
		if i == 0 {
			tested, err = b.precision(ctx, shown, p)
		} else {
			misses, err = b.recall(ctx, shown, p)
		}
		return none, err
	})
	if err != nil {
		return assay.Score{}, err
	}
	r := newReport(p, tested, misses)
	evidence := r.evidence()
	if b.captioned {
		evidence["caption_judged"] = true
	}
	if !b.Chief {
		return reward.Value(r.f(), evidence), nil
	}
	ruled, err := b.chief(ctx, shown, r)
	if err != nil {
		return assay.Score{}, err
	}
	evidence["reason"] = ruled.Reason
	return reward.Value(float64(ruled.Score)/100, evidence), nil
}

// tests are what a call must all pass.
var tests = [...]string{"needed", "right_tool", "sound_params", "well_placed", "agrees_with_text"}

// answers are the precision judge's about one call: "reason", and yes or no for each test.
type answers map[string]string

func (c *call) key() string { return "call_" + strconv.Itoa(c.number) }

var callKey = regexp.MustCompile(`"call_(\d+)"\s*:`)

// precision returns answers by [call.key]. The schema has a member for each
// call, so a server that enforces it cannot skip one or number it wrongly.
func (b *bench) precision(ctx context.Context, shown judge.Prompt, p *plan) (map[string]answers, error) {
	form := []llm.Property{llm.Field("reason", llm.Text("one sentence"))}
	for _, test := range tests {
		form = append(form, llm.Field(test, llm.Enum("yes", "no")))
	}
	var calls []llm.Property
	for _, c := range p.calls {
		if c.needsJudge() {
			calls = append(calls, llm.Field(c.key(), llm.Object(form...)))
		}
	}
	if len(calls) == 0 {
		return nil, nil
	}
	prompt, schema := shown.Say(strings.TrimSpace(precisionPrompt)), llm.Object(calls...)
	return llm.Ask(ctx, b.juror.Model, b.juror.Request(prompt, schema), func(reply *llm.Reply) (map[string]answers, error) {
		for _, key := range callKey.FindAllStringSubmatch(reply.Text, -1) {
			if n, _ := strconv.Atoi(key[1]); n < 1 || n > len(p.calls) {
				return nil, fmt.Errorf("it reports on a call that is not there; they run from 1 to %d", len(p.calls))
			}
		}
		return judge.Read[map[string]answers](prompt, schema, reply.Text)
	})
}

// A miss is a paragraph that lacks a picture.
type miss struct {
	Paragraph    int
	Reason, Tool string
}

func (b *bench) recall(ctx context.Context, shown judge.Prompt, p *plan) ([]miss, error) {
	// The reason also keeps an answer from planting the likeliest verdict, an
	// empty list, which would then be refused as an echo.
	schema := llm.Object(
		llm.Field("reason", llm.Text("what the reader needs to see, in one sentence")),
		llm.Field("missed", llm.Array(llm.Object(
			llm.Field("paragraph", llm.Range(1, p.paragraphs)),
			llm.Field("reason", llm.Text("what is lacking there")),
			llm.Field("tool", llm.Enum(b.syntax.names()...)),
		), 0, p.paragraphs)),
	)
	found, err := judge.Ask[struct{ Missed []miss }](ctx, b.juror, shown.Say(strings.TrimSpace(recallPrompt)), schema, nil)
	slices.SortStableFunc(found.Missed, func(a, b miss) int { return a.Paragraph - b.Paragraph })
	return slices.CompactFunc(found.Missed, func(a, b miss) bool { return a.Paragraph == b.Paragraph }), err
}

type ruling struct {
	Reason string
	Score  int
}

func (b *bench) chief(ctx context.Context, shown judge.Prompt, r *report) (ruling, error) {
	prompt := shown.Data("precision report", r.onCalls()).Data("recall report", r.onMisses()).Say(strings.TrimSpace(chiefPrompt))
	schema := llm.Object(llm.Field("reason", llm.Text("one or two sentences")), llm.Field("score", llm.Range(0, 100)))
	return judge.Ask[ruling](ctx, b.juror, prompt, schema, nil)
}
