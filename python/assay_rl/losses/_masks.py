"""Reductions that ignore what stands in a masked place, be it NaN, in value and in gradient."""

import torch
from torch import Tensor


def widen(values: Tensor) -> Tensor:
    """Gives the values in float32, or in float64 if they are that already."""
    return values.to(torch.promote_types(values.dtype, torch.float32))


def only(values: Tensor, mask: Tensor) -> Tensor:
    """Gives the widened values where the mask is set, and 0 elsewhere."""
    return torch.where(mask.bool(), widen(values), 0)


def masked_mean(values: Tensor, mask: Tensor, dim: int | None = None) -> Tensor:
    """Gives the mean where the mask is set, or 0 if that is nowhere."""
    return only(values, mask).sum(dim) / mask.bool().sum(dim).clamp(min=1)


def masked_logsumexp(values: Tensor, mask: Tensor) -> Tensor:
    """Reduces the last axis where the mask is set. Over nothing it gives 0, not −∞."""
    absent = torch.where(mask.any(-1, keepdim=True), -torch.inf, 0)
    return only(torch.where(mask, widen(values), absent).logsumexp(-1), mask.any(-1))
