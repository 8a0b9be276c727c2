package server

import (
	"encoding/json"
	"errors"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/settings"
)

// The routes in this file serve trainers that take one number for one rollout.

// terms say what number a rollout gets that has none of its own.
type terms struct {
	onMissing    *float64 // nil for an error
	onFailedGate float64
}

// readTerms reads the URL's options, of which a route may have more.
func (s *Server) readTerms(c *call, more ...string) (t terms, err error) {
	for _, r := range s.rewards {
		if r.Groupwise {
			return t, refusef(http.StatusUnprocessableEntity, "the reward %s compares the rollouts of a group, and %s gets them one at a time; "+
				"use a pointwise reward here, or a trainer's hook that sends whole groups to /v1/score", r.Name, c.URL.Path)
		}
	}
	options, known := c.URL.Query(), append([]string{"on_missing", "on_failed_gate", "run"}, more...)
	for _, name := range slices.Sorted(maps.Keys(options)) {
		text := options.Get(name)
		x, err := strconv.ParseFloat(text, 64)
		switch {
		case !slices.Contains(known, name):
			return t, malformedf("unknown option %.60q in the URL; %s", name, settings.Suggest(name, known))
		case name != "on_missing" && name != "on_failed_gate", name == "on_missing" && text == "error":
		case err != nil || math.IsNaN(x) || math.IsInf(x, 0):
			return t, malformedf("%s: want a number, not %.60q", name, text)
		case name == "on_missing":
			t.onMissing = &x
		default:
			t.onFailedGate = x
		}
	}
	s.warnOfObjectives()
	return t, c.name(options.Get("run"))
}

// warnOfObjectives names the recipe's keys that only a trainer's loss could apply.
func (s *Server) warnOfObjectives() {
	const ignored = " has no effect on a trainer that takes one number for a rollout; docs/objectives.md says which trainers apply it."
	o := s.Engine.Objectives()
	if o.Clip != "" {
		s.warn("advantage.clip" + ignored)
	}
	if o.PassReward != "" {
		s.warn("advantage.pass_reward" + ignored)
	}
	if o.SpanReward != "" {
		s.warn("advantage.span_reward" + ignored)
	}
}

// A number is one rollout's reward, as /v1/reward gives it.
type number struct {
	reward  float64
	missing bool // the reward is on_missing
	scores  map[string]assay.Score
}

// numbers scores records of one response each.
func (s *Server) numbers(c *call, t terms, records ...any) ([]number, error) {
	results, lines, err := s.evaluate(c, records, s.Engine.Score, s.warn)
	// A judge's outage leaves scores missing too, and these trainers cannot wait it out.
	if _, refused := errors.AsType[*refusal](err); err != nil && !refused && t.onMissing != nil && c.Context().Err() == nil {
		s.warn("Scoring has stopped, so rollouts get on_missing: " + prose.Shorten(err.Error(), 120))
		s.metrics.substitutes.Add(float64(len(records)))
		return slices.Repeat([]number{{reward: *t.onMissing, missing: true}}, len(records)), nil
	}
	if err != nil {
		return nil, err
	}
	if results == nil {
		results = make([]assay.Result, len(lines))
		for i, line := range lines {
			if err := json.Unmarshal(line, &results[i]); err != nil {
				return nil, err
			}
		}
	}
	all := make([]number, len(results))
	for i, result := range results {
		if result.Error != "" {
			return nil, malformedf("%s", result.Error)
		}
		o := result.Rollouts[0]
		all[i].scores = o.Scores
		switch lack := s.lack(o); {
		case o.FailedGate != "":
			all[i].reward = t.onFailedGate
		case lack != "" && t.onMissing == nil:
			return nil, refusef(http.StatusUnprocessableEntity, "%s. This trainer cannot be told that a score is missing; "+
				"to give such rollouts a fixed reward, set on_missing, as in %s?on_missing=0", lack, c.URL.Path)
		case lack != "":
			all[i].reward, all[i].missing = *t.onMissing, true
			s.metrics.substitutes.Inc()
		default:
			if all[i].reward = *o.Reward; *o.Reward < t.onFailedGate && s.hasGate {
				s.warn("A rollout that passed every gate got less than on_failed_gate, so failing a gate pays better. Lower on_failed_gate.")
			}
		}
	}
	return all, nil
}

