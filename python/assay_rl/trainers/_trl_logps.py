"""Scores completions outside the loss, as TRL does for its old policy. Internal."""

import inspect
from collections.abc import Mapping
from typing import Any

import torch


def log_probabilities(trainer: Any, model: Any, batch: Mapping[str, Any]) -> torch.Tensor:
    """Gives those of a batch's completions, [B, T], in micro-batches and with no gradient."""
    compute = trainer._get_per_token_logps_and_entropies
    # Images and the like have the same names in the batch as in the method.
    extras = {name: batch[name] for name in inspect.signature(compute).parameters if name in batch}
    args = trainer.args
    size = args.per_device_train_batch_size
    with torch.no_grad():
        return compute(
            model,
            torch.cat([batch["prompt_ids"], batch["completion_ids"]], dim=1),
            torch.cat([batch["prompt_mask"], batch["completion_mask"]], dim=1),
            batch["completion_ids"].size(1),
            batch_size=size if trainer.model.training else args.per_device_eval_batch_size,
            **extras,
        )[0]
