"""Rewards and advantages from the assay engine.

with Assay("math") as assay:
    [result] = assay.score([{"reference": "4", "responses": ["4", "5"]}])
"""

from assay_rl._client import Assay
from assay_rl._types import AssayError, Recipe, Result, Reward, Rollout, Score, Span, Trajectory

__all__ = [
    "Assay",
    "AssayError",
    "Recipe",
    "Result",
    "Reward",
    "Rollout",
    "Score",
    "Span",
    "Trajectory",
]
