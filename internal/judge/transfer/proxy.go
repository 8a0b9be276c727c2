package transfer

import (
	"context"
	_ "embed" // for the prompts

	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
)

var (
	//go:embed proxy.txt
	proxyInstructions string
	//go:embed unaided.txt
	unaidedInstructions string
)

// A proxy asks a model to judge by a rubric that it did not write.
type proxy struct{ instructions judge.Prompt }

// An opinion is a proxy's reply.
type opinion struct {
	Reasoning string
	Verdict   int `json:"answer,string"`
}

var opinionSchema = llm.Object(
	llm.Field("reasoning", llm.Text("how each response fares")),
	llm.Field("answer", llm.Enum("1", "2")),
)

// ask is given no [Judgement], so it has no verdict to leak. The rubric, if
// there is one, goes last: a group shares the rest. The error is for [judge.Missing].
func (x proxy) ask(ctx context.Context, j judge.Juror, p Pair, rubric string) (opinion, error) {
	prompt := p.after(x.instructions)
	if rubric != "" {
		prompt = prompt.Data("rubric", rubric)
	}
	return judge.Ask[opinion](ctx, j, prompt, opinionSchema, nil)
}
