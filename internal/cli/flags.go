package cli

import (
	"math"
	"strings"

	"github.com/assay/assay/internal/judge/training"
)

// These are the flags that several commands share, so that each has one name,
// default and sentence. docs/commands.md gives the conventions, and values.go the tags.

type recipeFlag struct {
	Recipe string `short:"r" required:"" placeholder:"FILE|NAME" hint:"${recipes}" help:"A recipe file, or a name from \"assay recipes\"."`
}

type modelFlag struct {
	Model string `placeholder:"MODEL" help:"Which of the recipe's models does the work, if it has several."`
}

// sandboxFlag is no recipe key, so that someone else's recipe cannot set it.
type sandboxFlag struct {
	AllowUnconfined bool `help:"If no sandbox works here, run model-written code with your own rights."`
}

type jsonFlag struct {
	JSON bool `help:"Print the report as JSON."`
}

type quietFlag struct {
	Quiet bool `short:"q" help:"Show no progress, and no summary beside rows unless something is missing."`
}

type seedFlag struct {
	Seed int `default:"0" placeholder:"N" range:"0..2147483647" help:"The seed of every draw: splits, shuffles and samples."`
}

type noInputsFlag struct {
	NoInputs bool `help:"Record the results without the rollouts behind them. The viewer then shows no text or lengths."`
}

type maxTokensFlag struct {
	MaxTokens int `default:"2048" placeholder:"N" range:"1..1000000" help:"The limit on each of the model's replies."`
}

type turnsFlag struct {
	Turns int `default:"${turns=10}" placeholder:"N" range:"1..1000" help:"The model calls that an agent gets before it must finish."`
}

type topKFlag struct {
	TopK int `default:"${top_k=3}" placeholder:"N" range:"1..${max_top_k}" help:"How many passages a search returns."`
}

type holdoutFlag struct {
	Holdout float64 `default:"${holdout}" placeholder:"SHARE" range:"0..1" help:"The share of the work that is kept back to test on."`
}

type checkpointsFlag struct {
	Checkpoints []string `placeholder:"NAME" help:"The lines of an answer-first trace, if the training reward has other than its default ones."`
}

type qrelsFlag struct {
	Qrels string `placeholder:"FILE" reads:"" help:"Relevance judgements, in TREC's, Multi-CPR's or BEIR's form."`
}

// samplingFlags say how many rollouts a model writes, and how freely.
type samplingFlags struct {
	Samples     int      `default:"1" placeholder:"N" range:"1..64" help:"The rollouts for each row."`
	Temperature *float64 `placeholder:"X" range:"0..2" help:"The model's temperature. Without it, 0 for one sample and 1 for several."`
	seedFlag
}

// sampling returns the temperature of a row's i'th rollout, and its number among all seeds' samples.
func (f *samplingFlags) sampling(i int) (temperature float64, sample int) {
	if f.Temperature != nil {
		temperature = *f.Temperature
	} else if f.Samples > 1 {
		temperature = 1
	}
	// The number is a server's seed, which may have 32 bits.
	return temperature, (f.Seed<<10 + i) & math.MaxInt32
}

// traceForm is the form of an answer-first trace, with the flag's lines if it has any.
func (f *checkpointsFlag) traceForm() training.Form {
	form := training.DefaultForm()
	if f.Checkpoints != nil {
		form.Checkpoints = nil
	}
	for _, name := range f.Checkpoints {
		form.Checkpoints = append(form.Checkpoints, strings.TrimSpace(name))
	}
	return form
}
