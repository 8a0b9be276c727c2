"""Carries calls between the tests and the response, which run in two processes.

An object that cannot be copied is reached through a `Remote`, which forwards calls, attributes
and iteration, but nothing that compares: not `==`, not `in`, and no arithmetic.
"""

from __future__ import annotations

import _thread
import io
import json
import operator
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:  # At run time, that file's text comes before this one's.
    from collections.abc import Callable
    from typing import Any, NoReturn

    from values import Exchange, Tree

OPERATIONS: dict[str, Callable[..., Any]] = {
    "__call__": lambda function, arguments, keywords: function(*arguments, **keywords),
    "__getattr__": getattr,
    "__setattr__": setattr,
    "__getitem__": operator.getitem,
    "__setitem__": operator.setitem,
    "__delitem__": operator.delitem,
    "__instancecheck__": lambda kind, value: isinstance(value, kind),
    "__enter__": lambda manager: manager.__enter__(),
    "__exit__": lambda manager: manager.__exit__(None, None, None),
    "__iter__": iter,
    "__next__": next,
    "__len__": len,
    "__bool__": bool,
    "__str__": str,
    "__repr__": repr,
    "await": lambda coroutine: __import__("asyncio").run(coroutine),
}


class Remote:
    """An object of the other process."""

    __slots__ = ("_link", "_number")

    def __init__(self, link: Link, number: int) -> None:
        object.__setattr__(self, "_link", link)
        object.__setattr__(self, "_number", number)

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self._link.ask("__call__", self, arguments, keywords)

    def __getattr__(self, name: str) -> Any:
        # Libraries look for hooks such as `__array_ufunc__`, which would hand over a comparison.
        if name.startswith("__") and name not in ("__name__", "__doc__"):
            raise AttributeError(name)
        return self._link.ask("__getattr__", self, name)

    def __exit__(self, *_: object) -> None:  # It never gets to swallow a failed assertion.
        self._link.ask("__exit__", self)


def forward(operation: str) -> Callable[..., Any]:
    return lambda self, *arguments: self._link.ask(operation, self, *arguments)


for _operation in OPERATIONS.keys() - vars(Remote).keys() - {"await"}:
    setattr(Remote, _operation, forward(_operation))


class Printed(io.TextIOBase):
    """The first megabyte that the response has printed since the tests last heard from it."""

    def __init__(self) -> None:
        self.buffer = io.BytesIO()

    def write(self, text: str) -> int:
        if self.buffer.tell() < 1 << 20:
            self.buffer.write(text.encode(errors="replace"))
        return len(text)

    def take(self) -> str:
        data, self.buffer = self.buffer.getvalue(), io.BytesIO()
        return data.decode(errors="replace")


class Link:
    """One end of the pair of pipes. While it waits for an answer, it answers questions.

    A question is [operation, arguments]. An answer is ["return" or "raise", the value or the
    error, the changes to the arguments, what was printed].
    """

    def __init__(self) -> None:
        self.reader, self.writer = os.fdopen(3, "rb"), os.fdopen(4, "wb")
        self.turn = _thread.RLock()
        self.printed = Printed()
        self.lent: dict[int, Any] = {}
        self.borrowed: dict[int, Remote] = {}

    def broken(self, reason: str) -> NoReturn:
        """End this process: the other has gone, or talks nonsense."""
        os._exit(0)

    def permits(self, operation: str, target: Any, *arguments: Any) -> bool:
        return True

    def lend(self, value: Any) -> Tree:
        if type(value) is Remote:
            return {"yours": value._number}
        self.lent[id(value)] = value
        return {"coroutine" if type(value).__name__ == "coroutine" else "mine": id(value)}

    def borrow(self, tag: str, number: int) -> Any:
        if tag == "yours":
            return self.lent[number]
        remote = self.borrowed.setdefault(number, Remote(self, number))

        async def finish() -> Any:
            return self.ask("await", remote)

        return finish() if tag == "coroutine" else remote

    def send(self, *message: Tree) -> None:
        try:
            self.writer.write(json.dumps(message).encode() + b"\n")
            self.writer.flush()
        except BrokenPipeError:
            self.broken("the program ended before the tests did")

    def ask(self, operation: str, *arguments: Any) -> Any:
        exchange = Exchange(self)
        with self.turn:
            self.send(operation, exchange.encode_all(arguments))
            return self.wait(operation, exchange)

    def wait(self, operation: str, exchange: Exchange) -> Any:
        """Return or raise the answer to a question."""
        while line := self.reader.readline():
            try:
                subject, tree, *rest = json.loads(line)
                if subject in OPERATIONS:
                    self.answer(subject, tree)
                    continue
                value = exchange.decode(tree)
                exchange.apply(rest[0])
                sys.stdout.write(rest[1])
                if subject == "return":
                    return value
                error = relayed(operation, *value)
            except Exception:
                self.broken("the program sent the tests something that is no value")
            raise error
        return self.broken("the program ended before the tests did")

    def answer(self, operation: str, trees: list[Tree]) -> None:
        exchange = Exchange(self)
        arguments = exchange.decode_all(trees)

        def act() -> Any:
            if not self.permits(operation, *arguments):
                raise AttributeError("the tests do not share that")
            return OPERATIONS[operation](*arguments)

        self.reply(exchange, act)

    def reply(self, exchange: Exchange, act: Callable[[], Any]) -> None:
        before = exchange.snapshot()
        try:
            subject, value = "return", act()
        except Exception as error:
            own_words = any(
                "__str__" in vars(c) for c in type(error).__mro__ if c.__module__ != "builtins"
            )
            subject, value = "raise", (type(error), (str(error),) if own_words else error.args)
        self.send(subject, exchange.encode(value), exchange.changes(before), self.printed.take())


def relayed(operation: str, kind: type[Exception], arguments: tuple[Any, ...]) -> Exception:
    if type(kind) is not type or not issubclass(kind, Exception):
        raise TypeError(kind)
    # Let out of a call, it would end a loop in the tests early and quietly.
    if issubclass(kind, StopIteration) and operation != "__next__":
        kind = RuntimeError
    try:
        error = kind(*arguments)
    except TypeError:
        error = kind.__new__(kind)
    error.__dict__["relayed"] = True
    return error


def serve() -> None:
    """Load the response from standard input as a module, and answer until the tests end."""
    link, module = Link(), type(sys)("solution")
    sys.modules["solution"], sys.stdout = module, link.printed

    def load() -> Any:
        exec(compile(sys.stdin.read(), "main.py", "exec", dont_inherit=True), vars(module))
        return (lambda name: vars(module)[name]), [*vars(module)]

    link.reply(Exchange(link), load)
    link.wait("", Exchange(link))
