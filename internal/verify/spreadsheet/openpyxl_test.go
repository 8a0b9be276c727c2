package spreadsheet

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/assay/assay/internal/sandbox/sandboxtest"
)

// The benchmark reads workbooks through openpyxl. This has it write many kinds
// of value, read them back, and write the plain number or text that each counts as.
const writeBoth = `
import datetime as dt, random, openpyxl
from openpyxl.utils.datetime import CALENDAR_MAC_1904
draw = random.Random(1)
formats = ["General", "0.00", "0%", "@", "mm-dd-yy", "d-mmm-yy", "h:mm", "mm:ss", "yyyy-mm-dd h:mm:ss", '0 "days"', "[Red]0;d", "0.0E+00", r"0\m", "#,##0_)"]
for name in ("1900", "1904", "iso"):
    book = openpyxl.Workbook(iso_dates=name == "iso")
    if name == "1904": book.epoch = CALENDAR_MAC_1904
    for row in range(1, 201):
        moment = dt.datetime(1950, 1, 1) + dt.timedelta(hours=draw.randrange(80 * 365 * 4) * 6)
        x = draw.choice([draw.randrange(-9000, 90000) / 1000, draw.randrange(1440) / 1440, draw.randrange(10**5) / 2])
        text = "".join(draw.choices("0123456789._e-+ a", k=draw.randint(1, 4)))
        book.active.append([x, text, moment, moment.date(), moment.time(), x > 1, "=1+1"])
        book.active.cell(row, 1).number_format = draw.choice(formats)
    book.save(name + ".xlsx")
    plain = openpyxl.Workbook()
    def counts_as(v):
        if isinstance(v, dt.time): return v.strftime("%H:%M")
        if isinstance(v, dt.datetime): return round((v - dt.datetime(1899, 12, 30)) / dt.timedelta(days=1))
        if isinstance(v, dt.date): return (v - dt.date(1899, 12, 30)).days
        try: return round(float(v), 2)
        except (TypeError, ValueError): return v
    for row in openpyxl.load_workbook(name + ".xlsx", data_only=True).active.values:
        plain.active.append([counts_as(v) for v in row])
    plain.save(name + "-plain.xlsx")
`

func TestValuesAreReadAsOpenpyxlReadsThem(t *testing.T) {
	cmd := exec.Command(sandboxtest.Python(t, "openpyxl"), "-c", writeBoth)
	cmd.Dir = t.TempDir()
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for _, name := range []string{"1900", "1904", "iso"} {
		rich, _ := os.ReadFile(filepath.Join(cmd.Dir, name+".xlsx"))
		plain, _ := os.ReadFile(filepath.Join(cmd.Dir, name+"-plain.xlsx"))
		if pass, evidence := mustAnswer(t, string(plain), "A:G", "").check(string(rich)); !pass || evidence["cells"] != int64(1400) {
			t.Errorf("%s: %v", name, evidence)
		}
	}
}
