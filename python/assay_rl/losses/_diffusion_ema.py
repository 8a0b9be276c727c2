"""EMA: a running baseline H of the loss in each of ten bins of t. The loss becomes l - c·H.

H has no gradient, so this calms the loss that is logged and changes no update.

Ours: the mean of c·H over the bins is added back, which keeps the loss's mean. The baselines
stand still during an optimiser step, so it does not matter how its batch is split.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

BINS = 10
# Bin b holds the t for which round(9t) = b, so the two at the ends are half as wide.
EDGES = (0.0, *((b + 0.5) / (BINS - 1) for b in range(BINS - 1)), 1.0)
_RATE = 0.01


@dataclass
class Bin:
    """Running means from 0: of l, which is the baseline H, and of 1, H, H² and l·H."""

    baseline: float = 0.0
    mass: float = 0.0
    h: float = 0.0
    hh: float = 0.0
    lh: float = 0.0

    def observe(self, loss: float) -> None:
        self.mass += _RATE * (1 - self.mass)
        self.h += _RATE * (self.baseline - self.h)
        self.hh += _RATE * (self.baseline**2 - self.hh)
        self.lh += _RATE * (loss * self.baseline - self.lh)
        self.baseline += _RATE * (loss - self.baseline)

    def coefficient(self) -> float:
        """Gives Cov(l, H)/Var(H), or 1 while H has not varied."""
        variance = self.mass * self.hh - self.h**2
        covariance = self.mass * self.lh - self.baseline * self.h
        return covariance / variance if variance > 1e-9 * self.hh else 1.0


def observe(bins: list[Bin], times: Iterable[float], losses: Iterable[float]) -> None:
    """Takes in the losses in order, except any that overflowed, which would stay for ever."""
    for t, loss in zip(times, losses, strict=True):
        if math.isfinite(loss):
            bins[round((BINS - 1) * t)].observe(loss)


def offsets(bins: list[Bin], chances: Iterable[float], fitted: bool) -> list[float]:
    """Gives what to subtract in each bin. Under the bins' `chances`, its mean is 0."""
    values = [each.baseline * (each.coefficient() if fitted else 1.0) for each in bins]
    mean = sum(chance * value for chance, value in zip(chances, values, strict=True))
    return [value - mean for value in values]
