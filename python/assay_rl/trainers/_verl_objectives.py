"""ETR, ConSPO and Stepwise-GRPO for verl's trainer mode `assay`. Internal.

None replaces verl's loss, so its KL and entropy terms, normalisers and metrics go on working.
ConSPO and Stepwise are advantages for each token. ETR is a field of the batch, which verl moves
with its row, and which a wrapper hands to the loss.
"""

import dataclasses
import warnings
from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch.nn.utils.rnn import pad_sequence
from verl.workers.utils.losses import ppo_loss

from assay_rl import Recipe, Result, Rollout, losses
from assay_rl.trainers import _shared
from assay_rl.trainers._spans import place_spans

CLIP_FIELD = "assay_clip"

_ACTOR = "actor_rollout_ref.actor"
_SETTINGS = {"etr": (), "conspo": ("margin", "ramp", "temperature"), "stepwise": ("label_weight",)}
# What each needs under the recipe's `advantage`.
_KEYS = {"etr": "clip", "conspo": "pass_reward", "stepwise": "span_reward"}

Tensors = list[torch.Tensor]


@dataclass
class Scored:
    """A batch's results, and for each rollout in them, its rows of the batch."""

    results: list[Result]
    rows: list[list[int]]

    def rollouts(self) -> list[tuple[Rollout, list[int]]]:
        return list(zip(_shared.rollouts_of(self.results), self.rows, strict=True))

    def by_row(self, name: Literal["advantage", "clip"], size: int) -> list[float]:
        """Gives each of `size` rows that number of its rollout's, and padding 0."""
        found = {row: rollout[name] for rollout, rows in self.rollouts() for row in rows}
        return [found.get(row, 0.0) for row in range(size)]


@dataclass(frozen=True)
class Objectives:
    etr: bool
    conspo: losses.ConSPO | None
    stepwise: losses.Stepwise | None


def chosen(config: Any, recipe: Recipe) -> Objectives:
    """Reads the section `assay` of verl's configuration, and refuses what would not be right."""
    settings = dict(config.get("assay") or {})
    given = settings.pop("objective", None) or []
    names = sorted({str(name).lower() for name in ([given] if isinstance(given, str) else given)})
    _check_choice(names, settings)
    _check_recipe(names, recipe)
    for name in names:
        if unmet := [need for need, met in _needs(name, config).items() if not met]:
            raise ValueError(f"assay.objective={name} needs:\n  " + "\n  ".join(unmet))
    if "etr" in names and _one_step(config):
        warnings.warn(
            "with one optimiser step for each batch no clip ever acts, and ETR is GRPO: "
            "raise ppo_epochs, or lower ppo_mini_batch_size",
            stacklevel=2,
        )
    return Objectives(
        etr="etr" in names,
        conspo=losses.ConSPO(**settings) if "conspo" in names else None,
        stepwise=losses.Stepwise(sft_weight=0, **settings) if "stepwise" in names else None,
    )


def _check_choice(names: list[str], settings: dict[str, Any]) -> None:
    if unknown := [name for name in names if name not in _SETTINGS]:
        raise ValueError(
            f"assay.objective is etr, conspo or stepwise, not {unknown[0]!r}: "
            "docs/trainers.md says why verl has no others"
        )
    if "conspo" in names and len(names) > 1:
        raise ValueError(f"{' and '.join(names)} do not combine: only etr joins stepwise")
    known = [key for name in names for key in _SETTINGS[name]]
    for key, value in settings.items():
        if key in ("experts", "sft_weight"):
            raise ValueError(
                f"assay.{key} does not apply, as verl trains on rollouts alone: "
                "leave it out, or use TRL for the experts' term"
            )
        if key not in known:
            raise ValueError(
                f"assay.{key} is no setting of {' or '.join(names) or 'plain GRPO'}: "
                f"the keys are {', '.join(['objective', *known])}"
            )
        if type(value) not in (int, float):
            raise ValueError(f"assay.{key} is a number, not {value!r}")


def _check_recipe(names: list[str], recipe: Recipe) -> None:
    for name in names:
        _shared.require_key(recipe, _KEYS[name], f"assay.objective={name}")
    advice = {key: f"set +assay.objective={name}" for name, key in _KEYS.items()}
    _shared.refuse_unread(recipe, [_KEYS[name] for name in names], advice)


