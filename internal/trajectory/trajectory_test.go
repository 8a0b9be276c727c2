package trajectory

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/store"
)

func file(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "log.jsonl")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestOneEpisodeInFiveFormats(t *testing.T) {
	want := &Trajectory{ID: "e", Errors: []string{"c2"}, Messages: []assay.Message{
		{Role: "user", Content: "Count the files."},
		{Role: "assistant", Content: "Looking.", Reasoning: "List first.", ToolCalls: []assay.ToolCall{
			{ID: "c1", Name: "sh", Arguments: `{"cmd":"ls"}`}, {ID: "c2", Name: "sh", Arguments: `{"cmd":"cat x"}`},
		}},
		{Role: "tool", ToolCallID: "c1", Content: "a b"},
		{Role: "tool", ToolCallID: "c2", Content: "no x"},
		{Role: "assistant", Content: "Two."},
	}}
	for _, format := range []string{"openai", "anthropic", "otel", "claude", "codex"} {
		clean, err := os.ReadFile("testdata/" + format + ".jsonl")
		if err != nil {
			t.Fatal(err)
		}
		for _, text := range []string{string(clean), "\ufeff" + strings.ReplaceAll(string(clean), "\n", "\r\n\r\n")} {
			set, err := Read([]string{file(t, text)}, Options{})
			if err != nil || len(set.Trajectories) != 1 || len(set.Rejected) > 0 {
				t.Fatalf("%s: %+v, %v", format, set, err)
			}
			got := set.Trajectories[0]
			// Claude Code alone logs no system prompt.
			if format != "claude" && !reflect.DeepEqual(got.Messages[0], assay.Message{Role: "system", Content: "Be brief."}) {
				t.Errorf("%s starts with %+v", format, got.Messages[0])
			}
			got.Messages = slices.DeleteFunc(got.Messages, func(m assay.Message) bool { return m.Role == "system" })
			if !reflect.DeepEqual(got, want) {
				t.Errorf("%s:\n got %+v\nwant %+v", format, got, want)
			}
		}
	}
	if set, err := Read([]string{"testdata"}, Options{}); err != nil || outcomes(set) != "e= e~2= e~3= e~4= e~5=" {
		t.Errorf("the folder gave %+v, %v", set, err)
	}
}

func outcomes(set *Set) string {
	var all []string
	for _, t := range set.Trajectories {
		all = append(all, t.ID+"="+string(t.Outcome))
	}
	return strings.Join(all, " ") + strings.Repeat(" rejected", len(set.Rejected))
}

