"""Holds the package to api.txt, the list of what it promises. Run this file to add new lines.

The source is parsed and never imported, so no trainer need be installed. Each parameter and field
has a line, so that an addition leaves the old lines as they are.
"""

import ast
from collections.abc import Iterator
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[1]
PINS = Path(__file__).with_name("api.txt")

# Overrides that only PyTorch or transformers calls. They change when those do.
HOOKS = {
    "compute_loss",
    "evaluation_loop",
    "extra_repr",
    "get_batch_samples",
    "get_extra_state",
    "log",
    "prediction_step",
    "prepare_inputs_for_generation",
    "set_extra_state",
}
SPECIAL = {"__init__", "__call__", "__enter__", "__aenter__"}
FUNCTIONS = ast.FunctionDef | ast.AsyncFunctionDef


class Package:
    """The modules under a folder, by their dotted names."""

    def __init__(self, source: Path) -> None:
        self.modules, self.parents = {}, {}
        for file in sorted(source.glob("assay_rl/**/*.py")):
            parts = file.relative_to(source).with_suffix("").parts
            name = ".".join(parts).removesuffix(".__init__")
            self.modules[name] = ast.parse(file.read_text("utf-8"))
            self.parents[name] = parts[:-1]
        self.public = [name for name in self.modules if "._" not in name]
        self.exports = {
            f"{module}.{name}": self.find(module, name)
            for module in self.public
            if (found := self.find(module, "__all__"))
            for name in ast.literal_eval(found[1])
        }
        self.exported = {found[1] for found in self.exports.values() if found}

    def find(self, module: str, name: str) -> tuple[str, ast.AST] | None:
        """Gives a name's definition or value, and the module that has it, through any imports."""
        for node in self.modules[module].body:
            match node:
                case ast.ClassDef() | ast.FunctionDef() | ast.AsyncFunctionDef():
                    if node.name == name:
                        return module, node
                case ast.Assign(targets=[ast.Name(id=found)]) | ast.AnnAssign(ast.Name(id=found)):
                    if found == name:
                        return module, node.value
                case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)):
                    for target, value in zip(targets, values, strict=True):
                        if ast.unparse(target) == name:
                            return module, value
                case ast.ImportFrom(module=origin, level=level):
                    parent = self.parents[module]
                    start = parent[: len(parent) - level + 1] if level else ()
                    origin = ".".join([*start, *filter(None, [origin])])
                    for alias in node.names:
                        if (alias.asname or alias.name) == name and origin in self.modules:
                            return self.find(origin, alias.name)
        return None

    def promises(self) -> set[str]:
        lines = {f"{module}: module" for module in self.public}
        for name, found in self.exports.items():
            assert found, f"{name} is in __all__, but is not defined"
            module, node = found
            if isinstance(node, ast.ClassDef):
                lines |= {f"{name}: class", *self.members(name, module, node)}
            elif isinstance(node, FUNCTIONS):
                lines |= {*self.function(name, module, node)}
            else:
                lines.add(f"{name} = {ast.unparse(node)}")
        return lines

    def members(self, name: str, module: str, node: ast.ClassDef) -> Iterator[str]:
        for base in map(ast.unparse, node.bases):
            if found := self.find(module, base):
                yield from self.members(name, *found)
            else:
                yield f"{name}: is a {base}"
        header = [ast.unparse(each) for each in (*node.bases, *node.keywords, *node.decorator_list)]
        ordered = "NamedTuple" in header or any(
            "dataclass" in each and "kw_only" not in each for each in header
        )
        place = 0
        for member in node.body:
            match member:
                case ast.AnnAssign(target=ast.Name(id="_")):  # KW_ONLY
                    ordered = False
                case ast.AnnAssign(target=ast.Name(id=field), annotation=kind, value=value):
                    if not field.startswith("_") and "ClassVar" not in ast.unparse(kind):
                        what = f"field {place}" if ordered else "field"
                        what += ", optional" * ("total=False" in header)
                        yield f"{name}.{field}: {what}{self.default(module, value)}"
                        yield from self.reached(f"{name}.{field}", module, kind)
                        place += 1
                case ast.Assign(targets=[ast.Name(id="model_type")]):  # Saved models hold it.
                    yield f"{name}.model_type{self.default(module, member.value)}"
                case ast.FunctionDef(name=method) | ast.AsyncFunctionDef(name=method):
                    if method in SPECIAL or not (method.startswith("_") or method in HOOKS):
                        yield from self.function(f"{name}.{method}", module, member)

    def function(self, name: str, module: str, node: FUNCTIONS) -> Iterator[str]:
        marks = {"property", "classmethod", "staticmethod"}
        [kind] = marks.intersection(map(ast.unparse, node.decorator_list)) or ["function"]
        yield f"{name}: {'async ' * isinstance(node, ast.AsyncFunctionDef)}{kind}"
        given = node.args
        positional = [a for a in (*given.posonlyargs, *given.args) if a.arg not in ("self", "cls")]
        defaults = [None] * (len(positional) - len(given.defaults)) + given.defaults
        for place, (argument, value) in enumerate(zip(positional, defaults, strict=True)):
            yield f"{name}({argument.arg}): argument {place}{self.default(module, value)}"
        for argument, value in zip(given.kwonlyargs, given.kw_defaults, strict=True):
            yield f"{name}({argument.arg}): keyword{self.default(module, value)}"
        if given.vararg:
            yield f"{name}(*): more arguments"
        if given.kwarg:
            yield f"{name}(**): more keywords"
        if node.returns:
            yield from self.reached(f"{name}()", module, node.returns)

    def reached(self, name: str, module: str, annotation: ast.AST) -> Iterator[str]:
        """A class that is handed out but not exported promises its members, and not its name."""
        for node in ast.walk(annotation):
            found = isinstance(node, ast.Name) and self.find(module, node.id)
            if found and isinstance(found[1], ast.ClassDef) and found[1] not in self.exported:
                yield from self.members(name, *found)

    def default(self, module: str, value: ast.AST | None) -> str:
        if isinstance(value, ast.Name) and (found := self.find(module, value.id)):
            value = found[1]
        if isinstance(value, FUNCTIONS):
            return " = a function"
        return "" if value is None else f" = {ast.unparse(value)}"


