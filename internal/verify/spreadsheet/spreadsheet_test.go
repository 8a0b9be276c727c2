package spreadsheet

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/reftest"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/sandbox"
	"github.com/assay/assay/internal/sandbox/sandboxtest"
	"github.com/assay/assay/internal/settings"
)

func build(dir, keys string, box *sandbox.Sandbox) (*Settings, error) {
	s := new(Settings)
	node, err := settings.Parse([]byte("{" + keys + "}"))
	if err == nil {
		err = node.Decode(s)
	}
	if err == nil {
		_, err = s.New(reward.Env{Dir: dir, Sandbox: func() (*sandbox.Sandbox, error) { return box, nil }})
	}
	return s, err
}

func score(t *testing.T, dir, keys string, box *sandbox.Sandbox, g *assay.Group) []assay.Score {
	t.Helper()
	s, err := build(dir, keys, box)
	if err != nil {
		t.Fatal(err)
	}
	scores, err := s.built.Score(t.Context(), g)
	if err != nil {
		t.Fatal(err)
	}
	return scores
}

// expect checks that a score, written as its value, evidence and error, holds some text.
func expect(t *testing.T, s assay.Score, value, text string) {
	t.Helper()
	got := "missing"
	if s.Value != nil {
		got = fmt.Sprint(*s.Value)
	}
	if all := fmt.Sprint(s.Evidence, s.Error); got != value || !strings.Contains(all, text) {
		t.Errorf("got %s with %s; want %s with %q", got, all, value, text)
	}
}

