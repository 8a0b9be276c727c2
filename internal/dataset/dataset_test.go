package dataset

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/assay/assay"
)

// describe prints a group as id@step prompt=reference[rollouts].
func describe(g *assay.Group) string {
	s := g.ID
	if g.Step != nil {
		s += fmt.Sprint("@", *g.Step)
	}
	if len(g.Prompt) > 0 {
		s += " " + g.Prompt[0].Content
	}
	if g.Reference != nil {
		s += fmt.Sprint("=", g.Reference)
	}
	var rollouts []string
	for _, r := range g.Rollouts {
		text := r.Text
		for _, m := range r.Messages {
			text += "<" + m.Content + ">"
		}
		if r.NoText {
			text = "∅"
		}
		if r.Tokens != nil {
			text += fmt.Sprint("/", *r.Tokens)
		}
		if r.FinishReason != "" {
			text += "/" + r.FinishReason
		}
		if len(r.Rewards) > 0 {
			text += fmt.Sprint("/", r.Rewards)
		}
		rollouts = append(rollouts, text)
	}
	return s + "[" + strings.Join(rollouts, "|") + "]"
}

// A reading is all that came of one input.
type reading struct {
	groups []*assay.Group
	items  []string // groups, and rejected rows as line!cause
	notes  []string
	err    error
}

func read(input io.Reader, opts Options) (got reading) {
	r, err := NewReader(input, "input", opts)
	if err != nil {
		return reading{err: err}
	}
	defer r.Close()
	for g, err := range r.Groups() {
		if rejected, ok := errors.AsType[*assay.RowError](err); ok {
			got.items = append(got.items, fmt.Sprint(rejected.Line, "!", rejected.Cause))
		} else if got.err = err; err == nil {
			got.groups, got.items = append(got.groups, g), append(got.items, describe(g))
		}
	}
	got.notes = r.Notes()
	return got
}

type testCase struct {
	name, input string
	opts        Options
	want        string
	note        string // part of one
}

func run(t *testing.T, cases []testCase) {
	t.Helper()
	for _, tt := range cases {
		t.Run(tt.name, func(t *testing.T) {
			got := read(strings.NewReader(strings.ReplaceAll(tt.input, "\n\t\t\t", "\n")), tt.opts)
			if items := strings.Join(got.items, "; "); items != tt.want || got.err != nil {
				t.Errorf("\n got %s, %v\nwant %s", items, got.err, tt.want)
			}
			if !strings.Contains(strings.Join(got.notes, "\n"), tt.note) {
				t.Errorf("notes %q lack %q", got.notes, tt.note)
			}
		})
	}
}

func mapped(pairs ...string) Options {
	opts := Options{Map: map[string]string{}}
	for _, pair := range pairs {
		role, name, _ := strings.Cut(pair, "=")
		opts.Map[role] = name
	}
	return opts
}

func TestGroupRows(t *testing.T) {
	run(t, []testCase{
		{name: "the contract's names win", opts: Options{NeedReference: true},
			input: `{"id":"q","uid":"u","qid":1,"prompt":"p","query":"x","reference":4,"answer":5,"label":6,"responses":["a"],"output":"b"}`,
			want:  "q p=4[a]"},
		{name: "usual names, differing by row",
			input: `{"Question":"p","Ground Truth":4,"COMPLETIONS":["a","b"]}

			{"problem":"q","groundTruth":"5","outputs":["c"]}`,
			want: "1 p=4[a|b]; 2 q=5[c]", note: `the reference from "Ground Truth"`},
		{name: "verl's rows",
			input: `{"prompt":[{"role":"user","content":"p"}],"reward_model":{"ground_truth":"025"},"extra_info":{"index":7},"responses":["a"]}
			{"prompt":[{"role":"user","content":"q"}],"reward_model":{},"extra_info":{},"responses":["b"]}`,
			want: "7 p=025[a]; 2 q[b]"},
		{name: "two references, neither needed", input: `{"answer":1,"solution":2,"responses":["a"]}`, want: "1[a]"},
		{name: "NaN is absent", input: `{"id":NaN,"answer":NaN,"responses":["a"]}`, want: "1[a]"},
		{name: "mapped", opts: mapped("prompt=meta.q", "reference=", "responses=Answer", "rewards=rm"),
			input: `{"meta":{"q":"p"},"prompt":"x","reference":1,"answer":["a","b"],"rm":[1,null]}`,
			want:  "1 p[a/map[rm:1]|b]"},
		{name: "parallel lists",
			input: `{"responses":["a",{"text":"b","tokens":9,"rewards":{"x":5}}],"tokens":[1,2],"finish_reason":["stop","length"],"rewards":{"rm":[0.5,NaN]}}
			{"responses":["a","b"],"tokens":[1]}
			{"responses":["a","b"],"tokens":30}`,
			want: "1[a/1/stop/map[rm:0.5]|b/9/length/map[x:5]]; 2!invalid field; 2[a|b]", note: "did not read tokens"},
		{name: "a reward that failed", input: `{"responses":["a","b"],"rewards":{"x":"timeout","y":[1,"timeout"],"z":NaN}}`, want: "1[a/map[y:1]|b]"},
		{name: "NaN is no text", input: `{"responses":["1",NaN],"tokens":[1,2]}`, want: "1[1/1|∅/2]"},
		{name: "wide", input: "question,response_10,Response_,response_2,tokens_2,tokens_10\np,a,x,,1,2", opts: mapped("responses=response_*"), want: "1 p[/1|a/2]"},
		{name: "wide, by its names", input: "question,Response 1,Response 2\np,[1],b", want: "1 p[[1]|b]"},
		{name: "a list as text", input: `{"responses":"[\"a\", \"b\"]"}`, want: "1[a|b]"},
		{name: "stray rows",
			input: `{"note":"first"}
			{"responses":["a"]}
			{"responses":"b"}
			{"responses":[]}
			{"responses":null}
			{"responses":["c"]}`,
			want: "1!no responses; 1[a]; 3!invalid field; 4!invalid field; 5!no responses; 2[c]"},
		{name: "stray text first", input: "{\"responses\":\"b\"}\n{\"responses\":[\"a\"]}", want: "1!invalid field; 1[a]"},
		{name: "stored by columns", input: `{"prompt":["p","q"],"response":["a","b"]}`, want: "1!invalid field"},
		{name: "too many", opts: Options{MaxResponses: 1}, input: `{"responses":["a","b"]} {"responses":["c"]}`, want: "1!too many responses; 1[c]"},
	})
}

