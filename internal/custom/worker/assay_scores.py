"""Turns what a function returns or raises into scores, in the JSON form of assay.Score."""

from __future__ import annotations

import math
import reprlib
import traceback
from collections.abc import Mapping
from typing import Any

Json = dict[str, Any]

NO_REFERENCE = "the row has none; name its column with --map reference=COLUMN or reference_field"
LONGEST_TEXT = 2000
MOST_ITEMS = 100


class Unscorable(Exception):
    """A call that cannot give a true score. Its arguments are a cause and a detail."""


def missing(cause: str, detail: str, evidence: Json | None = None) -> Json:
    return {"error": f"{cause}: {detail}", "evidence": evidence}


def score(value: Any, evidence: Json) -> Json:
    """Reads a number of any library, or a boolean."""
    if value is None:
        return missing("no value", "the function returned None", evidence)
    try:
        number = math.nan if isinstance(value, (str, bytes)) else float(value)
    except Exception:  # Each array library has its own.
        number = math.nan
    if not math.isfinite(number):
        return missing("not a number", f"the function returned {reprlib.repr(value)}", evidence)
    return {"value": number, "evidence": evidence}


def raised(error: BaseException, advice: str = "") -> Json:
    if isinstance(error, Unscorable):
        return missing(*error.args)
    summary = plain(traceback.format_exception_only(type(error), error)[-1].strip()[:300])
    return missing("function raised", summary + advice, {"traceback": trace(error)})


def trace(error: BaseException) -> str:
    """Returns the traceback through the user's code. It shows no variable's value."""
    report = traceback.TracebackException.from_exception(error)
    ours = ("<assay>", "<frozen importlib")
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(ours)]
    return "".join(part[:LONGEST_TEXT] for part in report.format())[-4 * LONGEST_TEXT :].rstrip()


def plain(value: Any, depth: int = 4) -> Any:
    """Returns a value as standard JSON of a size fit for evidence."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, str):
        return value if len(value) <= LONGEST_TEXT else value[:LONGEST_TEXT] + "…"
    if depth > 0 and isinstance(value, Mapping):
        return {str(k): plain(v, depth - 1) for k, v in list(value.items())[:MOST_ITEMS]}
    if depth > 0 and isinstance(value, (list, tuple)):
        return [plain(item, depth - 1) for item in value[:MOST_ITEMS]]
    return reprlib.repr(value)
