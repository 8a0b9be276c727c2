"""ConSPO in TRL, where a group is scattered over micro-batches and processes. Internal.

Before each optimiser step the whole generated batch is scored without gradients, which gives
each rollout's credit. With the credit as its advantage and a ratio of 1, TRL's loss has ConSPO's
gradient.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from assay_rl import Recipe, losses
from assay_rl.trainers._trl_logps import log_probabilities
from assay_rl.trainers._trl_objectives.hooks import (
    Generation,
    Inputs,
    Objective,
    loss_mask,
    overridden,
    require_defaults,
)

_OF_THE_CLIPPED_LOSS = (
    "loss_type",
    "epsilon",
    "epsilon_high",
    "delta",
    "importance_sampling_level",
    "off_policy_mask_threshold",
    "top_entropy_quantile",
)


@dataclass
class _Credited:
    """A generated batch, with its credits and loss under the weights of one step."""

    generation: Generation
    step: int | None = None
    advantages: Any = None
    loss: Any = None


class ConSPO(Objective):
    def __init__(self, trainer: Any, settings: losses.ConSPO, recipe: Recipe) -> None:
        super().__init__(trainer, recipe, "pass_reward")
        require_defaults(trainer.args, _OF_THE_CLIPPED_LOSS, "ConSPO has a loss of its own")
        self._settings = settings
        # By whether it is for training, as evaluation may come while a batch is half used.
        self._batches: dict[bool, _Credited] = {}

    def rows(self, generation: Generation) -> Inputs:
        self._batches[self.trainer.model.training] = _Credited(generation)
        accelerator, count = self.trainer.accelerator, len(generation.samples)
        places = torch.arange(count, device=accelerator.device)
        return {"place": places + accelerator.process_index * count}

    def loss(self, inner: Callable[[Any, Inputs], torch.Tensor], model: Any, inputs: Inputs) -> Any:
        trainer = self.trainer
        batch = self._batches[trainer.model.training]
        if batch.step != trainer.state.global_step:
            self._credit(batch)
        advantages = batch.advantages[inputs["place"]]
        credited = {"advantages": advantages, "old_per_token_logps": None}
        with overridden(trainer, loss_type="grpo", vllm_importance_sampling_correction=False):
            surrogate = inner(model, inputs | credited)
        # The surrogate's value is minus the mean advantage. These constants make it ConSPO's loss.
        parts = trainer.current_gradient_accumulation_steps if trainer.model.training else 1
        return surrogate + (advantages.mean() + batch.loss) / parts

    def _credit(self, batch: _Credited) -> None:
        trainer, settings, tensors = self.trainer, self._settings, batch.generation.batch
        passed, failed = batch.generation.verdicts(trainer.accelerator)
        mask = loss_mask(tensors)
        own = settings.scores(log_probabilities(trainer, trainer.model, tensors), mask)
        scores = trainer.accelerator.gather(own).view_as(passed)
        progress = trainer.state.global_step / max(trainer.state.max_steps, 1)

        batch.step = trainer.state.global_step
        batch.loss = settings.loss(scores, passed, failed, progress)
        # TRL takes the mean over rows, where the credits are to be summed.
        credits = settings.credits(scores, passed, failed, progress)
        batch.advantages = credits.flatten() * credits.numel()
        self.log(
            margin=settings.margin_at(progress),
            passed_score=scores[passed].mean().item(),
            failed_score=scores[failed].mean().item(),
            usable_groups=(passed.any(1) & failed.any(1)).float().mean().item(),
        )
