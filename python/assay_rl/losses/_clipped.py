"""GRPO's clipped loss with a range for each rollout, which is what ETR trains on.

The widths are arithmetic on rewards, so the engine computes them. Only the abstract of ETR
(arXiv 2601.03723) was available, and their formula is ours.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from assay_rl.losses._masks import only


def clipped_loss(
    log_ratio: Tensor, advantages: Tensor, clip: Tensor | float, mask: Tensor
) -> Tensor:
    """Gives −min(ρ·A, clamp(ρ, 1 − ε, 1 + ε)·A) for each token, [B, T], and 0 where masked.

    Args:
        log_ratio: [B, T], log ρ: each token's new log-probability less its old one.
        advantages: [B], or [B, T] for one each token.
        clip: ε: [B], or one number for all. It gets no gradient.
        mask: [B, T], set on the response's tokens.
    """
    ratio = only(log_ratio, mask).exp()
    advantages = only(advantages[:, None] if advantages.dim() == 1 else advantages, mask)
    width = torch.as_tensor(clip, dtype=ratio.dtype, device=ratio.device).detach().reshape(-1, 1)
    return -torch.minimum(ratio * advantages, ratio.clamp(1 - width, 1 + width) * advantages)


@dataclass(frozen=True)
class ETR:
    """Has a trainer clip each rollout by its own `clip`. The settings are in the recipe."""
