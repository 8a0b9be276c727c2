"""verl's reward function. It gives one number for a rollout, and verl makes the advantages.

For rewards that compare rollouts, and for assay's own advantages, see `verl_trainer`.
"""

from collections.abc import Mapping
from typing import Any

from assay_rl import Assay
from assay_rl.trainers._shared import client, recipe_of, refuse_objectives

__all__ = ["compute_score"]


async def compute_score(
    data_source: str,
    solution_str: str,
    ground_truth: Any,
    extra_info: Mapping[str, Any] | None = None,
    *,
    on_missing: float | None = None,
    on_failed_gate: float | None = None,
    prompt_field: str | None = None,
    reward_router_address: object = None,
    reward_model_tokenizer: object = None,
    **options: Any,
) -> dict[str, float | None]:
    """Gives `score`, `assay/missing`, and `assay/NAME` for each of the recipe's rewards.

    verl passes no prompt, so `prompt_field` names the key of `extra_info` that holds it.
    `on_missing` and `on_failed_gate` are `Assay.reward`'s, and `options` are `Assay`'s.
    """
    group = {
        "data_source": data_source,
        "reference": ground_truth,
        "extra_info": extra_info,
        "responses": [solution_str],
    }
    if prompt_field is not None:
        if extra_info is None or prompt_field not in extra_info:
            raise KeyError(
                f"prompt_field is {prompt_field!r}, but extra_info has {list(extra_info or ())}"
            )
        group["prompt"] = extra_info[prompt_field]
    assay = client(options)
    reply = await assay.areward(group, on_missing=on_missing, on_failed_gate=on_failed_gate)
    refuse_objectives(recipe_of(assay), "trainer_mode=assay with +assay.objective")
    return _reward_info(assay, reply["reward"], reply["missing"], reply["scores"])


def _reward_info(
    assay: Assay, reward: float, missing: bool, scores: Mapping[str, float | None]
) -> dict[str, float | None]:
    """The keys are the same whatever `when` excludes, since verl may take the first rollout's."""
    names = [each["name"] for each in recipe_of(assay)["rewards"]]
    values = {f"assay/{name}": scores.get(name) for name in names}
    return {"score": reward, "assay/missing": float(missing), **values}


async def _scored_later(**_: object) -> dict[str, float]:
    """Stands in for `compute_score` while `verl_trainer` scores whole batches."""
    return {"score": 0.0}