def pinned() -> set[str]:
    return set(PINS.read_text("utf-8").splitlines())


def test_the_package_keeps_its_promises():
    promised, found = pinned(), Package(SOURCE).promises()
    assert not promised - found, "withdrawn or changed:\n" + "\n".join(sorted(promised - found))
    assert not found - promised, (
        "new, and promised for good once `python python/tests/test_api.py` adds them:\n"
        + "\n".join(sorted(found - promised))
    )


SAMPLE = """
LIMIT = 3
class _Reply(TypedDict):
    value: float
class Client:
    def ask(self, question, hint=None, *, limit=LIMIT) -> _Reply: ...
    def _inner(self): ...
"""


@pytest.mark.parametrize(
    ("old", "new", "breaks"),
    [
        ("ask", "query", True),
        ("def ask", "async def ask", True),
        ("question, hint=None", "hint, question=None", True),
        ("hint=None, *", "*, hint=None", True),
        ("LIMIT = 3", "LIMIT = 4", True),
        ("value", "score", True),
        ("TypedDict", "TypedDict, total=False", True),
        ("LIMIT", "MOST", False),
        ("_Reply", "_Answer", False),
        ("_inner", "_other", False),
        ("limit=", "seed=0, limit=", False),
    ],
)
def test_only_a_change_that_users_would_notice_loses_a_line(tmp_path, old, new, breaks):
    def promises(source):
        (folder := tmp_path / "assay_rl").mkdir(exist_ok=True)
        (folder / "__init__.py").write_text("from ._client import Client\n__all__ = ['Client']")
        (folder / "_client.py").write_text(source)
        return Package(tmp_path).promises()

    assert bool(promises(SAMPLE) - promises(SAMPLE.replace(old, new))) == breaks


if __name__ == "__main__":
    lines = sorted(pinned() | Package(SOURCE).promises())
    PINS.write_text("".join(f"{line}\n" for line in lines), "utf-8")
