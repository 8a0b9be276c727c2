package viewer

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// A browser is a tab of headless Chromium.
type browser struct {
	*testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) browser {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not on PATH")
	}
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]), chromedp.ExecPath(path), chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("disable-gpu", true), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0)) // as root it does not start otherwise
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 2*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return browser{t, ctx}
}

func (b browser) eval(expression string) (string, error) {
	return chromedp.Run(b.ctx, chromedp.Evaluate[string](`(() => {
		const shown = selector => [...document.querySelectorAll(selector)].filter(e => e.checkVisibility());
		return String(`+expression+`)})()`))
}

// want waits for an expression to have a value. In it, shown lists the visible elements that match a selector.
func (b browser) want(expression, want string) {
	b.Helper()
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		got, err := b.eval(expression)
		if got == want {
			return
		}
		if time.Now().After(deadline) {
			b.Fatalf("%s is %.200q, %v; want %.200q", expression, got, err, want)
		}
	}
}

// press tabs to the next link or fold whose words match a pattern, and presses Enter.
func (b browser) press(pattern string) {
	b.Helper()
	b.want("document.readyState", "complete")
	for range 100 {
		check(b.T, chromedp.Do(b.ctx, chromedp.KeyEvent("\t")))
		if focused, _ := b.eval(`document.activeElement.matches("a, summary") && document.activeElement.textContent`); regexp.MustCompile(pattern).MatchString(focused) {
			check(b.T, chromedp.Do(b.ctx, chromedp.KeyEvent("\r")))
			return
		}
	}
	b.Fatalf("the keyboard does not reach %q", pattern)
}

// walk goes from a run's page to a criterion, and checks the awkward group on the way.
func (b browser) walk() {
	b.Helper()
	const heading = `shown("h1").map(e => e.textContent)`
	b.want(heading+`[0].startsWith("Run 1 · </div></title><script>")`, "true")
	b.want(`shown("figure svg").length > 0 && getComputedStyle(document.body).margin`, "0px") // the policy admits the stylesheet
	b.press("Groups")
	b.want(heading, "Groups")
	b.press("^</div>")
	b.want(heading, "Group "+attack)
	for i, text := range []string{attack, chinese} {
		b.want(fmt.Sprintf(`shown(".response")[%d].innerText.trim()`, i), text)
	}
	b.want(`shown(".response")[2].innerText.length < 2000 && shown(".response")[2].innerText.trim().endsWith("the end")`, "true")
	b.want(`[window.attacked, document.scripts.length, document.body.textContent.includes("\ufffd")]`, ",0,false")
	b.want(`[...document.images].map(e => e.naturalWidth)`, "3")
	b.want(`document.documentElement.scrollWidth <= innerWidth`, "true")
	b.want(`shown(".criteria .text")[0].innerText`, "Advises seeing a doctor")
	b.want(`shown(".comparisons .criteria").length`, "3")
}

func TestBrowserWalksToACriterion(t *testing.T) {
	b, s := newBrowser(t), newStore(t)
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("an image's address was fetched") }))
	defer elsewhere.Close()
	run := recordJudged(t, s, elsewhere.URL+"/a.png")

	server := httptest.NewServer(New(s))
	defer server.Close()
	check(t, chromedp.Do(b.ctx, chromedp.Navigate(server.URL)))
	b.press("Run 1")
	b.walk()
	b.press("open the whole text")
	b.want(`shown(".whole")[0].textContent`, megabyte)

	var document bytes.Buffer
	_, err := Write(t.Context(), &document, s, run, 10)
	check(t, err)
	file := filepath.Join(t.TempDir(), "run.html")
	check(t, os.WriteFile(file, document.Bytes(), 0o600))
	server.Close()
	check(t, chromedp.Do(b.ctx, chromedp.Navigate("file://"+filepath.ToSlash(file))))
	b.walk()
	b.press("#3")
	b.want(`shown("h1").length + shown(":target")[0].textContent.slice(0, 10)`, "1Rollout #3")
	b.press("more characters")
	b.want(`shown(".response details[open]").map(e => e.previousSibling.data + [...e.childNodes].slice(1).map(n => n.textContent).join("") + e.nextSibling.data)`, megabyte)
}
