"""Two reward functions, as verl and TRL call them. Neither knows of assay."""

from fractions import Fraction
from typing import Any


def compute_score(
    data_source: str, solution_str: str, ground_truth: str, extra_info: Any = None
) -> dict[str, Any]:
    """verl: 1 when the text after #### is the right fraction."""
    _, marker, answer = solution_str.rpartition("####")
    if not marker:
        return {"score": 0.0, "extracted": None}
    return {"score": Fraction(answer) == Fraction(ground_truth), "extracted": answer.strip()}


def shows_work(completions: list[list[dict[str, str]]], **kwargs: Any) -> list[float]:
    """TRL: half a point for each of the first two equations."""
    return [min(completion[0]["content"].count("="), 2) / 2 for completion in completions]
