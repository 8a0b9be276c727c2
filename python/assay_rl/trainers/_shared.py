"""What every adapter needs: checks on the trainer's version, and metrics."""

import collections
import importlib.metadata
import inspect
import re
import statistics
from collections.abc import Iterable, Sequence

from assay_rl import AssayError, Result, Rollout


def require_version(distribution: str, at_least: str, below: str) -> None:
    """Raises ImportError unless the installed release is in the range. Suffixes do not count."""
    wanted = f"{distribution}>={at_least},<{below}"
    try:
        found = importlib.metadata.version(distribution)
    except importlib.metadata.PackageNotFoundError:
        raise ImportError(f"this adapter needs {distribution}: pip install '{wanted}'") from None
    if not _release(at_least) <= _release(found) < _release(below):
        raise ImportError(
            f"this adapter supports {wanted}, but {found} is installed: pip install '{wanted}'"
        )


def _release(version: str) -> tuple[int, ...]:
    match = re.match(r"\d+(\.\d+)*", version)
    numbers = [int(part) for part in match[0].split(".")] if match else []
    return (*numbers, 0, 0, 0)[:3]


def require_hook(owner: object, name: str, parameters: Sequence[str]) -> None:
    """Raises ImportError unless `owner.name` takes exactly `parameters`, `self` aside.

    An override of a method that has moved would never be called, and training would go on
    with the trainer's own advantages.
    """
    hook = getattr(owner, name, None)
    if callable(hook):
        found = [each for each in inspect.signature(hook).parameters if each != "self"]
        if found == [each for each in parameters if each != "self"]:
            return
        problem = f"now takes ({', '.join(found)})"
    else:
        problem = "is gone"
    raise ImportError(
        f"assay relies on {getattr(owner, '__name__', owner)}.{name}({', '.join(parameters)}), "
        f"which {problem}: install a version of the trainer that assay's docs/trainers.md lists"
    )


def rollouts_of(results: Sequence[Result]) -> list[Rollout]:
    """Gives every rollout, group after group. Raises AssayError if a group was rejected."""
    rejected = [(i, result["error"]) for i, result in enumerate(results, 1) if "error" in result]
    if rejected:
        place, error = rejected[0]
        raise AssayError(
            f"assay rejected {len(rejected)} of {len(results)} groups, first group {place}: {error}"
        )
    return [rollout for result in results for rollout in result["rollouts"]]


def metrics(results: Iterable[Result]) -> dict[str, float]:
    """Sums up a step for the trainer's logger. Raises AssayError if a group was rejected.

    `assay/NAME/missing` is a share of the rollouts that the reward was asked about, and
    `assay/NAME/mean` is absent if it gave no value. The other rates are shares of all rollouts.
    """
    rollouts = rollouts_of(list(results))
    series: dict[str, list[float]] = collections.defaultdict(list)
    for rollout in rollouts:
        series["kept"].append(rollout["kept"])
        series["conflict"].append("snr" in rollout)
        series["failed_gate"].append("failed_gate" in rollout)
        if rollout["reward"] is not None:
            series["reward"].append(rollout["reward"])
        for name, score in rollout["scores"].items():
            if not score.get("skipped"):
                series[f"{name}/missing"].append(score["value"] is None)
            if score["value"] is not None:
                series[f"{name}/mean"].append(score["value"])
    return {f"assay/{key}": statistics.fmean(values) for key, values in series.items()}
