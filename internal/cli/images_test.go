package cli

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assay/assay/internal/ground/chart"
	"github.com/assay/assay/internal/llm/mock"
)

func TestImagesGoFromFilesToTheJudgeAndTheReport(t *testing.T) {
	server := &mock.Server{Record: true}
	j := newJob(t, serve(t, server), "{judged: {type: reference}}")
	bar := chart.Bar{Label: "A", Value: 3}
	j.write("a.png", string(chart.PNG(bar)))
	j.write("big.png", string(chart.PNG(bar))+strings.Repeat("x", 64<<10))
	var rows strings.Builder
	for _, name := range []string{"a.png", "./a.png", "../a.png", "big.png"} {
		rows.WriteString(`{"prompt": "<image>How tall?", "image": "` + name + `", "reference": "3", "responses": ["Three <image>"]}` + "\n")
	}
	j.write("rows.jsonl", rows.String())

	score := j.command("--max-image-bytes", "64KiB")
	results, _ := score.Output()
	for _, want := range []string{`"line":3,"error":"image not read: image: `, `"line":4,"error":"image too large: image: `} {
		if code := score.ProcessState.ExitCode(); code != 3 || !bytes.Contains(results, []byte(want)) {
			t.Errorf("exit %d, want 3 and %s in %s", code, want, results)
		}
	}
	// Two names for one image make one call, and no text passes for an image.
	if calls := server.Requests(); len(calls) != 1 || !bytes.Contains(calls[0].Body, []byte(chart.DataURI(bar))) ||
		strings.Contains(strings.Join(calls[0].Messages, ""), "<image>") {
		t.Errorf("the judge had %d calls, or not the right one", len(calls))
	}

	if err := os.Remove(filepath.Join(j.dir, "a.png")); err != nil {
		t.Fatal(err)
	}
	page, err := j.command("report", "last", "-o", "-").Output()
	if n := bytes.Count(page, []byte(`<img src="data:image/png;base64,`)); err != nil || n != 2 {
		t.Errorf("%d images in the report, %v", n, err)
	}
}
