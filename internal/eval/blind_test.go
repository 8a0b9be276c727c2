package eval

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestWhatARecipeSees(t *testing.T) {
	set := load(t, object{
		"id": "SECRET", "prompt": "q", "subset": "Math", "num_correct": 1, "models": []string{"SECRET"}, "response_model": "gpt",
		"chosen": []string{"a"}, "rejected": []string{"b", "c"}, "ground_truth": "KEY", "level": 3, "rm": []int{7, 8, 9},
		"top-k": 5, "baseline": 0.5, "answer_sheet": "Sums",
	})
	for _, c := range []struct {
		reward string
		opts   Options
		// want are the columns of the row besides the prompt.
		want     string
		assisted bool
	}{
		{reward: "{type: length, max: 9}"},
		{reward: "{type: format}"},
		{reward: "{type: math}", assisted: true},
		{reward: "{type: math}", opts: Options{HideReference: true}},
		{reward: "{type: math, reference_field: ground_truth}", want: "ground_truth", assisted: true},
		{reward: "{type: math, reference_field: ground_truth}", opts: Options{HideReference: true}},
		{reward: "{type: math, reference_field: chosen}"},
		{reward: `{type: length, max: 9, when: 'level > 2 && response_model != "id"'}`, want: "level response_model"},
		{reward: `{type: length, max: 9, when: 'len(responses) == num_correct'}`},
		{reward: "{type: length, max: 9}", opts: Options{Show: []string{"level", "models"}}, want: "level"},
		{reward: "{type: http, url: 'http://mock', body: {a: $level, b: $id, c: $response}}", want: "level"},
		{reward: `{type: HTTP, url: 'http://mock', body: {a: ["$top-k?"], b: $$level}}`, want: "top-k"},
		{reward: "{type: rubric, stretch: 2}", want: "baseline"},
		{reward: "{type: spreadsheet, input: '{level}.xlsx', gold: '{level}-gold.xlsx'}", want: "answer_sheet level", assisted: true},
	} {
		g, assisted := newJudge(t, "models: {judge: {url: 'http://mock/v1', model: m}}\nrewards: {r: "+c.reward+"}", c.opts).blind.view(set.Cases[0], "alias", []int{2, 0})
		var columns []string
		for name := range without(g.Fields, "prompt") {
			columns = append(columns, name)
		}
		slices.Sort(columns)
		encoded, _ := json.Marshal(g)
		if got := strings.Join(columns, " "); got != c.want || assisted != c.assisted || strings.Contains(string(encoded), "KEY") != assisted || strings.Contains(string(encoded), "SECRET") {
			t.Errorf("%s: saw %s, assisted %v", c.reward, encoded, assisted)
		}
	}
}

func TestARecipeIsReadInAnyLetterCase(t *testing.T) {
	set := load(t, object{"chosen": "2", "rejected": "1", "rm": []int{2, 1}})
	recipe, _ := scripted(t, byNumber)
	if r := measure(t, set, strings.Replace(recipe, "pairwise", "Pairwise", 1)); r.Order == nil {
		t.Errorf("the orders were not read apart: %+v", r)
	}
	if r := measure(t, set, "rewards: {rm: {type: Given}}"); r.Right != 1 {
		t.Errorf("got %+v", r)
	}
	if !newJudge(t, "rewards: {r: {type: http, url: 'http://mock', per: Group, body: {a: [$response]}}}", Options{}).blind.seesPlace {
		t.Error("a server that is sent whole groups would not be asked in both orders")
	}
}

