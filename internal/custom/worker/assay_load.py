"""Imports the function that a recipe names."""

from __future__ import annotations

import difflib
import importlib
import importlib.machinery
import importlib.util
import sys
from pathlib import Path
from types import ModuleType
from typing import Any


class Unusable(Exception):
    """A function that no row could be scored with. The message says what to try."""


def load(file: str, module: str, name: str, folder: str) -> Any:
    """Returns the object at a dotted name in a file, or else in a module."""
    # Trainers run from the root of a project, and its files import each other from there.
    sys.path += [folder, str(Path.cwd())]
    found: Any = import_file(Path(file)) if file else importlib.import_module(module)
    for part in name.split("."):
        if not hasattr(found, part):
            raise Unusable(f"{file or module} has no {name!r}; {suggest(part, found)}")
        found = getattr(found, part)
    return found


def import_file(path: Path) -> ModuleType:
    # A package's modules may be named like the libraries that they import.
    sys.path.insert(len(sys.path) if is_package(path.parent) else 0, str(path.parent))
    try:
        return import_alone(path)
    except ImportError as error:
        if "no known parent package" not in str(error):
            raise
    # Only relative imports are worth running the package's __init__.py for.
    top = path.parent
    while is_package(top.parent) and top.parent != top:
        top = top.parent
    sys.path.insert(0, str(top.parent))
    return importlib.import_module(".".join(path.with_suffix("").relative_to(top.parent).parts))


def is_package(folder: Path) -> bool:
    return (folder / "__init__.py").exists()


def import_alone(path: Path) -> ModuleType:
    """Imports a file under its own name, which pickle needs, unless another module has it."""
    name = path.stem.replace(".", "_")
    holder = importlib.machinery.PathFinder.find_spec(name)
    if name in sys.modules or holder is None or holder.origin != str(path):
        name = "assay_reward_" + name
    loader = importlib.machinery.SourceFileLoader(name, str(path))
    spec = importlib.util.spec_from_file_location(name, path, loader=loader)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


def suggest(name: str, owner: object) -> str:
    names = getattr(owner, "__all__", None) or [
        key for key in dir(owner) if key[0] != "_" and callable(getattr(owner, key, None))
    ]
    if close := difflib.get_close_matches(name, names, 1):
        return f"did you mean {close[0]!r}?"
    return "set function to one of " + ", ".join(names[:20]) if names else "it has no functions"
