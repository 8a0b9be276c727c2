//go:build linux && (amd64 || arm64)

package sandbox

import (
	"encoding/binary"
	"encoding/hex"
	"slices"

	"golang.org/x/sys/unix"
)

// A rule refuses a system call: always, or if one argument passes a test.
type rule struct {
	call uint32
	// test is BPF_JEQ or BPF_JSET, on the argument's low word, or 0 for always.
	test            uint16
	argument, value uint32
	// ignore has the argument's bits that the test leaves out.
	ignore uint32
	// errno is EPERM if zero.
	errno unix.Errno
}

type rules []rule

func refuse(calls ...uint32) rules {
	all := make(rules, len(calls))
	for i, call := range calls {
		all[i].call = call
	}
	return all
}

const (
	newNamespaces   = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET
	sharedAnonymous = unix.MAP_SHARED | unix.MAP_ANONYMOUS
)

// commonRules hold under every confinement.
var commonRules = slices.Concat(
	// Looking into, or slowing down, another process.
	refuse(unix.SYS_PTRACE, unix.SYS_PROCESS_VM_READV, unix.SYS_PROCESS_VM_WRITEV, unix.SYS_PIDFD_GETFD,
		unix.SYS_SETPRIORITY, unix.SYS_IOPRIO_SET, unix.SYS_SCHED_SETSCHEDULER, unix.SYS_SCHED_SETATTR,
		unix.SYS_SCHED_SETPARAM, unix.SYS_SCHED_SETAFFINITY),
	rules{{call: unix.SYS_PRLIMIT64, test: unix.BPF_JSET, value: ^uint32(0)}},
	// New namespaces. A filter cannot read clone3's flags; without it, libc uses clone.
	refuse(unix.SYS_UNSHARE, unix.SYS_SETNS),
	rules{{call: unix.SYS_CLONE, test: unix.BPF_JSET, value: newNamespaces}, {call: unix.SYS_CLONE3, errno: unix.ENOSYS}},
	// Memory that no process is charged for, and the user's own shared memory.
	refuse(unix.SYS_MEMFD_CREATE, unix.SYS_MEMFD_SECRET, unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL,
		unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL, unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK,
		unix.SYS_SEMGET, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL),
	rules{{call: unix.SYS_MMAP, test: unix.BPF_JEQ, argument: 3, value: sharedAnonymous, ignore: ^uint32(sharedAnonymous)}},
	// The user's keyring, and ways around these rules.
	refuse(unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_IO_URING_SETUP, unix.SYS_BPF,
		unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_OPEN_BY_HANDLE_AT, unix.SYS_SYSLOG),
)

// sharedMachineRules stand in for namespaces.
var sharedMachineRules = slices.Concat(
	// No socket of any kind. One of a datagram pair could still send to any path.
	refuse(unix.SYS_SOCKET),
	rules{
		{call: unix.SYS_SOCKETPAIR, test: unix.BPF_JSET, argument: 1, value: unix.SOCK_DGRAM},
		{call: unix.SYS_FALLOCATE, errno: unix.EOPNOTSUPP},
	},
	// No leaving the process group, which one signal then kills whole.
	refuse(unix.SYS_SETSID, unix.SYS_SETPGID),
	refuse(unix.SYS_INOTIFY_ADD_WATCH, unix.SYS_FANOTIFY_MARK),
)

// metadataRules cover the changes to a file that Landlock does not guard.
var metadataRules = refuse(append([]uint32{
	unix.SYS_FCHMOD, unix.SYS_FCHMODAT, unix.SYS_FCHMODAT2, unix.SYS_FCHOWN, unix.SYS_FCHOWNAT, unix.SYS_UTIMENSAT,
	unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_SETXATTRAT,
	unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR, unix.SYS_REMOVEXATTRAT, unix.SYS_FILE_SETATTR,
}, legacyMetadataCalls...)...)

// truncateRules and signalRules cover what older versions of Landlock do not guard.
var (
	truncateRules = refuse(unix.SYS_TRUNCATE)
	signalRules   = append(
		refuse(unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_TGKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO, unix.SYS_PIDFD_SEND_SIGNAL),
		rule{call: unix.SYS_FCNTL, test: unix.BPF_JEQ, argument: 1, value: unix.F_SETOWN},
		rule{call: unix.SYS_FCNTL, test: unix.BPF_JEQ, argument: 1, value: unix.F_SETOWN_EX},
		rule{call: unix.SYS_IOCTL, test: unix.BPF_JEQ, argument: 1, value: unix.SIOCSPGRP},
		rule{call: unix.SYS_IOCTL, test: unix.BPF_JEQ, argument: 1, value: unix.SIOCSPGRP - 1}, // FIOSETOWN
	)
)

// compile returns the rules as a seccomp program, in hexadecimal.
func (all rules) compile() string {
	const (
		callAt, architectureAt, argumentsAt = 0, 4, 16 // in struct seccomp_data
		foreignCalls                        = 1 << 30  // x32 numbers its calls from here
	)
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	unless := func(test uint16, value uint32, skip uint8) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | test, K: value, Jf: skip}
	}
	answer := func(value uint32) unix.SockFilter { return unix.SockFilter{Code: unix.BPF_RET, K: value} }
	program := []unix.SockFilter{
		load(architectureAt), {Code: unix.BPF_JMP | unix.BPF_JEQ, K: architecture, Jt: 1}, answer(unix.SECCOMP_RET_KILL_PROCESS),
		load(callAt), unless(unix.BPF_JGE, foreignCalls, 1), answer(unix.SECCOMP_RET_KILL_PROCESS),
	}
	for _, r := range all {
		refusal := answer(unix.SECCOMP_RET_ERRNO | uint32(max(r.errno, unix.EPERM)))
		if r.test == 0 {
			program = append(program, unless(unix.BPF_JEQ, r.call, 1), refusal)
		} else {
			mask := unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND, K: ^r.ignore}
			program = append(program, unless(unix.BPF_JEQ, r.call, 5), load(argumentsAt+8*r.argument), mask, unless(r.test, r.value, 1), refusal, load(callAt))
		}
	}
	code, _ := binary.Append(nil, binary.NativeEndian, append(program, answer(unix.SECCOMP_RET_ALLOW)))
	return hex.EncodeToString(code)
}
