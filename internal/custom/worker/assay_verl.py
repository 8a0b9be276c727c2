"""Calls a function as verl does: once for each rollout."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from assay_function import Function
from assay_load import Unusable
from assay_scores import NO_REFERENCE, Json, missing, plain, score

KEYWORDS = ("data_source", "solution_str", "ground_truth", "extra_info")


class Verl:
    def __init__(self, function: Function, finish: Callable[[Any], Any]) -> None:
        if unknown := [key for key in function.required if key not in KEYWORDS]:
            raise Unusable(
                f"{function.name} requires {', '.join(unknown)}, but verl passes only "
                f"{', '.join(KEYWORDS)}; give the rest under kwargs"
            )
        self.function, self.finish = function, finish
        # Compared with None, every answer would pass for a wrong one.
        self.needs_reference = (
            "ground_truth" in function.parameters
            and "ground_truth" not in function.fixed
            and function.reads("ground_truth")
        )

    def __call__(self, group: Json) -> list[Json]:
        if group["reference"] is None and self.needs_reference:
            return [missing("no reference", NO_REFERENCE)]
        (rollout,) = group["rollouts"]
        columns = group["columns"] | rollout["columns"]
        offered = {
            "data_source": columns.get("data_source"),
            "solution_str": rollout["text"],
            "ground_truth": group["reference"],
            "extra_info": columns.get("extra_info") or {},
        }
        result = self.finish(self.function(offered | self.function.fixed))
        evidence = {"reason": f"returned by {self.function.name}"}
        if not isinstance(result, Mapping):
            return [score(result, evidence)]
        evidence |= plain({k: v for k, v in result.items() if k != "score"})
        if "score" not in result:
            return [missing("not a number", 'the function\'s dict has no "score"', evidence)]
        return [score(result["score"], evidence)]
