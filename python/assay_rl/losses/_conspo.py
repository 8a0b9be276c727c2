"""ConSPO: each rollout that passed should be likelier than those of its group that failed.

Only the abstract (arXiv 2605.12969) was available, so the loss and its constants are ours.
Shapes have G for groups and N for the rollouts of one. Pad a short group with rollouts that
neither passed nor failed.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from assay_rl.losses._masks import masked_logsumexp, masked_mean, only, widen


@dataclass(frozen=True, kw_only=True)
class ConSPO:
    """The contrastive loss, which takes the place of GRPO's.

    Attributes:
        margin: How far a passing rollout's score should come to exceed the failing ones'.
        ramp: The share of training over which the margin rises from 0.
        temperature: The lower it is, the more the likeliest failure takes all the blame.
    """

    margin: float = 0.1
    ramp: float = 0.3
    temperature: float = 1.0

    def __post_init__(self) -> None:
        if not 0 <= self.margin < math.inf:
            raise ValueError(f"margin is 0 or more, not {self.margin!r}")
        if not 0 <= self.ramp <= 1:
            raise ValueError(f"ramp is a share of training, from 0 to 1, not {self.ramp!r}")
        if not 0 < self.temperature < math.inf:
            raise ValueError(f"temperature is above 0, not {self.temperature!r}")

    @staticmethod
    def scores(logps: Tensor, mask: Tensor) -> Tensor:
        """Gives each rollout's mean log-probability: [..., T] to [...]."""
        return masked_mean(logps, mask, -1)

    def margin_at(self, progress: float) -> float:
        """Gives the margin when a share `progress` of training is done."""
        risen = min(progress / self.ramp, 1) if self.ramp else 1
        return self.margin * (1 - math.cos(math.pi * risen)) / 2

    def loss(self, scores: Tensor, passed: Tensor, failed: Tensor, progress: float) -> Tensor:
        """Gives the mean loss of the groups that have both kinds of rollout, or else 0.

        `scores` is [G, N], as are the Booleans `passed` and `failed`.
        """
        tau = self.temperature
        positives = (only(scores, passed) - self.margin_at(progress)) / tau
        negatives = masked_logsumexp(widen(scores) / tau, failed)[:, None]
        each = tau * (torch.logaddexp(positives, negatives) - positives)
        return masked_mean(masked_mean(each, passed, -1), passed.any(-1) & failed.any(-1))

    def credits(self, scores: Tensor, passed: Tensor, failed: Tensor, progress: float) -> Tensor:
        """Gives c = −∂loss/∂scores, [G, N].

        −Σ c·scores has the gradient of `loss`, and its terms may be computed apart. So a group
        can be split over micro-batches and processes, for as long as the weights do not change.
        """
        with torch.enable_grad():
            scores = widen(scores).detach().requires_grad_()
            [gradient] = torch.autograd.grad(self.loss(scores, passed, failed, progress), scores)
        return -gradient
