"""slime's hooks: `reward` for --custom-rm-path, `advantages` for its post-processing.

A setting is an attribute of slime's args, such as `assay_url`, or else an environment
variable, such as ASSAY_URL.
"""

import asyncio
import logging
import math
import os
import re
from collections.abc import Sequence
from typing import Any

from assay_rl import Assay, AssayError, Rollout
from assay_rl.trainers import _shared

__all__ = ["advantages", "reward"]

# The samples of one rollout. An agent may split a rollout into several.
_Parts = list[Any]

# Where a sample's scores wait in its metadata, between the two hooks.
_SCORES = "assay_scores"
# slime keeps the token that ended a response.
_END_TOKEN = re.compile(r"(<[|\uff5c][^<>\s]{1,40}[|\uff5c]>|</s>|<eos>|<end_of_turn>)\s*\Z")

_log = logging.getLogger("assay_rl")


async def reward(args: Any, samples: Any, **_: object) -> Any:
    """Gives a sample's reward, or a list of rewards for a list of samples."""
    if not isinstance(samples, list):
        [value] = await _rewards(args, [[samples]], whole_group=False)
        return value
    rollouts = _rollouts(samples)
    if rollouts and getattr(args, "group_rm", False):
        values = await _rewards(args, rollouts, whole_group=True)
    else:
        alone = (_rewards(args, [parts], whole_group=False) for parts in rollouts)
        values = [value for [value] in await asyncio.gather(*alone)]
    return _by_sample(samples, rollouts, values)


def advantages(args: Any, samples: Sequence[Any]) -> tuple[list[float], list[float]]:
    """Gives a step's rewards, for slime's logs, and its advantages, for the loss."""
    _check(args)
    if not samples:
        return [], []
    groups: dict[int, list[_Parts]] = {}
    for parts in _rollouts(samples):
        if parts[-1].group_index is None:
            raise ValueError(f"sample {parts[-1].index} has no group_index to be grouped by")
        groups.setdefault(parts[-1].group_index, []).append(parts)
    rollouts = [parts for group in groups.values() for parts in group]

    assay = _client(args)
    _check_recipe(assay)
    rows = [_group(group) for group in groups.values()]
    if all(_SCORES in (parts[-1].metadata or {}) for parts in rollouts):
        responses = [response for row in rows for response in row["responses"]]
        for response, parts in zip(responses, rollouts, strict=True):
            response["rewards"] = parts[-1].metadata[_SCORES]
        results = assay.advantages(rows)
    else:
        results = assay.score(rows)

    _log.info("assay: %s", _shared.metrics(results))
    outcomes = _shared.rollouts_of(results)
    return (
        _by_sample(samples, rollouts, _shared.charted_rewards(outcomes)),
        _by_sample(samples, rollouts, [each["advantage"] for each in outcomes]),
    )


async def _rewards(args: Any, rollouts: list[_Parts], *, whole_group: bool) -> list[Any]:
    assay, group = _client(args), _group(rollouts)
    on_missing, on_failed_gate = _number(args, "on_missing"), _number(args, "on_failed_gate")
    deferred = getattr(args, "custom_reward_post_process_path", None) == f"{__name__}.advantages"
    if not (deferred or whole_group):
        reply = await assay.areward(group, on_missing=on_missing, on_failed_gate=on_failed_gate)
        _check_recipe(assay)
        return [_keyed(args, reply["reward"])]

    if deferred:
        _check(args)
        # These numbers now reach only logs, filters and evaluation, so a gap need not stop the run.
        on_missing = math.nan if on_missing is None else on_missing
    outcomes = _shared.rollouts_of(await assay.ascore([group]))
    _check_recipe(assay)
    compares = any(each["groupwise"] for each in _shared.recipe_of(assay)["rewards"])
    if deferred and (whole_group or not compares):
        for parts, outcome in zip(rollouts, outcomes, strict=True):
            values = {name: score["value"] for name, score in outcome["scores"].items()}
            # Siblings may share one dict.
            parts[-1].metadata = {**(parts[-1].metadata or {}), _SCORES: values}
    return [_keyed(args, _one_number(each, on_missing, on_failed_gate)) for each in outcomes]


