package eval

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/reward"
)

func TestLoad(t *testing.T) {
	for _, c := range []struct {
		name, text string
		opts       LoadOptions
		// want is the form, then each case's prompt, responses and labels, then the rejections.
		want string
	}{
		{name: "pairs", text: `{"prompt":"q","chosen":"a","rejected":["b","c"]}`, want: "pairs q[a b c][1 0 0]"},
		{name: "a spreadsheet", text: "\ufeffQuestion,Chosen,Rejected\r\n\r\nq,True,\"[1, 2]\"\r\nr,1.50,\r\n", want: "pairs q[True [1, 2]][1 0] r[1.50 ][1 0]"},
		{name: "whole conversations", want: "pairs q[a b][1 0]",
			text: `{"chosen":[{"role":"user","content":"q"},{"role":"assistant","content":"a"}],"rejected":[{"role":"user","content":"q"},{"role":"assistant","content":"b"}]}`},
		{name: "a prompt in messages", text: `{"messages":[{"role":"user","content":"q"}],"chosen":"a","rejected":"b"}`, want: "pairs q[a b][1 0]"},
		{name: "label_error", text: `{"chosen":"x","rejected":"y","label_error":true}` + "\n" + `{"chosen":"a","rejected":"b","label_error":false}`, want: "pairs [a b][1 0]"},
		{name: "a side is absent", text: `{"chosen":"a","rejected":"b"}` + "\n" + `{"chosen":"a"}`, want: "pairs [a b][1 0] rows:2: rejected: found nothing"},
		{name: "OpenRS's PPE", text: `{"question_id":1,"query_type":"zh","prompt":"q","chosen":"a","rejected":"b"}`, want: "ppe-preference q[a b][1 0]"},
		{name: "three and three are not RM-Bench", text: `{"chosen":["a","b","c"],"rejected":["d","e","f"]}`, want: "pairs"},
		{name: "nor is a row of Ties", text: `{"id":"tied:1","subset":"Ties","num_correct":3,"chosen":["a","b","c"],"rejected":["d","e","f"]}`, want: "rewardbench2"},
		{name: "a tie in JudgeBench", text: `{"response_A":"a","response_B":"b","label":"A=B"}`, want: `rows:1: label: found "A=B", want A>B or B>A`},
		{name: "a pair out of range", text: `{"response_1":"a","response_2":"b","scores":[1,0],"sampled_conflict_pairs":[[0,2]]}`, want: "sampled_conflict_pairs[0]"},
		{name: "labels in responses", text: `{"responses":[{"text":"a","expected":false},{"text":"b"}]}`, want: "expected [a b][0 NaN]"},
		{name: "a rollout a row", text: "id,response,Expected\n1,a,yes\n2,c,1\n1,b,FALSE\n", want: "expected [a b][1 0] [c][1]"},
		{name: "another column", text: `{"responses":["a"],"label":[true]}`, opts: LoadOptions{Labels: "label"}, want: "expected [a][1]"},
		{name: "signs", text: `{"responses":["a","b","c"],"expected":[1,-1,null]}`, want: "[1 0 NaN]"},
		{name: "signs with 0 are grades", text: `{"responses":["a","b","c"],"expected":[1,-1,0]}`, want: "[1 -1 0]"},
		{name: "B wins", text: `{"response_A":"a","response_B":"b","label":"B>A"}`, want: "judgebench [a b][0 1]"},
		{name: "too few labels", text: `{"responses":["a","b"],"expected":[true]}`, want: "rows:1: expected: found 1 labels for 2 responses"},
		{name: "one label for two", text: `{"responses":["a","b"],"expected":true}`, want: "give a list"},
		{name: "no such label", text: `{"responses":["a"],"expected":["maybe"]}`, want: `found "maybe", want true, false`},
		{name: "no labels", text: `{"responses":["a"]}`, want: "--labels"},
		{name: "mapped responses have no labels", text: `{"chosen":"a","rejected":"b","x":["c"]}`, opts: LoadOptions{Reading: dataset.Options{Map: map[string]string{"responses": "x"}}}, want: "cannot be mapped"},
		{name: "a message on each side", text: `{"chosen":{"role":"assistant","content":"a"},"rejected":{"role":"assistant","content":"b"}}`, want: "pairs [a b][1 0]"},
		{name: "no such category", text: `{"chosen":"a","rejected":"b"}`, opts: LoadOptions{By: "topic"}, want: "--by topic"},
	} {
		set, err := Load([]string{write(t, "rows", c.text)}, c.opts)
		got := fmt.Sprint(err)
		if err == nil {
			got = string(set.Form)
			for _, loaded := range set.Cases {
				var texts []string
				for _, r := range loaded.Group.Rollouts {
					texts = append(texts, responseText(&r))
				}
				got += fmt.Sprintf(" %s%v%v", reward.Contents(loaded.Group.Prompt), texts, loaded.Labels)
				if loaded.Group.Reference != nil {
					t.Errorf("%s: took %v for a reference", c.name, loaded.Group.Reference)
				}
			}
			for _, f := range set.Rejected {
				got += " " + filepath.Base(f.First)
			}
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestRMBenchDomainFromFileName(t *testing.T) {
	const row = `{"id":1,"subset":"refusals","chosen":["a","b","c"],"rejected":["d","e","f"]}`
	set, err := Load([]string{write(t, "safety-refuse.json", "["+row+"]"), write(t, "chat.json", "["+row+"]")}, LoadOptions{})
	if err != nil || len(set.Cases) != 2 || set.Cases[0].Category != "safety" || set.Cases[1].Category != "chat" {
		t.Errorf("got %+v, %v", set, err)
	}
}

func TestLargeGroupsAreThinned(t *testing.T) {
	c := &Case{Labels: make([]float64, 100)}
	for i := range 50 {
		c.Labels[2*i] = 1
	}
	seen := map[int]bool{}
	for _, p := range c.Preferences() {
		seen[p.Better], seen[p.Worse] = true, true
	}
	if len(c.Preferences()) != maxPairs || len(seen) != 100 {
		t.Errorf("got %d pairs of %d responses", len(c.Preferences()), len(seen))
	}
}
