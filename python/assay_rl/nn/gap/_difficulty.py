"""The difficulty rule: only a question that the base model always fails keeps its latents."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from .._rows import lines
from ._spans import MARK

Results = str | os.PathLike[str] | Iterable[Mapping[str, Any]]


def apply_difficulty(
    rows: Iterable[Mapping[str, Any]], results: Results, samples: int = 8
) -> list[dict[str, Any]]:
    """Copies the rows, without the spans and auxiliary images of any whose pass rate is above 0.

    `results` is the file that `assay score` wrote, or what `Assay.score` gave, under a recipe with
    `pass_reward`. Rows and results meet by `id`. An unmeasured row is an error, never a hard one:
    so is one that failed every time but was graded fewer than `samples` times.
    """
    by_id: dict[str, tuple[str, Mapping[str, Any]]] = {}
    for where, result in _numbered(results):
        if not isinstance(result, Mapping):
            raise ValueError(f"{where} is not an object: give the results of `assay score`")
        if result.get("id") is None:  # A rejected line: its row is reported below.
            continue
        if (name := str(result["id"])) in by_id:
            raise ValueError(
                f"{where} repeats the id {name!r} of {by_id[name][0]}: score each question once, "
                "with all its samples in one group"
            )
        by_id[name] = where, result

    kept = []
    for index, row in enumerate(rows):
        if row.get("id") is None or not isinstance(row.get("response"), str):
            raise ValueError(f"rows[{index}] needs an id, and a response that is text")
        if (name := str(row["id"])) not in by_id:
            raise ValueError(f"row {name!r} has no result: score it, or leave it out")
        plain = {"response": row["response"].replace(MARK, ""), "auxiliary_images": []}
        kept.append(dict(row) if _always_failed(*by_id[name], samples) else {**row, **plain})
    return kept


def _always_failed(where: str, result: Mapping[str, Any], samples: int) -> bool:
    rate, about = result.get("pass_rate"), f"{where}: {result['id']!r}"
    if rate is None:
        raise ValueError(
            f"{about} has no pass_rate: set advantage.pass_reward in the recipe and, if scores "
            "are missing, score it again or leave the row out"
        )
    if type(rate) not in (int, float) or not 0 <= rate <= 1:
        raise ValueError(f"{about} has the pass_rate {rate!r}: it must be a number from 0 to 1")
    rollouts = result.get("rollouts")
    graded = 0
    if isinstance(rollouts, list):
        graded = sum(isinstance(each, Mapping) and "passed" in each for each in rollouts)
    if rate == 0 and graded < samples:
        raise ValueError(
            f"{about} never passed, but has {graded} graded samples of the {samples} needed: "
            "score more, or lower samples"
        )
    return bool(rate == 0)


def _numbered(results: Results) -> Iterator[tuple[str, Any]]:
    if not isinstance(results, str | os.PathLike):
        yield from ((f"results[{index}]", result) for index, result in enumerate(results))
        return
    for where, line in lines(results):
        try:
            yield where, json.loads(line)
        except (ValueError, RecursionError) as error:
            raise ValueError(
                f"{where} is not JSON ({error}): give the file of `assay score -o`"
            ) from error