func TestRead(t *testing.T) {
	const turns = `[{"role": "user", "content": "q"}, {"role": "assistant", "content": "a"}]`
	chat := func(columns string) string { return `{` + columns + `"messages": ` + turns + "}\n" }
	span := func(rest string) string {
		return `{"resourceSpans": [{"scopeSpans": [{"spans": [{"traceId": "t", "attributes": [{"key": "gen_ai.operation.name", "value": {"stringValue": "chat"}}]` + rest + `}]}]}]}`
	}
	two := chat(`"id": "007", "outcome": "pass", `) + chat(`"id": "b", `)
	for name, c := range map[string]struct{ log, side, want string }{
		"in the row":          {chat(`"Outcome": "FAIL", `) + chat(`"success": true, `) + chat(`"score": 0.5, `) + chat(`"reward": NaN, `), "", "log:1=fail log:2=pass log:3=pass log:4="},
		"bad rows":            {chat("") + "{\"messages\": [\"x\"]}\n" + chat(`"outcome": "maybe", `) + "{\"a\": 1}\n{\"messa", "", "log:1= rejected rejected rejected rejected"},
		"short by rounding":   {chat(`"reward": 0.49999999999999994, `) + chat(`"reward": 0.4999, `), "", "log:1=pass log:2=fail"},
		"bare list":           {turns, "", "log="},
		"side table":          {two, "ID,Outcome\r\n007,Fail\r\nb,1\r\n", "007=fail b=pass"},
		"decimal comma":       {two, "id;score\n007;0,25\nb;0,75\n", "007=fail b=pass"},
		"side disagrees":      {two, "id,outcome\nb,pass\nb,fail\n", "007=pass b= rejected"},
		"side wavers":         {two, "id,outcome\nb,pass\nb,fail\nb,pass\n", "007=pass b= rejected rejected"},
		"side repeats":        {two, "id,outcome\nb,fail\nb,FALSE\n", "007=pass b=fail"},
		"side of other words": {two, "id,outcome\nb,ok\n", `error: log.jsonl:2: the outcome is "ok"`},
		"a list of rewards":   {`{"id": "g", "prompt": "q", "responses": ["a", "b"], "rewards": [1, 0]}`, "", "g#0=pass g#1=fail"},
		"side of other ids":   {two, `{"id": "z", "outcome": "pass"}`, `error: such as {"id": "007"`},
		"groups":              {`{"id": "g", "prompt": "q", "responses": ["a", {"text": "b", "outcome": "fail"}], "correct": [true, true]}`, "", "g#0=pass g#1=fail"},
		"results": {
			`{"id": "g", "prompt": "q", "responses": ["a", "b", "c", "d"]}`,
			`{"id": "g", "rollouts": [{"reward": 1}, {"reward": 1, "failed_gate": "f"}, {"reward": null}, {"reward": 0, "scores": {"j": {"error": "down"}}}]}`,
			"g#0=pass g#1=fail g#2= g#3=",
		},
		"no content captured": {span(""), "", "error: opt-in"},
		"deprecated events": {span(`, "events": [{"name": "gen_ai.user.message", "attributes": [{"key": "content", "value": {"stringValue": "q"}}]},` +
			`{"name": "gen_ai.choice", "attributes": [{"key": "message", "value": {"stringValue": "a"}}]}]`), "", "t="},
		"a loop of parents": {`{"type": "assistant", "sessionId": "s", "uuid": "1", "parentUuid": "1", "message": {"content": "a"}}`, "", "s="},
		"nothing":           {`{"a": 1}`, "", "error: log.jsonl:1: not a trajectory"},
	} {
		opts := Options{Threshold: 0.5}
		if c.side != "" {
			opts.Outcomes = file(t, c.side)
		}
		set, err := Read([]string{file(t, c.log)}, opts)
		if want, fails := strings.CutPrefix(c.want, "error: "); fails != (err != nil) || fails && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error %v, want %s", name, err, c.want)
		} else if !fails && outcomes(set) != want {
			t.Errorf("%s: got %s %q, want %s", name, outcomes(set), set.Rejected, want)
		}
	}
}

