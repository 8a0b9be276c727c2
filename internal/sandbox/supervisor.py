"""The first process of a sandbox: it forks each step of one job, watches it, and reports.

It is Python so that a Python step costs a fork instead of a new interpreter. It imports
little, since every job pays for that. Frames arrive on standard input and leave on standard
output; protocol.go describes them. When either pipe closes, it kills the step and cleans up.
"""

from __future__ import annotations

import _signal as signal  # type: ignore[import-not-found]  # `signal` would import `enum`
import atexit
import ctypes
import gc
import os
import resource
import select
import sys
import time
from stat import S_ISREG

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

    Fields = dict[str, Any]

TICK = 0.05  # seconds between looks at a running step
PATIENCE = 20  # a step that is always ready to run may take this many times its timeout
RULESET, LINK = 3, (3, 4)  # descriptors: Landlock's here, and the peer's in a step
PR_SET_DUMPABLE, PR_SET_SECCOMP, PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS = 4, 22, 36, 38
SYS_LANDLOCK_RESTRICT_SELF = 446

libc = ctypes.CDLL(None, use_errno=True)


def call(function: Any, *arguments: int) -> None:
    if function(*map(ctypes.c_ulong, (*arguments, 0, 0, 0, 0)[:5])) < 0:
        raise OSError(ctypes.get_errno(), f"{function.__name__}{arguments[:1]} failed")


