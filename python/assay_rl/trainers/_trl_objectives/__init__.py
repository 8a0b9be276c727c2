"""Turns the `objective` argument of `AssayGRPOTrainer` into hooks. Internal."""

from collections.abc import Callable, Sequence
from typing import Any

from assay_rl import Recipe, losses
from assay_rl.trainers._shared import refuse_unread
from assay_rl.trainers._trl_objectives.clipo import CLIPO
from assay_rl.trainers._trl_objectives.conspo import ConSPO
from assay_rl.trainers._trl_objectives.etr import ETR
from assay_rl.trainers._trl_objectives.hooks import Objective
from assay_rl.trainers._trl_objectives.stepwise import Stepwise

Settings = losses.ETR | losses.ConSPO | losses.CLIPO | losses.Stepwise

_HOOKS: dict[type, Callable[[Any, Any, Recipe], Objective]] = {
    losses.ETR: ETR,
    losses.ConSPO: ConSPO,
    losses.CLIPO: CLIPO,
    losses.Stepwise: Stepwise,
}
_ADVICE = {
    "clip": "pass objective=ETR(), from assay_rl.losses",
    "span_reward": "pass objective=Stepwise(), from assay_rl.losses",
    "pass_reward": "pass objective=ConSPO() or CLIPO(), from assay_rl.losses",
}


def chosen(objective: Settings | Sequence[Settings] | None, roles: Sequence[str]) -> list[Settings]:
    """Checks what can be checked before a model is loaded."""
    listed: list[Any] = list(objective) if isinstance(objective, list | tuple) else [objective]
    listed = [each for each in listed if each is not None]
    for each in listed:
        if type(each) not in _HOOKS:
            raise TypeError(
                "objective is ETR(), ConSPO(), CLIPO() or Stepwise() from assay_rl.losses, "
                f"not {each!r}"
            )
    names = sorted(type(each).__name__ for each in listed)
    if len(names) > 1 and names not in (["CLIPO", "ETR"], ["ETR", "Stepwise"]):
        raise ValueError(f"{' and '.join(names)} do not combine: only ETR joins CLIPO or Stepwise")
    if roles and (others := [name for name in names if name != "CLIPO"]):
        raise ValueError(f"{others[0]} is not defined for another role's rows: leave out roles")
    return listed


def attach(trainer: Any, objectives: Sequence[Settings], recipe: Recipe) -> list[Objective]:
    """Gives the hooks, and refuses a recipe that computes what none of them would use."""
    hooks = [_HOOKS[type(each)](trainer, each, recipe) for each in objectives]
    refuse_unread(recipe, [hook.key for hook in hooks], _ADVICE)
    return hooks
