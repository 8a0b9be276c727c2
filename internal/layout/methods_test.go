package layout

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/assay/assay/internal/reftest"
)

// rowsOf names the rows of docs/methods.md that a method's description needs.
// A description that is not listed needs the row that has its file's name.
var rowsOf = map[string][]string{
	"advantages":        {"GRPO", "Dr. GRPO", "RLOO", "REINFORCE++ baseline", "DAPO", "GDPO"},
	"agent-skills":      {"Agent Skills"},
	"atp-bench":         {"ATP-Bench's MAM"},
	"gd2po":             {"GD²PO"},
	"judge-benchmarks":  {"JudgeBench, RewardBench 2, RM-Bench and PPE"},
	"mdm-variance":      {"P-POTS, MIRROR, ISAD, SyRM, StraTS and EMA"},
	"medical-alignment": {"Quark Medical Alignment"},
	"mode-balanced":     {"AFRL's mode-balanced loss"},
	"rag-match":         {"RAG-Match", "RAG-Match's calibration"},
	"rrn-hglp":          {"RRN and HGLP"},
	"trace2skill":       {"Trace2Skill", "SpreadsheetBench"},
	"verifiers":         {"Math-Verify", "Multiple choice and tag format", "SQuAD's EM and F1", "IFEval", "ToolRL", "Code against tests"},
}

// The test finds a method that is left out, or cited by the wrong number. Whether a row is true is for its reader.
func TestEveryMethodHasARow(t *testing.T) {
	descriptions, err := filepath.Glob(reftest.Path(t, "methods/*.md"))
	if err != nil || len(descriptions) == 0 {
		t.Fatalf("the reference data describes no method: %v", err)
	}
	page, err := os.ReadFile("../../docs/methods.md")
	if err != nil {
		t.Fatal(err)
	}
	firstCells := map[string]string{} // by the name before any citation
	for _, row := range regexp.MustCompile(`(?m)^\| ([^|]+) \|`).FindAllStringSubmatch(string(page), -1) {
		name, _, _ := strings.Cut(row[1], " (")
		firstCells[strings.ToLower(name)] = row[1]
	}
	paper := regexp.MustCompile(`arXiv (\d{4}\.\d{5})`)
	for _, description := range descriptions {
		method := strings.TrimSuffix(filepath.Base(description), ".md")
		names, listed := rowsOf[method]
		if !listed {
			names = []string{method}
		}
		var cited strings.Builder
		for _, name := range names {
			cell, ok := firstCells[strings.ToLower(name)]
			if !ok {
				t.Errorf("docs/methods.md has no row for %s; add one, under \"Not built\" if it is not", name)
			}
			cited.WriteString(cell)
		}
		for _, found := range paper.FindAllStringSubmatch(string(reftest.Read(t, "methods/"+method+".md")), -1) {
			if !strings.Contains(cited.String(), found[1]) {
				t.Errorf("docs/methods.md does not cite %s for %s", found[0], method)
			}
		}
	}
}
