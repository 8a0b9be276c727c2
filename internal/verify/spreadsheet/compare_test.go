package spreadsheet

import (
	"archive/zip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assay/assay"
)

// styles are, by index: general, a date, a time, a duration, and two that only look like dates.
const styles = `<styleSheet><numFmts><numFmt numFmtId="164" formatCode="[Red]0 &quot;days&quot;"/><numFmt numFmtId="165" formatCode="0\h"/>
<numFmt numFmtId="166" formatCode="[$-409]DD/MM/YY;@"/></numFmts><cellStyleXfs><xf numFmtId="14"/></cellStyleXfs><cellXfs><xf numFmtId="0"/>
<xf numFmtId="166"/><xf numFmtId="21"/><xf numFmtId="46"/><xf numFmtId="164"/><xf numFmtId="165"/></cellXfs></styleSheet>`

// parts returns the files of a workbook, from each sheet's name and XML in turn.
func parts(sheets ...string) map[string]string {
	all := map[string]string{
		"_rels/.rels":    `<Relationships><Relationship Type="x/officeDocument" Target="xl/workbook.xml"/></Relationships>`,
		"xl/styles.xml":  styles,
		"xl/strings.xml": `<sst><si><r><t>ri</t></r><r><t>ch</t></r><rPh><t>guide</t></rPh></si><si/></sst>`,
	}
	names, links := "", `<Relationship Type="x/styles" Target="styles.xml"/><Relationship Type="x/sharedStrings" Target="/xl/strings.xml"/>`
	for i := 0; i < len(sheets); i += 2 {
		names += fmt.Sprintf(`<sheet name="%s" r:id="r%d"/>`, sheets[i], i)
		links += fmt.Sprintf(`<Relationship Id="r%d" Type="x/worksheet" Target="s%[1]d.xml"/>`, i)
		all[fmt.Sprintf("xl/s%d.xml", i)] = "<worksheet>" + sheets[i+1] + "</worksheet>"
	}
	all["xl/workbook.xml"] = "<workbook><sheets>" + names + "</sheets></workbook>"
	all["xl/_rels/workbook.xml.rels"] = "<Relationships>" + links + "</Relationships>"
	return all
}

func pack(files map[string]string) string {
	var b strings.Builder
	w := zip.NewWriter(&b)
	for name, contents := range files {
		f, _ := w.Create(name)
		_, _ = f.Write([]byte(contents))
	}
	w.Close()
	return b.String()
}

func book(sheets ...string) string { return pack(parts(sheets...)) }

func row(cells ...string) string { return "<row>" + strings.Join(cells, "") + "</row>" }
func num(x string) string        { return "<c><v>" + x + "</v></c>" }
func str(s string) string        { return `<c t="inlineStr"><is><t>` + s + "</t></is></c>" }

func styled(style int, x string) string { return fmt.Sprintf(`<c s="%d"><v>%s</v></c>`, style, x) }