def _needs(name: str, config: Any) -> dict[str, bool]:
    actor = config.actor_rollout_ref.actor
    correction = config.algorithm.get("rollout_correction") or {}
    needs = {
        f"{_ACTOR}.policy_loss.loss_mode=vanilla": actor.policy_loss.loss_mode == "vanilla",
        "distillation.enabled=False, as it has a loss of its own": (
            not (config.get("distillation") or {}).get("enabled")
        ),
    }
    if name == "etr":
        for key in ("clip_ratio", "clip_ratio_low", "clip_ratio_high"):
            need = f"{_ACTOR}.{key} left alone, as the recipe's `clip_base` replaces it"
            needs[need] = actor[key] in (None, 0.2)
    if name == "conspo":
        needs |= {
            f"{_ACTOR}.ppo_epochs=1 and {_ACTOR}.ppo_mini_batch_size equal to "
            "data.train_batch_size, as its credits hold for one optimiser step": _one_step(config),
            f"{_ACTOR}.loss_agg_mode=seq-mean-token-mean": (
                actor.loss_agg_mode == "seq-mean-token-mean"
            ),
        }
        for key in ("bypass_mode", "rollout_is", "rollout_rs"):
            need = f"algorithm.rollout_correction.{key} unset, as it has no old policy"
            needs[need] = not correction.get(key)
    return needs


def _one_step(config: Any) -> bool:
    actor = config.actor_rollout_ref.actor
    return bool(actor.ppo_epochs == 1 and actor.ppo_mini_batch_size >= config.data.train_batch_size)


def etr_loss(config: Any, model_output: Any, data: Any, dp_group: Any = None) -> Any:
    """Gives verl's loss for a micro-batch, with a clip range for each row. It runs on the workers.

    A function in verl's registry of policy losses could not: it is handed a fixed set of fields.
    """
    width = data[CLIP_FIELD].reshape(-1, 1)
    config = dataclasses.replace(config, clip_ratio_low=width, clip_ratio_high=width)
    return ppo_loss(config, model_output, data, dp_group)


def span_advantages(
    settings: losses.Stepwise, scored: Scored, tokenizer: Any, responses: Tensors, masks: Tensors
) -> Tensors:
    """Gives each token its span's advantage, times its weight. The weights have a mean of 1."""
    mask = pad_sequence(masks, batch_first=True)
    advantages, in_label = torch.zeros(mask.shape), torch.zeros(mask.shape, dtype=torch.bool)
    for rollout, (*earlier, last) in scored.rollouts():
        advantages[earlier] = rollout["advantage"]
        ids = responses[last].tolist()
        text = tokenizer.decode(ids, skip_special_tokens=True)
        place_spans(tokenizer, ids, text, rollout, advantages[last], in_label[last])
    weights = settings.weights(in_label, mask)
    if weights.any():
        advantages *= weights * (mask.sum() / weights.sum())
    return [row[: len(own)] * own for row, own in zip(advantages, masks, strict=True)]


def credits(
    settings: losses.ConSPO, scored: Scored, logps: Tensors, masks: Tensors, progress: float
) -> tuple[Tensors, dict[str, float]]:
    """Gives advantages with which one step of verl's loss has ConSPO's gradient, and metrics."""
    sizes = [len(result["rollouts"]) for result in scored.results]

    def by_group(values: list[Any]) -> torch.Tensor:
        return pad_sequence(list(torch.tensor(values).split(sizes)), batch_first=True)

    def joined(column: Tensors, rows: list[int]) -> torch.Tensor:
        return torch.cat([column[row] for row in rows])

    lengths = [int(joined(masks, rows).sum()) for rows in scored.rows]
    verdicts = [rollout.get("passed") for rollout, _ in scored.rollouts()]
    written = by_group(lengths) > 0
    passed = by_group([verdict is True for verdict in verdicts]) & written
    failed = by_group([verdict is False for verdict in verdicts]) & written
    scores = by_group(
        [settings.scores(joined(logps, rows), joined(masks, rows)).item() for rows in scored.rows]
    )
    grouped = settings.credits(scores, passed, failed, progress).tolist()
    each = [credit for group, size in zip(grouped, sizes, strict=True) for credit in group[:size]]

    advantages = [torch.zeros(len(mask)) for mask in masks]
    for rows, credit, length in zip(scored.rows, each, lengths, strict=True):
        for row in rows:
            # verl takes the mean over a row's tokens, and then over the rows, padding included.
            share = int(masks[row].sum()) / max(length, 1)
            advantages[row] = masks[row].float() * (credit * share * len(masks))
    figures = {
        "loss": settings.loss(scores, passed, failed, progress).item(),
        "margin": settings.margin_at(progress),
        "passed_score": scores[passed].mean().item(),
        "failed_score": scores[failed].mean().item(),
        "usable_groups": (passed.any(1) & failed.any(1)).float().mean().item(),
    }
    return advantages, {f"assay/conspo/{name}": value for name, value in figures.items()}
