"""Finds the tokens of a completion that each of its spans covers. Internal."""

import bisect
from collections.abc import Sequence
from typing import Any

from assay_rl import Span
from assay_rl.trainers._trl_groups import Sample


def token_ranges(tokenizer: Any, sample: Sample, spans: Sequence[Span]) -> list[range]:
    """Gives the tokens that start within each span. One across two thus belongs to the earlier.

    The ids are decoded, since encoding the text again need not give what was sampled.
    """
    ids = list(sample.ids)
    whole = tokenizer.decode(ids, skip_special_tokens=True)
    text = sample.completion
    if not isinstance(text, str):
        text = next(
            (m.get("content") or "" for m in reversed(text) if m["role"] == "assistant"), ""
        )
    # A chat parser takes away thinking and white space.
    if (shift := whole.rfind(text)) < 0:
        raise ValueError(f"a completion's text, {text[:40]!r}, is not in what its tokens spell")

    def start_of(token: int) -> int:
        before = tokenizer.decode(ids[:token], skip_special_tokens=True)
        while not whole.startswith(before):  # Part of a character decodes as U+FFFD.
            before = before[:-1]
        return len(before)

    def token_at(offset: int) -> int:
        return bisect.bisect_left(range(len(ids)), shift + offset, key=start_of)

    ranges = [range(token_at(span["start"]), token_at(span["end"])) for span in spans]
    if text and not ranges[0] and ranges[0].start:
        # The first span lies within a token that starts with white space, and no span is earlier.
        ranges[0] = range(ranges[0].start - 1, ranges[0].stop)
    return ranges
