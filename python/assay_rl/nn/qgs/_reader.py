"""Reads an interaction log: JSON Lines with one search a line, as docs/qgs.md describes."""

import contextlib
import difflib
import functools
import gzip
import io
import json
import math
import os
import sys
import zlib
from collections.abc import Iterator
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from assay_rl.nn.qgs._log import Log, Result, Search

MAX_LINE = 16 << 20  # In characters.
MAX_RESULTS = 1024
MAX_GROUPS = 64
MAX_GROUP_SIZE = 4096
_LARGEST = 1e30  # The features of a page's clicks are summed in float32.
_CLICKS = {"true": True, "1": True, "1.0": True, "false": False, "0": False, "0.0": False}


def read_log(path: str | os.PathLike[str]) -> Log:
    """Reads a whole log. A bad row raises a ValueError that names its line and field.

    No row is skipped, as that would quietly change a user's history. Searches at the same time
    keep the order of their lines.
    """
    users: dict[str, list[Search]] = {}
    groups: dict[str, int] = {}
    kinds: set[str] = set()
    number = 1
    try:
        for line in _lines(path):
            if line.strip():
                row = _fields(_decode(line), "the row", "user", "time", "query", "results")
                time, kind = _time(row["time"])
                kinds.add(kind)
                if len(kinds) > 1:
                    raise ValueError(f"time is {kind}, unlike earlier times: write all in one way")
                search = Search(
                    _text(row["query"], "query"), _results(row["results"], groups), time
                )
                users.setdefault(_text(row["user"], "user"), []).append(search)
            number += 1
    except UnicodeError:
        raise ValueError(f"{path}:{number}: not UTF-8: convert the file with iconv") from None
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise ValueError(f"{path}:{number}: the gzip stream is damaged: copy it again") from None
    except ValueError as error:
        raise ValueError(f"{path}:{number}: {error}") from None
    if not users:
        raise ValueError(f"{path} has no searches: write one JSON object a line")
    ordered = {user: sorted(users[user], key=lambda search: search.time) for user in sorted(users)}
    return Log(ordered, dict(sorted(groups.items())))


def _lines(path: str | os.PathLike[str]) -> Iterator[str]:
    with Path(path).open("rb") as file:
        data: Any = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
        encoding = json.detect_encoding(data.peek(4)[:4])
        with io.TextIOWrapper(data, encoding, errors="surrogateescape") as text:
            while line := text.readline(MAX_LINE + 1):
                if len(line) > MAX_LINE:
                    raise ValueError(
                        f"longer than {MAX_LINE:,} characters: write one search a line"
                    )
                line.encode()  # Bytes that were not text raise here, on their own line.
                yield line.lstrip("\ufeff")  # Files that were joined keep their marks.


def _decode(line: str) -> object:
    try:
        return json.loads(line.rstrip(), object_pairs_hook=_Object)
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


def _fields(value: object, where: str, *required: str) -> dict[str, Any]:
    if not isinstance(value, _Object):
        raise _wrong(where, value, "an object")
    fields: dict[str, Any] = {}
    for written, member in value.members:
        name = sys.intern(written.strip().casefold())
        if name in fields:
            raise ValueError(f"{where} has {_show(name)} twice: keep one")
        fields[name] = member
    for name in required:
        if name not in fields:
            raise ValueError(
                f"{where} has no {name!r}: add it, or rename one of {_show([*fields])}"
            )
    return fields


def _results(value: object, groups: dict[str, int]) -> list[Result]:
    if not isinstance(value, list):
        raise _wrong("results", value, "a list of objects")
    if len(value) > MAX_RESULTS:
        raise ValueError(
            f"results has more than {MAX_RESULTS:,} entries: keep those that were seen"
        )
    results = []
    for i, entry in enumerate(value):
        where = f"results[{i}]"
        fields = _fields(entry, where, "item", "clicked")
        if "features" not in fields and (slip := next(filter(_misspelt, fields), None)):
            raise ValueError(f"{where} has {_show(slip)}: call it 'features', or leave it out")
        flag = fields["clicked"]
        clicked = None if isinstance(flag, list) else _CLICKS.get(str(flag).strip().lower())
        if clicked is None:
            raise _wrong(f"{where}.clicked", flag, "true or false")
        features = _features(fields.get("features"), f"{where}.features", groups)
        results.append(Result(_text(fields["item"], f"{where}.item"), features, clicked))
    return results


@functools.lru_cache
def _misspelt(name: str) -> bool:
    """Says whether a field that would be ignored was likely meant to hold the features."""
    return bool(difflib.get_close_matches(name, ["features"], cutoff=0.75)) and name != "featured"


def _features(value: object, where: str, groups: dict[str, int]) -> dict[str, tuple[float, ...]]:
    """Reads one result's groups, and notes the size of each new one in `groups`."""
    features = {}
    for name, group in ({} if _absent(value) else _fields(value, where)).items():
        entries = group if isinstance(group, list) else [group]
        if all(map(_absent, entries)):
            continue
        here = f"{where}[{_show(name)}]"
        size = groups.setdefault(name, len(entries))
        if len(groups) > MAX_GROUPS or len(entries) > MAX_GROUP_SIZE:
            raise ValueError(
                f"{here} is past the limit of {MAX_GROUPS} groups of {MAX_GROUP_SIZE:,} numbers: "
                "merge groups, or use fewer features"
            )
        if len(entries) != size:
            raise ValueError(
                f"{here} has {len(entries)} numbers, but {size} earlier: give all of them, or "
                "leave the group out"
            )
        features[name] = tuple(map(functools.partial(_feature, where=here), entries))
    return features


def _feature(value: object, where: str) -> float:
    if (number := _number(value)) is None:
        raise ValueError(
            f"{where} holds {_show(value)}: write numbers within ±{_LARGEST:g}, or leave the "
            "group out"
        )
    return number


def _time(value: object) -> tuple[float, str]:
    if not isinstance(value, bool) and (number := _number(value)) is not None:
        return number, "a number"
    if isinstance(value, str):
        with contextlib.suppress(ValueError):
            moment = datetime.fromisoformat(value.strip().upper().replace("Z", "+00:00"))
            return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp(), "a date"
    raise _wrong("time", value, "a number, or a date such as 2026-03-01T09:30:00Z")


def _text(value: object, where: str) -> str:
    if isinstance(value, float) and value.is_integer():  # As pandas writes whole numbers.
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, str | int) or not str(value).strip():
        raise _wrong(where, value, "text that is not empty")
    # A tokeniser would fail on half a character, which a text that was cut short can end in.
    return sys.intern(str(value).strip().encode(errors="replace").decode())


def _number(value: object) -> float | None:
    with contextlib.suppress(ValueError, OverflowError):
        if isinstance(value, str | int | float) and abs(number := float(value)) <= _LARGEST:
            return number
    return None


def _absent(value: object) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def _wrong(where: str, value: object, wanted: str) -> ValueError:
    return ValueError(f"{where} is {_show(value)}: write {wanted}")


def _show(value: object) -> str:
    """Quotes the start of a value, with its control characters escaped."""
    if isinstance(value, list):
        value = [[...] if isinstance(entry, list) else entry for entry in value[:8]]
    text = "null" if value is None else repr(value)
    return text if len(text) <= 80 else f"{text[:80]}…"