// folder holds files that any user could read, so that only the sandbox keeps one out.
func folder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	_ = os.Chmod(filepath.Dir(dir), 0o755)
	for name, data := range files {
		path := filepath.Join(dir, name)
		_ = os.MkdirAll(filepath.Dir(path), 0o755)
		if err := os.WriteFile(path, []byte(data), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func oneCell(x string) string { return book("S", row(num(x))) }

func oneTask(t *testing.T) string {
	t.Helper()
	return folder(t, map[string]string{"t/input.xlsx": oneCell("1"), "t/golden.xlsx": oneCell("2")})
}

func programs(texts ...string) *assay.Group {
	g := &assay.Group{ID: "t", Fields: map[string]any{"Answer_Position": "A1"}}
	for _, text := range texts {
		g.Rollouts = append(g.Rollouts, assay.Rollout{Text: text})
	}
	return g
}

func naming(workbook string) assay.Rollout {
	return assay.Rollout{NoText: true, Fields: map[string]any{"workbook": workbook}}
}

// oneToTwo is right for an input of 1, and needs no library.
const oneToTwo = `import zipfile
with zipfile.ZipFile('input.xlsx') as old, zipfile.ZipFile('output.xlsx', 'w') as new:
    for name in old.namelist(): new.writestr(name, old.read(name).replace(b'<v>1<', b'<v>2<'))
`

func TestSpreadsheetBench(t *testing.T) {
	dir, tasks := reftest.Path(t, "data/spreadsheetbench"), 0
	for line := range strings.Lines(string(reftest.Read(t, "data/spreadsheetbench/tasks.jsonl"))) {
		g := new(assay.Group)
		if err := json.Unmarshal([]byte(line), &g.Fields); err != nil {
			t.Fatal(err)
		}
		id := g.Fields["id"].(string)
		g.Rollouts = []assay.Rollout{naming(id + "/golden.xlsx"), naming(id + "/input.xlsx")}
		t.Run(id, func(t *testing.T) {
			scores := score(t, dir, "outputs: .", nil, g)
			expect(t, scores[0], "1", fmt.Sprintf("cells:%v ", g.Fields["cells"]))
			expect(t, scores[1], "0", fmt.Sprintf("mismatches:%v ", g.Fields["input_mismatches"]))
		})
		tasks++
	}
	if tasks == 0 {
		t.Error("there are no tasks")
	}
}

func TestPrograms(t *testing.T) {
	dir := oneTask(t)
	for _, backend := range append([]string{sandboxtest.Remote}, sandboxtest.Confining...) {
		t.Run(backend, func(t *testing.T) {
			scores := score(t, dir, "", sandboxtest.Start(t, backend, ""), programs(
				"Like so:\n```python\n"+oneToTwo+"```", oneToTwo+"1/0", "import os; os.rename('input.xlsx', 'output.xlsx')",
				"pass", "1/0", "", "<think>"+oneToTwo, "t/golden.xlsx"))
			expect(t, scores[0], "1", "every cell matches")
			expect(t, scores[1], "1", "every cell matches")
			expect(t, scores[2], "0", "S!A1 is 1, and should be 2")
			expect(t, scores[3], "0", "did not write output.xlsx")
			expect(t, scores[4], "0", "ZeroDivisionError")
			expect(t, scores[5], "0", "there is no program")
			expect(t, scores[6], "0", reward.Unfinished)
			expect(t, scores[7], "0", "NameError")
		})
	}
}

func TestAProgramCannotHandInGold(t *testing.T) {
	dir := oneTask(t)
	gold := filepath.Join(dir, "t", "golden.xlsx")
	for _, backend := range sandboxtest.Confining {
		t.Run(backend, func(t *testing.T) {
			var tries []string
			for _, how := range []string{"shutil.copy", "os.symlink", "os.link", "os.rename"} {
				tries = append(tries, fmt.Sprintf("import os, shutil; %s(%q, 'output.xlsx')", how, gold))
			}
			for _, s := range score(t, dir, "", sandboxtest.Start(t, backend, ""), programs(tries...)) {
				expect(t, s, "0", "program")
			}
		})
	}
	t.Run("nor run if the recipe shares it", func(t *testing.T) {
		s, _ := build(dir, "", sandboxtest.Start(t, "auto", "read: ["+dir+"]"))
		_, scoring := s.built.Score(t.Context(), programs("pass"))
		_, _, posing := s.Pose(t.Context(), programs())
		for _, err := range []error{scoring, posing} {
			if !strings.Contains(fmt.Sprint(err), "programs could read "+gold) {
				t.Errorf("got %v", err)
			}
		}
	})
}

func TestALackOfOpenpyxlIsNoScore(t *testing.T) {
	bare := t.TempDir()
	if err := exec.Command("python3", "-m", "venv", "--without-pip", bare).Run(); err != nil {
		t.Skip("cannot make a virtual environment: ", err)
	}
	dir, box := oneTask(t), sandboxtest.Start(t, "auto", "python: "+bare+"/bin/python")
	expect(t, score(t, dir, "", box, programs("import openpyxl"))[0], "missing", "has no openpyxl")
	expect(t, score(t, dir, "", sandboxtest.With(t, "openpyxl"), programs(`exit("No module named 'openpyxl'")`))[0], "0", "failed")
}

func TestSeveralCases(t *testing.T) {
	dir := folder(t, map[string]string{
		"t/1_in.xlsx": oneCell("1"), "t/1_gold.xlsx": oneCell("2"), "t/2_in.xlsx": oneCell("3"), "t/2_gold.xlsx": oneCell("6"), "t/~$1_in.xlsx": "",
	})
	const keys = "input: '{id}/*_in.xlsx', gold: '{id}/*_gold.xlsx', outputs: t"
	g, box := programs(oneToTwo), sandboxtest.Start(t, "auto", "")
	g.Rollouts = append(g.Rollouts, naming("*_gold.xlsx"))
	hard, soft := score(t, dir, keys, box, g), score(t, dir, keys+", score: share", box, g)
	expect(t, hard[0], "0", "case:2")
	expect(t, soft[0], "0.5", "case:2")
	expect(t, hard[1], "1", "passed:2")
}

func TestRowsAndTheirPaths(t *testing.T) {
	dir := folder(t, map[string]string{
		"in/t/input.xlsx": oneCell("1"), "in/t/golden.xlsx": oneCell("2"), "out/a.xlsx": oneCell("2"),
		"in/bad/input.xlsx": oneCell("1"), "in/bad/golden.xlsx": "text", "in/same/input.xlsx": "x", "in/same/golden.xlsx": "x",
		"beside/input.xlsx": oneCell("1"), "beside/golden.xlsx": oneCell("2"),
	})
	if err := os.Symlink("../beside", filepath.Join(dir, "in", "link")); err != nil {
		t.Skip(err)
	}
	for _, c := range []struct{ reference, workbook, value, text string }{
		{`{"answer_position": "A1"}`, "a.xlsx", "1", ""},
		{`{"answer_position": "A1"}`, "b.xlsx", "0", "no answer"},
		{`{"answer_position": "A1"}`, "../in/t/golden.xlsx", "missing", "bad workbook"},
		{`{"answer_position": "A1"}`, "", "missing", "no text"},
		{`{}`, "a.xlsx", "missing", "no reference"},
		{`{"answer_position": "top"}`, "a.xlsx", "missing", "bad reference: answer_position"},
		{`{"answer_position": "A1", "answer_sheet": "T"}`, "a.xlsx", "missing", `no sheet "T", only ["S"]`},
		{`{"answer_position": "A1", "id": "../beside"}`, "a.xlsx", "missing", "escapes"},
		{`{"answer_position": "A1", "id": "link"}`, "a.xlsx", "missing", "escapes"},
		{`{"answer_position": "A1", "id": "none"}`, "a.xlsx", "missing", `cannot read "none/input.xlsx"`},
		{`{"answer_position": "A1", "id": "bad"}`, "a.xlsx", "missing", "no .xlsx file"},
		{`{"answer_position": "A1", "id": "same"}`, "a.xlsx", "missing", "same as the input"},
	} {
		g := &assay.Group{ID: "t", Reference: c.reference, Rollouts: []assay.Rollout{naming(c.workbook)}}
		expect(t, score(t, dir, "folder: in, outputs: out", nil, g)[0], c.value, c.text)
	}
	g := programs()
	g.Rollouts = append(g.Rollouts, naming("t/golden.xlsx"))
	expect(t, score(t, dir, "folder: in", nil, g)[0], "missing", "outputs")

	for _, keys := range []string{"folder: none", "outputs: none", "input: '*/a'", "input: '*a'", "gold: '*a'", "input: a, gold: a"} {
		if _, err := build(dir, keys, nil); err == nil {
			t.Errorf("%s: want an error", keys)
		}
	}
}

func TestPose(t *testing.T) {
	input := book("Orders", row(str("Day"), str("7"))+strings.Repeat(row(styled(1, "45292"), "<c/>", num("1.5")), 4)+row(str("sixth")), "Notes", "")
	dir := folder(t, map[string]string{"t/input.xlsx": input, "t/golden.xlsx": book("Orders", row(str("secret")))})
	s, _ := build(dir, "", sandboxtest.With(t, "openpyxl"))
	g := programs()
	g.Fields["instruction_type"] = "Cell-Level Manipulation"
	text, files, err := s.Pose(t.Context(), g)
	if err != nil || len(files) != 1 || files[inputName] != input || strings.Contains(text, "secret") || strings.Contains(text, "sixth") {
		t.Fatalf("got %q, %d files, %v", text, len(files), err)
	}
	for _, want := range []string{"Cell-Level", "checked: A1", `["Orders" "Notes"]`, "A1:C6", `1: "Day" | "7" | empty`, "5: 2024-01-01 | empty | 1.5", outputName} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}
