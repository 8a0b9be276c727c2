"""DIR: a preference loss that also penalises what a representation says about a nuisance.

A probe q learns to tell a pair's bias label b from its two representations. CLUB turns the
probe into an estimate of their mutual information, which the encoder is trained to lower:

    I    = mean_i [log q(b_i | x_i) - sum_c f_c log q(c | x_i)]    f_c: the share of label c
    loss = -mean_i log sigmoid(r_chosen_i - r_rejected_i) + bias_weight * I

The formulas are those of arXiv 2512.23461. Ours: the shares may come from a larger batch, which
spreads one estimate over processes, and a pair that is not finite does not train the probe,
since one overflow would otherwise spoil it for the rest of the run.
"""

import contextlib
import math
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from assay_rl.losses._masks import widen


def club(log_q: Tensor, labels: Tensor, *, among: Tensor | None = None) -> Tensor:
    """Gives the estimate I. It may be negative, and is 0 if all the labels agree.

    Args:
        log_q: [B, C] the probe's log-probabilities.
        labels: [B] integers below C, or booleans.
        among: [N] the labels of a whole batch, of which these B are a part. The mean over equal
            parts is then the whole's estimate, and so is its gradient.
    """
    if log_q.ndim != 2:
        raise ValueError(f"log_q must be [B, C], not {list(log_q.shape)}: pass the probe's output")
    _check_labels(labels, len(log_q))
    log_q = widen(log_q)
    own = F.one_hot(labels.long(), log_q.shape[1]).to(log_q)
    whole = own if among is None else F.one_hot(among.long(), log_q.shape[1]).to(log_q)
    excess = own - whole.mean(0)
    # A class that no pair has may have a probability of 0.
    return (excess * log_q.masked_fill(excess == 0, 0)).sum(1).mean()


def debiased_preference_loss(
    reward_gaps: Tensor, log_q: Tensor, labels: Tensor, *, bias_weight: float = 1.0
) -> Tensor:
    """Gives Bradley-Terry's loss of `reward_gaps` [B], chosen less rejected, + bias_weight * I."""
    if not 0 <= bias_weight < math.inf:
        raise ValueError(f"bias_weight must be 0 or more, not {bias_weight}: try 1")
    if reward_gaps.shape != labels.shape:
        raise ValueError(
            f"reward_gaps is {list(reward_gaps.shape)} and labels {list(labels.shape)}: "
            "give one of each for every pair"
        )
    return -F.logsigmoid(widen(reward_gaps)).mean() + bias_weight * club(log_q, labels)


class BiasProbe(nn.Module):  # type: ignore[misc, unused-ignore]
    """A two-layer classifier of pairs, with an AdamW of its own that `state_dict` includes.

    Only `fit` changes it: calling it passes gradients to its inputs alone. Keep it out of the
    model's optimiser, and in float32 whatever the model's type.

    Args:
        width: D, the width of one response's representation.
        pairing: Whether it reads chosen less rejected, or the two end to end.
        hidden: The number of hidden units.
        classes: C, the number of labels.
        steps: The optimiser's steps in each `fit`.
        seed: Draws the first weights. The global generator is left alone.
    """

    def __init__(
        self,
        width: int,
        *,
        pairing: Literal["difference", "concat"] = "difference",
        hidden: int = 1024,
        classes: int = 2,
        steps: int = 5,
        lr: float = 1e-4,
        weight_decay: float = 0.01,
        seed: int = 0,
    ) -> None:
        super().__init__()
        if pairing not in ("difference", "concat"):
            raise ValueError(f'pairing must be "difference" or "concat", not {pairing!r}')
        if min(width, hidden, steps) < 1 or classes < 2:
            raise ValueError("width, hidden and steps must be at least 1, and classes at least 2")
        self.width, self.pairing, self.steps = width, pairing, steps
        generator = torch.Generator().manual_seed(seed)
        self.w1, self.b1 = _layer(width * (2 if pairing == "concat" else 1), hidden, generator)
        self.w2, self.b2 = _layer(hidden, classes, generator)
        self._optimiser = torch.optim.AdamW(self.parameters(), lr=lr, weight_decay=weight_decay)

    def forward(self, chosen: Tensor, rejected: Tensor) -> Tensor:
        """Gives log q [B, C] from the representations, each [B, D]."""
        x = self._pair(chosen, rejected)
        with _no_autocast(x):
            return _log_q(x, *(each.detach() for each in self.parameters()))

    def fit(self, chosen: Tensor, rejected: Tensor, labels: Tensor) -> None:
        """Takes `steps` steps on the cross-entropy of `labels` [B], with the pairs held still."""
        x = self._pair(chosen, rejected).detach()
        _check_labels(labels, len(x))
        finite = x.isfinite().all(1)
        x, count = x.masked_fill(~finite[:, None], 0), finite.sum().clamp(min=1)
        with torch.enable_grad(), _no_autocast(x):
            for _ in range(self.steps):
                losses = F.nll_loss(_log_q(x, *self.parameters()), labels.long(), reduction="none")
                ((losses * finite).sum() / count).backward()
                self._optimiser.step()
                self._optimiser.zero_grad()

    def get_extra_state(self) -> Any:
        return self._optimiser.state_dict()

    def set_extra_state(self, state: Any) -> None:
        self._optimiser.load_state_dict(state)

    def _pair(self, chosen: Tensor, rejected: Tensor) -> Tensor:
        if chosen.shape != rejected.shape or chosen.shape[1:] != (self.width,):
            raise ValueError(
                f"chosen and rejected must both be [B, {self.width}], not {list(chosen.shape)} "
                f"and {list(rejected.shape)}: pass one vector for each response"
            )
        chosen, rejected = chosen.to(self.w1.dtype), rejected.to(self.w1.dtype)
        return torch.cat([chosen, rejected], 1) if self.pairing == "concat" else chosen - rejected


def _log_q(x: Tensor, w1: Tensor, b1: Tensor, w2: Tensor, b2: Tensor) -> Tensor:
    return widen(F.linear(F.linear(x, w1, b1).relu(), w2, b2)).log_softmax(1)


def _no_autocast(x: Tensor) -> Any:
    """Steps of 1e-4 vanish when weights are rounded to bfloat16, and autocast caches its copies."""
    kind = x.device.type
    may_cast = torch.amp.is_autocast_available(kind)
    return torch.autocast(kind, enabled=False) if may_cast else contextlib.nullcontext()


def _layer(inputs: int, outputs: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """Draws a weight and a bias from the distribution that nn.Linear uses."""

    def draw(*shape: int) -> Tensor:
        uniform = torch.rand(shape, generator=generator, device=generator.device)
        return nn.Parameter((2 * uniform - 1) / math.sqrt(inputs))

    return draw(outputs, inputs), draw(outputs)


def _check_labels(labels: Tensor, pairs: int) -> None:
    if not pairs:
        raise ValueError("the batch is empty: pass at least one pair")
    if labels.shape != (pairs,) or labels.is_floating_point():
        raise ValueError(
            f"labels must be {pairs} integers or booleans, not {labels.dtype} "
            f"{list(labels.shape)}: try attribute_of_chosen > attribute_of_rejected"
        )
