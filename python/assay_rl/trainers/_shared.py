"""What every adapter needs: checks on the trainer's version, and metrics."""

import collections
import functools
import importlib.metadata
import inspect
import json
import math
import re
import statistics
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from assay_rl import Assay, AssayError, Recipe, Result, Rollout
from assay_rl._json import plain

# The keys of a recipe's `advantage` that only a loss reads, each with an example of its value.
_OBJECTIVE_KEYS = {"clip": "signed", "span_reward": "NAME", "pass_reward": "NAME"}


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


def require_trl() -> None:
    require_version("trl", at_least="1.16", below="1.21")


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


def client(options: Mapping[str, Any]) -> Assay:
    """Gives this process's one Assay with these options, for hooks that are plain functions."""
    return _client(json.dumps(plain(options)))


@functools.cache
def _client(options: str) -> Assay:
    return Assay(**json.loads(options))


@functools.cache
def recipe_of(assay: Assay) -> Recipe:
    """Asks once, and blocks that once."""
    return assay.describe()


def require_key(recipe: Recipe, key: str, objective: str) -> None:
    if not recipe.get(key):
        raise ValueError(
            f"{objective} needs `{key}: {_OBJECTIVE_KEYS[key]}` under the recipe's `advantage`"
        )


def refuse_unread(recipe: Recipe, read: Collection[str], advice: Mapping[str, str]) -> None:
    """Refuses a key for objectives that is not among those `read`, with its `advice`."""
    for key in _OBJECTIVE_KEYS:
        # The engine reads `pass_reward` for the pass rate that goes into `clip`.
        if recipe.get(key) and key not in read and not (key == "pass_reward" and "clip" in read):
            raise ValueError(
                f"the recipe's `{key}` would have no effect: {advice[key]}, or leave the key out"
            )


def refuse_objectives(recipe: Recipe, instead: str) -> None:
    """For adapters with no say in the loss: refuses every key for objectives."""
    refuse_unread(recipe, (), dict.fromkeys(_OBJECTIVE_KEYS, f"use {instead}"))


def text_prompt(prompt: Any) -> Any:
    """Leaves images, audio and video out of a conversation: trainers hold them as objects."""
    if isinstance(prompt, str) or prompt is None:
        return prompt
    messages = [dict(message) for message in prompt]
    for message in messages:
        if not isinstance(message.get("content"), str | None):
            message["content"] = [
                {"type": "text", "text": part["text"]}
                for part in message["content"]
                if part.get("type") == "text"
            ]
    return messages


def charted_rewards(rollouts: Sequence[Rollout]) -> list[float]:
    """Rewards for a trainer's charts, which cannot show a gap. Nothing is trained on them.

    A rollout without one gets the mean of the rest, which leaves that mean as it is.
    """
    known = [each["reward"] for each in rollouts if each["reward"] is not None]
    mean = statistics.fmean(known) if known else math.nan
    return [mean if each["reward"] is None else each["reward"] for each in rollouts]


def has_missing(rollout: Rollout) -> bool:
    return any("error" in score for score in rollout["scores"].values())


def _is_too_long(rollout: Rollout) -> bool:
    """Whether a judge had no room for it: a missing score that the policy can bring about."""
    errors = (score.get("error", "") for score in rollout["scores"].values())
    return any(error.startswith("prompt too long: ") for error in errors)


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
        series["too_long"].append(_is_too_long(rollout))
        if rollout["reward"] is not None:
            series["reward"].append(rollout["reward"])
        for name, score in rollout["scores"].items():
            if not score.get("skipped"):
                series[f"{name}/missing"].append(score["value"] is None)
            if score["value"] is not None:
                series[f"{name}/mean"].append(score["value"])
    return {f"assay/{key}": statistics.fmean(values) for key, values in series.items()}