func mustAnswer(t testing.TB, gold, position, sheet string) answer {
	t.Helper()
	areas, err := parsePosition(position)
	if err != nil {
		t.Fatal(err)
	}
	a, err := readAnswer(gold, areas, sheet)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func TestValues(t *testing.T) {
	for _, c := range []struct {
		a, b  string
		equal bool
	}{
		{str("5"), num("5.001"), true},
		{`<c t="b"><v>1</v></c>`, num("1"), true},
		{num("2.675"), num("2.67"), true},
		{num("2.675"), num("2.68"), false},
		{num("0.125"), num("0.12"), true},
		{num("-0.001"), num("0"), true},
		{styled(1, "45292.541666666664"), num("45293"), true}, // 2024-01-01 13:00
		{`<c t="d"><v>2024-01-01T13:00:00</v></c>`, num("45293"), true},
		{styled(1, "45292.5"), num("45292"), true}, // noon goes to the even day
		{styled(1, "45292"), str("2024-01-01"), false},
		{styled(1, "59"), num("60"), true},
		{styled(1, "1e9"), `<c t="e"><v>#VALUE!</v></c>`, true},
		{styled(2, "0.39600694444444445"), str("09:30"), true}, // 09:30:15
		{styled(2, "0.5"), num("0.5"), false},
		{styled(3, "1.5"), num("1.5"), false}, // a duration is its own type
		{styled(4, "3.4"), num("3.4"), true},
		{styled(5, "3.4"), num("3.4"), true},
		{"<c/>", num("0"), false},
		{"<c/>", str(""), true},
		{"<c/>", str(" "), false},
		{str("a "), str("a"), false},
		{str("A"), str("a"), false},
		{str(" 1_000 "), num("1e3"), true},
		{str("１２"), num("12"), true},
		{str("1,000"), num("1000"), false},
		{str("0x1p4"), num("16"), false},
		{str("_1"), num("1"), false},
		{str("nan"), `<c t="str"><v>nan</v></c>`, true},
		{`<c t="s"><v>0</v></c>`, str("rich"), true},
		{`<c t="s"><v>1</v></c>`, "<c/>", true},
		{"<c><f>1+1</f><v>2</v></c>", num("2"), true},
		{"<c><f>1+1</f><v/></c>", num("2"), false},
		{"<c><f>1+1</f><v/></c>", "<c/>", true},
	} {
		a, b := book("S", row(c.a)), book("S", row(c.b))
		forth, evidence := mustAnswer(t, a, "A1", "").check(b)
		if back, _ := mustAnswer(t, b, "A1", "").check(a); forth != c.equal || back != c.equal {
			t.Errorf("%s and %s: equal is %v and %v: %v", c.a, c.b, forth, back, evidence)
		}
	}
}

func TestGoldMustBeCalculated(t *testing.T) {
	dir := t.TempDir()
	for name, data := range map[string]string{"in": book("S", ""), "gold": book("S", row(num("1"), "<c><f>1+1</f><v/></c>"))} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(data), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	s := &scorer{Settings: &Settings{Input: "in", Gold: "gold"}, folder: dir}
	for position, want := range map[string]string{"A1": "<nil>", "A1:B1": "S!B1 is a formula with no stored value"} {
		if _, err := s.readTask(&assay.Group{Fields: map[string]any{"answer_position": position}}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", position, err, want)
		}
	}
}

func TestTheEpochOf1904(t *testing.T) {
	mac := parts("S", row(styled(1, "43830")))
	mac["xl/workbook.xml"] = strings.Replace(mac["xl/workbook.xml"], "<sheets>", `<workbookPr date1904="1"/><sheets>`, 1)
	if pass, evidence := mustAnswer(t, pack(mac), "A1", "").check(book("S", row(styled(1, "45292")))); !pass {
		t.Error(evidence)
	}
}

func TestRanges(t *testing.T) {
	same := row(num("1"), num("2")) + row(num("3"), num("4"))
	other := row(num("1"), num("9")) + row(num("3")) + row(num("5"))
	gold := book("First", same, "Q1, it's east", same, "Merged", same+`<mergeCell ref="A1:B2"/>`)
	output := book("First", same, "Q1, it's east", other, "Merged", row(num("1")))
	for _, c := range []struct {
		position, sheet   string
		cells, mismatches int
	}{
		{"A1:B2", "", 4, 0},
		{"A1:B2", "Q1, it's east", 4, 2}, // the benchmark's scorer would look at First
		{"First!A1:B2", "Q1, it's east", 4, 0},
		{"'Q1, it''s east'!$b$2:$a$1, A1,", "", 5, 2},
		{"'first!'A1:B2'", "", 4, 0},
		{"A:B", "q1, IT'S east", 4, 2}, // ends at gold's last row
		{"A2:B", "Q1, it's east", 2, 1},
		{"1:3", "Q1, it's east", 6, 3},
		{"A1:XFD1048576", "Q1, it's east", 1 << 34, 3},
		{"A1:B2", "First, Merged", 8, 0},
	} {
		pass, evidence := mustAnswer(t, gold, c.position, c.sheet).check(output)
		if pass != (c.mismatches == 0) || evidence["cells"] != int64(c.cells) || evidence["mismatches"] != c.mismatches {
			t.Errorf("%+v: got %v", c, evidence)
		}
	}
	for _, position := range []string{"", ",", "A", "7", "A0", "1A", "A1:", "A1:B2:C3", "XFE1", "A1048577", "S!", "'S,A1", "A1 B2", strings.Repeat("A1,", 300)} {
		if areas, err := parsePosition(position); err == nil {
			t.Errorf("%q: got %v, want an error", position, areas)
		}
	}
}

func TestUnusableOutputs(t *testing.T) {
	var bomb strings.Builder
	w := zip.NewWriter(&bomb)
	_, _ = w.CreateRaw(&zip.FileHeader{Name: "_rels/.rels", Method: zip.Deflate, UncompressedSize64: 1 << 40})
	w.Close()
	cut := parts("S", "")
	cut["xl/s0.xml"] = "<worksheet>" + row(num("1"))
	gold := mustAnswer(t, book("S", row(num("1"))), "A1", "")
	for want, output := range map[string]string{
		"no .xlsx file":     "a,b\n",
		"has no part":       pack(map[string]string{"a": ""}),
		`no sheet "S"`:      book("s", row(num("1"))),
		"no worksheet":      book(),
		"unpacks to over":   bomb.String(),
		"tag or text of":    book("S", row(str(strings.Repeat("a", 2*maxToken)))),
		"outside the sheet": book("S", `<row r="9999999999"><c/></row>`),
		"no shared string":  book("S", row(`<c t="s"><v>2</v></c>`)),
		"no range to merge": book("S", `<mergeCell ref="A:B"/>`),
		"is no number":      book("S", row(num("NaN"))),
		"EOF":               pack(cut),
	} {
		if pass, evidence := gold.check(output); pass || !strings.Contains(evidence["reason"].(string), want) {
			t.Errorf("got %v, want %q", evidence, want)
		}
	}
}

func FuzzSheet(f *testing.F) {
	f.Add(row(num("1"), str("a"), styled(1, "45292.5"), styled(2, "0.1"))+`<mergeCell ref="A1:B9"/>`, "A:D,'S'!B2")
	f.Fuzz(func(t *testing.T, sheet, position string) {
		areas, err := parsePosition(position)
		if err != nil {
			return
		}
		data := book("S", sheet)
		if a, err := readAnswer(data, areas, ""); err == nil {
			if pass, evidence := a.check(data); !pass || preview(new(strings.Builder), data) != nil {
				t.Errorf("a workbook does not match itself: %v", evidence)
			}
		}
	})
}
