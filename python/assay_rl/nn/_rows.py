"""Reads files with one row a line, however they were saved. A bad line is a ValueError naming it.

A file may be UTF-8 or UTF-16, plain or in gzip, with any line ends, marks and blank lines. The
names of a JSON object's members are read without their letter case.
"""

import contextlib
import gzip
import io
import json
import os
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

File = str | os.PathLike[str]

MAX_LINE = 64 << 20  # In characters.


def lines(path: File) -> Iterator[tuple[str, str]]:
    """Yields the place of each line that is not blank, as `file:number`, and its stripped text."""
    number = 1
    try:
        with Path(path).open("rb") as file:
            data: Any = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
            encoding = json.detect_encoding(data.peek(4)[:4])
            with io.TextIOWrapper(data, encoding, errors="surrogateescape") as text:
                while line := text.readline(MAX_LINE + 1):
                    where = f"{path}:{number}"
                    if len(line) > MAX_LINE:
                        raise ValueError(
                            f"{where}: longer than {MAX_LINE:,} characters: write one row a line"
                        )
                    line.encode()  # Bytes that were not text raise here, on their own line.
                    if line := line.lstrip("\ufeff").strip():  # Joined files keep their marks.
                        yield where, line
                    number += 1
    except UnicodeError:
        raise ValueError(f"{path}:{number}: not UTF-8: convert the file with iconv") from None
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise ValueError(f"{path}:{number}: the gzip stream is damaged: copy it again") from None


def objects(path: File, *required: str, **options: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yields each row of JSON Lines after its place. `options` go to `json.JSONDecoder`.

    An object inside a row is opaque until it is given to `fields`.
    """
    decoder = json.JSONDecoder(object_pairs_hook=_Object, **options)
    for where, line in lines(path):
        with located(where):
            row = fields(_decode(decoder, line), "the row", *required)
        yield where, row


@contextlib.contextmanager
def located(where: str) -> Iterator[None]:
    """Puts a place before the message of any ValueError."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{where}: {error}") from None


def fields(value: object, what: str, *required: str) -> dict[str, Any]:
    """Gives an object's members by their names in lower case. `what` is its name in errors."""
    if not isinstance(value, _Object):
        raise wrong(what, value, "an object")
    found: dict[str, Any] = {}
    for written, member in value.members:
        name = sys.intern(written.strip().casefold())
        if name in found:
            raise ValueError(f"{what} has {show(name)} twice: keep one")
        found[name] = member
    for name in required:
        if name not in found:
            raise ValueError(f"{what} has no {name!r}: add it, or rename one of {show([*found])}")
    return found


def wrong(what: str, value: object, wanted: str) -> ValueError:
    return ValueError(f"{what} is {show(value)}: write {wanted}")


def show(value: object) -> str:
    """Quotes the start of a value, with its control characters escaped."""
    if isinstance(value, list):
        value = [[...] if isinstance(entry, list) else entry for entry in value[:8]]
    text = "null" if value is None else repr(value)
    return text if len(text) <= 80 else f"{text[:80]}…"


def _decode(decoder: json.JSONDecoder, line: str) -> object:
    try:
        return decoder.decode(line)
    except json.JSONDecodeError as error:
        raise ValueError(
            f"not JSON at column {error.colno} ({error.msg}): write one whole object a line"
        ) from None
    except RecursionError:
        raise ValueError("nested too deeply: leave out the fields that are not read") from None


class _Object:
    """A JSON object's members, among which a repeated name can still be seen."""

    def __init__(self, members: list[tuple[str, Any]]) -> None:
        self.members = members

    def __repr__(self) -> str:
        return "{…}"
