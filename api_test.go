package assay_test

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/assay/assay/internal/pin"
)

var update = flag.Bool("update", false, "add new exports to testdata/api.txt")

func TestExportedAPIIsPinned(t *testing.T) {
	var api []string
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		switch name := filepath.Base(path); {
		case err != nil:
			return err
		case entry.IsDir() && path != "." && (name[0] == '.' || slices.Contains([]string{"internal", "testdata", "bench", "python"}, name)):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err == nil && file.Name.Name != "main" {
			for _, line := range exports(file) {
				api = append(api, file.Name.Name+": "+line)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	pin.Check(t, "testdata/api.txt", api, *update)
}

func exports(file *ast.File) (lines []string) {
	for _, decl := range file.Decls {
		switch d := decl.(type) {
		case *ast.FuncDecl:
			if receiver := typesOf(d.Recv); d.Name.IsExported() && receiver == "" {
				lines = append(lines, "func "+d.Name.Name+signature(d.Type))
			} else if d.Name.IsExported() && ast.IsExported(strings.TrimPrefix(receiver, "*")) {
				lines = append(lines, "method ("+receiver+") "+d.Name.Name+signature(d.Type))
			}
		case *ast.GenDecl:
			lines = append(lines, declared(d)...)
		}
	}
	return lines
}

func declared(d *ast.GenDecl) (lines []string) {
	var value string // A constant without one repeats the last.
	for i, spec := range d.Specs {
		switch s := spec.(type) {
		case *ast.TypeSpec:
			if s.Name.IsExported() {
				lines = append(lines, typeLines(s)...)
			}
		case *ast.ValueSpec:
			if d.Tok == token.VAR || s.Values != nil {
				value = ""
			}
			if s.Type != nil {
				value = " " + typeOf(s.Type)
			}
			for _, v := range s.Values {
				value += " = " + types.ExprString(v)
			}
			for _, name := range s.Names {
				if name.IsExported() {
					lines = append(lines, fmt.Sprint(d.Tok, " ", name, strings.ReplaceAll(value, "iota", strconv.Itoa(i))))
				}
			}
		}
	}
	return lines
}

// typeLines gives each field of a struct a line, since one may be added. An
// interface is one line, since a new method would break those who implement it.
func typeLines(s *ast.TypeSpec) []string {
	head := "type " + s.Name.Name
	if s.Assign.IsValid() {
		head += " ="
	}
	switch t := s.Type.(type) {
	case *ast.StructType:
		lines := []string{head + " struct"}
		for _, f := range t.Fields.List {
			rest := typeOf(f.Type)
			if f.Tag != nil {
				rest += " " + f.Tag.Value
			}
			if f.Names == nil && ast.IsExported(rest[strings.LastIndexAny(typeOf(f.Type), "*.")+1:]) {
				lines = append(lines, head+" embeds "+rest)
			}
			for _, name := range f.Names {
				if name.IsExported() {
					lines = append(lines, head+" field "+name.Name+" "+rest)
				}
			}
		}
		return lines
	case *ast.InterfaceType:
		var methods []string
		for _, m := range t.Methods.List {
			if m.Names == nil {
				methods = append(methods, typeOf(m.Type))
			} else {
				methods = append(methods, m.Names[0].Name+signature(m.Type.(*ast.FuncType)))
			}
		}
		slices.Sort(methods)
		return []string{head + " interface { " + strings.Join(methods, "; ") + " }"}
	}
	return []string{head + " " + typeOf(s.Type)}
}

// signature leaves out the names of parameters, which are no promise.
func signature(f *ast.FuncType) string {
	s := "(" + typesOf(f.Params) + ")"
	if f.Results != nil {
		s += " (" + typesOf(f.Results) + ")"
	}
	return s
}

func typeOf(e ast.Expr) string {
	if f, ok := e.(*ast.FuncType); ok {
		return "func" + signature(f)
	}
	return types.ExprString(e)
}

func typesOf(fields *ast.FieldList) string {
	if fields == nil {
		return ""
	}
	var all []string
	for _, f := range fields.List {
		all = append(all, slices.Repeat([]string{typeOf(f.Type)}, max(len(f.Names), 1))...)
	}
	return strings.Join(all, ", ")
}
