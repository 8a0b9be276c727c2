"""Runs a reference's tests against the response, which is in the process at the link's far end.

Standard input holds the tests and a nonce. The verdict goes to standard output with that nonce,
which the response never sees.
"""

from __future__ import annotations

import ast
import builtins
import importlib
import json
import os
import reprlib
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:  # At run time, that file's text comes before this one's.
    from collections.abc import Callable
    from typing import Any, NoReturn

    from link import Link

# Tests often lean on the response's imports. They get the real modules, never the response's.
COMMON = """bisect cmath collections copy datetime decimal fractions functools heapq itertools json
math numpy operator os random re statistics string sys time typing"""
MODULES = {"np": "numpy"} | {name: name for name in COMMON.split()}


class Tester(Link):
    def __init__(self, tests: str, entry_point: str, nonce: str) -> None:
        super().__init__()
        self.source, self.entry_point, self.nonce = tests, entry_point, nonce
        self.verdicts = os.dup(1)
        os.dup2(2, 1)
        self.calls, self.last = 0, ""
        self.module = type(sys)("__main__")
        self.names = vars(self.module)

    def conclude(self, verdict: str, reason: str = "", **more: str) -> NoReturn:
        fields = {"nonce": self.nonce, "verdict": verdict, "reason": reason, **more}
        os.write(self.verdicts, json.dumps({k: v[:1000] for k, v in fields.items()}).encode())
        os._exit(0)

    def broken(self, reason: str) -> NoReturn:
        self.conclude("fail", reason)

    def permits(self, operation: str, target: Any = None, *arguments: Any) -> bool:
        """Allow what a test hands over to be used, but not searched for the expected values."""
        if id(target) not in self.lent:
            return False
        if operation in ("__getattr__", "__setattr__"):
            public = type(arguments[0]) is str and not arguments[0].startswith("_")
            return public and type(target).__module__ == "__main__"
        return True

    def ask(self, operation: str, *arguments: Any) -> Any:
        self.last = ""
        self.calls += operation == "__call__"
        result = super().ask(operation, *arguments)
        if operation == "__call__":
            try:
                self.last = reprlib.repr(result)
            except ValueError:
                self.last = "a very long number"
        return result

    def borrow(self, used: set[str], qualified: set[str]) -> None:
        """Give the tests the names that they use and that the response defines."""
        subject, values = self.wait()
        if subject == "raise":
            error = self.relayed("", *values)
            self.conclude("fail", "the program does not load", error=describe(error))
        look_up, defined = values
        entry = self.entry_point.partition("(")[0].partition(".")[0]
        if entry and entry not in defined:
            self.conclude("fail", f"the program does not define {entry}")
        for name in sorted({*used, entry} - {""}):
            if name != entry and name in MODULES and (name in qualified or name not in defined):
                if name in qualified:
                    self.names[name] = importlib.import_module(MODULES[name])
            elif name in defined and (name == entry or not hasattr(builtins, name)):
                self.names[name] = look_up(name)
        # A built-in type crosses whole, so its calls are not seen.
        self.calls = sum(type(value) is type for value in self.names.values())

        def exported(name: str) -> Any:
            if name not in defined or name.startswith("__"):
                raise AttributeError(name)
            self.calls -= 1
            return look_up(name)

        solution = sys.modules["solution"] = type(sys)("solution")
        public = [name for name in defined if name in self.names and name not in MODULES]
        vars(solution).update(__getattr__=exported, __all__=public)

    def uncalled(self, used: set[str]) -> list[Callable[[], Any]]:
        """Return the tests that the source defines for a runner to find."""
        found: list[Callable[[], Any]] = []
        unittest = sys.modules.get("unittest")
        for name, value in list(self.names.items()):
            if not isinstance(value, (type, type(describe))) or value.__module__ != "__main__":
                continue
            if unittest and isinstance(value, type) and issubclass(value, unittest.TestCase):
                # Even if they have been run: a runner need not raise what it finds.
                found.append(unittest.defaultTestLoader.loadTestsFromTestCase(value).debug)
            elif name in used or not (name == "check" or name.lower().startswith("test")):
                continue
            elif isinstance(value, type):
                found += [getattr(value(), m) for m in vars(value) if m.startswith("test")]
            else:
                found.append(self.bind(name, value))
        return found

    def bind(self, name: str, test: Any) -> Callable[[], Any]:
        wanted = test.__code__.co_argcount - len(test.__defaults__ or ())
        if test.__code__.co_flags & 0x2A0:  # a generator or coroutine, whose body a call skips
            self.conclude("reference", f"nothing runs {name}, which is no plain function")
        if wanted == 1 and name == "check" and self.entry_point:
            return lambda: test(eval(self.entry_point, self.names))
        if wanted:
            advice = "call it in the tests" + (", or give entry_point" if name == "check" else "")
            self.conclude("reference", f"nothing calls {name}, which takes arguments; {advice}")
        return test  # type: ignore[no-any-return]

    def run(self) -> NoReturn:
        try:
            tree = ast.parse(self.source, "tests")
            code = compile(tree, "tests", "exec", dont_inherit=True)
        except (SyntaxError, ValueError) as error:
            self.conclude("reference", f"the tests are not Python: {error}")
        nodes = list(ast.walk(tree))
        used = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
        qualified = {getattr(n.value, "id", "") for n in nodes if isinstance(n, ast.Attribute)}
        sys.modules["__main__"] = self.module
        if "random" in sys.modules:
            sys.modules["random"].seed(0)
        try:
            self.borrow(used, qualified)
            try:
                exec(code, self.names)
            except SystemExit as stop:  # The tests' own, as from unittest.main.
                if stop.code:
                    raise
            for test in self.uncalled(used):
                test()
        except BaseException as error:
            self.report(error)
        if self.calls <= 0:
            self.conclude("reference", "the tests never call the response")
        self.conclude("pass")

    def report(self, error: BaseException) -> NoReturn:
        if isinstance(error, ModuleNotFoundError) and not hasattr(error, "relayed"):
            self.conclude("reference", f"the tests import {error.name}, which the sandbox lacks")
        line, trace = "", error.__traceback__
        while trace:
            if trace.tb_frame.f_code.co_filename == "tests":
                line = "".join(self.source.split("\n")[trace.tb_lineno - 1 : trace.tb_lineno])
            trace = trace.tb_next
        details = {"test": line.strip(), "error": describe(error), "returned": self.last}
        self.conclude("fail", "a test fails", **details)


def describe(error: BaseException) -> str:
    message = str(error.args[0] if hasattr(error, "relayed") else error)
    return f"{type(error).__name__}: {message}".removesuffix(": ")


def test() -> None:
    Tester(**json.load(sys.stdin)).run()
