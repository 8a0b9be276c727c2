package sandbox

import (
	"cmp"
	"os"
	"os/exec"
	"runtime"
)

// Interpreter returns the Python that a recipe names or, if it names none,
// ASSAY_PYTHON or the usual one.
func Interpreter(named string) string {
	usual := "python3"
	if runtime.GOOS == "windows" {
		if _, err := exec.LookPath("python"); err == nil {
			usual = "python" // A virtual environment has no python3 there.
		}
	}
	return cmp.Or(named, os.Getenv("ASSAY_PYTHON"), usual)
}
