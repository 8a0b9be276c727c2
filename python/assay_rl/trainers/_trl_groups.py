"""Turns TRL's rows, one for each completion, into assay's groups. Internal to `trl`."""

import base64
import io
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from assay_rl._json import plain

# The names that `assay score` takes for the reference, after `reference` itself.
_USUAL_REFERENCES = (
    "answer",
    "answers",
    "ground_truth",
    "gt",
    "gts",
    "gold",
    "gold_answer",
    "golden_answers",
    "solution",
    "label",
    "target",
    "reference_answer",
    "correct_answer",
    "expected_answer",
    "final_answer",
    "reward_model.ground_truth",
)
_TRL_COLUMNS = frozenset({"prompt", "completion", "completion_ids", "image", "images"})
# A column would be misread under one of these names: `step`, for one, would split the batch.
_GROUP_FIELDS = frozenset({"step", "responses"})
_RESPONSE_FIELDS = frozenset({"text", "messages", "tool_calls", "tokens", "finish_reason"})
_ABSENT = object()

_log = logging.getLogger("assay_rl")


@dataclass(frozen=True)
class Sample:
    """One completion as TRL holds it. `tokens` counts those that the policy wrote."""

    columns: Mapping[str, Any]
    prompt: str | list[dict[str, Any]]
    completion: str | list[dict[str, Any]]
    ids: Sequence[int]
    tokens: int
    cut_off: bool
    rewards: Mapping[str, float]


@dataclass(frozen=True)
class Row:
    """A sample in JSON's own types, which can travel between processes."""

    columns: dict[str, Any]
    prompt: Any
    reference: Any
    response: dict[str, Any]


class Encoder:
    """Decides what of a sample is sent. The arguments are those of `AssayGRPOTrainer`."""

    def __init__(self, reference: str | None, columns: Sequence[str] | None, ids: bool) -> None:
        if isinstance(columns, str):
            raise TypeError(f"columns is a list, as in [{columns!r}]")
        if taken := sorted(_GROUP_FIELDS.intersection(columns or ())):
            raise ValueError(f"the column {taken[0]!r} has a name that assay uses: rename it")
        self._reference = reference
        self._columns = columns
        self._ids = ids
        self._images = columns is None or "image" in columns or "images" in columns
        self._left_out: set[str] = set()

    def row(self, sample: Sample, leads_group: bool) -> Row:
        """Encodes a sample. A prompt may hold images, so only a group's first row has it."""
        form = "text" if isinstance(sample.completion, str) else "messages"
        response = {
            form: self._turns(sample.completion, "completion"),
            "tokens": sample.tokens,
            "finish_reason": "length" if sample.cut_off else "stop",
        }
        if sample.rewards:
            response["rewards"] = plain(sample.rewards)
        if self._ids:
            response["completion_ids"] = plain(sample.ids)
        return Row(
            columns=self._forwarded(sample.columns),
            prompt=self._turns(sample.prompt, "prompt") if leads_group else None,
            reference=self._reference_in(sample.columns),
            response=response,
        )

    def _forwarded(self, columns: Mapping[str, Any]) -> dict[str, Any]:
        if self._columns is not None:
            named = [name for name in self._columns if name not in _TRL_COLUMNS]
            return {name: plain(_require(columns, name), name) for name in named}
        forwarded = {}
        for name, value in columns.items():
            if name in _GROUP_FIELDS:
                self._leave_out(name, "assay uses that name")
            elif name not in _TRL_COLUMNS:
                try:
                    forwarded[name] = plain(value, name)
                except TypeError as error:
                    self._leave_out(name, str(error))
        return forwarded

    def _leave_out(self, name: str, why: str) -> None:
        if name not in self._left_out:
            self._left_out.add(name)
            _log.warning("the column %r is not sent to assay: %s", name, why)

    def _reference_in(self, columns: Mapping[str, Any]) -> Any:
        name = self._reference or _guess_reference(columns)
        return None if name is None else plain(_require(columns, name), name)

    def _turns(self, turns: str | list[dict[str, Any]], path: str) -> Any:
        if isinstance(turns, str):
            return turns
        return plain([self._message(message) for message in turns], path)

    def _message(self, message: dict[str, Any]) -> dict[str, Any]:
        if not isinstance(parts := message.get("content"), list):
            return message
        return message | {"content": [self._part(part) for part in parts]}

    def _part(self, part: Any) -> Any:
        image = part.get("image") if isinstance(part, Mapping) else None
        if image is None or isinstance(image, str):
            return part
        if not (self._images and hasattr(image, "save")):
            return {"type": "image"}
        png = io.BytesIO()
        image.convert("RGB").save(png, format="PNG")
        url = "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
        return {"type": "image_url", "image_url": {"url": url}}


def groups_of(rows: Sequence[Row], size: int) -> list[dict[str, Any]]:
    """Cuts every process's rows, in rank order, into groups. Equal prompts are not merged."""
    if len(rows) % size:
        raise ValueError(
            f"a batch of {len(rows)} completions is not whole groups of {size}: "
            "make the batch size, over all processes, a multiple of that"
        )
    return [_group(rows[start : start + size]) for start in range(0, len(rows), size)]


def _group(rows: Sequence[Row]) -> dict[str, Any]:
    first = rows[0]
    if any(row.reference != first.reference for row in rows):
        raise ValueError("the completions of one prompt have different references")
    shared = {
        name: value
        for name, value in first.columns.items()
        if all(row.columns.get(name, _ABSENT) == value for row in rows)
    }
    group = shared | {
        "prompt": first.prompt,
        "reference": first.reference,
        "responses": [_response(row, shared) for row in rows],
    }
    if type(group.get("id")) not in (str, int):
        group.pop("id", None)
    return group


def _response(row: Row, shared: Mapping[str, Any]) -> dict[str, Any]:
    # A number is the response's own even if its siblings agree, or a `given` reward that reads
    # it would be missing in just those groups.
    own = {
        name: value
        for name, value in row.columns.items()
        if name not in _RESPONSE_FIELDS and (name not in shared or isinstance(value, int | float))
    }
    rewards = row.columns.get("rewards")
    rewards = rewards if isinstance(rewards, dict) else {}
    return own | row.response | {"rewards": rewards | row.response.get("rewards", {})}


def _guess_reference(columns: Mapping[str, Any]) -> str | None:
    if "reference" in columns:
        return "reference"
    found = [name for name in _USUAL_REFERENCES if _find(columns, name) is not _ABSENT]
    if len(found) > 1:
        raise ValueError(
            f"{' or '.join(found)} could be the reference: name one, as in reference={found[0]!r}"
        )
    return found[0] if found else None


def _require(columns: Mapping[str, Any], path: str) -> Any:
    if (value := _find(columns, path)) is _ABSENT:
        raise ValueError(f"there is no column {path!r}: the rows have {', '.join(columns)}")
    return value


def _find(value: Any, path: str) -> Any:
    """Follows a name, or a dotted path."""
    if not isinstance(value, Mapping):
        return _ABSENT
    if path in value:
        return value[path]
    head, dot, rest = path.partition(".")
    return _find(value.get(head), rest) if dot else _ABSENT
