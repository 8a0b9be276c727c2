"""What can be learnt of a function without calling it."""

from __future__ import annotations

import contextlib
import dis
import functools
import inspect
import re
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType
from typing import Any

# As in completion[0]["content"] and completion[-1].get("content").
READS_MESSAGE = re.compile(r"""\[(0|-1)\](\[|\.get\()["']content["']""")


class Function:
    """A user's function, with the keywords that the recipe adds to every call."""

    def __init__(self, target: Callable[..., Any], name: str, fixed: dict[str, Any]) -> None:
        self.target, self.name, self.fixed = target, name, fixed
        self.body = body_of(target)
        declared = inspect.signature(target).parameters.values()
        self.takes_any = any(p.kind is p.VAR_KEYWORD for p in declared)
        self.parameters = {
            p.name: p for p in declared if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
        }
        # The parameters that a row must supply.
        self.required = [
            key for key, p in self.parameters.items() if p.default is p.empty and key not in fixed
        ]

    def takes(self, key: str) -> bool:
        return self.takes_any or key in self.parameters

    def __call__(self, offered: dict[str, Any]) -> Any:
        """Calls the function with those of the keywords that it takes."""
        return self.target(**{k: v for k, v in offered.items() if self.takes(k)})

    def reads(self, parameter: str) -> bool:
        """Reports whether the function's code refers to one of its parameters."""
        if self.body is None or parameter not in self.body.__code__.co_varnames:
            return True
        return any(
            parameter in (step.argval if isinstance(step.argval, tuple) else [step.argval])
            for step in dis.get_instructions(self.body)
        )

    def completion_form(self) -> str:
        """Returns "messages" or "text" if the function shows which it needs, or else "auto"."""
        for function in with_helpers(self.body):
            with contextlib.suppress(OSError):
                if READS_MESSAGE.search(inspect.getsource(function)):
                    return "messages"
        declared = self.parameters.get("completions")
        annotation = str(declared.annotation if declared else "").lower()
        if "dict" in annotation:
            return "messages"
        return "text" if re.fullmatch(r"[\w.]+\[str\]", annotation) else "auto"


def body_of(target: Any) -> FunctionType | None:
    """Returns the plain function behind a decorator, partial, method or callable object."""
    target = inspect.unwrap(target)
    if isinstance(target, functools.partial):
        return body_of(target.func)
    if inspect.ismethod(target):
        return body_of(target.__func__)
    if not isinstance(target, FunctionType):
        target = inspect.unwrap(type(target).__call__)
    return target if isinstance(target, FunctionType) else None


def with_helpers(function: FunctionType | None) -> Iterator[FunctionType]:
    """Yields a function, and those that it calls by a global name."""
    if function is not None:
        yield function
        named = (function.__globals__.get(name) for name in names_in(function.__code__))
        yield from (helper for helper in named if isinstance(helper, FunctionType))


def names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names_in(constant)
