"""Turns a trainer's rows into strict JSON."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

_MAX_DEPTH = 250


def encode(value: object) -> bytes:
    """Arrays and tensors become lists or numbers, and NaN and infinities become null.

    The output is ASCII, so a lone surrogate travels as an escape. Any other value that JSON
    lacks raises a TypeError that names its field.
    """
    try:
        text = json.dumps(value, separators=(",", ":"), allow_nan=False)
    except (TypeError, ValueError, RecursionError):
        text = json.dumps(plain(value), separators=(",", ":"))
    return text.encode("ascii")


def plain(value: object, path: str = "", depth: int = 0) -> Any:
    """Copies `value` into JSON's own types. `path` is what errors call it."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if depth > _MAX_DEPTH:
        raise TypeError(f"{path[:80]}… contains itself, or is nested too deeply for JSON")
    if isinstance(value, Mapping):
        prefix = f"{path}." if path else ""
        return {
            _key(key, path): plain(item, f"{prefix}{key}", depth + 1) for key, item in value.items()
        }
    if isinstance(value, Sequence) and not isinstance(value, bytes | bytearray):
        return [plain(item, f"{path}[{i}]", depth + 1) for i, item in enumerate(value)]
    if hasattr(value, "tolist"):
        return plain(value.tolist(), path, depth + 1)
    raise TypeError(
        f"{path} is of type {type(value).__name__}, which is not JSON: convert it or leave it out"
    )


def _key(key: object, path: str) -> object:
    if hasattr(key, "tolist"):
        key = key.tolist()
    if key is None or isinstance(key, str | int | float):
        return key
    raise TypeError(f"{path} has a key of type {type(key).__name__}, which is not JSON")