// lack says why an outcome has no reward of its own, or returns "".
func (s *Server) lack(o assay.Outcome) string {
	for _, r := range s.rewards {
		if problem := o.Scores[r.Name].Error; problem != "" {
			return r.Name + " is missing: " + problem
		}
	}
	if o.Reward == nil {
		return "no reward applies to the rollout, or `truncated: mask` leaves it out"
	}
	return ""
}

// object returns the reply of /v1/reward, which names every reward of the recipe.
func (s *Server) object(n number) []byte {
	scores := make(map[string]any, len(s.rewards))
	for _, r := range s.rewards {
		if scores[r.Name] = nil; n.scores[r.Name].Value != nil {
			scores[r.Name] = *n.scores[r.Name].Value
		}
	}
	return jsonx.Append(nil, map[string]any{"reward": n.reward, "missing": n.missing, "scores": scores})
}

func (s *Server) reward(c *call) ([]byte, error) {
	t, err := s.readTerms(c)
	if err == nil {
		err = c.readEnvelope("group")
	}
	if err != nil {
		return nil, err
	}
	group, _ := c.fields["group"].(map[string]any)
	if responses, _ := group["responses"].([]any); len(responses) != 1 {
		return nil, malformedf(`group: want one with one response, as in {"group": {"responses": ["…"]}}`)
	}
	all, err := s.numbers(c, t, group)
	if err != nil {
		return nil, err
	}
	return s.object(all[0]), nil
}

func (s *Server) slime(c *call) ([]byte, error) {
	t, err := s.readTerms(c, "reply")
	if err != nil {
		return nil, err
	}
	form := c.URL.Query().Get("reply")
	if form != "" && form != "number" && form != "object" {
		return nil, malformedf("reply: want number or object")
	}
	response, ok := c.fields["response"].(string)
	if !ok {
		return nil, malformedf(`response: want text, as slime sends it in {"prompt": …, "response": …, "label": …}`)
	}
	all, err := s.numbers(c, t, loneRollout(c.fields["prompt"], response, c.fields["label"]))
	if err != nil {
		return nil, err
	}
	if form == "object" {
		return s.object(all[0]), nil
	}
	return jsonx.AppendFloat(nil, all[0].reward), nil
}

// loneRollout returns the record for text that a trainer decoded with its special tokens.
func loneRollout(prompt any, response string, label any) any {
	if text, ok := prompt.(string); ok {
		prompt = conversation(text)
	}
	return map[string]any{"prompt": prompt, "reference": label, "responses": []any{withoutSpecialTokens(response)}}
}

func (s *Server) openRLHF(c *call) ([]byte, error) {
	t, err := s.readTerms(c)
	if err != nil {
		return nil, err
	}
	records, err := readQueries(c.fields)
	if err != nil {
		return nil, err
	}
	all, err := s.numbers(c, t, records...)
	if err != nil {
		return nil, err
	}
	// OpenRLHF takes what it gets as one sample's value, and sends its other servers empty lists.
	column := func(value func(number) float64) any {
		values := make([]any, len(all))
		for i, n := range all {
			values[i] = value(n)
		}
		if len(values) == 1 {
			return values[0]
		}
		return values
	}
	logs := map[string]any{}
	for _, r := range s.rewards {
		logs[r.Name] = column(func(n number) float64 {
			if value := n.scores[r.Name].Value; value != nil {
				return *value
			}
			return 0
		})
	}
	rewards := column(func(n number) float64 { return n.reward })
	return jsonx.Append(nil, map[string]any{"rewards": rewards, "scores": rewards, "extra_logs": logs}), nil
}

func readQueries(fields map[string]any) ([]any, error) {
	queries, ok := fields["query"].([]any)
	prompts, _ := fields["prompts"].([]any)
	labels, _ := fields["labels"].([]any)
	if !ok || len(prompts) != len(queries) || len(labels) != len(queries) && len(labels) != 0 {
		return nil, malformedf(`want the lists "query", "prompts" and "labels" of one length, as OpenRLHF sends them`)
	}
	records := make([]any, len(queries))
	for i := range queries {
		query, isText := queries[i].(string)
		prompt, promptIsText := prompts[i].(string)
		if !isText || !promptIsText {
			return nil, malformedf("query[%d] and prompts[%[1]d]: want text", i)
		}
		response, found := afterPrompt(query, prompt)
		if !found {
			return nil, malformedf("query[%d] does not start with its prompt or the end of it, so the response cannot be told from the prompt", i)
		}
		var label any
		if len(labels) > 0 {
			label = labels[i]
		}
		records[i] = loneRollout(prompt, response, label)
	}
	return records, nil
}
