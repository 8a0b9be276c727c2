package sandboxtest

import (
	"os"
	"os/exec"
	"testing"

	"github.com/assay/assay/internal/sandbox"
)

// Python returns an interpreter that has a module: ASSAY_PYTHON, or else
// python3. It skips the test if neither has.
func Python(t testing.TB, module string) string {
	t.Helper()
	for _, name := range []string{os.Getenv("ASSAY_PYTHON"), "python3"} {
		path, err := exec.LookPath(name)
		if err == nil && exec.Command(path, "-I", "-c", "import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))", module).Run() == nil {
			return path
		}
	}
	t.Skipf("neither ASSAY_PYTHON nor python3 has %s", module)
	return ""
}

// With returns a running sandbox whose Python has a module, or skips the test.
func With(t testing.TB, module string) *sandbox.Sandbox {
	t.Helper()
	return Start(t, "auto", "python: "+Python(t, module))
}
