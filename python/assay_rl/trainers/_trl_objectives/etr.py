"""ETR in TRL: each rollout's clip width travels with its row. Internal."""

import statistics
import warnings
from collections.abc import Callable
from typing import Any

import torch

from assay_rl import Recipe
from assay_rl.trainers._shared import rollouts_of
from assay_rl.trainers._trl_objectives.hooks import (
    Generation,
    Inputs,
    Objective,
    overridden,
    require_defaults,
)
from assay_rl.trainers._trl_ranks import own_part

_CLIPPING_LOSSES = ("dapo", "grpo", "bnpo", "dr_grpo", "luspo")


class ETR(Objective):
    def __init__(self, trainer: Any, _: object, recipe: Recipe) -> None:
        super().__init__(trainer, recipe, "clip")
        args = trainer.args
        require_defaults(args, ("epsilon", "epsilon_high"), "the recipe's `clip_base` replaces it")
        if args.loss_type not in _CLIPPING_LOSSES:
            raise ValueError(
                f"loss_type={args.loss_type!r} has no clip range for ETR to set: "
                f"use one of {', '.join(_CLIPPING_LOSSES)}"
            )
        if (
            args.gradient_accumulation_steps % (args.steps_per_generation * args.num_iterations)
            == 0
        ):
            warnings.warn(
                "with one optimiser step for each generated batch no clip ever acts, and ETR is "
                "GRPO: raise num_iterations or steps_per_generation",
                stacklevel=4,
            )

    def rows(self, generation: Generation) -> Inputs:
        widths = [rollout["clip"] for rollout in rollouts_of(generation.results)]
        self.log(clip=statistics.fmean(widths))
        return {"clip": torch.tensor(own_part(widths), device=self.trainer.accelerator.device)}

    def loss(self, inner: Callable[[Any, Inputs], torch.Tensor], model: Any, inputs: Inputs) -> Any:
        width = inputs["clip"][:, None]
        with overridden(self.trainer, epsilon_low=width, epsilon_high=width):
            return inner(model, inputs)
