"""The worker's process: it answers one line of JSON with another, until its input ends.

A reply is a line that starts with MARK. Whatever else is on the channel is the stack of a
hang or a crash. Everything runs on the main thread, where signal.alarm works.
"""

from __future__ import annotations

import asyncio
import faulthandler
import inspect
import json
import os
import platform
import signal
import sys
import time
from typing import Any, BinaryIO

from assay_function import Function
from assay_load import Unusable, load
from assay_scores import Json, raised, trace
from assay_trl import Trl
from assay_verl import Verl

MARK = b"\x1e"


def main(setup: Json) -> None:
    requests, channel = take_streams()
    faulthandler.enable(channel)
    worker = Worker(channel, setup["timeout"])
    try:
        call, about = worker.prepare(setup)
    except BaseException as error:
        worker.reply({"error": explain(error)})
        return
    worker.reply({"about": about})
    for line in requests:
        worker.reply({"scores": worker.score(call, json.loads(line))})


def take_streams() -> tuple[BinaryIO, BinaryIO]:
    """Moves the protocol off descriptors 0 and 1, which C code and children use too."""
    requests, channel = os.dup(0), os.dup(1)
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.dup2(2, 1)
    os.close(nothing)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    if sys.platform != "win32":
        requests = tether(requests, channel)
    return os.fdopen(requests, "rb"), os.fdopen(channel, "wb")


def tether(requests: int, channel: int) -> int:
    """Relays requests through a process that kills our whole group once they end.

    They end however assay does. A thread would not do: a hang may hold the interpreter's lock.
    """
    relayed, relay = os.pipe()
    if os.fork() != 0:
        os.close(requests)
        os.close(relay)
        return relayed
    try:
        for unused in (1, 2, channel, relayed):
            os.close(unused)
        with os.fdopen(relay, "wb") as out:
            while data := os.read(requests, 1 << 16):
                out.write(data)
                out.flush()
        time.sleep(2)  # for an idle worker's exit handlers
    finally:
        os.killpg(0, signal.SIGKILL)
        os._exit(1)


def explain(error: BaseException) -> str:
    if isinstance(error, Unusable):
        return str(error)
    advice = ""
    if isinstance(error, ModuleNotFoundError):
        advice = f"\nInstall it for {sys.executable}, or name your trainer's interpreter in python."
    return f"the function cannot be imported:\n{trace(error)}{advice}"


class Worker:
    def __init__(self, channel: BinaryIO, timeout: float) -> None:
        self.channel, self.timeout = channel, timeout
        # Set before the import, which may make locks and sessions that belong to a loop.
        self.loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self.loop)

    def write(self, data: bytes) -> None:
        self.channel.write(b"\n" + data + b"\n")
        self.channel.flush()

    def reply(self, message: Json) -> None:
        self.write(MARK + json.dumps(message).encode())

    def prepare(self, setup: Json) -> tuple[Trl | Verl, Json]:
        """Returns the way to call the function, and a description of it."""
        name = setup["function"]
        target = load(setup["file"], setup["module"], name, setup["folder"])
        if setup["factory"] is not None:
            target = target(**setup["factory"])
        if inspect.isclass(target):
            raise Unusable(f"{name} is a class; give its arguments under factory, or factory: {{}}")
        if not callable(target):
            raise Unusable(f"{name} is a {type(target).__name__}, which cannot be called")
        function = Function(target, name, setup["kwargs"] or {})
        if refused := [key for key in function.fixed if not function.takes(key)]:
            raise Unusable(f"{name} takes no {', '.join(refused)}; remove that from kwargs")
        signature = detect(function) if setup["signature"] == "auto" else setup["signature"]
        about = {
            "python": f"{sys.executable}, version {platform.python_version()}",
            "function": f"{name}({', '.join(function.parameters)})",
            "signature": signature,
        }
        if signature == "verl":
            return Verl(function, self.finish), about
        call = Trl(function, self.finish, setup["completions"])
        return call, about | {"completions": call.form}

    def score(self, call: Trl | Verl, group: Json) -> list[Json]:
        faulthandler.dump_traceback_later(self.timeout, exit=True, file=self.channel)
        try:
            return call(group)
        except BaseException as error:  # sys.exit too
            return [raised(error)] * len(group["rollouts"])
        finally:
            faulthandler.cancel_dump_traceback_later()
            if sys.platform != "win32":
                signal.alarm(0)  # One left running would go off in another rollout's call.

    def finish(self, result: Any) -> Any:
        """Awaits the result of an async function."""
        if not inspect.isawaitable(result):
            return result
        # A coroutine that waits for ever is on no thread's stack.
        report = self.loop.call_later(0.9 * self.timeout, self.report_waiting, result)
        try:
            return self.loop.run_until_complete(result)
        finally:
            report.cancel()

    def report_waiting(self, coroutine: Any) -> None:
        lines = ["Awaiting (most recent call last):"]
        while frame := getattr(coroutine, "cr_frame", None):
            code = frame.f_code
            lines.append(f'  File "{code.co_filename}", line {frame.f_lineno} in {code.co_name}')
            coroutine = coroutine.cr_await
        self.write("\n".join(lines).encode(errors="replace"))


def detect(function: Function) -> str:
    if function.parameters.keys() & {"completions", "prompts", "completion_ids"}:
        return "trl"
    if "solution_str" in function.parameters:
        return "verl"
    raise Unusable(
        f"{function.name}({', '.join(function.parameters)}) takes neither TRL's completions nor "
        "verl's solution_str; set signature if a decorator hides them, or factory if it returns "
        "the reward function"
    )
