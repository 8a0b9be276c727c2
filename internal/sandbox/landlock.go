//go:build linux && (amd64 || arm64)

package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/assay/assay/internal/llm"
)

// landlock needs no namespace. Each step enters a domain of its own, which
// guards files and other processes, and a seccomp filter closes the rest.
type landlock struct {
	*host
	version                         int
	filter, stepFilter, buildFilter string
	// override lets another user reach an interpreter under /root. Landlock
	// confines a process whatever its capabilities.
	override bool
}

// The versions of Landlock that added what we use.
const (
	guardsRename   = 2
	guardsTruncate = 3
	guardsSignals  = 6
)

func newLandlock(h *host) (confinement, error) {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return nil, fmt.Errorf("the kernel does not offer it, which takes Linux 5.13 (%w)", errno)
	}
	return landlockOfVersion(h, int(version)), nil
}

func landlockOfVersion(h *host, version int) *landlock {
	rules := sharedMachineRules
	if version < guardsTruncate {
		rules = slices.Concat(rules, truncateRules)
	}
	if version < guardsSignals {
		rules = slices.Concat(rules, signalRules)
	}
	return &landlock{
		host: h, version: version, override: slices.ContainsFunc(h.readable, isPrivate),
		filter: commonRules.compile(), buildFilter: rules.compile(), stepFilter: slices.Concat(rules, metadataRules).compile(),
	}
}

// isPrivate reports whether a path or a folder above it is closed to other users.
func isPrivate(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&0o005 == 0 || path != "/" && isPrivate(filepath.Dir(path))
}

func (l *landlock) prepare(cmd *exec.Cmd, s *setup, slot int) error {
	if err := useFolder(cmd, s); err != nil {
		return err
	}
	ruleset, err := l.ruleset(s.Folder)
	if err != nil {
		return err
	}
	cmd.ExtraFiles = []*os.File{ruleset}
	s.Landlock, s.Filter, s.StepFilter, s.BuildFilter = true, l.filter, l.stepFilter, l.buildFilter
	if !l.switchesUser {
		s.Tasks += systemTasks()
		return nil
	}
	user := userFor(slot)
	if cmd.SysProcAttr.Credential = (&syscall.Credential{Uid: uint32(user), Gid: uint32(user)}); l.override || isPrivate(os.TempDir()) {
		cmd.SysProcAttr.AmbientCaps = []uintptr{unix.CAP_DAC_OVERRIDE}
		// The capability takes effect only after an exec.
		cmd.Path, cmd.Args = "/usr/bin/env", append([]string{"env"}, cmd.Args...)
	}
	return os.Chown(s.Folder, user, user)
}

func (l *landlock) ruleset(folder string) (*os.File, error) {
	const (
		readFile = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_EXECUTE
		devices  = unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK
	)
	attr := unix.LandlockRulesetAttr{Handled_access_fs: unix.LANDLOCK_ACCESS_FS_MAKE_SYM<<1 - 1}
	if l.version >= guardsRename {
		attr.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_REFER
	}
	if l.version >= guardsTruncate {
		attr.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if l.version >= guardsSignals {
		attr.Scoped = unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return nil, os.NewSyscallError("landlock_create_ruleset", errno)
	}
	ruleset := os.NewFile(fd, "ruleset")
	allowed := map[string]uint64{
		folder: attr.Handled_access_fs &^ devices, "/dev/zero": readFile, "/dev/random": readFile, "/dev/urandom": readFile,
		"/dev/null": readFile | unix.LANDLOCK_ACCESS_FS_WRITE_FILE,
	}
	for _, path := range l.readable {
		allowed[path] = readFile
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			allowed[path] |= unix.LANDLOCK_ACCESS_FS_READ_DIR
		}
	}
	for path, access := range allowed {
		if err := allow(fd, path, access); err != nil {
			ruleset.Close()
			return nil, &os.PathError{Op: "allow", Path: path, Err: err}
		}
	}
	return ruleset, nil
}

func allow(ruleset uintptr, path string, access uint64) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	rule := unix.LandlockPathBeneathAttr{Allowed_access: access, Parent_fd: int32(fd)}
	if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

func (l *landlock) findings() []llm.Finding {
	all := []llm.Finding{
		{Name: "back end", Detail: fmt.Sprintf("Landlock version %d, with seccomp", l.version)},
		leftOpen("code can learn whether a path exists and its size, though not read it; its files on disk are bounded each, not in total"),
	}
	if !l.switchesUser {
		all = append(all, leftOpen(sharedCount))
	}
	return all
}
