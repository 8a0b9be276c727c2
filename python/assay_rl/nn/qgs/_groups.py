"""Attention across groups of engineered features (the paper's HFG).

A group with a NaN in it is missing. Ours: numbers pass through asinh, so that raw counts need no
scaling, and the block has one head.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from assay_rl.losses._masks import only, widen


def clean(features: Tensor, sizes: Sequence[int]) -> tuple[Tensor, Tensor]:
    """Gives features [..., F] squashed, with 0 for missing groups, and which are there [..., G]."""
    if not sizes:
        return widen(features), features.bool()
    groups = features.split(list(sizes), -1)
    present = [~group.isnan().any(-1, keepdim=True) for group in groups]
    values = [only(group, there) for group, there in zip(groups, present, strict=True)]
    return torch.cat(values, -1).asinh(), torch.cat(present, -1)


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Module:
    """Gives two linear layers with a SiLU between."""
    return nn.Sequential(nn.Linear(inputs, hidden), nn.SiLU(), nn.Linear(hidden, outputs))


class GroupAttention(nn.Module):  # type: ignore[misc]
    """Makes a token of each group, and runs one pre-norm transformer block across them."""

    def __init__(self, sizes: Sequence[int], width: int) -> None:
        super().__init__()
        self.sizes = list(sizes)
        self.embed = nn.ModuleList(nn.Linear(size, width) for size in sizes)
        self.attention_norm = nn.LayerNorm(width)
        self.project = nn.Linear(width, 3 * width)
        self.output = nn.Linear(width, width)
        self.mlp_norm = nn.LayerNorm(width)
        self.mlp = mlp(width, 2 * width, width)

    def forward(self, values: Tensor, present: Tensor) -> Tensor:
        """Gives the tokens side by side [..., G × width], with 0 for a missing group's."""
        groups = zip(self.embed, values.split(self.sizes, -1), strict=True)
        tokens = torch.stack([embed(group) for embed, group in groups], -2)
        q, k, v = self.project(self.attention_norm(tokens)).chunk(3, -1)
        scores = widen(q @ k.mT) * q.shape[-1] ** -0.5
        # Finite, so that a candidate with no group at all gets no NaN.
        scores = scores.where(present[..., None, :], torch.finfo(scores.dtype).min)
        tokens = tokens + self.output(scores.softmax(-1).to(v.dtype) @ v)
        tokens = tokens + self.mlp(self.mlp_norm(tokens))
        return tokens.where(present[..., None], 0).flatten(-2)
