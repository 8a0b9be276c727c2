"""Carries calls between the tests and the response, which run in two processes.

Plain values cross as copies, rebuilt from JSON by exact type, so a comparison in the tests
never runs the response's code. Any other object stays where it is, behind a `Remote` that
forwards calls, attributes and iteration but no comparison and no arithmetic.
"""

from __future__ import annotations

import builtins
import collections
import importlib
import json
import operator
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Tree = Any  # what JSON can hold

# Containers are sent as their items, a subclass as the first of these that it derives from.
CONTAINERS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        *(collections.Counter, collections.OrderedDict, dict, collections.deque),
        *(list, tuple, set, frozenset, bytes, bytearray),
    )
}
# Values that their attributes determine, by module and class.
RECORDS = {
    "builtins.complex": "real imag",
    "builtins.range": "start stop step",
    "fractions.Fraction": "numerator denominator",
    "datetime.timedelta": "days seconds microseconds",
    "datetime.timezone": "",
    "datetime.date": "year month day",
    "datetime.time": "hour minute second microsecond tzinfo",
    "datetime.datetime": "year month day hour minute second microsecond tzinfo",
    "decimal.Decimal": "",
}
TYPES: dict[str, Any] = {
    **CONTAINERS,
    **{t.__name__: t for t in (int, float, complex, str, bool, type(None))},
}
OPERATIONS: dict[str, Callable[..., Any]] = {
    "__call__": lambda function, *arguments: function(*arguments[:-1], **arguments[-1]),
    "__getattr__": getattr,
    "__setattr__": setattr,
    "__getitem__": operator.getitem,
    "__setitem__": operator.setitem,
    "__instancecheck__": lambda kind, value: isinstance(value, kind),
    "__iter__": iter,
    "__next__": next,
    "__len__": len,
    "__bool__": bool,
    "__str__": str,
}


class Remote:
    """An object of the other process."""

    __slots__ = ("_kind", "_link", "_number")

    def __init__(self, link: Link, number: int, kind: str) -> None:
        for name, value in zip(self.__slots__, (kind, link, number)):
            object.__setattr__(self, name, value)

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self._link.ask("__call__", self, *arguments, keywords)

    def __getattr__(self, name: str) -> Any:
        # Libraries look for hooks such as `__array_ufunc__`, which would hand over a comparison.
        if name.startswith("__") and name not in ("__name__", "__doc__"):
            raise AttributeError(name)
        return self._link.ask("__getattr__", self, name)

    def __repr__(self) -> str:
        return f"<{self._kind} object>"


def forward(operation: str) -> Callable[..., Any]:
    return lambda self, *arguments: self._link.ask(operation, self, *arguments)


for _operation in OPERATIONS.keys() - vars(Remote).keys():
    setattr(Remote, _operation, forward(_operation))


