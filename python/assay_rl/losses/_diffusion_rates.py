"""P-POTS: a density over the time t, fitted to how large the loss is at each.

Drawing t from a density d and weighting by 1/d(t) keeps the loss's mean, and its variance is
least when d is proportional to w(t) = sqrt(E[l² | t]). Probed values of w are noisy, so they are
smoothed by the EPR curve, f(t) = sqrt(a·t^r + b·(1 - t)^q + A²·exp(2κ·t^m)).

Ours: the density is a step function on all of [0, 1], so the weight is exactly the inverse of
what was drawn from. Beyond the probed times it is level, as nothing restrains the curve there.
Weights stay within 1e6 through a uniform share of at least 1e-6, where a cap would add bias.
"""

import math
from collections.abc import Sequence

import torch

_CELLS = 1024
_LEAST_SHARE = 1e-6
_STARTS = 20
_CENTRE = (-0.3, 0.4, -1.0, 0.3, 0.2, -0.2, 0.2)  # a, b, A, r - 1, q - 1, κ, m - 1, before softplus
_SPREAD = 0.6


class RateDensity:
    """A density on [0, 1] that is proportional to `heights` on equal cells. It lives on the CPU."""

    def __init__(self, heights: Sequence[float], uniform_share: float = 0.0) -> None:
        if not (all(0 <= height < math.inf for height in heights) and any(heights)):
            raise ValueError("a density's heights are finite, at least 0 and not all 0")
        self.heights = list(heights)
        shape = torch.tensor(self.heights, dtype=torch.float64, device="cpu")
        share = max(uniform_share, _LEAST_SHARE)
        self._density = (1 - share) * shape / shape.mean() + share
        self._below = (self._density.cumsum(0) - self._density) / len(shape)

    def draw(self, u: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Gives the times at the quantiles u [B], and their weights."""
        cell = torch.searchsorted(self._below, u, right=True) - 1
        density = self._density[cell]
        t = cell.double() / len(self.heights) + (u - self._below[cell]) / density
        return t.clamp(max=1), 1 / density

    def cdf(self, t: torch.Tensor) -> torch.Tensor:
        """Gives the chance of drawing less than each t."""
        cells = len(self.heights)
        cell = (t * cells).long().clamp(max=cells - 1)
        return self._below[cell] + (t - cell.double() / cells) * self._density[cell]


def fit_epr(t: torch.Tensor, w: torch.Tensor, seed: int) -> list[float]:
    """Fits the curve to w at rising times t inside (0, 1), and gives a RateDensity's heights.

    Both are float64 [N] on the CPU. L-BFGS minimises KL(w ‖ f) from several random starts.
    """
    half_gaps = t.diff() / 2
    trapezoid = torch.cat([half_gaps[:1], half_gaps[1:] + half_gaps[:-1], half_gaps[-1:]])
    mass = trapezoid * w / (trapezoid @ w)

    def divergence(raw: torch.Tensor) -> torch.Tensor:  # Less w's entropy, which is fixed.
        log_f = _log_epr(raw, t)
        return (log_f + trapezoid.log()).logsumexp(0) - mass @ log_f

    def descend(start: torch.Tensor) -> torch.Tensor:
        raw = start.clone().requires_grad_()
        optimiser = torch.optim.LBFGS(
            [raw], max_iter=40, history_size=7, tolerance_change=1e-8, line_search_fn="strong_wolfe"
        )

        def evaluate() -> torch.Tensor:
            value = divergence(raw)
            (raw.grad,) = torch.autograd.grad(value, raw)
            return value.detach()

        optimiser.step(evaluate)
        return raw.detach()

    generator = torch.Generator("cpu").manual_seed(seed)
    noise = torch.randn(_STARTS, len(_CENTRE), generator=generator, dtype=t.dtype, device="cpu")
    fits = map(descend, t.new_tensor(_CENTRE) + _SPREAD * noise)
    best = min(fits, key=lambda raw: float(divergence(raw).nan_to_num(math.inf)))
    middles = (torch.arange(_CELLS, dtype=t.dtype, device="cpu") + 0.5) / _CELLS
    heights: list[float] = _log_epr(best, middles.clamp(t[0], t[-1])).softmax(0).tolist()
    return heights


def _log_epr(raw: torch.Tensor, t: torch.Tensor) -> torch.Tensor:
    """Gives log f(t), in logs throughout so that no trial of a line search overflows."""
    a, b, big_a, r, q, kappa, m = torch.nn.functional.softplus(raw.clamp(-50, 1e4))
    terms = (
        a.log() + (1 + r) * t.log(),
        b.log() + (1 + q) * (1 - t).log(),
        2 * (big_a.log() + kappa * t ** (1 + m)),
    )
    return torch.stack(terms).logsumexp(0) / 2
