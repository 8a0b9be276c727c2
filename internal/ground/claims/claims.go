// Package claims is the faithfulness reward, MARCH's blind self-check. A
// proposer that never sees the documents turns an answer into questions. A
// checker that never sees the answer answers them from the documents, several
// times. A claim that no majority of those answers matches is a fault.
//
// It departs from the authors' code in these ways:
//
//   - All claims are checked, and not only numbers.
//   - Numbers match exactly. Their rule, which is wrong both ways, is an option.
//   - An answer with no claims gets the lowest reward, and a failed call none.
//   - Documents are a column, are kept out of the proposer's copy of the prompt,
//     and are never cut.
//   - A question that holds its own answer has it blanked out.
//   - A tied vote is a fault.
package claims

import (
	"cmp"
	"context"
	"fmt"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/settings"
	"github.com/assay/assay/internal/slots"
)

// Settings are the keys of the faithfulness reward.
type Settings struct {
	Model          string  `key:"model" help:"The checker's name under models. Without it, the only model."`
	Proposer       string  `key:"proposer" help:"The model that writes the questions and compares answers. Without it, the checker's."`
	DocumentsField string  `key:"documents_field" default:"documents" help:"The column with the documents: text, or a list."`
	Claims         string  `key:"claims" default:"all" enum:"all,numbers" help:"Which claims are checked."`
	Match          string  `key:"match" default:"exact" enum:"exact,march" help:"How numbers are compared. The authors' loose rule needs claims: numbers."`
	Penalty        string  `key:"penalty" default:"zero_tolerance" enum:"zero_tolerance,graded" help:"Whether any fault costs 1, or each costs 0.1, up to 1.3."`
	MinClaims      int     `key:"min_claims" default:"1" min:"0" max:"100" help:"An answer with fewer claims gets the lowest reward."`
	MaxClaims      int     `key:"max_claims" default:"20" min:"1" max:"100" help:"The most claims that are taken from an answer."`
	Votes          int     `key:"votes" default:"3" min:"1" max:"64" help:"How many times the checker answers."`
	Temperature    float64 `key:"temperature" default:"1" min:"0" max:"2" help:"The checker's sampling temperature. The proposer's is 0."`
	MaxTokens      int     `key:"max_tokens" default:"2048" min:"1" max:"1000000" help:"The limit on a reply, reasoning included. It doubles, twice at most, after a reply is cut off."`
	Trajectories   bool    `key:"trajectories" default:"true" help:"Return a conversation of the checker with each score, for training. Each holds the documents."`
}

// New implements [reward.Settings].
func (s *Settings) New(env reward.Env) (assay.Scorer, error) {
	switch {
	case s.MinClaims > s.MaxClaims:
		return nil, settings.Errorf("min_claims", "no answer could have %d claims, since max_claims is %d", s.MinClaims, s.MaxClaims)
	case s.Match == "march" && !s.numbersOnly():
		return nil, settings.Errorf("match", "march compares only numbers; add claims: numbers")
	}
	checkers, err := (&judge.Panel{Models: []string{s.Model}, Votes: s.Votes, Temperature: &s.Temperature, MaxTokens: s.MaxTokens}).Jurors(env)
	if err != nil {
		return nil, err
	}
	proposers, err := (&judge.Panel{Models: []string{cmp.Or(s.Proposer, s.Model)}, Votes: 1, MaxTokens: s.MaxTokens}).Jurors(env)
	if err != nil {
		return nil, err
	}
	return &scorer{Settings: s, proposer: proposers[0], checkers: checkers, proposal: proposalSchema(s.MaxClaims)}, nil
}

func (s *Settings) numbersOnly() bool { return s.Claims == "numbers" }

// gradedFaults is where the graded penalty stops growing.
const gradedFaults = 13

// value is the reward for a number of faults.
func (s *Settings) value(faults int) float64 {
	if s.Penalty == "graded" {
		return float64(-min(faults, gradedFaults)) / 10
	}
	return float64(-min(faults, 1))
}

type scorer struct {
	*Settings
	proposer judge.Juror
	checkers []judge.Juror
	proposal *llm.Schema
}

// Floor implements [reward.Floor].
func (s *scorer) Floor() float64 { return s.value(gradedFaults) }

// Score implements [assay.Scorer].
func (s *scorer) Score(ctx context.Context, g *assay.Group) ([]assay.Score, error) {
	if s.Trajectories {
		ctx = llm.AsPolicy(ctx)
	}
	documents, unusable := readDocuments(g, s.DocumentsField)
	var proposing, checking judge.Prompt
	if unusable == nil {
		proposing, checking = s.proposing(g, documents), checkingPrompt(documents)
	}
	return judge.Each(ctx, g, func(ctx context.Context, i int) (assay.Score, error) {
		if unusable != nil {
			return assay.Score{Error: unusable.Error()}, nil
		}
		return s.assess(ctx, proposing, checking, &g.Rollouts[i])
	})
}

// assess scores one rollout. Its error is a call's.
func (s *scorer) assess(ctx context.Context, proposing, checking judge.Prompt, r *assay.Rollout) (assay.Score, error) {
	// The last reply alone: a tool's results may be the documents.
	answer, _ := reward.Reply(r.Text)
	claims, err := s.propose(ctx, proposing, answer)
	if err != nil {
		return assay.Score{}, err
	}
	if len(claims) == 0 || len(claims) < s.MinClaims {
		return s.silence(len(claims)), nil
	}
	samples, err := s.check(ctx, checking, claims)
	if err != nil {
		return assay.Score{}, err
	}
	polls, err := slots.All(ctx, len(claims), func(ctx context.Context, i int) (poll, error) {
		return s.poll(ctx, claims[i], i, samples)
	})
	if err != nil {
		return assay.Score{}, err
	}
	faults, undecided := 0, 0
	var failure *llm.Failure
	for _, p := range polls {
		if p.undecided() {
			undecided, failure = undecided+1, cmp.Or(failure, p.failure)
		} else if !p.supported() {
			faults++
		}
	}
	// A penalty that is certain stands, or one spoilt comparison would excuse every fault.
	if s.value(faults) != s.value(faults+undecided) {
		return assay.Score{}, failure
	}
	score := reward.Value(s.value(faults), s.evidence(polls, faults, undecided))
	if s.Trajectories {
		score.Trajectories = trajectories(samples, *score.Value)
	}
	return score, nil
}

// silence is the score of an answer that says too little to be checked.
func (s *scorer) silence(claims int) assay.Score {
	evidence := assay.Evidence{"state": "no_claims", "claim_count": claims, "reason": "it makes no claim"}
	if claims > 0 {
		evidence["state"], evidence["reason"] = "few_claims", fmt.Sprintf("it makes %s, and min_claims is %d", prose.Count(claims, "claim"), s.MinClaims)
	}
	if s.MinClaims == 0 {
		return reward.Value(0, evidence)
	}
	return reward.Value(s.Floor(), evidence)
}
