"""A private `assay serve`, which lives no longer than the process that started it."""

import collections
import contextlib
import importlib.metadata
import json
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

from assay_rl._types import AssayError

_STOP_SECONDS = 10


def find_binary() -> str:
    """$ASSAY_BINARY, else the wheel's binary, else the one on PATH."""
    if chosen := os.environ.get("ASSAY_BINARY"):
        return chosen
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        for file in importlib.metadata.files("assay-rl") or ():
            if file.name in ("assay", "assay.exe") and Path(file.locate()).is_file():
                return str(file.locate())
    if found := shutil.which("assay"):
        return found
    raise AssayError(
        "there is no assay binary: install the assay-rl wheel, "
        "put `assay` on PATH, or set ASSAY_BINARY"
    )


class Server:
    """The server stops when its standard input closes, which even a killed trainer's does."""

    def __init__(self, flags: Sequence[str], token: str) -> None:
        binary = find_binary()
        always = ["--listen=127.0.0.1:0", "--until-stdin-closes", "--log-level=warn"]
        try:
            self._process = subprocess.Popen(
                [binary, "serve", *always, *flags],
                env={"ASSAY_PYTHON": sys.executable, **os.environ, "ASSAY_TOKEN": token},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                # A buffer has a lock, which a fork could copy while it is held.
                bufsize=0,
                # Ctrl-C is for the trainer, which may catch it and go on.
                start_new_session=True,
            )
        except OSError as error:
            raise AssayError(f"cannot run {binary}: {error.strerror}") from None
        self._owner = os.getpid()
        self._last_lines: collections.deque[str] = collections.deque(maxlen=40)
        self._relay = threading.Thread(target=self._relay_log, name="assay log", daemon=True)
        self._relay.start()

    def wait_until_ready(self) -> str:
        """Returns the server's URL, or raises with its last words."""
        assert self._process.stdout is not None
        with self._process.stdout as stdout:
            url = stdout.readline().decode(errors="replace").strip()
        if url.startswith("http://"):
            return url
        self.stop()
        said = "".join(self._last_lines).strip()
        raise AssayError(f"assay serve exited with status {self._process.returncode}: {said}")

    def running(self) -> bool:
        return self._process.poll() is None

    def stop(self) -> None:
        """In a forked child, this only lets go of the pipe, and the parent's server goes on."""
        assert self._process.stdin is not None
        self._process.stdin.close()
        if os.getpid() != self._owner:
            # Popen finds that the process is not its child, and so does not warn of it.
            self._process.poll()
            return
        # A fork made from C runs no handlers, and may still hold the pipe.
        if os.name == "posix":
            self._process.terminate()
        try:
            self._process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        if threading.current_thread() is not self._relay:
            self._relay.join(1)

    def _relay_log(self) -> None:
        assert self._process.stderr is not None
        with self._process.stderr as log:
            for raw in log:
                line = _readable(raw.decode(errors="replace"))
                self._last_lines.append(line)
                # The pipe must be drained even when there is nowhere to write.
                with contextlib.suppress(OSError, ValueError, AttributeError):
                    sys.stderr.write(line)


def _readable(line: str) -> str:
    """Makes a JSON record of the log into a line that says whose it is among a trainer's."""
    try:
        record = json.loads(line)
        message = record.pop("msg")
    except (ValueError, LookupError, AttributeError, TypeError):
        return line
    details = [f"{key}={value!r}" for key, value in record.items() if key not in ("time", "level")]
    text = " ".join([f"assay: {message}", *details])
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text) + "\n"