func TestWhatAFunctionSees(t *testing.T) {
	for _, c := range []struct {
		why   string
		row   object
		blind blind
		// want are the row's columns, when the responses are reversed.
		want     string
		assisted bool
	}{
		{why: "plain columns", row: object{"id": "q", "source": "s", "responses": []string{"a", "b"}, "expected": []int{1, 0}}, want: "id:q source:s"},
		{why: "a column that may be the answer", row: object{"info": object{"ok": "a"}, "chosen": "a", "rejected": "b"}, want: "info:map[ok:a]", assisted: true},
		{why: "no references", row: object{"info": object{"ok": "a"}, "answer": "a", "level": 3, "chosen": "a", "rejected": "b"},
			blind: blind{hideReference: true, columns: []string{"level"}}, want: "level:3"},
		{why: "columns of one side", row: object{"chosen": "a", "rejected": "b", "score_chosen": 9, "score_rejected": 1, "chosen-rating": 5, "rejected_by": "x"}},
		{why: "labels in responses", row: object{"completions": []object{{"text": "a", "expected": 1}, {"text": "b", "expected": 0}}}},
		{why: "a list of the group's size", row: object{"nums": []int{1, 2}, "chosen": "a", "rejected": "b"}, want: "nums:[1 2]", assisted: true},
		{why: "declared and given lists", row: object{"info": object{"v": []string{"x", "y"}}, "rm": []int{1, 2}, "chosen": "a", "rejected": "b"},
			blind: blind{perResponse: []string{"info.v"}, givens: []string{"rm"}}, want: "info:map[v:[y x]] rm:[2 1]", assisted: true},
		{why: "a given list that does not fit", row: object{"rm": []int{1, 2, 3}, "chosen": "a", "rejected": "b"}, blind: blind{givens: []string{"rm"}}},
	} {
		c.blind.python, c.blind.reference = true, true
		g, assisted := c.blind.view(load(t, c.row).Cases[0], "alias", []int{1, 0})
		if got := fmt.Sprint(without(g.Fields, "prompt")); got != "map["+c.want+"]" || assisted != c.assisted || has(g.Rollouts[0].Fields, "expected") {
			t.Errorf("%s: saw %s, assisted %v", c.why, got, assisted)
		}
	}
}

func TestListsFollowTheColumnsAndNotTheWinner(t *testing.T) {
	for _, rows := range [][]object{
		{{"response_A": "a", "response_B": "b", "label": "B>A"}, {"response_A": "a", "response_B": "b", "label": "A>B"}},
		{{"response_1": "a", "response_2": "b", "winner": "model_b"}, {"response_1": "a", "response_2": "b", "winner": "model_a"}},
	} {
		for _, row := range rows {
			row["rm"] = []int{0, 1}
		}
		set := load(t, rows...)
		if r := measure(t, set, givenRM); r.Right != 1 || r.Wrong != 1 || r.Misses[0].Line != 2 {
			t.Errorf("%s: got %+v", set.Form, r)
		}
		for _, p := range pick(t, set, SelectOptions{}).Picks {
			if p.Index != 1 || p.Response != "b" {
				t.Errorf("%s: picked %+v", set.Form, p)
			}
		}
	}
}

func TestColumnsForEachSide(t *testing.T) {
	set := load(t, object{"chosen": "a", "rejected": "b", "chosen_rm": 2, "rejected_rm": 1}, object{"chosen": "a", "rejected": "b", "rm_chosen": 1, "rm_rejected": 2})
	if r := measure(t, set, givenRM); r.Right != 1 || r.Wrong != 1 {
		t.Errorf("got %+v", r)
	}
}

func TestFlippingLabelsChangesNoRequest(t *testing.T) {
	requests := func(chosen, rejected string) (bodies []string) {
		recipe, server := scripted(t, byNumber)
		set := load(t, object{"id": "q1", "prompt": "q", "chosen": chosen, "rejected": rejected, "ground_truth": chosen})
		run(t, set, recipe+"    schedule: anchor")
		for _, r := range server.Requests() {
			bodies = append(bodies, string(r.Body))
		}
		slices.Sort(bodies)
		return bodies
	}
	if a, b := requests("1", "2"), requests("2", "1"); len(a) < 2 || !slices.Equal(a, b) {
		t.Errorf("got %q, then %q", a, b)
	}
}

func TestARewardsPerResponseListIsShuffledWithTheResponses(t *testing.T) {
	set := load(t, object{"prompt": "q", "v": []any{"x", "y"}, "responses": []any{"a", "b"}, "expected": []any{true, false}})
	j := newJudge(t, "rewards: {a: {type: http, url: 'http://127.0.0.1:1', per: group, body: {v: $v}, per_response: v}}", Options{})
	if g, _ := j.blind.view(set.Cases[0], "id", []int{1, 0}); fmt.Sprint(g.Fields["v"]) != "[y x]" {
		t.Errorf("got %v", g.Fields)
	}
}
