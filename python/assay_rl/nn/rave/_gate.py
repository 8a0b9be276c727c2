"""RAVE's weights and arithmetic, which know nothing of any model.

B is the batch, T the new positions, S all keys, G the key-value groups, N the query heads of a
group, M those of them that are gated, and d a head's width.
"""

import math

import torch
from torch import Tensor, nn

from assay_rl.losses._masks import widen


class Gate(nn.Module):  # type: ignore[misc, unused-ignore]
    """One layer's two vectors. With w_q = 0 the bias is 0, yet w_q has a gradient."""

    def __init__(self, width: int, share: float, eta: float, generator: torch.Generator) -> None:
        super().__init__()
        self.share, self.eta = share, eta
        drawn = torch.randn(width, generator=generator, device=generator.device)
        self.w_q = nn.Parameter(torch.zeros_like(drawn))
        self.w_k = nn.Parameter(drawn / math.sqrt(width))

    def forward(self, queries: Tensor, keys: Tensor) -> tuple[Tensor, Tensor]:
        """Takes queries [B, G×N, T, d] and keys [B, G, T, d].

        Gives w_q · q for the first heads of each group [B, G, M, T], and w_k · k [B, G, T].
        """
        grouped = queries.unflatten(1, (keys.shape[1], -1))
        gated = max(math.ceil(self.share * grouped.shape[2] - 1e-9), 1)
        return _dot(grouped[:, :, :gated], self.w_q), _dot(keys, self.w_k)

    def extra_repr(self) -> str:
        return f"width={len(self.w_q)}, share={self.share}, eta={self.eta}"


def bias(query_scores: Tensor, key_scores: Tensor, eta: float) -> Tensor:
    """Gives b [B, G, M, T, S] from scores [B, G, M, T] and [B, G, S].

    A key whose score is 0 gets no bias, so that is the score to give a key of text.
    """
    return eta * torch.tanh(query_scores[..., None] * key_scores[:, :, None, None, :])


def _dot(features: Tensor, weights: Tensor) -> Tensor:
    # Not a matrix product, which autocast would lower again.
    return (widen(features) * widen(weights)).sum(-1)
