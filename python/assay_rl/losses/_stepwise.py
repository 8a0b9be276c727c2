"""AFRL's mode-balanced objective: Stepwise-GRPO, plus a likelihood term on expert texts.

Reinforcement learning seeks the commonest way to be right, and the likelihood keeps the rare
ones. The advantage of each span comes from the engine. Only the abstract (arXiv 2602.10006) was
available, so the formulas and constants are ours.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from assay_rl.losses._clipped import clipped_loss
from assay_rl.losses._masks import masked_mean, only


@dataclass(frozen=True, kw_only=True)
class Stepwise:
    """Gives each token the advantage of its span, and adds the loss on `experts`.

    Attributes:
        experts: For a trainer, rows with a `prompt` and a `completion`, both text or both messages.
        sft_weight: γ, the weight of the experts' mean negative log-likelihood.
        label_weight: What a token of the first span counts for. Every other counts for 1.
        batch_size: The experts in each forward pass. By default, as many as there are rollouts.
    """

    experts: Sequence[Mapping[str, Any]] = field(default=(), repr=False)
    sft_weight: float = 0.3
    label_weight: float = 5.0
    batch_size: int | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.sft_weight < math.inf:
            raise ValueError(f"sft_weight is 0 or more, not {self.sft_weight!r}")
        if not 0 < self.label_weight < math.inf:
            raise ValueError(f"label_weight is above 0, not {self.label_weight!r}")
        if self.batch_size is not None and self.batch_size < 1:
            raise ValueError(f"batch_size is 1 or more, not {self.batch_size!r}")

    def weights(self, in_label: Tensor, mask: Tensor) -> Tensor:
        """Gives each token's weight, [B, T], from the Booleans that mark the first span."""
        return only(torch.where(in_label, self.label_weight, 1.0), mask)

    def loss(
        self,
        log_ratio: Tensor,
        advantages: Tensor,
        weights: Tensor,
        expert_logps: Tensor,
        expert_mask: Tensor,
        clip: Tensor | float = 0.2,
    ) -> Tensor:
        """Gives the weighted mean of `clipped_loss`, plus γ times the experts' mean loss.

        The first three are [B, T], with a weight of 0 for padding. The experts' two have a
        shape of their own.
        """
        if self.sft_weight and not expert_mask.numel():
            raise ValueError("there are no expert tokens: give some, or set sft_weight=0")
        each = clipped_loss(log_ratio, advantages, clip, weights > 0)
        weights = weights.to(each.dtype)
        policy = (weights * each).sum() / weights.sum().clamp(min=torch.finfo(each.dtype).tiny)
        return policy - self.sft_weight * masked_mean(expert_logps, expert_mask)
