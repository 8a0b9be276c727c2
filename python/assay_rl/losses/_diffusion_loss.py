"""The masked diffusion loss, and the masks that it is taken under.

At time t the rate is p = 0.999·t + 0.001. Each of a row's n eligible tokens is masked if its draw
u is below p, and l = Σ_masked CE / (p·max(n, 1)). A row with nothing masked has l = 0 and still
counts, and l is never capped: either short cut would shift the mean.

MIRROR adds a second mask, u > 1 - p, from the same draws, and averages the two losses. ISAD puts
q = min(1, p + 0.2) in the place of p for delimiters, in the mask and once in the divisor.
"""

from dataclasses import dataclass

import torch

from assay_rl.losses._masks import only

_LEAST_RATE = 0.001
_DELIMITER_BOOST = 0.2


@dataclass(frozen=True)
class DiffusionNoise:
    """A masked batch of N rows: B, or with MIRROR 2B, the second masks after all the first."""

    tokens: torch.Tensor  # [N, T] The model's input.
    rows: torch.Tensor  # [N] The clean row that each came from, to index the model's other inputs.
    masked: torch.Tensor  # [N, T]
    targets: torch.Tensor  # [N, T] The clean tokens.
    scale: torch.Tensor  # [N, T] What a masked token's CE counts for in its row's l, and else 0.
    t: torch.Tensor  # [B]
    weight: torch.Tensor  # [B] 1/density(t)


def corrupt(
    tokens: torch.Tensor,
    eligible: torch.Tensor,
    t: torch.Tensor,
    weight: torch.Tensor,
    u: torch.Tensor,
    mask_token_id: int,
    *,
    mirror: bool = False,
    delimiters: torch.Tensor | None = None,
) -> DiffusionNoise:
    """Masks tokens [B, T] at times t [B] by the draws u [B, T]. The other masks are boolean."""
    p = ((1 - _LEAST_RATE) * t + _LEAST_RATE)[:, None]
    if delimiters is not None:
        p = torch.where(delimiters, (p + _DELIMITER_BOOST).clamp(max=1), p)
    views = [u < p, u > 1 - p] if mirror else [u < p]
    rows = torch.arange(len(tokens), device=tokens.device).repeat(len(views))
    masked, targets = torch.cat(views) & eligible[rows], tokens[rows]
    scale = masked / (p * eligible.sum(-1, keepdim=True).clamp(min=1))[rows]
    noised = targets.masked_fill(masked, mask_token_id)
    return DiffusionNoise(noised, rows, masked, targets, scale, t, weight)


def masked_diffusion_loss(logits: torch.Tensor, noise: DiffusionNoise) -> torch.Tensor:
    """Gives each clean row's weighted loss [B]. Their mean is the batch's loss.

    `logits` [N, T, vocabulary] are the model's for `noise.tokens`, each position predicting its
    own token. Those of tokens that are not masked reach neither the value nor the gradient.
    """
    if logits.ndim != 3 or logits.shape[:2] != noise.tokens.shape:
        raise ValueError(
            f"logits have shape {list(logits.shape)}, not {list(noise.tokens.shape)} and a "
            "vocabulary: give the model noise.tokens, which under MIRROR has twice the rows"
        )
    log_p = only(logits, noise.masked[..., None]).log_softmax(-1)
    targets = noise.targets.masked_fill(~noise.masked, 0).long()
    ce = -log_p.gather(-1, targets[..., None]).squeeze(-1)
    views = (noise.scale.to(ce.dtype) * ce).sum(-1).view(-1, len(noise.t))
    return noise.weight.to(ce.dtype) * views.mean(0)
