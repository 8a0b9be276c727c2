//go:build linux && (amd64 || arm64)

package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/settings"
)

// A host is what jobs get of this machine: an interpreter, and some folders to read.
type host struct {
	Executable, Version string
	// Prefixes hold the interpreter and its packages.
	Prefixes []string
	// Supervisor is compiled once, by this interpreter.
	Supervisor []byte

	readable []string // none is inside another
	path     []string
	// switchesUser says that we are root and have user IDs to give out.
	switchesUser bool
}

const describeSelf = `import base64, json, marshal, sys
if sys.version_info < (3, 9): sys.exit("it is older than 3.9")
code = marshal.dumps(compile(sys.stdin.read(), "supervisor", "exec", optimize=2))
print(json.dumps({"Executable": sys.executable, "Version": "Python " + sys.version.split()[0],
	"Prefixes": [sys.prefix, sys.base_prefix], "Supervisor": base64.b64encode(code).decode()}))`

// software names the folders under a prefix such as /usr that hold programs.
// The rest, such as /usr/src, may hold the user's own work.
var software = []string{"bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share", "pyvenv.cfg"}

// systemFiles are what the loader and common runtimes need of /etc.
var systemFiles = []string{"/etc/ld.so.cache", "/etc/alternatives", "/etc/java-*"}

func inspect(ctx context.Context, c *Config) (*host, error) {
	python := Interpreter(c.Python)
	cmd := exec.CommandContext(ctx, python, "-I", "-c", describeSelf)
	var complaint bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(supervisor), &complaint
	description, err := cmd.Output()
	h := &host{switchesUser: canSwitchUser()}
	if err == nil {
		err = json.Unmarshal([]byte(prose.LastLine(string(description))), h)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use %s (%s); install Python 3.9 or later, or name it as sandbox.python", python, cmp.Or(prose.LastLine(complaint.String()), err.Error()))
	}

	wanted := []string{}
	for _, prefix := range append([]string{"/", "/usr", "/usr/local"}, h.Prefixes...) {
		for _, name := range software {
			wanted = append(wanted, filepath.Join(prefix, name))
		}
	}
	for _, pattern := range systemFiles {
		matches, _ := filepath.Glob(pattern)
		wanted = append(wanted, matches...)
	}
	wanted = append(wanted, linkChain(h.Executable)...)
	h.path = []string{filepath.Dir(h.Executable)}
	for _, folder := range c.Read {
		if _, err := os.Stat(folder); err != nil {
			return nil, fmt.Errorf("read: %w", err)
		}
		wanted, h.path = append(wanted, folder), append(h.path, filepath.Join(folder, "bin"))
	}
	h.path = append(h.path, "/usr/local/bin", "/usr/bin", "/bin")
	h.readable = outermost(wanted)
	return h, nil
}

// linkChain returns a path and each that it leads to. A virtual environment's
// interpreter is often a link to a link.
func linkChain(path string) []string {
	chain := []string{path}
	for len(chain) < 16 {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(path), target)
		}
		path, chain = target, append(chain, target)
	}
	return chain
}

// outermost returns the paths that exist and lie inside no other, in order.
func outermost(paths []string) (kept []string) {
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		if _, err := os.Stat(path); err == nil && !within(path, kept) {
			kept = append(kept, path)
		}
	}
	return kept
}

func within(path string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(path+"/", folder+"/") })
}

// environment holds nothing of the user's, and keeps runs repeatable and on one thread.
func (h *host) environment(memory settings.Bytes) []string {
	return []string{
		"PATH=" + strings.Join(h.path, ":"), "LANG=C.UTF-8", "TZ=UTC", "PYTHONUTF8=1", "PYTHONHASHSEED=0",
		"OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1", "MKL_NUM_THREADS=1", "GOMAXPROCS=2", "OPENSSL_CONF=/dev/null",
		// Java would size itself to the machine.
		fmt.Sprintf("JAVA_TOOL_OPTIONS=-XX:+UseSerialGC -XX:ActiveProcessorCount=2 -Xms16m -Xmx%dm", memory>>20*3/4),
	}
}