def filter_calls(program: str) -> None:
    """Install a seccomp program, given in hexadecimal."""
    code = bytes.fromhex(program)
    address = ctypes.c_void_p.from_buffer(ctypes.c_char_p(code)).value or 0
    header = (ctypes.c_ulong * 2)(len(code) // 8, address)
    call(libc.prctl, PR_SET_SECCOMP, 2, ctypes.addressof(header))


def read(size: int) -> bytes:
    """Read no further than asked: what is read ahead, a fork would inherit."""
    parts = []
    while size:
        parts.append(os.read(0, size))
        if not parts[-1]:
            raise EOFError
        size -= len(parts[-1])
    return b"".join(parts)


def receive() -> bytes:
    return read(int(read(8), 16))


def receive_fields() -> Fields:
    # JSON from the program that started us, read without importing `json`.
    fields: Fields = eval(receive(), {"true": True, "false": False, "null": None})
    return fields


def write(fd: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(fd, rest) :]


def send(*frames: bytes) -> None:
    write(1, b"".join(b"%08x%s" % (len(frame), frame) for frame in frames))


def refill(fd: int, data: bytes = b"") -> None:
    os.ftruncate(fd, 0)
    os.pwrite(fd, data, 0)
    os.lseek(fd, 0, os.SEEK_SET)


def fetch(name: str, most: int) -> bytes:
    """Return "+" and the start of a plain file, or nothing. We may read more than a step may."""
    try:
        with open(os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            status = os.fstat(file.fileno())
            if S_ISREG(status.st_mode) and status.st_nlink == 1:
                return b"+" + file.read(min(status.st_size, most))
    except OSError:
        pass
    return b""


def stat(path: str) -> list[bytes]:
    """Return the fields of a stat file in /proc, from the state on, or none."""
    try:
        with open(f"/proc/{path}/stat", "rb", 0) as file:
            return file.read().rpartition(b")")[2].split()
    except OSError:
        return []


def listing(path: str) -> list[str]:
    try:
        return os.listdir(path)
    except OSError:
        return []


def reaped_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Family:
    """All our descendants. Orphans become our children, so none is out of sight."""

    def __init__(self) -> None:
        self.groups: list[int] = []  # those of the step under way
        self.strangers: set[str] = set()
        # What each has used when last seen, as a child that nobody waits for leaves no count.
        self.seen: dict[str, int] = {}

    def members(self, enough: int = -1) -> dict[str, list[bytes]]:
        """Find them. A fork bomb leaves us little time, so stop at `enough` in one group."""
        own = stat("self")
        young = {}
        groups: dict[bytes, dict[str, list[bytes]]] = {}
        for pid in listing("/proc"):
            if pid.isdigit() and pid not in self.strangers and (fields := stat(pid)):
                if int(fields[19]) < int(own[19]):
                    self.strangers.add(pid)
                else:
                    young[pid] = groups.setdefault(fields[2], {})[pid] = fields
                    if len(groups[fields[2]]) == enough and int(fields[2]) in self.groups:
                        return groups[fields[2]]
        found: dict[str, list[bytes]] = {}
        parents = {str(os.getpid())}
        while parents:
            children = {pid: f for pid, f in young.items() if f[1].decode() in parents}
            parents = children.keys() - found.keys()
            found.update(children)
        return found

    def measure(self, most: int) -> tuple[float, int, int, bool]:
        """Return CPU seconds, resident bytes, tasks, and whether any task wants to run."""
        clicks = pages = tasks = 0
        busy = False
        for pid, fields in self.members(most + 1).items():
            clicks += sum(map(int, fields[11:15]))
            self.seen[pid] = int(fields[11]) + int(fields[12])
            pages += int(fields[21])
            tasks += int(fields[17])
            threads = (stat(f"{pid}/task/{tid}") for tid in listing(f"/proc/{pid}/task"))
            busy = busy or any(thread[:1] in ([b"R"], [b"D"]) for thread in threads)
        clicks = max(clicks, sum(self.seen.values()))
        return clicks / os.sysconf("SC_CLK_TCK"), pages * resource.getpagesize(), tasks, busy

    def end(self, alone: bool) -> None:
        """Kill and reap them all. Alone in a namespace, we may signal everything in it."""
        self.seen.clear()
        targets = [-1] if alone and os.getpid() == 1 else [-group for group in self.groups]
        self.groups.clear()
        while True:
            for target in targets:
                try:
                    os.kill(target, signal.SIGKILL)
                except OSError:
                    pass
            try:
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass
            except ChildProcessError:
                return
            stuck = signal.sigtimedwait([signal.SIGCHLD], TICK) is None
            targets = list(map(int, self.members())) if stuck else []


def interpret(source: bytes, name: str) -> NoReturn:
    """Run a script, and end as the interpreter would, short of taking itself apart."""
    script = sys.modules["__main__"] = type(sys)("__main__")
    script.__file__, sys.argv = name, [name]
    status = 0
    try:
        exec(compile(source, name, "exec", dont_inherit=True), vars(script))
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else int(stop.code is not None)
        if isinstance(stop.code, str):
            print(stop.code, file=sys.stderr)
    except BaseException as error:
        status, trace = 1, error.__traceback__ and error.__traceback__.tb_next
        sys.__excepthook__(type(error), error.with_traceback(trace), trace)
    if "threading" in sys.modules:
        sys.modules["threading"]._shutdown()
    atexit._run_exitfuncs()
    for last in (False, True):
        for stream in (sys.stdout, sys.stderr, sys.__stdout__):
            if stream and not getattr(stream, "closed", False) and hasattr(stream, "flush"):
                stream.flush()
        if not last:  # Files that the script left open write as they are collected.
            kept = (type(sys), type(interpret), type)  # A finaliser may need these.
            for key in [k for k, v in vars(script).items() if not isinstance(v, kept)][::-1]:
                if key != "__builtins__":
                    vars(script).pop(key, None)
            gc.collect()
    os._exit(status & 0xFF)


class Supervisor:
    def __init__(self, job: Fields) -> None:
        self.job, self.family = job, Family()
        while os.open(os.devnull, os.O_RDWR) < max(LINK):  # keeps other files off those numbers
            pass
        self.null = os.open(os.devnull, os.O_RDWR)
        # Files, not pipes: a step needs no pumping, and RLIMIT_FSIZE bounds its output.
        self.stdin, self.stdout, self.stderr, self.peer_stdin, self.fault = (
            os.memfd_create("stream") for _ in range(5)
        )
        self.folder = os.getcwd() + "/"
        self.hangup = select.poll()
        self.hangup.register(1, 0)

    def fork(self, step: Fields, program: Fields, streams: list[int]) -> int:
        source = receive()
        refill(streams[0], receive())
        if pid := os.fork():
            try:
                os.setpgid(pid, pid)  # The child does too; we may need the group before it has.
            except OSError:
                pass
            return pid
        try:
            try:
                self.confine(step, streams)
                if command := program["command"]:
                    self.execute(command)
            except BaseException as error:
                os.write(self.fault, str(error).encode(errors="replace"))
                raise
            os.close(self.fault)
            interpret(source, program["name"])
        finally:
            os._exit(1)

    def confine(self, step: Fields, streams: list[int]) -> None:
        os.setpgid(0, 0)
        for kind, most in (
            (resource.RLIMIT_FSIZE, step["output"] + 1),
            (resource.RLIMIT_NPROC, self.job["tasks"]),
            (resource.RLIMIT_CPU, int(step["timeout"]) + 2),
            (resource.RLIMIT_NOFILE, 256),
        ):
            hard = resource.getrlimit(kind)[1]
            resource.setrlimit(kind, (most, most) if hard < 0 or most < hard else (hard, hard))
        if self.job["landlock"]:
            call(libc.syscall, SYS_LANDLOCK_RESTRICT_SELF, RULESET)
            filter_calls(self.job["build_filter" if step["builds"] else "step_filter"])
        for number, fd in enumerate(streams):
            os.dup2(fd, number)
        os.closerange(len(streams), self.fault)
        os.closerange(self.fault + 1, self.fault + 16)
        signal.pthread_sigmask(signal.SIG_SETMASK, [])

    def execute(self, command: list[str]) -> NoReturn:
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        try:
            os.execvp(command[0], command)
        except OSError as error:
            problem = f"cannot run {command[0]}: {error.strerror}"
            if "/" not in command[0] or not os.path.abspath(command[0]).startswith(self.folder):
                raise OSError(problem + "; install it, or list its folder under read") from None
            os.write(2, problem.encode())  # What a job fails to build is the job's own doing.
            os._exit(127)

    def watch(self, pid: int, timeout: float, before: float) -> tuple[str, int]:
        """Wait for a step. Return the limit that it passed, if any, and its wait status.

        It is charged for CPU time and for time in which none of its tasks wanted to run,
        but not for waiting its turn on a busy machine.
        """
        ticks = idle_ticks = 0
        due = time.monotonic() + TICK
        while True:
            signal.sigtimedwait([signal.SIGCHLD], max(due - time.monotonic(), 0))
            ended, status, usage = os.wait4(pid, os.WNOHANG)
            if ended and usage.ru_maxrss * 1024 > self.job["memory"]:
                return "memory", status
            if ended:
                return "time" if reaped_cpu() - before > timeout else "", status
            if time.monotonic() < due:
                continue
            if self.hangup.poll(0):
                raise EOFError
            cpu, memory, tasks, busy = self.family.measure(self.job["processes"])
            ticks, idle_ticks, due = ticks + 1, idle_ticks + (not busy), time.monotonic() + TICK
            if tasks > self.job["processes"]:
                return "processes", signal.SIGKILL
            if memory > self.job["memory"]:
                return "memory", signal.SIGKILL
            if max(cpu + idle_ticks * TICK, ticks * TICK / PATIENCE) > timeout:
                return "time", signal.SIGKILL

    def run(self, step: Fields) -> bool:
        """Run a step and report on it. Return whether it succeeded."""
        refill(self.stdout)
        refill(self.stderr)
        streams, before = [self.stdin, self.stdout, self.stderr], reaped_cpu()
        groups = self.family.groups
        try:
            if step["peer"]:
                (peer_in, out), (inward, peer_out) = os.pipe(), os.pipe()
                quiet = [self.peer_stdin, self.null, self.null]
                groups.append(self.fork(step, step["peer"], [*quiet, peer_in, peer_out]))
                os.close(peer_in)
                os.close(peer_out)
                streams += [inward, out]
            groups.append(self.fork(step, step["program"], streams))
            for fd in streams[3:]:
                os.close(fd)
            limit, status = self.watch(groups[-1], step["timeout"], before)
        finally:
            self.family.end(self.job["alone"])
        if problem := os.pread(self.fault, 4096, 0):
            raise SystemExit(problem.decode(errors="replace"))
        size, complaints = os.fstat(self.stdout).st_size, os.fstat(self.stderr).st_size
        if max(size, complaints) > step["output"]:
            limit, size = "output", min(size, 4096)
        files = [fetch(name, step["output"] + 1) for name in step["fetch"] or []]
        if any(len(file) - 1 > step["output"] for file in files):
            limit, files = "output", [b""] * len(files)
        # A compiler's first words matter, and an interpreter's last.
        stderr = os.pread(self.stderr, 2048, 0 if step["builds"] else max(complaints - 2048, 0))
        code = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
        send(f"{code} {limit}".encode(), os.pread(self.stdout, size, 0), stderr, *files)
        return code == 0 and not limit


def harden(job: Fields) -> None:
    """Give up all that supervising does not need, and get out of the steps' reach."""
    call(libc.prctl, PR_SET_NO_NEW_PRIVS, 1)
    if job["user"]:
        os.setgroups([])
        os.setgid(job["user"])
        os.setuid(job["user"])
    elif os.geteuid() == 0:
        header, none = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
        call(libc.capset, ctypes.addressof(header), ctypes.addressof(none))
    call(libc.prctl, PR_SET_DUMPABLE, 0)
    call(libc.prctl, PR_SET_CHILD_SUBREAPER, 1)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Deep recursion is common, and the watch on memory bounds it.
    resource.setrlimit(resource.RLIMIT_STACK, resource.getrlimit(resource.RLIMIT_STACK)[1:] * 2)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # A namespace's first process ignores only these.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])


def remove(folder: str) -> None:
    try:
        for name in os.listdir(folder):
            os.unlink(os.path.join(folder, name))
        os.rmdir(folder)
    except OSError:  # It may be of any depth, and locked.
        os.execv("/bin/sh", ["sh", "-c", 'chmod -R u+rwx "$0"; rm -rf "$0"', folder])


def main() -> None:
    del sys.path[0]  # the job's folder, where a step could plant a module for the next
    job = receive_fields()
    try:
        try:
            with open("/proc/self/oom_score_adj", "w") as file:
                file.write("1000")  # Short of memory, the kernel takes us before the trainer.
        except OSError:
            pass
        harden(job)
        supervisor = Supervisor(job)
        if job["filter"]:
            filter_calls(job["filter"])
        for name in job["files"] or []:
            if "/" in name:
                os.makedirs(os.path.dirname(name), exist_ok=True)
            with open(name, "wb") as data:
                data.write(receive())
        for module in job["preload"] or []:
            try:
                __import__(module)
            except ImportError:
                pass
        compile("", "", "exec")  # Its first call builds every class of the syntax tree.
        gc.freeze()  # A fork's collector then leaves our pages shared.
        send(b"ready")
        while True:
            step = receive_fields()
            if not supervisor.run(step) and (job["halt"] or step["builds"]):
                break
    except (EOFError, BrokenPipeError):
        pass
    finally:
        if job["folder"]:
            remove(job["folder"])
    os._exit(0)


if __name__ == "__main__":
    main()
