"""ResRank's two losses, over B lists of up to n passages.

    L_rank = Σ over pairs with j labelled above k of log(1 + exp((S_k − S_j) / τ))
    L_ret  = −log softmax(cosines of a positive and its negatives / τ)[positive]

The paper's L_ret has one positive. Ours takes each passage with the list's highest label in turn,
against all that are labelled lower, and gives the mean. So one list of labels serves both losses.
Each loss is a mean over the lists that have two different labels, and 0 if none has.
"""

import math

import torch
from torch import Tensor
from torch.nn.functional import softplus

from assay_rl.losses._masks import masked_logsumexp, masked_mean, only


def rank_loss(
    scores: Tensor, labels: Tensor, mask: Tensor | None = None, *, temperature: float = 0.05
) -> Tensor:
    """Gives L_rank. All are [B, n]: a higher label is better, and `mask` is unset on padding."""
    logits, above = _compare(scores, labels, mask, temperature)
    pairs = softplus(logits[:, None, :] - logits[:, :, None])
    return masked_mean(only(pairs, above).sum((1, 2)), above.any((1, 2)))


def retrieval_loss(
    cosines: Tensor, labels: Tensor, mask: Tensor | None = None, *, temperature: float = 0.05
) -> Tensor:
    """Gives L_ret, from the encoder's cosines of query and passage. Shapes are `rank_loss`'s."""
    logits, above = _compare(cosines, labels, mask, temperature)
    negative = above.any(1)
    positive = above.any(2) & ~negative
    each = softplus(masked_logsumexp(logits, negative)[:, None] - logits)
    return masked_mean(masked_mean(each, positive, 1), positive.any(1))


def _compare(
    scores: Tensor, labels: Tensor, mask: Tensor | None, temperature: float
) -> tuple[Tensor, Tensor]:
    """Gives the logits [B, n], and whether passage j is labelled above passage k [B, j, k]."""
    real = torch.ones_like(scores, dtype=torch.bool) if mask is None else mask.bool()
    if scores.ndim != 2 or not scores.shape == labels.shape == real.shape:
        shapes = ", ".join(str(list(each.shape)) for each in (scores, labels, real))
        raise ValueError(f"scores, labels and mask are {shapes}: give each as [lists, passages]")
    if not 0 < temperature < math.inf:
        raise ValueError(f"temperature is {temperature}: give a number above 0, such as 0.05")
    above = (labels[:, :, None] > labels[:, None, :]) & real[:, :, None] & real[:, None, :]
    return only(scores, real) / temperature, above
