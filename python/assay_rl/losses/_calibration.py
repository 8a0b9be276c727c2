"""Calibrates a grader on pairs of a true grade and one next to it (RAG-Match, arXiv 2605.25486).

    -log sigmoid(beta · (h_chosen - h_rejected)) - grade_weight · log π(true grade)

This is the paper's third phase: DPO on whole replies, plus the likelihood of the grade alone.
`grade_weight` is ours. The paper has 1, and 0 leaves DPO.
"""

import math

from torch import Tensor
from torch.nn.functional import logsigmoid

from assay_rl.losses._masks import widen


def calibration_loss(
    chosen: Tensor,
    rejected: Tensor,
    grade: Tensor,
    *,
    beta: float = 0.1,
    grade_weight: float = 1.0,
) -> Tensor:
    """Gives the mean loss of B pairs, which is 0 if there are none.

    Args:
        chosen: [B], log π - log π_ref of the reply with the true grade.
        rejected: [B], the same of the reply with the wrong grade.
        grade: [B], log π of the true grade alone.
        beta: DPO's β.
        grade_weight: The weight of the grade's likelihood.
    """
    if not chosen.shape == rejected.shape == grade.shape:
        shapes = ", ".join(str(list(each.shape)) for each in (chosen, rejected, grade))
        raise ValueError(f"chosen, rejected and grade are {shapes}: give each one value a pair")
    if not 0 < beta < math.inf:
        raise ValueError(f"beta is {beta}: give a number above 0, such as 0.1")
    if not 0 <= grade_weight < math.inf:
        raise ValueError(f"grade_weight is {grade_weight}: give a number from 0 up, such as 1")

    losses = -logsigmoid(beta * (widen(chosen) - widen(rejected)))
    if grade_weight:
        losses = losses - grade_weight * widen(grade)
    return losses.sum() / max(losses.numel(), 1)
