package pointwise

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/assay/assay/internal/dataset/records"
	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/settings"
)

// A code is one concept of a table. Its id and category are folded.
type code struct{ id, category, name string }

// A codeTable finds a code by its folded id, name or synonym. A name that
// several codes share decides nothing, and maps to nil.
type codeTable map[string]*code

// A label is an item of an answer or a reference, with its code if it has one.
type label struct {
	text, folded string
	code         *code
}

// identity is equal for two labels that are surely the same.
func (l label) identity() string {
	if l.code != nil {
		return l.code.id
	}
	return l.folded
}

// described returns the label as a judge sees it: a code alone would tell it little.
func (l label) described() string {
	text := prose.OneLine(l.text)
	if l.code != nil && l.code.name != "" && fold(l.code.name) != l.folded {
		return text + " (" + l.code.name + ")"
	}
	return text
}

// fold removes differences of case, width, spacing and surrounding marks.
func fold(text string) string {
	return strings.Trim(prose.OneLine(strings.ToLower(norm.NFKC.String(text))), " .。!*_`\"'")
}

const icdPattern = `([a-z]\d\d(?:\.[0-9a-z]+)?)`

// icdCode finds an ICD-10 code that stands alone, before its name, or in brackets after it.
var icdCode = regexp.MustCompile(`^` + icdPattern + `(?:$| ?[:(]| [-–] )|\(` + icdPattern + `\)$`)

func (t codeTable) resolve(text string) label {
	l := label{text: strings.TrimSpace(text), folded: fold(text)}
	if l.code = t[l.folded]; l.code != nil {
		return l
	}
	if match := icdCode.FindStringSubmatch(l.folded); match != nil {
		id := match[1] + match[2]
		l.code = cmp.Or(t[id], &code{id: id, category: id[:3]})
	}
	return l
}

var codeColumns = []string{"code", "name", "synonyms", "synonym", "category"}

// readCodes reads the file that `table` names. With none, the table is empty.
func readCodes(env reward.Env, file string) (codeTable, error) {
	if file == "" {
		return nil, nil
	}
	text, err := judge.ReadFile(env, "table", file)
	if err != nil {
		return nil, err
	}
	table, err := parseCodes(text)
	if err != nil {
		return nil, settings.Errorf("table", "%s: %v", file, err)
	}
	return table, nil
}

func parseCodes(text string) (codeTable, error) {
	source, err := records.New(strings.NewReader(text), records.Options{Expects: func(column string) bool {
		return slices.Contains(codeColumns, strings.ToLower(column))
	}})
	if err != nil {
		return nil, err
	}
	defer source.Close()

	table, byID := codeTable{}, codeTable{}
	for record, err := range source.All() {
		if err != nil {
			return nil, err
		}
		row := jsonx.Lowered(record.Fields)
		id := fold(trimmed(row["code"]))
		if id == "" {
			return nil, fmt.Errorf("line %d has no code; the columns are code, name, synonyms and category", record.Line)
		}
		stem, _, _ := strings.Cut(id, ".")
		c := cmp.Or(byID[id], &code{id: id, category: cmp.Or(fold(trimmed(row["category"])), stem), name: trimmed(row["name"])})
		byID[id] = c
		for _, name := range slices.Concat([]string{trimmed(row["name"])}, synonyms(row["synonyms"]), synonyms(row["synonym"])) {
			table.add(fold(name), c)
		}
	}
	if len(byID) == 0 {
		return nil, errors.New("it holds no codes")
	}
	maps.Copy(table, byID)
	return table, nil
}

func (t codeTable) add(name string, c *code) {
	if other, taken := t[name]; name == "" || taken && other != c {
		c = nil
	}
	t[name] = c
}

// synonyms reads a list, or text divided by bars or semicolons.
func synonyms(cell any) (names []string) {
	list, ok := reward.Structured(cell).([]any)
	if !ok {
		return strings.FieldsFunc(trimmed(cell), func(r rune) bool { return strings.ContainsRune("|;；", r) })
	}
	for _, item := range list {
		names = append(names, trimmed(item))
	}
	return names
}
