"""Measures how much more of a nuisance a pair's chosen side has. Internal to `trl_reward`.

The counts of flattery and format are ours. They add up over a text, so a prompt that both
sides include cancels out.
"""

import math
import numbers
import re
from collections.abc import Callable, Mapping
from typing import Any

Bias = str | Callable[[str], float]

_PRAISE = (
    "amazing|astute|brilliant|excellent|fantastic|fascinating|good|great|insightful|interesting"
    "|perceptive|superb|thoughtful|wonderful"
)
_FLATTERY = re.compile(
    rf"\b(?:{_PRAISE}) (?:question|point|observation|catch)s?\b"
    r"|\byou(?: are|['\u2019]re) (?:(?:absolutely|completely|quite|so|totally) )?"
    r"(?:right|correct|brilliant)(?=\s*[.,!:;\u2014]|\s*$| that\b| to\b| about\b)"
    r"|\byou clearly (?:know|understand)\b"
    r"|(?:好|很棒|精彩|深刻|有见地)的?问题|问得(?:真|很|太|非常)?好|[你您]说得(?:很|太|非常|完全)?对",
    re.IGNORECASE,
)
_FORMAT = re.compile(
    r"^[ \t]*(?:#{1,6} |[-*+•] |\d{1,3}[.)] |> |\||```|-{3,}[ \t\r]*$)"  # What starts a line.
    r"|\*\*[^\s*][^*\n]*\*\*"
    r"|[\u2600-\u27bf\U0001f300-\U0001faff]",  # Emoji.
    re.MULTILINE,
)
_COUNTED = {"flattery": _FLATTERY, "format": _FORMAT}


def gap(row: Mapping[str, Any], bias: Bias) -> float:
    """Gives the attribute of the chosen side less that of the rejected one."""
    if bias == "length":
        return float(len(row["chosen_ids"]) - len(row["rejected_ids"]))
    if isinstance(bias, str) and bias not in _COUNTED:
        if bias not in row:
            raise ValueError(
                f'bias={bias!r} is not "length", "flattery", "format" or a column; '
                f"the columns are {', '.join(row)}"
            )
        return _number(row[bias], f"the column {bias!r} holds")
    return _measure(_text(row, "chosen"), bias) - _measure(_text(row, "rejected"), bias)


def _measure(text: str, bias: Bias) -> float:
    if isinstance(bias, str):
        return float(len(_COUNTED[bias].findall(text)))
    return _number(bias(text), "the bias function gave")


def _text(row: Mapping[str, Any], side: str) -> str:
    """Gives a side's text or, of a conversation, all that the assistant said."""
    said = row.get(side)
    if said is None:
        raise ValueError(f"this bias reads the text of {side!r}: add it, or name a column as bias")
    if isinstance(said, str):
        return said
    texts: list[str] = []
    for content in (turn.get("content") or "" for turn in said if turn["role"] == "assistant"):
        texts += [content] if isinstance(content, str) else [p.get("text") or "" for p in content]
    return "\n".join(texts)


def _number(value: Any, source: str) -> float:
    if getattr(value, "ndim", None) == 0:
        value = value.item()
    if not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise ValueError(f"{source} {value!r:.60}, where a finite number or a boolean is needed")
    return float(value)
