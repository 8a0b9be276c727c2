"""Finds the tokens of a completion that each of its spans covers. Internal."""

import bisect
from collections.abc import Sequence
from typing import Any

from assay_rl import Recipe, Rollout, Span

Completion = str | list[dict[str, Any]]


def label_tokens(tokenizer: Any, recipe: Recipe) -> set[int]:
    """Gives the labels of the recipe's `span_reward`, and refuses one that is not one token."""
    [reward] = (each for each in recipe["rewards"] if each["name"] == recipe["span_reward"])
    tokens = set()
    for label in reward.get("labels", ()):
        if len(ids := tokenizer.encode(label, add_special_tokens=False)) != 1:
            raise ValueError(f"the label {label!r} is {len(ids)} tokens: choose one that is one")
        tokens.add(ids[0])
    return tokens


def place_spans(
    tokenizer: Any,
    ids: Sequence[int],
    text: Completion,
    rollout: Rollout,
    advantages: Any,
    in_label: Any,
) -> None:
    """Fills two rows of tensors: with each token's advantage, and with 1 over the first span.

    If the text is not in the tokens it raises ValueError, and each has the rollout's advantage.
    """
    advantages[:] = rollout["advantage"]
    if spans := rollout.get("span_advantages"):
        ranges = token_ranges(tokenizer, ids, text, spans)
        # Spans cover the text in order, and the last one's advantage reaches the stop token.
        for span, tokens in zip(spans, ranges, strict=True):
            advantages[tokens.start :] = span["value"]
        in_label[ranges[0].start : ranges[0].stop] = 1


def token_ranges(
    tokenizer: Any, ids: Sequence[int], text: Completion, spans: Sequence[Span]
) -> list[range]:
    """Gives the tokens that start within each span. One across two thus belongs to the earlier.

    The ids are decoded, since encoding the text again need not give what was sampled.
    """
    ids = list(ids)
    if not isinstance(text, str):
        text = next(
            (m.get("content") or "" for m in reversed(text) if m["role"] == "assistant"), ""
        )
    # A chat parser takes away thinking and white space, but leaves stray special tokens.
    for skip in (True, False):
        whole = tokenizer.decode(ids, skip_special_tokens=skip)
        if (shift := whole.rfind(text)) >= 0:
            break
    else:
        raise ValueError(f"a completion's text, {text[:40]!r}, is not in what its tokens spell")

    def start_of(token: int) -> int:
        before = tokenizer.decode(ids[:token], skip_special_tokens=skip)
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
