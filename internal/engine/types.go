package engine

import (
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/custom"
	"github.com/assay/assay/internal/dialogue"
	"github.com/assay/assay/internal/ground/claims"
	"github.com/assay/assay/internal/ground/steps"
	"github.com/assay/assay/internal/judge/pairwise"
	"github.com/assay/assay/internal/judge/pointwise"
	"github.com/assay/assay/internal/judge/relevance"
	"github.com/assay/assay/internal/judge/toolplan"
	"github.com/assay/assay/internal/judge/training"
	"github.com/assay/assay/internal/judge/transfer"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/search/coach"
	"github.com/assay/assay/internal/skill/judging"
	"github.com/assay/assay/internal/tasks/selfplay"
	"github.com/assay/assay/internal/tasks/synth"
	"github.com/assay/assay/internal/verify"
	"github.com/assay/assay/internal/verify/code"
	"github.com/assay/assay/internal/verify/instructions"
	"github.com/assay/assay/internal/verify/math"
	"github.com/assay/assay/internal/verify/spreadsheet"
)

// rewardTypes is the one table of reward types. The recipe decoder, its JSON
// Schema, the help and the reference page all follow from it.
var rewardTypes = []rewardType{
	{"math", of[math.Settings], readsText | readsReference | judgesAnswer, "The final answer equals the reference, as mathematics."},
	{"choice", of[verify.Choice], readsText | readsReference | judgesAnswer, "The chosen letter is the reference's."},
	{"short_answer", of[verify.ShortAnswer], readsText | readsReference | judgesAnswer, "A short answer matches the reference, exactly or by F1."},
	{"format", of[verify.Format], readsText | judgesAnswer, "The response is the given tagged blocks, in order."},
	{"tool_call", of[verify.ToolCall], readsText | readsReference | judgesAnswer, "The tool calls match the reference's, by ToolRL's reward."},
	{"code", of[code.Settings], readsText | readsReference | judgesAnswer | runsElsewhere, "The program passes the reference's tests, in a sandbox."},
	{"spreadsheet", of[spreadsheet.Settings], judgesAnswer | runsElsewhere, "The workbook that a program writes matches the gold one, by stored values."},
	{"instructions", of[instructions.Settings], readsText | judgesAnswer, "The reply obeys constraints of IFEval and IF-RLVR."},
	{"length", of[verify.Length], 0, "Shorter is better, or another shape of length."},
	{"repetition", of[verify.Repetition], readsText, "The share of word n-grams that do not repeat."},
	{"regex", of[verify.Regex], readsText | judgesAnswer, "The text matches a pattern."},
	{"json_schema", of[verify.JSONSchema], readsText | judgesAnswer, "The reply is JSON that satisfies a schema."},
	{"given", of[verify.Given], 0, "A number that came with the rollout."},
	{"pairwise", of[pairwise.Settings], readsText | comparesRollouts, "A model compares the rollouts of a group, two at a time."},
	{"rubric", of[pointwise.Rubric], readsText | judgesAnswer, "A model grades each criterion, and code adds them up."},
	{"reference", of[pointwise.Reference], readsText | readsReference | judgesAnswer, "A model says whether the answer agrees with the reference."},
	{"grade", of[pointwise.Grade], readsText | judgesAnswer, "The expected grade, from a model's first token."},
	{"reward_model", of[pointwise.RewardModel], readsText | asksNoChat, "The output of a scalar reward model."},
	{"labels", of[pointwise.Labels], readsText | readsReference | judgesAnswer, "F1 over a list of coded labels, by rules first and a model after."},
	{"skill", of[judging.Settings], readsText | judgesAnswer, "A model follows a judging skill, opening only the resources that a case needs."},
	{"faithfulness", of[claims.Settings], readsText | judgesAnswer, "A checker that never sees the answer finds each of its claims in the documents."},
	{"visual_steps", of[steps.Settings], readsText | judgesAnswer, "A model checks each step, discounted where the image does not show its premise."},
	{"rubric_transfer", of[transfer.Settings], readsText | judgesAnswer, "A judge's rubric must lead a second model to the right verdict."},
	{"tool_plan", of[toolplan.Settings], readsText | judgesAnswer, "Three judges score the image-tool calls in an answer, and no tool runs."},
	{"next_query", of[dialogue.Settings], readsText | readsReference | judgesAnswer, "A model grades three guesses at a user's next message against the true one."},
	{"search_efficiency", of[synth.Efficiency], readsText | readsReference | judgesAnswer | comparesRollouts, "A right answer, less a little for more tool calls than its group needed."},
	{"step_rubric", of[coach.Settings], readsText | readsReference | judgesAnswer, "A rubric for a search step must order candidate actions as a panel did."},
	{"search_proposer", of[selfplay.Proposer], readsText | readsReference | judgesAnswer, "A question is sound by its own search results, and hard for solvers."},
	{"search_solver", of[selfplay.Solver], readsText | readsReference | judgesAnswer, "A searching agent's last answer is the reference, by equality or a judge."},
	{"relevance", of[relevance.Settings], readsText | judgesAnswer, "A model works out what a query needs, and then grades each document."},
	{"judge_critique", of[training.Critique], readsText | readsReference | judgesAnswer | givesVerdicts, "A judge in training scores the better of two responses higher."},
	{"judge_answer_first", of[training.AnswerFirst], readsText | readsReference | judgesAnswer, "A judge in training gives the right label first, and then its checkpoints."},
	{"python", of[custom.Python], readsText | runsElsewhere, "Your own function, with the signature of TRL or verl."},
	{"http", of[custom.HTTP], readsText | runsElsewhere, "The reply of a reward server."},
}

