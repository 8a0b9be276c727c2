"""GAUC: the mean of each user's AUC, weighted by the user's impressions."""

import math
from collections.abc import Hashable, Sequence
from typing import Any

import torch
from torch import Tensor


def gauc(scores: Any, labels: Any, users: Sequence[Hashable] | None = None) -> float:
    """Gives the GAUC of scores and labels [rows, N], as tensors or arrays.

    A label is 1, 0, or −100 for a place to ignore. Each row is one user, unless `users` names
    each row's. Tied scores count half, and a user with labels of one kind is skipped. The result
    is NaN if that leaves nobody, or if a labelled score is NaN.
    """
    scores = torch.as_tensor(scores, dtype=torch.float64, device="cpu").detach()
    labels = torch.as_tensor(labels, device="cpu").double()
    users = range(len(labels)) if users is None else users
    if scores.ndim != 2 or scores.shape != labels.shape or len(users) != len(labels):
        raise ValueError(
            f"scores and labels are both [rows, N], with a user for each row, not "
            f"{list(scores.shape)} and {list(labels.shape)} with {len(users)} users"
        )
    if not ((labels == 1) | (labels == 0) | (labels == -100)).all():
        raise ValueError("a label is 1, 0 or -100: check that the scores come first")
    if scores[labels >= 0].isnan().any():
        return math.nan

    rows: dict[Hashable, list[int]] = {}
    for row, user in enumerate(users.tolist() if isinstance(users, Tensor) else users):
        rows.setdefault(user, []).append(row)
    total, impressions = 0.0, 0
    for own in rows.values():
        clicked, passed = (scores[own][labels[own] == label] for label in (1, 0))
        if len(clicked) and len(passed):
            total += _auc(clicked, passed) * (len(clicked) + len(passed))
            impressions += len(clicked) + len(passed)
    return total / impressions if impressions else math.nan


def _auc(clicked: Tensor, passed: Tensor) -> float:
    ordered = passed.sort().values
    below = torch.searchsorted(ordered, clicked) + torch.searchsorted(ordered, clicked, right=True)
    return int(below.sum()) / (2 * len(clicked) * len(passed))
