"""Calls a function as TRL does: once for a group, with a list for each column."""

from __future__ import annotations

import copy
import reprlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NoReturn

from assay_function import Function
from assay_scores import NO_REFERENCE, Json, Unscorable, plain, raised, score

# A required parameter with one of these names gets the reference, if no column has the name.
REFERENCE_NAMES = {"answer", "answers", "ground_truth", "label", "reference", "solution", "target"}

# What Python says when a completion of one form is used as the other.
WRONG_FORM = {
    "text": ("string indices must be", "'str' object has no attribute 'get'"),
    "messages": ("'list' object has no attribute", "expected string or bytes-like"),
}


class Trl:
    def __init__(self, function: Function, finish: Callable[[Any], Any], form: str) -> None:
        self.function, self.finish = function, finish
        self.form = function.completion_form() if form == "auto" else form

    def __call__(self, group: Json) -> list[Json]:
        rollouts = group["rollouts"]
        form = self.form
        if form == "auto":
            form = "messages" if group["conversation"] else "text"
        trainer = Trainer(len(rollouts))
        offered = self.keywords(group, form, trainer)
        try:
            values = as_list(self.finish(self.function(offered)), len(rollouts))
        except Exception as error:
            advice = ""
            if any(sign in str(error) for sign in WRONG_FORM[form]):
                other = "text" if form == "messages" else "messages"
                advice = f"; completions were passed as {form}, so try completions: {other}"
            return [raised(trainer.refusal or error, advice)] * len(rollouts)
        # A function that caught the refusal has made its number up.
        if trainer.refusal:
            raise trainer.refusal
        reason = {"reason": f"returned by {self.function.name}, given completions as {form}"}
        return [score(value, reason | logged) for value, logged in zip(values, trainer.logged)]

    def keywords(self, group: Json, form: str, trainer: Trainer) -> Json:
        rollouts = group["rollouts"]
        # Copies, as a function may change one rollout's values and then read the next's.
        rows = [copy.deepcopy(group["columns"]) | rollout["columns"] for rollout in rollouts]
        names = dict.fromkeys(name for row in rows for name in row)
        offered: Json = {name: [row.get(name) for row in rows] for name in names}
        offered.setdefault("completion_ids", [TokenIds(trainer, r["tokens"]) for r in rollouts])
        offered |= {
            "prompts": [copy.deepcopy(group["prompt"][form]) for _ in rollouts],
            "completions": [rollout[form] for rollout in rollouts],
            "log_extra": trainer.log_extra,
            "log_metric": trainer.log_metric,
            **self.function.fixed,
        }
        known = {"global_step": group["step"], **self.function.fixed.get("trainer_state", {})}
        offered["trainer_state"] = TrainerState(trainer, known)
        for name in self.function.required:
            if name in offered:
                continue
            if name not in REFERENCE_NAMES:
                detail = f"{self.function.name} requires {name}, and the row has only "
                raise Unscorable("no such column", detail + ", ".join(["prompt", *names]))
            if group["reference"] is None:
                raise Unscorable("no reference", NO_REFERENCE)
            offered[name] = [copy.deepcopy(group["reference"]) for _ in rollouts]
        return offered


def as_list(result: Any, n: int) -> list[Any]:
    if hasattr(result, "tolist"):
        result = result.tolist()
    if isinstance(result, (str, bytes, Mapping)) or not isinstance(result, Iterable):
        raise Unscorable("wrong shape", f"the function returned {reprlib.repr(result)}, not a list")
    values = list(result)
    if len(values) != n:
        raise Unscorable("wrong shape", f"the function returned {len(values)} values, not {n}")
    return values


class Trainer:
    """Stands in for the trainer during one call. What is logged becomes evidence."""

    def __init__(self, rollouts: int) -> None:
        self.logged: list[Json] = [{} for _ in range(rollouts)]
        self.refusal: Unscorable | None = None

    def log_extra(self, column: str, values: Iterable[Any]) -> None:
        for logged, value in zip(self.logged, values):
            logged[str(column)] = plain(value)

    def log_metric(self, name: str, value: Any) -> None:
        self.log_extra(name, [value] * len(self.logged))

    def refuse(self, what: str, remedy: str) -> NoReturn:
        self.refusal = Unscorable("needs the trainer", f"the function reads {what}; {remedy}")
        raise self.refusal


class TrainerState:
    """Has the attributes that are known, and refuses to guess at the others."""

    def __init__(self, trainer: Trainer, known: Json) -> None:
        self._trainer = trainer
        vars(self).update({name: value for name, value in known.items() if value is not None})

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        remedy = f"set kwargs: {{trainer_state: {{{name}: …}}}}"
        if name == "global_step":
            remedy = "give each row a step"
        self._trainer.refuse(f"trainer_state.{name}", remedy)


class TokenIds:
    """Has a completion's length, if the row gives it, and none of its tokens."""

    def __init__(self, trainer: Trainer, length: int | None) -> None:
        self._trainer, self._length = trainer, length

    def __len__(self) -> int:
        if self._length is None:
            self._trainer.refuse("the length of completion_ids", "give each response its tokens")
        return self._length

    def __getitem__(self, index: object) -> NoReturn:
        self._trainer.refuse("completion_ids", "give each response a field of that name")
