"""The head that turns a decoder's state into a latent, and its loss."""

import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from assay_rl.losses._masks import widen

from ._subspace import Subspace


class LatentHead(nn.Module):  # type: ignore[misc]
    """Maps states h [..., d] to latents W a + μ [..., d]. W and μ are buffers, and never trained.

    With u = A h, and A starting as Wᵀ:

    - "gated", the paper's, has a = D (SiLU(G u) * U u). G, U and D are random, so it does not start
      as a projection. The released code calls this one "linear".
    - "linear", ours, has a = u, and starts as the projection W Wᵀ h + μ.
    """

    def __init__(self, subspace: Subspace, kind: str = "gated") -> None:
        super().__init__()
        if kind not in ("gated", "linear"):
            raise ValueError(f"the head is {kind!r}: choose 'gated' or 'linear'")
        mean, basis = subspace
        if basis.ndim != 2 or mean.shape != basis.shape[:1] or not basis.numel():
            raise ValueError(
                f"a subspace has a mean [d] and a basis [d, k], not {list(mean.shape)} and "
                f"{list(basis.shape)}: make one with fit_subspace"
            )
        width, rank = basis.shape

        def linear(inputs: int, outputs: int) -> nn.Linear:
            return nn.Linear(inputs, outputs, bias=False, device=basis.device, dtype=basis.dtype)

        self.kind = kind
        self.register_buffer("mean", mean.clone())
        self.register_buffer("basis", basis.contiguous().clone())
        self.project = linear(width, rank)
        with torch.no_grad():
            self.project.weight.copy_(basis.T)
        if kind == "gated":
            self.gate, self.up = linear(rank, 4 * rank), linear(rank, 4 * rank)
            self.down = linear(4 * rank, rank)
            for layer in (self.gate, self.up, self.down):
                nn.init.normal_(layer.weight, std=0.02)

    def forward(self, states: Tensor) -> Tensor:
        a = self.project(states)
        if self.kind == "gated":
            a = self.down(silu(self.gate(a)) * self.up(a))
        return a @ self.basis.T + self.mean


def latent_loss(predicted: Tensor, targets: Tensor) -> Tensor:
    """Gives the mean squared error within each span [S, T, d], then over spans: 0 without any.

    The targets are whole, not projected, so what lies outside the subspace is a floor.
    """
    if predicted.ndim != 3 or predicted.shape != targets.shape:
        raise ValueError(
            f"predicted is {list(predicted.shape)} and targets {list(targets.shape)}: "
            "give both as [spans, slots, width]"
        )
    errors = (widen(predicted) - widen(targets.detach())).square().mean((1, 2))
    return errors.sum() / max(len(errors), 1)