func TestCells(t *testing.T) {
	run(t, []testCase{
		{name: "text stays as written", input: "id,prompt,answer,response,tokens\n007,True,025, 1.50 ,\n007,True,025,,3\n2,{},\"[1, 2]\",\"[1, 2]\",\n3,p,,\"['a']\",",
			want: "007 True=025[ 1.50 |/3]; 2 {}=[1, 2][[1, 2]]; 3 p[['a']]"},
		{name: "lists", input: `prompt,responses
			"[{'role': 'user', 'content': 'p'}]","['a', ""it's""]"
			q,"[""a"", 2]"
			r,"['a', 'b"`,
			want: "1 p[a|it's]; 2 q[a|2]; 4!invalid field"},
		{name: "a mapped column may hold lists", opts: mapped("responses=gen"), input: "gen\n\"['a', 'b']\"\n\"[1, 2]\"", want: "1[a|b]; 2[[1, 2]]"},
		{name: "one response under a plural name", opts: mapped("response=outputs"), input: "outputs\n[x", want: "1[[x]"},
		{name: "decimal commas", input: "id;response;rewards.rm\n1;1,5;1,125\n1;b;", want: "1[1,5/map[rm:1.125]|b]"},
		{name: "a comma that may group thousands", input: "id\tresponse\trewards\n1\ta\t0,5\n1\tb\t1,125", want: "1[a/map[rewards:0.5]|b]"},
		{name: "totals", input: "Run 7\nid,response,score\n1,a,1\nTotal,,1", want: "1[a]; 4!no responses", note: "line 2 as the header"},
		{name: "totals of the reference", input: "id,answer,responses\nq,4,['a']\nTotal,4,", want: "q=4[a]; 3!no responses"},
		{name: "totals of a wide table", input: "name,response_1,response_2,n\nq,a,b,1\nTotal,,,1", want: "1[a|b]; 3!no responses"},
		{name: "totals of the responses", input: "prompt,response_1,response_2\np,1,2\nTotal,1,2", want: "1 p[1|2]; 3!no responses"},
		{name: "total as an answer", input: "id,answer,response\n1,4,Total\n2,total,4", want: "1=4[Total]; 2=total[4]"},
		{name: "ShareGPT", input: "response\n\"[{'from': 'gpt', 'value': 'a'}]\"", want: "1[<a>]"},
	})
}

