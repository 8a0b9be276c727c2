package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/sandbox/sandboxtest"
)

const writeValues = "Work each result out in Python, and store the value."

// editOrders answers a task of the example, with a formula where one is asked for unless told otherwise.
func editOrders(prompt string, values bool) string {
	edit := "for r in range(s.max_row, 1, -1):\n    if s.cell(r, 2).value == 0: s.delete_rows(r)"
	switch cost, total := strings.Contains(prompt, "Cost column"), strings.Contains(prompt, "word Total"); {
	case cost && values:
		edit = "for _, n, price, cost in s.iter_rows(min_row=2): cost.value = n.value * price.value"
	case cost:
		edit = "for r in range(2, s.max_row + 1): s.cell(r, 4, f'=B{r}*C{r}')"
	case total && values:
		edit = "s.cell(s.max_row, 2, sum(c.value for c in s['B'][1:-1]))"
	case total:
		edit = "s.cell(s.max_row, 2, f'=SUM(B2:B{s.max_row - 1})')"
	}
	return "```python\nimport openpyxl\nb = openpyxl.load_workbook('input.xlsx')\ns = b['Orders']\n" + edit + "\nb.save('output.xlsx')\n```"
}

// playSpreadsheets plays the agent, the analyst and the editor.
func playSpreadsheets(r *mock.Request) mock.Reply {
	type object = map[string]any
	prompt, last := r.Prompt(), r.Messages[len(r.Messages)-1]
	switch tools := r.Tools(); {
	case slices.Contains(tools, "answer") && strings.Contains(last, `1: "Item" | "Count" | "Price"`):
		return r.Call("python", object{"code": "import glob; print('I see', glob.glob('*.xlsx'))"})
	case slices.Contains(tools, "answer") && last == "I see ['input.xlsx']":
		return mock.Reply{Content: editOrders(prompt, strings.Contains(r.Messages[0], writeValues))}
	case slices.Contains(tools, "check") && strings.HasPrefix(last, "It passes"):
		lesson := object{"title": "Values", "when": "A formula is asked for.", "content": writeValues}
		return r.Call("report", object{"finding": "The formula had no stored value.", "lessons": []any{lesson}})
	case slices.Contains(tools, "check") && strings.Contains(prompt, "a formula with no stored value"):
		return r.Call("check", object{"answer": editOrders(prompt, true)})
	case len(tools) > 0:
		return mock.Reply{Content: "I am lost."}
	}
	edit := object{"file": "SKILL.md", "op": "append_to_section", "section": "## Make the change", "target": "", "content": "- " + writeValues}
	if strings.Contains(prompt, "support: ") {
		edit["from"] = []any{1}
	}
	return mock.Reply{JSON: object{"reasoning": "Formulas read as empty.", "edits": []any{edit}}}
}

func TestTheSpreadsheetExample(t *testing.T) {
	python := sandboxtest.Python(t, "openpyxl")
	t.Setenv("ASSAY_PYTHON", python)
	sandboxtest.Start(t, "auto", "")
	j := job{t, t.TempDir()}
	if err := os.CopyFS(j.dir, os.DirFS("../../examples/spreadsheet")); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command(python, filepath.Join(j.dir, "make_tasks.py")).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if scores, _ := j.run(0, "score", "rollouts.jsonl", "-r", "recipe.yaml"); strings.Count(scores, `"value":1`) != 2 || strings.Count(scores, `"value":0`) != 3 {
		t.Errorf("want 2 of 5 right:\n%s", scores)
	}

	server := &mock.Server{Script: playSpreadsheets}
	recipe, _ := os.ReadFile(filepath.Join(j.dir, "recipe.yaml"))
	j.write("recipe.yaml", string(recipe)+"models: {agent: "+serve(t, server)+"}\n")
	summary, _ := j.run(0, "skill", "distill", "workbook-editing", "--tasks", "tasks.jsonl", "-r", "recipe.yaml", "--candidates", "1", "-o", "better")
	if learnt, _ := os.ReadFile(filepath.Join(j.dir, "better/workbook-editing/SKILL.md")); strings.Count(string(learnt), writeValues) != 1 {
		t.Errorf("want the lesson once:\n%s\n%s", summary, learnt)
	}
	if !strings.Contains(summary, "5 proved") || !strings.Contains(summary, "0.250 → 1.000") {
		t.Errorf("want every failure proved, and every unseen task passed:\n%s", summary)
	}
}
