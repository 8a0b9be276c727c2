"""Adds other roles' trajectories to TRL's batch, as rows of their own. Internal.

Every process holds all the results, so each takes its share without asking the others.
"""

import math
import statistics
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch
from accelerate.utils import gather_object
from torch.nn import functional

from assay_rl import Rollout, Trajectory
from assay_rl.trainers._trl_logps import log_probabilities

TOKENS = "num_items_in_batch"
# The tensors with a column for each token that a trajectory can be given too.
_PER_TOKEN = {
    "prompt_ids",
    "prompt_mask",
    "completion_ids",
    "completion_mask",
    "tool_mask",
    "old_per_token_logps",
    "ref_per_token_logps",
    "sampling_per_token_logps",
}


class Row(NamedTuple):
    prompt: list[int]
    completion: list[int]
    advantage: float


def by_role(rollouts: Sequence[Rollout], roles: Sequence[str]) -> dict[str, list[Trajectory]]:
    """Gives the trajectories of each role, from whichever scores have any."""
    found = [t for r in rollouts for s in r["scores"].values() for t in s.get("trajectories", ())]
    return {role: [t for t in found if t["role"] == role] for role in roles}


def advantages(rewards: Sequence[float]) -> list[float]:
    """Standardises one role's rewards over the batch, as its prompts form no groups."""
    if len(set(rewards)) < 2:
        return [0.0] * len(rewards)
    mean, spread = statistics.fmean(rewards), statistics.stdev(rewards)
    return [(reward - mean) / (spread + 1e-6) for reward in rewards]


def extend(
    trainer: Any,
    batch: dict[str, Any],
    trajectories: Mapping[str, Sequence[Trajectory]],
    *,
    last_token: bool,
) -> dict[str, Any]:
    """Gives the batch with this rank's share of the trajectories. Call it on every process."""
    turns = [
        (trajectory["messages"], advantage)
        for played in trajectories.values()
        for trajectory, advantage in zip(
            played, advantages([t["reward"] for t in played]), strict=True
        )
    ]
    if not turns:
        return batch
    # Every rank encodes them all, so that a template's error leaves none waiting.
    encoded = [Row(*encode(trainer, messages), advantage) for messages, advantage in turns]
    if others := gather_object(sorted(batch.keys() - _PER_TOKEN - {"advantages", TOKENS})):
        raise ValueError(f"roles cannot be trained in a batch that has {others[0]!r}: use text")

    ranks = trainer.accelerator.num_processes
    rows = encoded[trainer.accelerator.process_index :: ranks]
    joined = with_rows(trainer, batch, rows, math.ceil(len(encoded) / ranks), last_token=last_token)
    tokens = sum(1 if last_token else len(row.completion) for row in encoded)
    return joined | {TOKENS: batch[TOKENS] + tokens}


def with_rows(
    trainer: Any,
    batch: dict[str, Any],
    rows: Sequence[Row],
    most: int,
    *,
    last_token: bool = False,
) -> dict[str, Any]:
    """Gives the batch's tensors with this rank's rows. `most` is the most that any rank adds."""
    # TRL cuts a batch into equal parts and drops the rest, so empty rows fill it up.
    parts = trainer.args.steps_per_generation
    empty = Row([trainer._tokenizer.eos_token_id], [], 0.0)
    rows = [*rows, *[empty] * (math.ceil(most / parts) * parts - len(rows))]

    pad, device = trainer._tokenizer.pad_token_id, trainer.accelerator.device
    added = {name: t.to(device) for name, t in _tensors(rows, pad, last_token).items()}
    added |= _log_probabilities(trainer, batch, added)
    batch = {"tool_mask": torch.ones_like(batch["completion_mask"])} | batch
    return {name: _join(name, batch[name], added[name], pad) for name in added}


def encode(trainer: Any, messages: list[dict[str, Any]]) -> tuple[list[int], list[int]]:
    """Gives the ids of a conversation's prompt, and of its last turn up to the stop token."""
    tokenizer = trainer._tokenizer
    options = {"chat_template": trainer.chat_template, **trainer.chat_template_kwargs}
    prompt = tokenizer.apply_chat_template(
        messages[:-1], tokenize=False, add_generation_prompt=True, **options
    )
    whole = tokenizer.apply_chat_template(messages, tokenize=False, **options)
    turn = whole[len(prompt) :] if whole.startswith(prompt) else messages[-1]["content"]
    ids = [*tokenizer.encode(turn, add_special_tokens=False), tokenizer.eos_token_id]
    stops = {*trainer.eos_token_ids, tokenizer.eos_token_id}
    end = next(i for i, token in enumerate(ids) if token in stops)
    return tokenizer.encode(prompt, add_special_tokens=False), ids[: end + 1]


def _tensors(rows: Sequence[Row], pad: int, last_token: bool) -> dict[str, torch.Tensor]:
    before = max(len(row.prompt) for row in rows)
    after = max(1, *(len(row.completion) for row in rows))
    starts = torch.tensor([[before - len(row.prompt)] for row in rows])
    ends = torch.tensor([[len(row.completion)] for row in rows])
    mask = (torch.arange(after) < ends).long()
    return {
        "prompt_ids": torch.tensor([([pad] * before + r.prompt)[-before:] for r in rows]),
        "prompt_mask": (torch.arange(before) >= starts).long(),
        "completion_ids": torch.tensor([(r.completion + [pad] * after)[:after] for r in rows]),
        "completion_mask": mask,
        # This mask hides a token from the loss, and not from attention.
        "tool_mask": (torch.arange(after) == ends - 1).long() if last_token else mask,
        "advantages": torch.tensor([row.advantage for row in rows]),
    }


def _log_probabilities(
    trainer: Any, batch: Mapping[str, Any], rows: Mapping[str, torch.Tensor]
) -> dict[str, torch.Tensor]:
    """Gives those that TRL computed for its own rows."""
    found = {}
    # The sampler's are unknown, so the policy's stand in and no correction is made.
    if names := sorted(batch.keys() & {"old_per_token_logps", "sampling_per_token_logps"}):
        found = dict.fromkeys(names, log_probabilities(trainer, trainer.model, rows))
    if "ref_per_token_logps" in batch:
        found["ref_per_token_logps"] = log_probabilities(trainer, trainer.ref_model, rows)
    return found


def _join(name: str, own: torch.Tensor, added: torch.Tensor, pad: int) -> torch.Tensor:
    def widen(tensor: torch.Tensor) -> torch.Tensor:
        if name not in _PER_TOKEN:
            return tensor
        gap = max(own.size(1), added.size(1)) - tensor.size(1)
        sides = (gap, 0) if name.startswith("prompt") else (0, gap)
        return functional.pad(tensor, sides, value=pad if name.endswith("_ids") else 0)

    return torch.cat([widen(own), widen(added.to(own.dtype))])
