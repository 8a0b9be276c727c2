package dataset

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// A role is a part that a column plays in a group.
type role int

const (
	responses role = iota
	id
	step
	prompt
	reference
	images
	tokens
	finishReason
	rewards
	numRoles
)

// roleNames are the keys of the contract and of --map.
var roleNames = [numRoles]string{"responses", "id", "step", "prompt", "reference", "images", "tokens", "finish_reason", "rewards"}

func (r role) String() string { return roleNames[r] }

// perResponse reports whether a group has a value of this role for each response.
func (r role) perResponse() bool { return r == responses || r >= tokens }

// A nameSet holds folded column names.
type nameSet []string

func names(list string) (set nameSet) {
	for name := range strings.FieldsSeq(list) {
		set = append(set, fold(name))
	}
	return set
}

func (s nameSet) has(column string) bool { return slices.Contains(s, fold(column)) }

// fold makes "Ground Truth", "groundTruth" and "ground_truth#2" all the same.
func fold(name string) string {
	if i := strings.LastIndexByte(name, '#'); i > 0 {
		name = name[:i]
	}
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

const (
	groupIDNames  = "group_id prompt_id question_id problem_id query_id task_id qid"
	responseNames = `response completion output generation prediction rollout
		model_response model_output model_answer generated_text`
	responseListNames = `completions outputs generations predictions rollouts samples
		model_responses model_outputs generated_responses`
)

// usualNames lists, for each role, tiers of the names it has besides its own.
// The first tier that a row has a name from is the one that counts.
var usualNames = [numRoles][]nameSet{
	responses: {names(responseNames + " " + responseListNames), names("text")},
	id:        {names(groupIDNames + " uid"), names("extra_info.index")},
	step:      {names("global_step")},
	prompt:    {names("question problem query input instruction prompts"), names("messages")},
	reference: {names(`answer answers ground_truth gt gts gold gold_answer golden_answers solution label target
		reference_answer correct_answer expected_answer final_answer reward_model.ground_truth`)},
	images:       {names("image")},
	tokens:       {names("num_tokens completion_tokens output_tokens response_tokens token_count")},
	finishReason: {names("finish_reasons")},
}

var (
	// Where a row is one rollout, its "id" is often the rollout's own, and
	// these names come before it.
	groupIDs = names(groupIDNames)
	// singular names never hold several responses written as text.
	singular = names(responseNames + " text messages")
	// nestedNames are the usual names that lie inside another column.
	nestedNames = []string{"extra_info.index", "reward_model.ground_truth"}
)

// numbered splits a column of a wide table, such as response_2.
var numbered = regexp.MustCompile(`^(.*?[^\d#])(\d{1,9})$`)

// isUsual reports whether a column's name suggests any role.
func isUsual(column string) bool {
	if m := numbered.FindStringSubmatch(column); m != nil {
		return singular.has(m[1])
	}
	for r := range numRoles {
		if fold(column) == fold(r.String()) || slices.ContainsFunc(usualNames[r], func(s nameSet) bool { return s.has(column) }) {
			return true
		}
	}
	return false
}
