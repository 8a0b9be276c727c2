package spreadsheet

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

// A workbook is an .xlsx file, of which only stored values are read, a sheet
// at a time. It is for one goroutine.
type workbook struct {
	*archive
	names     []string          // of the worksheets, in order
	partOf    map[string]string // by a sheet's name
	active    string
	since1904 bool
	strings   []string
	formats   []kind // by style
	sheets    map[string]*sheet
}

func openWorkbook(data string) (*workbook, error) {
	a, err := openArchive(data)
	if err != nil {
		return nil, err
	}
	w := &workbook{archive: a, partOf: map[string]string{}, sheets: map[string]*sheet{}}
	top, err := w.relations("")
	if err != nil {
		return nil, err
	}
	main := cmp.Or(top.byType["officeDocument"], "xl/workbook.xml")
	related, err := w.relations(main)
	if err == nil {
		err = w.readNames(main, related)
	}
	if part := related.byType["sharedStrings"]; err == nil && part != "" {
		err = w.readStrings(part)
	}
	if part := related.byType["styles"]; err == nil && part != "" {
		err = w.readFormats(part)
	}
	return w, err
}

// relations are the parts that one part refers to.
type relations struct{ byType, worksheets map[string]string }

func (w *workbook) relations(of string) (relations, error) {
	r := relations{map[string]string{}, map[string]string{}}
	dir, name := path.Split(of)
	return r, w.scan(dir+"_rels/"+name+".rels", func(e element) error {
		target, absolute := strings.CutPrefix(e.attr("Target"), "/")
		if !absolute {
			target = path.Join(dir, target)
		}
		switch role := path.Base(e.attr("Type")); {
		case role == "worksheet":
			r.worksheets[e.attr("Id")] = target
		case w.parts[strings.ToLower(target)] != nil:
			r.byType[role] = target
		}
		return nil
	})
}

func (w *workbook) readNames(part string, related relations) error {
	tab, activeTab := 0, 0
	err := w.scan(part, func(e element) error {
		switch {
		case e.end:
		case e.name == "workbookPr":
			w.since1904 = w.since1904 || e.attr("date1904") == "1" || e.attr("date1904") == "true"
		case e.name == "workbookView":
			activeTab = e.index("activeTab")
		case e.name == "sheet":
			if name, part := e.attr("name"), related.worksheets[e.attr("id")]; part != "" {
				if w.names, w.partOf[name] = append(w.names, name), part; tab == activeTab || w.active == "" {
					w.active = name
				}
			}
			tab++
		}
		return nil
	})
	if err == nil && len(w.names) == 0 {
		return errors.New("it has no worksheet")
	}
	return err
}

func (w *workbook) readStrings(part string) error {
	var rich richText
	return w.scan(part, func(e element) error {
		if rich.visit(e); e.name == "si" && e.end {
			w.strings = append(w.strings, strings.ReplaceAll(rich.take(), "_x005F_", "_"))
		}
		return nil
	})
}

// readFormats notes which styles make a number a date or a duration.
func (w *workbook) readFormats(part string) error {
	custom, list := map[int]kind{}, ""
	return w.scan(part, func(e element) error {
		switch {
		case e.name == "numFmts" || e.name == "cellXfs":
			if list = e.name; e.end {
				list = ""
			}
		case e.end:
		case e.name == "numFmt" && list == "numFmts":
			custom[e.index("numFmtId")] = customFormat(e.attr("formatCode"))
		case e.name == "xf" && list == "cellXfs":
			id := e.index("numFmtId")
			w.formats = append(w.formats, cmp.Or(custom[id], builtinFormat(id)))
		}
		return nil
	})
}

// find returns a sheet's name as the workbook spells it.
func (w *workbook) find(name string) (string, bool) {
	if _, ok := w.partOf[name]; ok {
		return name, true
	}
	i := slices.IndexFunc(w.names, func(own string) bool { return strings.EqualFold(strings.TrimSpace(own), name) })
	if i < 0 {
		return "", false
	}
	return w.names[i], true
}

// sheet returns the sheet of exactly this name.
func (w *workbook) sheet(name string) (*sheet, error) {
	if s := w.sheets[name]; s != nil {
		return s, nil
	}
	part, ok := w.partOf[name]
	if !ok {
		return nil, fmt.Errorf("it has no sheet %q", name)
	}
	r := sheetReader{workbook: w, sheet: sheet{cells: map[cell]value{}, last: cell{1, 1}}}
	if err := w.scan(part, r.visit); err != nil {
		return nil, err
	}
	w.sheets[name] = new(r.sheet)
	return w.sheets[name], nil
}
