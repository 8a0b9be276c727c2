"""Distils a judge's probabilities for its labels into a student (AFRL, arXiv 2602.10006).

    T² · KL(teacher at T ‖ student at T) + gold_weight · cross-entropy(student, gold)

We had only the paper's abstract, so the formula and its constants are ours. Both terms are means
over all rows, and a row without gold adds 0 to the second: a gold label then weighs the same
whichever rows share its batch.
"""

import math

from torch import Tensor
from torch.nn.functional import cross_entropy

from assay_rl.losses._masks import widen

UNKNOWN = -100


def distillation_loss(
    logits: Tensor,
    teacher: Tensor,
    gold: Tensor | None = None,
    *,
    temperature: float = 2.0,
    gold_weight: float = 0.5,
) -> Tensor:
    """Gives the mean loss of B rows with K labels, which is 0 if there are no rows.

    Args:
        logits: [B, K], the student's, for the labels alone. Log-probabilities do as well.
        teacher: [B, K] probabilities, which may be 0 and are rescaled to sum to 1.
        gold: [B], the index of each row's gold label, or -100 where it is not known.
        temperature: Softens both sides of the KL term. At 1, without gold, the loss is the KL.
        gold_weight: The weight of the cross-entropy, which is not softened.
    """
    if logits.ndim != 2 or teacher.shape != logits.shape:
        raise ValueError(
            f"logits are {list(logits.shape)} and teacher is {list(teacher.shape)}: "
            "make both [rows, labels], by picking the labels' columns from the vocabulary"
        )
    if gold is not None and gold.shape != logits.shape[:1]:
        raise ValueError(f"gold is {list(gold.shape)}: give each of {len(logits)} rows one index")
    check_settings(temperature, gold_weight)
    logits = widen(logits)

    log_p = (teacher.detach().to(logits.dtype).log() / temperature).log_softmax(-1)
    log_q = (logits / temperature).log_softmax(-1)
    p = log_p.exp()
    total = temperature**2 * (p * (log_p - log_q).masked_fill(p == 0, 0)).sum()
    if gold is not None:
        on_gold = cross_entropy(logits, gold, ignore_index=UNKNOWN, reduction="sum")
        total = total + gold_weight * on_gold
    return total / max(len(logits), 1)


def check_settings(temperature: float, gold_weight: float) -> None:
    """Raises ValueError for a setting that is out of range."""
    if not 0 < temperature < math.inf:
        raise ValueError(f"temperature is {temperature}: give a number above 0, such as 2")
    if not 0 <= gold_weight < math.inf:
        raise ValueError(f"gold_weight is {gold_weight}: give a number from 0 up, such as 0.5")
