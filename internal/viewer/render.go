package viewer

import (
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"math"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/store"
)

var (
	//go:embed templates
	templateFiles embed.FS
	//go:embed style.css
	stylesheet string
)

// policy lets a page use its own stylesheet and embedded images, and nothing else.
var policy = func() string {
	sum := sha256.Sum256([]byte(stylesheet))
	return "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'; img-src data:; form-action 'self'; base-uri 'none'"
}()

// templates are parsed when they are first needed, since most commands never show a page.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"count": prose.Number, "number": orDash(number), "signed": orDash(signed), "percent": orDash(percent),
		"share": func(n, of int) string { return percent(float64(n) / float64(of)) },
		"sign":  sign, "title": runTitle, "meter": newMeter,
		"short": func(text string) string { return prose.Shorten(text, 160) },
		"when":  func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") },
		"after": func(i int) int { return i + 1 },
	}).ParseFS(templateFiles, "templates/*.html"))
})

// A page is the data for one template. Each embeds a frame.
type page interface{ head() *frame }

// A frame is what surrounds a page's own content.
type frame struct {
	template string
	Title    string
	Anchor   string // its id in an offline document
	Trail    []link // the pages above it
	Tabs     []link
	Offline  bool
}

func (f *frame) head() *frame { return f }

func (s *site) frame(template, title string) frame {
	return frame{template: template, Title: title, Offline: s.offline}
}

// runFrame returns the frame of one of a run's pages, which is at url.
func (s *site) runFrame(template, title, url string, run store.Run, tab store.Filter) frame {
	f := s.frame(template, title)
	f.Trail, f.Tabs = []link{{Text: runTitle(run), URL: s.runLink(run)}}, s.tabs(run, tab)
	if s.offline {
		f.Anchor = strings.TrimPrefix(url, "#")
	}
	return f
}

// writeDocument wraps the pages that body writes.
func writeDocument(w io.Writer, title string, body func() error) error {
	err := templates().ExecuteTemplate(w, "document", map[string]any{"Title": title, "Policy": policy, "Style": template.CSS(stylesheet)})
	if err != nil {
		return err
	}
	if err := body(); err != nil {
		return err
	}
	_, err = io.WriteString(w, "</body></html>\n")
	return err
}

func writePage(w io.Writer, p page) error {
	for _, name := range []string{"top", p.head().template, "bottom"} {
		if err := templates().ExecuteTemplate(w, name, p); err != nil {
			return err
		}
	}
	return nil
}

func runTitle(run store.Run) string {
	return strings.TrimSuffix(fmt.Sprintf("Run %d · %s", run.ID, prose.Shorten(run.Name, 80)), " · ")
}

const dash = "–"

// number returns three decimals at most, or three figures of what is tiny or huge.
func number(x float64) string {
	var text string
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return dash
	case size < 1e-12:
		return "0"
	case size < 0.001 || size >= 1e9:
		text = strconv.FormatFloat(x, 'g', 3, 64)
	default:
		text = strconv.FormatFloat(math.Round(x*1000)/1000, 'f', -1, 64)
	}
	return strings.Replace(text, "-", "−", 1)
}

func signed(x float64) string {
	if x >= 1e-12 {
		return "+" + number(x)
	}
	return number(x)
}

func percent(share float64) string {
	switch {
	case math.IsNaN(share) || math.IsInf(share, 0):
		return dash
	case 0 < share && share < 0.0005:
		return "<0.1%"
	}
	return number(math.Round(share*1000)/10) + "%"
}

// sign returns the class that colours a number.
func sign(x float64) string {
	if math.Abs(x) < 1e-12 || math.IsNaN(x) {
		return "level"
	}
	return [...]string{"down", "", "up"}[1+cmp.Compare(x, 0)]
}

// orDash lets templates format an optional number too.
func orDash(format func(float64) string) func(any) string {
	return func(v any) string {
		if x, ok := v.(*float64); ok {
			return format(value(x))
		}
		return format(v.(float64))
	}
}

// value returns NaN in place of nil.
func value(x *float64) float64 {
	if x == nil {
		return math.NaN()
	}
	return *x
}
