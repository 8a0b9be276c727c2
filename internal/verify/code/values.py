"""Turns Python values into JSON and back, for the link between tests and response.

Plain values are rebuilt by exact type, so comparing one never runs the sender's code. Any other
object stays with its sender, and the link lends a handle to it.
"""

from __future__ import annotations

import builtins
import collections
import importlib
import operator

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from link import Link

    Tree = Any  # what JSON can hold

# A subclass is sent as the first of these that it derives from.
MUTABLE = (collections.Counter, collections.OrderedDict, collections.defaultdict, dict)
MUTABLE += (collections.deque, list, set, bytearray)  # type: ignore[assignment]
CONTAINERS: dict[str, Any] = {t.__name__: t for t in (*MUTABLE, tuple, frozenset, bytes)}
TYPES = CONTAINERS | {t.__name__: t for t in (int, float, complex, str, bool, type(None))}


def attributes(names: str) -> Any:
    return lambda value: [getattr(value, name) for name in names.split()]


# For the values that a constructor rebuilds, how to get its arguments.
RECORDS = {
    "builtins.complex": attributes("real imag"),
    "builtins.range": attributes("start stop step"),
    "fractions.Fraction": attributes("numerator denominator"),
    "datetime.timedelta": attributes("days seconds microseconds"),
    "datetime.date": attributes("year month day"),
    "datetime.time": attributes("hour minute second microsecond tzinfo"),
    "datetime.datetime": attributes("year month day hour minute second microsecond tzinfo"),
    "datetime.timezone": lambda zone: [zone.utcoffset(None)],
    "decimal.Decimal": lambda number: [str(number)],
    "pathlib.PosixPath": lambda path: [str(path)],
    "re.Pattern": attributes("pattern flags"),
}


def contents(container: Any) -> list[Any]:
    if isinstance(container, dict):
        return [x for pair in container.items() for x in pair]
    return container.ravel().tolist() if is_array(container) else list(container)


def refill(container: Any, items: list[Any]) -> None:
    if is_array(container):
        container.flat[:] = items
        return
    container.clear()
    if isinstance(container, dict):
        for i in range(0, len(items), 2):
            container[items[i]] = items[i + 1]
    else:
        (container.update if isinstance(container, set) else container.extend)(items)


def is_array(value: Any) -> bool:
    return (type(value).__module__, type(value).__name__) == ("numpy", "ndarray")


def adds_methods(kind: type) -> bool:
    """Report whether a container's class has behaviour that a copy would lose."""
    return any(
        callable(member) and not name.startswith("_")
        for base in kind.__mro__
        if base.__module__ not in ("builtins", "collections")
        for name, member in vars(base).items()
    )


class Exchange:
    """The values of one question and its answer.

    Both sides number mutable containers in the order met. So what is one object here is one
    object there, and what the answering side changes is changed in the originals.
    """

    def __init__(self, link: Link) -> None:
        self.link = link
        self.objects: list[Any] = []
        self.numbers: dict[int, int] = {}

    def note(self, container: Any) -> Any:
        self.numbers[id(container)] = len(self.objects)
        self.objects.append(container)
        return container

    def encode_all(self, values: Any) -> list[Tree]:
        return [self.encode(value) for value in values]

    def decode_all(self, trees: list[Tree]) -> list[Any]:
        return [self.decode(tree) if type(tree) is dict else tree for tree in trees]

    def encode(self, value: Any) -> Tree:
        kind = type(value)
        if value is None or kind in (bool, str, float) or (kind is int and abs(value) < 1 << 63):
            return value
        if id(value) in self.numbers:
            return {"same": self.numbers[id(value)]}
        package = kind.__module__.partition(".")[0]
        if package == "numpy" and hasattr(value, "item") and not is_array(value):
            return self.encode(value.item())
        if issubclass(kind, int):
            return {"int": hex(value)}
        if issubclass(kind, (str, float)):
            return value  # `json` writes the plain value inside it.
        if is_array(value):
            form = [value.dtype.str, value.shape]
            return {"array": [*form, self.encode_all(contents(self.note(value)))]}
        if (name := f"{package}.{kind.__name__}") in RECORDS:
            return {"record": [name, self.encode_all(RECORDS[name](value))]}
        if name in ("builtins.dict_keys", "builtins.dict_items"):
            return {kind.__name__: self.encode_all(value)}
        if issubclass(kind, tuple) and hasattr(kind, "_fields") and not adds_methods(kind):
            return {"namedtuple": [kind.__name__, value._fields, self.encode_all(value)]}
        for name, base in CONTAINERS.items():
            if issubclass(kind, base) and (kind is base or not adds_methods(kind)):
                if base in MUTABLE:
                    self.note(value)
                extra = getattr(value, "default_factory", getattr(value, "maxlen", None))
                return {name: [self.encode(extra), self.encode_all(contents(value))]}
        if issubclass(kind, type) and issubclass(value, Exception):
            return {"error": [c.__name__ for c in value.__mro__ if issubclass(c, Exception)]}
        if issubclass(kind, type) and any(value is t for t in TYPES.values()):
            return {"type": value.__name__}
        return self.link.lend(value)

    def decode(self, tree: Tree) -> Any:
        if type(tree) is not dict:
            return tree
        [(tag, content)] = tree.items()
        if (kind := CONTAINERS.get(tag)) in MUTABLE:
            container = self.note(kind([], content[0]) if tag == "deque" else kind())
            if tag == "defaultdict":
                container.default_factory = self.decode(content[0])
            refill(container, self.decode_all(content[1]))
            return container
        if kind:
            return kind(self.decode_all(content[1]))
        if tag == "array":
            array = self.note(importlib.import_module("numpy").empty(content[1], content[0]))
            refill(array, self.decode_all(content[2]))
            return array
        if tag == "record" and content[0] in RECORDS:
            module, name = content[0].replace("Pattern", "compile").split(".")
            return getattr(importlib.import_module(module), name)(*self.decode_all(content[1]))
        if tag == "namedtuple":
            named = collections.namedtuple(content[0], content[1], rename=True)  # type: ignore[misc]
            return named(*self.decode_all(content[2]))
        if tag == "dict_keys":
            return dict.fromkeys(self.decode_all(content)).keys()
        if tag == "dict_items":
            return dict(self.decode_all(content)).items()
        if tag == "int":
            return int(content, 16)
        if tag == "same":
            return self.objects[content]
        if tag == "type":
            return TYPES[content]
        return error_class(content) if tag == "error" else self.link.borrow(tag, content)

    def snapshot(self) -> list[list[Any]]:
        return [contents(container) for container in self.objects]

    def changes(self, snapshot: list[list[Any]]) -> list[Tree]:
        """Return the number and contents of each container that differs from its snapshot."""
        changed = []
        for number, before in enumerate(snapshot):
            now = contents(self.objects[number])
            if len(now) != len(before) or not all(map(operator.is_, now, before)):
                changed.append([number, self.encode_all(now)])
        return changed

    def apply(self, changes: list[Tree]) -> None:
        for number, items in changes:
            target, now = self.objects[number], self.decode_all(items)
            if not is_array(target) or target.flags.writeable:
                refill(target, now)


ERRORS: dict[str, type[Exception]] = {}


def error_class(ancestry: list[str]) -> type[Exception]:
    """Return a built-in exception, or a class of that name that derives from one."""
    known = getattr(builtins, ancestry[0], None)
    if isinstance(known, type) and issubclass(known, Exception):
        return known
    return ERRORS.setdefault(ancestry[0], type(ancestry[0], (error_class(ancestry[1:]),), {}))
