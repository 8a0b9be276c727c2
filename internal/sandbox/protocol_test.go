package sandbox

import (
	"bytes"
	"strings"
	"testing"

	"github.com/assay/assay/internal/jsonx"
)

// A remote step can spoil its report.
func FuzzReport(f *testing.F) {
	f.Add([]byte("000000020 00000002hi00000000"))
	f.Add([]byte("ffffffff"))
	f.Fuzz(func(t *testing.T, report []byte) {
		if o, err := readOutcome(bytes.NewReader(report), 8192); err == nil && len(o.Stdout)+len(o.Stderr)+24 > len(report) {
			t.Errorf("%+v is more than %q holds", o, report)
		}
	})
}

func FuzzRemoteAnswer(f *testing.F) {
	f.Add(`{"status": "Success", "run_result": {"status": "Finished", "return_code": 0}, "files": {"report": "MDA="}}`)
	f.Add(`{"run_result": {"status": "TimeLimitExceeded", "return_code": 1, "stderr": "a\nb\n"}, "files": {"report": "*"}}`)
	f.Add(`{"status": "SandboxError", "message": "code\nno room", "run_result": {}}`)
	f.Add(`[{"run_result": null}]`)
	f.Fuzz(func(t *testing.T, body string) {
		response, _ := jsonx.Parse(body)
		a, err := readAnswer(response)
		object, _ := response.(map[string]any)
		if err == nil && (object["run_result"] == nil || object["status"] == "SandboxError" || strings.Contains(a.complaint, "\n")) {
			t.Errorf("took it for %+v", a)
		}
	})
}
