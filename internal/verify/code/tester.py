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
if TYPE_CHECKING:  # At run time, those files' text comes before this one's.
    from typing import Any, NoReturn

    from link import Link
    from values import Exchange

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
        self.calls = 0
        self.last: list[Any] = []  # what the last call returned, if it did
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
            return public and type(target).__module__ in ("__main__", "_io", "unittest.mock")
        return True

    def ask(self, operation: str, *arguments: Any) -> Any:
        if operation != "__call__":
            return super().ask(operation, *arguments)
        self.calls, self.last = self.calls + 1, []
        result = super().ask(operation, *arguments)
        self.last = [result]
        return result

    def take_names(self, used: set[str], qualified: set[str]) -> None:
        """Give the tests the names that they use and that the response defines."""
        try:
            look_up, defined = self.wait("", Exchange(self))
        except Exception as error:
            self.conclude("fail", "the program does not load", error=describe(error))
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
        self.last = []
        self.calls = sum(type(value) is type for value in self.names.values())

        def exported(name: str) -> Any:
            if name not in defined or name.startswith("__"):
                raise AttributeError(name)
            self.calls -= 1
            return look_up(name)

        solution = sys.modules["solution"] = type(sys)("solution")
        public = [name for name in defined if name in self.names and name not in MODULES]
        vars(solution).update(__getattr__=exported, __all__=public)

    def run_defined(self, used: set[str]) -> None:
        """Run the tests that the source defines, even if it did: it may hide their failures."""
        unittest = sys.modules.get("unittest")
        for name, value in list(self.names.items()):
            if type(value) not in (type, type(describe)) or value.__module__ != "__main__":
                continue
            if unittest and type(value) is type and issubclass(value, unittest.TestCase):
                result = unittest.TestResult()
                unittest.defaultTestLoader.loadTestsFromTestCase(value).run(result)
                for case, trace in result.failures + result.errors:
                    error = next(x for x in trace.splitlines()[1:] if not x.startswith(" "))
                    self.conclude("fail", "a test fails", test=str(case), error=error)
            elif type(value) is type and name.startswith("Test"):
                for method in filter(lambda m: m.startswith("test"), dir(value)):
                    case = value()
                    if set_up := getattr(case, "setup_method", None):
                        set_up(*[getattr(case, method)][: set_up.__code__.co_argcount - 1])
                    self.call(method, getattr(case, method), False)
            elif type(value) is not type and (name == "check" or name.startswith("test")):
                self.call(name, value, name in used)

    def call(self, name: str, test: Any, mentioned: bool) -> None:
        if not hasattr(test, "__code__"):
            return
        bound = hasattr(test, "__self__")
        wanted = test.__code__.co_argcount - len(test.__defaults__ or ()) - bound
        lazy = test.__code__.co_flags & 0x2A0  # a generator or coroutine, whose body a call skips
        if not wanted and not lazy:
            test()
        elif mentioned:
            pass
        elif lazy:
            self.conclude("reference", f"nothing runs {name}, which is no plain function")
        elif wanted == 1 and name == "check" and self.entry_point:
            test(eval(self.entry_point, self.names))
        else:
            advice = "call it in the tests" + (", or give entry_point" if name == "check" else "")
            self.conclude("reference", f"nothing calls {name}, which takes arguments; {advice}")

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
            self.take_names(used, qualified)
            try:
                exec(code, self.names)
            except SystemExit as stop:  # The tests' own, as from unittest.main.
                if stop.code:
                    raise
            self.run_defined(used)
        except BaseException as error:
            self.report(error)
        self.conclude("pass" if self.calls > 0 else "idle")

    def report(self, error: BaseException) -> NoReturn:
        if isinstance(error, ModuleNotFoundError) and not hasattr(error, "relayed"):
            self.conclude("reference", f"the tests import {error.name}, which the sandbox lacks")
        line, trace = "", error.__traceback__
        while trace:
            if trace.tb_frame.f_code.co_filename == "tests":
                line = "".join(self.source.split("\n")[trace.tb_lineno - 1 : trace.tb_lineno])
            trace = trace.tb_next
        details = {"test": line.strip(), "error": describe(error), "returned": brief(self.last)}
        self.conclude("fail", "a test fails", **details)


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def brief(values: list[Any]) -> str:
    short = reprlib.Repr()
    short.maxother = 200  # An address is then whole, and can be taken out.
    try:
        return "".join(map(short.repr, values))
    except ValueError:
        return "a very long number"


def test() -> None:
    Tester(**json.load(sys.stdin)).run()