type rewardType struct {
	name     string
	settings func() reward.Settings
	traits   traits
	summary  string
}

// traits tell the engine which of its shared rules apply to a type.
type traits uint8

const (
	// readsText makes the score of a response without text missing.
	readsText traits = 1 << iota
	// readsReference makes it an error if several columns could be the reference.
	readsReference
	// judgesAnswer gives a cut-off rollout 0, or the scorer's floor, under `truncated: wrong`.
	judgesAnswer
	// asksNoChat marks a type whose model gives numbers, so that it is not probed as a chat model.
	asksNoChat
	// runsElsewhere marks a type that runs code or calls a server of its own. A dry run passes every rollout instead.
	runsElsewhere
	// comparesRollouts marks a type that cannot score a rollout without its group.
	comparesRollouts
	// givesVerdicts marks a type for a policy that judges pairs. The `winner` in its evidence, 1 or 2, feeds balance_positions.
	givesVerdicts
)

// traitsOf returns the type's traits, with those that its settings decide.
func (t rewardType) traitsOf(s reward.Settings) traits {
	if may, ok := s.(reward.MayReadReference); ok && may.ReadsReference() {
		t.traits |= readsReference
	}
	if may, ok := s.(reward.MayCompare); ok && may.ComparesRollouts() {
		t.traits |= comparesRollouts
		if _, ok := s.(reward.Absolute); !ok {
			t.traits &^= judgesAnswer // 0 is no floor for a margin
		}
	}
	return t.traits
}

// typesWith names the types that have a trait, for a message.
func typesWith(trait traits) string {
	var names []string
	for _, t := range rewardTypes {
		if t.traits&trait != 0 {
			names = append(names, t.name)
		}
	}
	return strings.Join(names, " or ")
}

// of returns empty settings of type S.
func of[S any, P interface {
	*S
	reward.Settings
}]() reward.Settings {
	return P(new(S))
}

// supplied is the settings of a type that a Go program supplies. It has no keys.
type supplied struct{ scorer assay.Scorer }

func (c *supplied) New(reward.Env) (assay.Scorer, error) { return c.scorer, nil }