def _one_number(rollout: Rollout, on_missing: float | None, on_failed_gate: float | None) -> float:
    if "failed_gate" in rollout and on_failed_gate is not None:
        return on_failed_gate
    if rollout["reward"] is not None and not _shared.has_missing(rollout):
        return rollout["reward"]
    if on_missing is None:
        causes = {
            name: each["error"] for name, each in rollout["scores"].items() if "error" in each
        }
        raise AssayError(
            f"a rollout has no reward ({causes or 'nothing scored it'}): "
            f"set ASSAY_ON_MISSING, or post-process with {__name__}.advantages"
        )
    return on_missing


def _keyed(args: Any, value: float) -> float | dict[str, float]:
    """With --reward-key, slime looks the reward up in a dict."""
    if key := getattr(args, "reward_key", None):
        return {key: value, getattr(args, "eval_reward_key", None) or key: value}
    return value


def _check(args: Any) -> None:
    if getattr(args, "advantage_estimator", "grpo") not in ("grpo", "gspo"):
        raise ValueError("assay's advantages need --advantage-estimator grpo or gspo")
    if getattr(args, "normalize_advantages", False):
        raise ValueError("--normalize-advantages would change assay's advantages: leave it out")


def _rollouts(samples: Sequence[Any]) -> list[_Parts]:
    rollouts: dict[object, _Parts] = {}
    for position, sample in enumerate(samples):
        shared = getattr(sample, "rollout_id", None)
        key = position if shared is None else (sample.group_index, shared)
        rollouts.setdefault(key, []).append(sample)
    return list(rollouts.values())


def _by_sample(samples: Sequence[Any], rollouts: list[_Parts], values: list[Any]) -> list[Any]:
    found = {
        id(sample): value for parts, value in zip(rollouts, values, strict=True) for sample in parts
    }
    return [found[id(sample)] for sample in samples]


def _group(rollouts: list[_Parts]) -> dict[str, Any]:
    first = rollouts[0][0]
    group = {
        "prompt": _shared.text_prompt(first.prompt),
        "reference": first.label,
        "metadata": {key: value for key, value in (first.metadata or {}).items() if key != _SCORES},
        "responses": [_response(parts) for parts in rollouts],
    }
    return group if first.group_index is None else {"id": first.group_index, **group}


def _response(parts: _Parts) -> dict[str, Any]:
    last = parts[-1]
    return {
        "text": _END_TOKEN.sub("", last.response),
        "tokens": sum(
            each.response_length if each.loss_mask is None else sum(each.loss_mask)
            for each in parts
        ),
        "finish_reason": "length" if last.status.value == "truncated" else "stop",
    }


def _client(args: Any) -> Assay:
    options = {name: _setting(args, name) for name in ("url", "recipe", "run", "store")}
    if options["url"] is None and options["recipe"] is None:
        raise ValueError("set ASSAY_URL or ASSAY_RECIPE in the environment of slime's Ray job")
    if isinstance(options["url"], str):
        options["url"] = [each.strip() for each in options["url"].split(",")]
        # ASSAY_STORE may be set for the shared server's sake.
        options["store"] = None
    options |= {name: _number(args, name) for name in ("deadline", "patience")}
    return _shared.client({name: value for name, value in options.items() if value is not None})


def _check_recipe(assay: Assay) -> None:
    """Blocks once, so a coroutine calls it only when the server has answered."""
    _shared.refuse_objectives(_shared.recipe_of(assay), "an objective in TRL or verl")


def _setting(args: Any, name: str) -> Any:
    value = getattr(args, f"assay_{name}", None)
    return (os.environ.get(f"ASSAY_{name.upper()}") or None) if value is None else value


def _number(args: Any, name: str) -> float | None:
    value = _setting(args, name)
    try:
        return None if value is None else float(value)
    except ValueError:
        raise ValueError(f"ASSAY_{name.upper()} is {value!r}, but must be a number") from None
