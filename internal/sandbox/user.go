//go:build linux && (amd64 || arm64)

package sandbox

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// Root is exempt from the limit on processes, so its jobs run under user IDs
// from a range that systemd leaves unused and that rootless containers map.
const firstUser, users = 60600, 512

// userFor returns the user ID of a slot. The limit counts by user, so a fork
// bomb then starves no other job. Processes start at different places in the range.
func userFor(slot int) int { return firstUser + (os.Getpid()*67+slot)%users }

func canSwitchUser() bool {
	header, caps := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
	const needed = 1<<unix.CAP_SETUID | 1<<unix.CAP_SETGID | 1<<unix.CAP_CHOWN
	if os.Geteuid() != 0 || unix.Capget(&header, &caps[0]) != nil || caps[0].Effective&needed != needed {
		return false
	}
	mapping, err := os.ReadFile("/proc/self/uid_map")
	for line := range strings.Lines(string(mapping)) {
		var inside, outside, count int
		if n, _ := fmt.Sscan(line, &inside, &outside, &count); n == 3 && inside <= firstUser && firstUser+users <= inside+count {
			return true
		}
	}
	return os.IsNotExist(err) // a kernel without user namespaces
}

// systemTasks bounds the processes and threads that our user already has.
// They count against a job that runs as that user.
func systemTasks() int {
	load, _ := os.ReadFile("/proc/loadavg")
	_, after, _ := strings.Cut(string(load), "/") // running/total
	total := 0
	if _, _ = fmt.Sscan(after, &total); total == 0 {
		return 4096
	}
	return total
}

// countsByNamespace reports whether the kernel counts a user's processes in each user namespace apart.
func countsByNamespace() bool {
	var name unix.Utsname
	var major, minor int
	_ = unix.Uname(&name)
	_, _ = fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &major, &minor)
	return major > 5 || major == 5 && minor >= 14
}

const sharedCount = "programs share your user's count of processes, so a fork bomb can fail another program's fork until it is killed"