func TestUsageErrors(t *testing.T) {
	for _, tt := range []testCase{
		{input: `{"answer":1,"solution":2,"responses":["a"]}`, opts: Options{NeedReference: true}, want: `"answer" or "solution"; say which, as in --map reference=answer`},
		{input: `{"output":"a","Model Output":"b"}`, want: `--map 'responses=Model Output'`},
		{input: `{"group_id":1,"prompt_id":2,"id":3,"response":"a"}`, want: `"group_id" or "prompt_id"`},
		{input: "answer,answer,response\n1,2,a", opts: Options{NeedReference: true}, want: `"answer#1" or "answer#2"`},
		{input: "question,x\n1,2", want: `found "question" and "x"`},
		{input: strings.Repeat("{\"x\":1}\n", 2*maxHeld), want: `no column holds responses`},
		{input: `{"responses":["a"]}`, opts: mapped("reference=gold.x"), want: "--map reference=gold.x: no row has"},
		{opts: mapped("answer=x"), want: `"answer" is not a role`},
		{opts: mapped("response=x", "responses=y"), want: "twice"},
		{opts: mapped("responses="), want: "needs a column"},
		{opts: Options{GroupSize: -1}, want: "negative"},
	} {
		got := read(strings.NewReader(tt.input), tt.opts)
		if _, ok := errors.AsType[*UsageError](got.err); !ok || !strings.Contains(got.err.Error(), tt.want) || got.items != nil {
			t.Errorf("%.60s: got %v after %d items, want only a UsageError with %s", tt.input, got.err, len(got.items), tt.want)
		}
	}
}

func TestMappedColumnMayComeLate(t *testing.T) {
	input := strings.Repeat("{\"responses\":[\"a\"]}\n", 2*maxHeld) + `{"responses":["a"],"x":1}`
	if got := read(strings.NewReader(input), mapped("reference=x")); got.err != nil || len(got.groups) != 2*maxHeld+1 {
		t.Errorf("got %d groups, %v", len(got.groups), got.err)
	}
}

func TestNoRows(t *testing.T) {
	for _, input := range []string{"[]", "prompt,response\n"} {
		if got := read(strings.NewReader(input), Options{}); got.err == nil || got.err.Error() != "input: the file has no rows" {
			t.Errorf("%q: got %v", input, got.err)
		}
	}
}

func TestPipeIsNotReadAhead(t *testing.T) {
	lines := []string{"{\"responses\":[\"a\"]}\n", "{\"id\":1\n", "oops\n", "{\"responses\":[\"b\"]}\n"}
	pipe := &lineFeeder{lines: lines}
	r, err := NewReader(pipe, "input", Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	yielded := 0
	for range r.Groups() {
		if yielded++; pipe.reads != yielded {
			t.Errorf("row %d came after %d reads", yielded, pipe.reads)
		}
	}
	if yielded != len(lines) || r.Progress() != -1 {
		t.Errorf("got %d rows and progress %v", yielded, r.Progress())
	}
}

// A lineFeeder gives out a line for each read.
type lineFeeder struct {
	lines []string
	reads int
}

func (f *lineFeeder) Read(p []byte) (int, error) {
	if f.reads++; f.reads > len(f.lines) {
		return 0, io.EOF
	}
	return copy(p, f.lines[f.reads-1]), nil
}

func fuzz(f *testing.F, seeds ...string) {
	f.Helper()
	for _, seed := range seeds {
		f.Add(seed, uint8(0))
	}
	f.Fuzz(func(t *testing.T, input string, groupSize uint8) {
		opts := Options{GroupSize: int(groupSize % 4), MaxRowBytes: 300, MaxResponses: 4, MaxDepth: 8}
		got := read(strings.NewReader(input), opts)
		for _, g := range got.groups {
			if g.ID == "" || len(g.Rollouts) == 0 || len(g.Rollouts) > opts.MaxResponses {
				t.Errorf("got the group %s", describe(g))
			}
		}
		if got.err == nil && got.items == nil {
			t.Error("got neither rows nor an error")
		}
	})
}

func FuzzJSON(f *testing.F) {
	fuzz(f,
		"{\"id\":1,\"prompt\":\"p\",\"responses\":[\"a\",{\"text\":\"b\"}],\"rewards\":{\"rm\":[1,NaN]}}\n{\"responses\":[\"\\\"\n",
		"[\n  {\n    \"uid\": \"u_0_1\", \"input\": \"p\", \"output\": \"a\", \"gts\": 1, \"score\": 0, \"step\": 1\n  },\n  null\n]",
		`{"groups":[{"response_1":"a","tokens_1":1,"extra_info":{"index":1}}],"x":1}`,
		`{"data":[{"completion":[{"role":"assistant","content":"a"}]}]}`)
}

func FuzzCSV(f *testing.F) {
	fuzz(f,
		"Title\n\n,id,question,answer,response,rewards.rm\n0,1,\"p,\n\"\"q\"\"\",025,a,0.5\r\n1,1,\"open\n",
		"sep=;\nstep;prompt;completion;advantage\n1;p;a;0,5\n1;p;b;-0,5\n",
		"prompt\tresponses\ttokens\n[{'role': 'user', 'content': None}]\t['a' \"b\\n\"]\t[1, 2]\n",
		"\xff\xfet\x00e\x00x\x00t\x00\r\x00a\x00")
}
