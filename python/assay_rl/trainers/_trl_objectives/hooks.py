"""Where an objective acts on `AssayGRPOTrainer`. Internal.

No objective replaces TRL's loss. Each changes what goes into it, or adds a term, so TRL's KL
term, normalisers and metrics go on working. Every process must call the same hooks in turn.
"""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from assay_rl import Recipe, Result
from assay_rl.trainers._shared import require_key, rollouts_of
from assay_rl.trainers._trl_groups import Sample

Inputs = dict[str, Any]


@dataclass
class Generation:
    """A scored batch: this rank's tensors and samples, and every rank's results."""

    batch: Inputs
    samples: Sequence[Sample]
    results: Sequence[Result]

    def verdicts(self, accelerator: Any) -> tuple[torch.Tensor, torch.Tensor]:
        """Gives which rollouts of every rank passed, and which failed: [group, rollout].

        One with no token in the loss did neither.
        """
        flags = [rollout.get("passed") for rollout in rollouts_of(self.results)]
        written = accelerator.gather(loss_mask(self.batch).sum(1)) > 0
        passed = written & written.new_tensor([flag is True for flag in flags])
        failed = written & written.new_tensor([flag is False for flag in flags])
        return passed.view(len(self.results), -1), failed.view(len(self.results), -1)


class Objective:
    """Hooks that do nothing. `key` is what the objective needs under the recipe's `advantage`."""

    def __init__(self, trainer: Any, recipe: Recipe, key: str) -> None:
        require_key(recipe, key, type(self).__name__)
        self.trainer, self.key = trainer, key

    def shape(self, generation: Generation) -> None:
        """May change the results, before their advantages are read."""

    def rows(self, generation: Generation) -> Inputs:
        """Gives tensors with a row for each local completion, which TRL shuffles with the rest."""
        return {}

    def loss(self, inner: Callable[[Any, Inputs], torch.Tensor], model: Any, inputs: Inputs) -> Any:
        """Gives a micro-batch's loss, by way of TRL's."""
        return inner(model, inputs)

    def state_dict(self) -> dict[str, Any]:
        """Gives what a checkpoint must hold, as rank 0 has it."""
        return {}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Takes up what `state_dict` gave."""

    def log(self, **figures: float) -> None:
        series = self.trainer._metrics["train" if self.trainer.model.training else "eval"]
        for name, value in figures.items():
            series[f"assay/{type(self).__name__.lower()}/{name}"].append(value)


def loss_mask(batch: Mapping[str, Any]) -> torch.Tensor:
    """Marks the tokens that the policy wrote and is trained on."""
    return batch["completion_mask"] * batch.get("tool_mask", 1)


@contextlib.contextmanager
def overridden(owner: object, **values: Any) -> Iterator[None]:
    """Gives attributes other values for a while."""
    before = {name: getattr(owner, name) for name in values}
    vars(owner).update(values)
    try:
        yield
    finally:
        vars(owner).update(before)


def require_defaults(args: Any, names: Sequence[str], why: str) -> None:
    """Refuses settings that an objective overrides, or that would change its formula."""
    for setting in dataclasses.fields(args):
        if setting.name in names and (value := getattr(args, setting.name)) != setting.default:
            raise ValueError(f"{setting.name}={value!r} does not apply, as {why}: leave it out")
