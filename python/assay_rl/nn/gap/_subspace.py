"""The principal subspace of the vision embeddings."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor


class Subspace(NamedTuple):
    """The points W a + μ, for a `mean` μ [d] and a `basis` W [d, k] of orthonormal columns."""

    mean: Tensor
    basis: Tensor


@torch.no_grad()  # type: ignore[untyped-decorator, unused-ignore]
def fit_subspace(targets: Tensor | Iterable[Tensor], variance: float = 0.95) -> Subspace:
    """Gives the fewest principal components that hold `variance` of the targets' variance.

    `targets` is [..., d], or batches of that shape, which are read once and not kept. The sums are
    float64 on the CPU, and so is the result.
    """
    if not 0 < variance <= 1:
        raise ValueError(f"variance is {variance}: give a share above 0 and at most 1, as 0.95")
    count, mean, scatter = 0, 0.0, 0.0
    for batch in [targets] if isinstance(targets, Tensor) else targets:
        rows = batch.reshape(-1, batch.shape[-1]).cpu().double()
        if not rows.isfinite().all():
            raise ValueError("a target is NaN or infinite: check the vision encoder's output")
        if not len(rows):
            continue
        # Merging centred sums keeps the variance exact however far the mean is from 0.
        centred, shift = rows - rows.mean(0), rows.mean(0) - mean
        share = len(rows) / (count + len(rows))
        scatter = scatter + centred.T @ centred + count * share * shift.outer(shift)
        count, mean = count + len(rows), mean + share * shift
    if not isinstance(scatter, Tensor) or not scatter.any():
        raise ValueError(f"the {count} targets do not vary: give the embeddings of several images")

    values, vectors = torch.linalg.eigh(scatter)
    held = values.flip(0).clamp(min=0).cumsum(0)
    rank = int((held < (variance - 1e-12) * held[-1]).sum()) + 1
    basis = vectors.flip(1)[:, :rank]
    # An eigenvector's sign is the library's whim, so make its largest entry positive.
    signs = basis.gather(0, basis.abs().argmax(0, keepdim=True)).sign()
    return Subspace(mean, (basis * signs).contiguous())