func TestReadFolder(t *testing.T) {
	const turns = `[{"role": "user", "content": "q"}, {"role": "assistant", "content": "a"}]`
	dir := t.TempDir()
	for name, text := range map[string]string{"v4.1-a.json": turns, "v4.1-b.JSON": turns, "._v4.1-a.json": "\x00\x05"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink(file(t, turns), filepath.Join(dir, "linked.jsonl")); err != nil {
		t.Skip(err)
	}
	set, err := Read([]string{dir, dir + "/./v4.1-a.json"}, Options{Outcomes: file(t, "id,outcome\nv4.1-b,fail\n")})
	if err != nil || outcomes(set) != "linked= v4.1-a= v4.1-b=fail" || len(set.Notes) != 2 {
		t.Errorf("%+v, %v", set, err)
	}
}

func TestSpansThatAreLeftOutAreCounted(t *testing.T) {
	span := func(turns ...string) string {
		for i, text := range turns {
			turns[i] = fmt.Sprintf(`{"role": %q, "content": %q}`, []string{"user", "assistant"}[i%2], text)
		}
		return fmt.Sprintf(`{"resourceSpans": [{"scopeSpans": [{"spans": [{"traceId": "t", "attributes": [{"key": "gen_ai.input.messages", "value": {"stringValue": %q}}]}]}]}]}`+"\n",
			"["+strings.Join(turns, ",")+"]")
	}
	set, err := Read([]string{file(t, span("q", "lost")+span("q", "a")+span("q", "a", "q2", "b"))}, Options{})
	if err != nil || len(set.Notes) != 1 || !strings.HasSuffix(set.Notes[0], "passed over: 1") {
		t.Errorf("%+v, %v", set, err)
	}
}

func TestReadRun(t *testing.T) {
	set, err := ReadRun("1", func(yield func(store.Row, error) bool) {
		_ = yield(store.Row{Line: []byte(`{"line": 1, "error": "bad"}`)}, nil) &&
			yield(store.Row{Input: []byte(`{"prompt": "q", "responses": ["a", "PASSWORD=hunter22"]}`), Line: []byte(`{"rollouts": [{"reward": 1}, {"reward": 0}]}`)}, nil)
	}, Options{Threshold: 1})
	if err != nil || outcomes(set) != "2#0=pass 2#1=fail" {
		t.Fatalf("%+v, %v", set, err)
	}
	if text, _ := set.Trajectories[1].Render(0); text != "[1] user\nq\n\n[2] assistant\nPASSWORD=[redacted]" || !slices.Contains(set.Notes, "secrets redacted: 1") {
		t.Errorf("rendered %q, with the notes %q", text, set.Notes)
	}
}

func TestRedact(t *testing.T) {
	filler := strings.Repeat("aB3", 12)
	// The secret is in braces.
	for _, marked := range []string{
		"key {sk-" + filler + "}.", `"a\n{ghp_` + filler + `}"`, "{AKIA" + strings.Repeat("Q", 16) + "}", "postgres://me:{p@ss}@db/x",
		"Authorization: Basic {dXNlcjpwYXNz}", `\"api_key\": \"{open sesame}\"`, "export DB_PASSWORD={hunter} x", "password: {hunter2hunter}\n",
		"--token {" + filler + "} x", "{-----BEGIN RSA PRIVATE" + " KEY-----\nabc\n-----END RSA PRIVATE KEY-----} x", "{-----BEGIN PRIVATE" + " KEY-----\ncut off}",
		"curl -s -u me:{hunter} x", "mysql --password {hunter} x", "docker run -u 1000:1000 x", "curl -u me:$PASS x", "login --password --force",
		"task-" + filler, "max_tokens=40960000", "token = next_token(text)", "PASSWORD=$FROM_ENV", "http://host:8080/a@b", "the token is valid", "token = base64encode(x)",
	} {
		before, rest, found := strings.Cut(marked, "{")
		secret, after, _ := strings.Cut(rest, "}")
		want, count := marked, 0
		if found {
			want, count = before+redacted+after, 1
		}
		if got, n := redact(before + secret + after); got != want || n != count {
			t.Errorf("%q became %q, with a count of %d", marked, got, n)
		}
	}
}

func TestRenderShortensVisibly(t *testing.T) {
	for _, steps := range []int{1, 2000} {
		long := &Trajectory{Messages: []assay.Message{{Role: "system", Content: strings.Repeat("rule ", 5000)}, {Role: "user", Content: "THE TASK"}}}
		for i := range steps {
			long.Messages = append(long.Messages, assay.Message{Role: "tool", Content: fmt.Sprint(i, strings.Repeat(" 表 row", 100))})
		}
		long.Messages = append(long.Messages, assay.Message{Role: "assistant", Content: "THE END"})
		for _, budget := range []int{400, 1000, 5000} {
			text, shortened := long.Render(budget)
			if n := reward.EstimateTokens(text); !shortened || n > budget || n < budget/2 {
				t.Errorf("%d steps take %d tokens of %d; shortened: %v", steps, n, budget, shortened)
			}
			if !strings.Contains(text, "THE TASK") || !strings.HasSuffix(text, "THE END") || !strings.Contains(text, "left out …]") {
				t.Errorf("%d steps in %d tokens:\n%s", steps, budget, text)
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	names, _ := filepath.Glob("testdata/*.jsonl")
	for _, name := range names {
		text, _ := os.ReadFile(name)
		f.Add(string(text))
	}
	f.Fuzz(func(t *testing.T, text string) {
		set, err := Read([]string{file(t, text)}, Options{})
		if err != nil {
			return
		}
		seen := map[string]bool{}
		for _, read := range set.Trajectories {
			if rendered, _ := read.Render(50); rendered == "" || seen[read.ID] {
				t.Fatalf("%q is empty or repeated", read.ID)
			}
			seen[read.ID] = true
		}
	})
}

func TestTinyThresholdFailsZero(t *testing.T) {
	log := file(t, `{"id": "g", "prompt": "q", "responses": ["a", "b"], "rewards": [0.01, 0]}`)
	if set, err := Read([]string{log}, Options{Threshold: 1e-9}); err != nil || outcomes(set) != "g#0=pass g#1=fail" {
		t.Errorf("%+v, %v", set, err)
	}
}
