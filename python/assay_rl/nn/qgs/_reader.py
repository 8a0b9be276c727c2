"""Reads an interaction log: JSON Lines with one search a line, as docs/qgs.md describes."""

import contextlib
import difflib
import functools
import math
import sys
from datetime import datetime, timezone

from assay_rl.nn._rows import File, fields, located, objects, show, wrong
from assay_rl.nn.qgs._log import Log, Result, Search

MAX_RESULTS = 1024
MAX_GROUPS = 64
MAX_GROUP_SIZE = 4096
_LARGEST = 1e30  # The features of a page's clicks are summed in float32.
_CLICKS = {"true": True, "1": True, "1.0": True, "false": False, "0": False, "0.0": False}


def read_log(path: File) -> Log:
    """Reads a whole log. A bad row raises a ValueError that names its line and field.

    No row is skipped, as that would quietly change a user's history. Searches at the same time
    keep the order of their lines.
    """
    users: dict[str, list[Search]] = {}
    groups: dict[str, int] = {}
    kinds: set[str] = set()
    for where, row in objects(path, "user", "time", "query", "results"):
        with located(where):
            time, kind = _time(row["time"])
            kinds.add(kind)
            if len(kinds) > 1:
                raise ValueError(f"time is {kind}, unlike earlier times: write all in one way")
            search = Search(_text(row["query"], "query"), _results(row["results"], groups), time)
            users.setdefault(_text(row["user"], "user"), []).append(search)
    if not users:
        raise ValueError(f"{path} has no searches: write one JSON object a line")
    ordered = {user: sorted(users[user], key=lambda search: search.time) for user in sorted(users)}
    return Log(ordered, dict(sorted(groups.items())))


def _results(value: object, groups: dict[str, int]) -> list[Result]:
    if not isinstance(value, list):
        raise wrong("results", value, "a list of objects")
    if len(value) > MAX_RESULTS:
        raise ValueError(
            f"results has more than {MAX_RESULTS:,} entries: keep those that were seen"
        )
    results = []
    for i, entry in enumerate(value):
        where = f"results[{i}]"
        given = fields(entry, where, "item", "clicked")
        if "features" not in given and (slip := next(filter(_misspelt, given), None)):
            raise ValueError(f"{where} has {show(slip)}: call it 'features', or leave it out")
        flag = given["clicked"]
        clicked = None if isinstance(flag, list) else _CLICKS.get(str(flag).strip().lower())
        if clicked is None:
            raise wrong(f"{where}.clicked", flag, "true or false")
        features = _features(given.get("features"), f"{where}.features", groups)
        results.append(Result(_text(given["item"], f"{where}.item"), features, clicked))
    return results


@functools.lru_cache
def _misspelt(name: str) -> bool:
    """Says whether a field that would be ignored was likely meant to hold the features."""
    return bool(difflib.get_close_matches(name, ["features"], cutoff=0.75)) and name != "featured"


def _features(value: object, where: str, groups: dict[str, int]) -> dict[str, tuple[float, ...]]:
    """Reads one result's groups, and notes the size of each new one in `groups`."""
    features = {}
    for name, group in ({} if _absent(value) else fields(value, where)).items():
        entries = group if isinstance(group, list) else [group]
        if all(map(_absent, entries)):
            continue
        here = f"{where}[{show(name)}]"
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
            f"{where} holds {show(value)}: write numbers within ±{_LARGEST:g}, or leave the "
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
    raise wrong("time", value, "a number, or a date such as 2026-03-01T09:30:00Z")


def _text(value: object, where: str) -> str:
    if isinstance(value, float) and value.is_integer():  # As pandas writes whole numbers.
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, str | int) or not str(value).strip():
        raise wrong(where, value, "text that is not empty")
    # A tokeniser would fail on half a character, which a text that was cut short can end in.
    return sys.intern(str(value).strip().encode(errors="replace").decode())


def _number(value: object) -> float | None:
    with contextlib.suppress(ValueError, OverflowError):
        if isinstance(value, str | int | float) and abs(number := float(value)) <= _LARGEST:
            return number
    return None


def _absent(value: object) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))
