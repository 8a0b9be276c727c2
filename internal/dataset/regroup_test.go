package dataset

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/assay/assay"
)

func TestRolloutRows(t *testing.T) {
	run(t, []testCase{
		{name: "by step and id",
			input: `{"id":7,"step":1,"response":"a","tokens":2}
			{"id":"b","step":1,"response":null}
			oops
			{"id":7,"step":2,"response":"c"}
			{"id":"7","step":1.0,"response":{"text":"d","finish_reason":"length"},"rewards":{"rm":1}}`,
			want: "7@1[a/2|d/length/map[rm:1]]; b@1[∅]; 3!invalid JSON; 7@2[c]"},
		{name: "a group column beats id", input: "id,prompt_id,response\n1,p,a\n2,p,b", want: "p[a|b]", note: `the id from "prompt_id"`},
		{name: "ids that join nothing", input: "id,prompt,response\n1,p,a\n2,p,b", want: "1 p[a]; 2 p[b]", note: "no two rows share an id"},
		{name: "id turned off", opts: mapped("id="), input: "id,prompt,response\n1,p,a\n2,p,b", want: "1 p[a|b]"},
		{name: "contradictions", input: "id,prompt,answer,response\n1,p,4,a\n1,q,4,b\n1,p,5,c\n1,,,d\n,p,4,e",
			want: "1 p=4[a|∅|∅|d]; 3!differs from its group; 4!differs from its group; 6!no group id"},
		{name: "a bad row keeps its place", input: "id,response,tokens\n1,a,x\n1,b,1\n1,c,-1\n1,d,2", want: "2!invalid field; 1[∅|b/1|∅|d/2]; 4!invalid field"},
		{name: "so does a row without a response",
			input: `{"qid":1}
			{"qid":2,"response":"a"}
			{"qid":1,"response":"b"}
			{"qid":2}
			{"qid":3}`,
			want: "1!no responses; 1[∅|b]; 2[a|∅]; 4!no responses; 5!no responses"},
		{name: "grouped by prompt too", input: "prompt,response,tokens\np,a,n/a\np,b,1", want: "2!invalid field; 1 p[∅|b/1]"},
		{name: "a sum of ids is no id", input: "name,id,response\nx,1,a\nTotal,1,", want: "1[a]; 3!no responses"},
		{name: "a conversation is one response",
			input: `{"messages":[{"role":"user","content":"p"}],"completion":[{"role":"assistant","content":"a"},{"role":"tool","content":"b"}]}
			{"messages":[{"role":"user","content":"p"}],"completion":["c","d"]}`,
			want: "1 p[<a><b>]; 2 p[c|d]"},
		{name: "nothing to group by", input: "answer,response\n1,a\n1,b", want: "1=1[a]; 2=1[b]", note: "--group-size"},
		{name: "too many", opts: Options{MaxResponses: 1}, input: "id,response\n1,a\n2,b\n1,c", want: "2!too many responses; 2[b]"},
		{name: "a fixed size", opts: Options{GroupSize: 2}, input: "prompt,response\nbad\np,a\np,b\np,c\np,d\nq,e\nq,f",
			want: "2!wrong number of cells; 1 p[∅|a]; 2 p[b|c]; 3 p[d|∅]; 7!differs from its group; 4 q[f]", note: "last group has 1 of 2"},
		{name: "verl's legacy dump",
			input: `{"input":"p","output":"a","gts":"1","score":1,"step":3}
			{"input":"p","output":"b","gts":"2","score":0,"step":3}
			{"input":"p","output":"c","gts":"1","score":0,"step":3}`,
			want: "1@3 p=1[a|c]; 2@3 p=2[b]", note: "by step, prompt and reference"},
		{name: "verl's V1 dump",
			input: `{"input":"p","output":"a","gts":"1","score":1,"step":3,"uid":"u_x_0_0"}
			{"input":"p","output":"b","gts":"1","score":0,"step":3,"uid":"u_x_1_0"}`,
			want: "u_x@3 p=1[a|b]", note: "verl"},
		{name: "another uid stays whole", input: "uid,output\nu_0_0,a\nu_1_0,b", want: "u_0_0[a]; u_1_0[b]"},
	})
}