class Link:
    """One end of the pair of pipes. While it waits for an answer, it answers questions."""

    def __init__(self) -> None:
        self.reader, self.writer = os.fdopen(3, "rb"), os.fdopen(4, "wb")
        self.lent: dict[int, Any] = {}
        self.borrowed: dict[int, Remote] = {}
        self.errors: dict[str, type[Exception]] = {}

    def broken(self, reason: str) -> Any:
        """End this process: the other has gone, or talks nonsense."""
        os._exit(0)

    def permits(self, operation: str, target: Any, *arguments: Any) -> bool:
        return True

    def encode(self, value: Any) -> Tree:
        kind = type(value)
        if value is None or kind in (bool, str, float) or (kind is int and abs(value) < 1 << 63):
            return value
        if kind is Remote:
            return {"yours": value._number}
        if issubclass(kind, int):
            return {"int": hex(value)}
        if kind.__module__ == "numpy" and hasattr(value, "tolist"):
            plain = self.encode(value.tolist())
            return {"array": plain} if kind.__name__ == "ndarray" else plain
        if issubclass(kind, (str, float)):
            return value  # `json` writes the plain value inside it.
        if (name := f"{kind.__module__}.{kind.__name__}") in RECORDS:
            fields = [getattr(value, field) for field in RECORDS[name].split()]
            fields = fields or [value.utcoffset(None) if "zone" in name else str(value)]
            return {"record": [name, self.encode(fields)]}
        for name, base in CONTAINERS.items():
            if issubclass(kind, base):
                if issubclass(base, dict):
                    return {name: [self.encode(x) for pair in value.items() for x in pair]}
                return {name: [self.encode(item) for item in value]}
        if isinstance(value, type) and issubclass(value, Exception):
            return {"error": [c.__name__ for c in value.__mro__ if issubclass(c, Exception)]}
        if isinstance(value, type) and TYPES.get(value.__name__) is value:
            return {"type": value.__name__}
        self.lent[id(value)] = value
        return {"mine": [id(value), kind.__name__]}

    def decode(self, tree: Tree) -> Any:
        if not isinstance(tree, dict):
            return tree
        [(tag, content)] = tree.items()
        if tag in CONTAINERS:
            items = iter([self.decode(item) for item in content])
            kind = CONTAINERS[tag]
            return kind(dict(zip(items, items)) if issubclass(kind, dict) else items)
        if tag == "record" and content[0] in RECORDS:
            module, name = content[0].split(".")
            fields = self.decode(content[1])
            if any(type(field) is Remote for field in fields):
                raise TypeError(tag)
            return getattr(importlib.import_module(module), name)(*fields)
        if tag == "array":
            return importlib.import_module("numpy").array(self.decode(content))
        if tag == "mine":
            return self.borrowed.setdefault(content[0], Remote(self, *content))
        if tag == "error":
            return self.error_class(content)
        if tag == "int":
            return int(content, 16)
        return {"yours": self.lent, "type": TYPES}[tag][content]  # type: ignore[index]

    def error_class(self, ancestry: list[str]) -> type[Exception]:
        """Return a built-in exception, or a new class of that name that derives from one."""
        known = getattr(builtins, ancestry[0], None)
        if isinstance(known, type) and issubclass(known, Exception):
            return known
        base = self.error_class(ancestry[1:])
        return self.errors.setdefault(ancestry[0], type(ancestry[0], (base,), {}))

    def send(self, *message: Tree) -> None:
        try:
            self.writer.write(json.dumps(message).encode() + b"\n")
            self.writer.flush()
        except BrokenPipeError:
            self.broken("the program ended before the tests did")

    def receive(self) -> tuple[str, Tree, list[Any]]:
        """Return a message's subject, and its values as sent and as decoded."""
        if not (line := self.reader.readline()):
            self.broken("the program ended before the tests did")
        try:
            subject, *trees = json.loads(line)
            return str(subject), trees, [self.decode(tree) for tree in trees]
        except Exception:
            return self.broken("the program sent the tests something that is no value")  # type: ignore[no-any-return]

    def ask(self, operation: str, *arguments: Any) -> Any:
        self.send(operation, *map(self.encode, arguments))
        subject, values = self.wait()
        if subject == "return":
            for original, changed in zip(arguments, values[1:]):
                update(original, changed)
            return values[0]
        raise self.relayed(operation, *values)

    def wait(self) -> tuple[str, list[Any]]:
        while True:
            subject, trees, values = self.receive()
            if subject in ("return", "raise"):
                return subject, values
            self.answer(subject, trees, values)

    def relayed(self, operation: str, kind: Any = None, message: Any = "") -> Exception:
        if not (isinstance(kind, type) and issubclass(kind, Exception)):
            self.broken("the program sent the tests something that is no value")
        # Let out of a call, it would end a loop in the tests early and quietly.
        if issubclass(kind, StopIteration) and operation != "__next__":
            kind = RuntimeError
        error: Exception = kind.__new__(kind)
        error.args = (str(message),)
        error.__dict__["relayed"] = True
        return error

    def answer(self, operation: str, trees: list[Tree], arguments: list[Any]) -> None:
        try:
            if not self.permits(operation, *arguments):
                raise AttributeError("the tests do not share that")
            result = self.encode(OPERATIONS[operation](*arguments))
            after = map(self.encode, arguments)
            changes = [new if new != old else None for old, new in zip(trees, after)]
        except Exception as error:
            self.send_error(error)
        else:
            self.send("return", result, *changes)

    def send_error(self, error: Exception) -> None:
        plain = len(error.args) == 1 and isinstance(error.args[0], str)
        self.send("raise", self.encode(type(error)), error.args[0] if plain else str(error))


def update(original: Any, changed: Any) -> None:
    """Repeat on an argument what the other process did to its copy."""
    if type(changed) in (list, bytearray, collections.deque) and type(original) is type(changed):
        original.clear()
        original.extend(changed)
    elif isinstance(changed, (dict, set)) and isinstance(original, type(changed)):
        original.clear()
        original.update(changed)
    elif type(original).__name__ == type(changed).__name__ == "ndarray":
        original[...] = changed


def serve() -> None:
    """Load the response from standard input as a module, and answer until the tests end."""
    link, module = Link(), type(sys)("solution")
    sys.modules["solution"] = module
    try:
        exec(compile(sys.stdin.read(), "main.py", "exec", dont_inherit=True), vars(module))
    except Exception as error:
        link.send_error(error)
    else:
        link.send(
            "return", link.encode(lambda name: vars(module)[name]), link.encode([*vars(module)])
        )
    link.wait()
