//go:build linux && (amd64 || arm64)

package sandbox

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/assay/assay/internal/llm"
)

// bubblewrap gives each job namespaces of its own, whose first process is the
// supervisor. Its files are in memory, so nothing is left whoever is killed.
type bubblewrap struct {
	*host
	program, version string
	flags            []string
	filter           string
	boundsFolder     bool
	sharesCount      bool
}

func newBubblewrap(h *host) (confinement, error) {
	program, err := exec.LookPath("bwrap")
	if err != nil {
		return nil, errors.New("bwrap is not on PATH")
	}
	version, _ := exec.Command(program, "--version").Output()
	help, _ := exec.Command(program, "--help").Output()
	b := &bubblewrap{
		host: h, program: program, version: strings.TrimSpace(string(version)), filter: commonRules.compile(),
		boundsFolder: strings.Contains(string(help), "--size"), sharesCount: !h.switchesUser && !countsByNamespace(),
	}
	add := func(flags ...string) { b.flags = append(b.flags, flags...) }
	add("--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--hostname", "sandbox", "--as-pid-1", "--cap-drop", "ALL")
	if h.switchesUser {
		add("--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID")
	} else {
		add("--unshare-user")
	}
	// /dev/full gives zeros too, but cannot be mapped as memory that no process is charged for.
	add("--proc", "/proc", "--dev", "/dev", "--dev-bind", "/dev/full", "/dev/zero")
	for _, folder := range []string{"/tmp", "/dev/shm"} {
		if b.boundsFolder {
			add("--size", strconv.Itoa(folderSize))
		}
		if h.switchesUser {
			add("--perms", "1777")
		}
		add("--tmpfs", folder)
	}
	for _, path := range h.readable {
		// Left to bubblewrap, a mount's parents would be closed to another user.
		add("--dir", filepath.Dir(path))
		target, _ := filepath.EvalSymlinks(path)
		if info, err := os.Lstat(path); err == nil && info.Mode()&os.ModeSymlink != 0 && within(target, h.readable) {
			add("--symlink", target, path)
		} else {
			add("--ro-bind", path, path)
		}
	}
	add("--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/tmp", "--")
	return b, nil
}

func (b *bubblewrap) prepare(cmd *exec.Cmd, s *setup, slot int) error {
	cmd.Path, cmd.Args = b.program, slices.Concat([]string{b.program}, b.flags, cmd.Args)
	cmd.Env = append(cmd.Env, "HOME=/tmp", "TMPDIR=/tmp")
	if s.Alone, s.Filter = true, b.filter; b.sharesCount {
		s.Tasks += systemTasks()
	}
	if b.switchesUser {
		// bubblewrap's own namespace has one user. In ours it mounts as root,
		// who can reach an interpreter under /root, and the supervisor steps down.
		s.User = userFor(slot)
		ids := []syscall.SysProcIDMap{{Size: 1}, {ContainerID: s.User, HostID: s.User, Size: 1}}
		attr := cmd.SysProcAttr
		attr.Cloneflags, attr.UidMappings, attr.GidMappings, attr.GidMappingsEnableSetgroups = syscall.CLONE_NEWUSER, ids, ids, true
	}
	return nil
}

func (b *bubblewrap) findings() []llm.Finding {
	all := []llm.Finding{{Name: "back end", Detail: b.version}}
	if !b.boundsFolder {
		all = append(all, leftOpen("this bubblewrap cannot bound a program's files in total, which are held in memory; 0.7 can"))
	}
	if b.sharesCount {
		all = append(all, leftOpen(sharedCount))
	}
	return all
}

func leftOpen(what string) llm.Finding {
	return llm.Finding{Name: "left open", Detail: what, Doubtful: true}
}