func parquetOf[T any](t *testing.T, rows []T) *bytes.Buffer {
	t.Helper()
	var b bytes.Buffer
	if err := parquet.Write(&b, rows); err != nil {
		t.Fatal(err)
	}
	return &b
}

type trlRow struct {
	Step       int64   `parquet:"step"`
	Prompt     string  `parquet:"prompt"`
	Completion string  `parquet:"completion"`
	Accuracy   float32 `parquet:"accuracy"`
	Advantage  float64 `parquet:"advantage"`
}

func TestTRLGroupsAreRuns(t *testing.T) {
	for prompts, want := range map[string][]int{
		"AABBAA":        {2, 2, 2},
		"AAAABB":        {2, 2, 2},
		"AAAABBBBCC":    {2, 2, 2, 2, 2},
		"AAAA":          {4},
		"AAABBBBBBCCCD": {3, 3, 3, 3, 1}, // cut short
	} {
		var rows []trlRow
		for _, p := range prompts {
			rows = append(rows, trlRow{Prompt: string(p)})
		}
		got := read(parquetOf(t, rows), Options{})
		var sizes []int
		for _, g := range got.groups {
			sizes = append(sizes, len(g.Rollouts))
		}
		if !slices.Equal(sizes, want) || !strings.Contains(fmt.Sprint(got.notes), fmt.Sprint("groups of ", want[0])) {
			t.Errorf("%s: got sizes %v, notes %q, %v; want %v", prompts, sizes, got.notes, got.err, want)
		}
	}
}

func TestColumnsSurviveTheSpill(t *testing.T) {
	rows := []trlRow{{Prompt: "p", Accuracy: 0.1}, {Prompt: "p", Accuracy: float32(math.NaN())}, {Prompt: "p", Accuracy: float32(math.Inf(1))}}
	g := read(parquetOf(t, rows), Options{}).groups[0]
	for i, want := range []json.Number{"0.1", "NaN", "Infinity"} {
		if got, _ := g.Rollouts[i].Field("accuracy"); got != want {
			t.Errorf("rollout %d has %#v, want %v", i, got, want)
		}
	}
	if got := g.Fields["accuracy"]; got != json.Number("0.1") {
		t.Errorf("the group has %#v, want its first row's", got)
	}
}

func TestRolelessColumnStaysAField(t *testing.T) {
	g := read(strings.NewReader("step,response,hard\nwarm-up,a,TRUE"), mapped("step=")).groups[0]
	if g.Step != nil || g.Fields["step"] != "warm-up" || g.Fields["hard"] != true {
		t.Errorf("got step %v and fields %v", g.Step, g.Fields)
	}
}

func TestShuffledRowsOnDisk(t *testing.T) {
	const groups, size = 5000, 4
	var b bytes.Buffer
	want := map[string][]string{}
	var order []string
	for _, n := range rand.New(rand.NewPCG(1, 2)).Perm(groups * size) {
		key, text := strconv.Itoa(n/size), fmt.Sprintf("%300d", n)
		if want[key] == nil {
			order = append(order, key)
		}
		want[key] = append(want[key], text)
		fmt.Fprintf(&b, "{\"id\":%s,\"response\":%q}\n", key, text)
	}
	path := filepath.Join(t.TempDir(), "rollouts")
	if err := os.WriteFile(path, b.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	r, err := Open(path, Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	progress := []float64{r.Progress()}
	for g, err := range r.Groups() {
		if err != nil || g.ID != order[0] || !slices.EqualFunc(g.Rollouts, want[g.ID], func(r assay.Rollout, text string) bool { return r.Text == text }) {
			t.Fatalf("got %v, %v; want group %s", g, err, order[0])
		}
		order, progress = order[1:], append(progress, r.Progress())
	}
	if len(order) > 0 || !slices.IsSorted(progress) || progress[0] != 0 || r.Progress() != 1 {
		t.Errorf("%d groups left; progress went from %v to %v", len(order), progress[0], r.Progress())
	}
}

func TestStoppingEarly(t *testing.T) {
	for _, opts := range []Options{{}, {GroupSize: 2}} {
		r, err := NewReader(strings.NewReader("id,response,tokens\n1,a,1\n1,b,x\n2,c,1"), "input", opts)
		if err != nil {
			t.Fatal(err)
		}
		for range r.Groups() {
			break // a further yield would panic
		}
		r.Close()
	}
}
