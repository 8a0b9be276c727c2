package eval

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestWhatARecipeSees(t *testing.T) {
	set := load(t, object{
		"id": "SECRET", "prompt": "q", "subset": "Math", "num_correct": 1, "models": []string{"SECRET"}, "response_model": "gpt",
		"chosen": []string{"a"}, "rejected": []string{"b", "c"}, "ground_truth": "KEY", "level": 3, "rm": []int{7, 8, 9},
	})
	python := func(source string) string {
		if _, err := exec.LookPath("python3"); err != nil {
			return "{type: length, max: 9}"
		}
		return fmt.Sprintf("{type: python, file: %q}", write(t, "f.py", source))
	}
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
		{reward: python("def compute_score(completions, id=None, response_model=None, **rest): pass")},
	} {
		g, assisted := newJudge(t, "rewards: {r: "+c.reward+"}", c.opts).blind.view(set.Cases[0], "alias", []int{2, 0})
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

	g, _ := newJudge(t, givenRM, Options{}).blind.view(set.Cases[0], "alias", []int{2, 0})
	if got := fmt.Sprint(g.Fields["rm"], g.Rollouts[0].Fields, g.Rollouts[1].Fields); got != "<nil> map[rm:9] map[rm:7]" {
		t.Errorf("a given column did not follow its responses: %s", got)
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
