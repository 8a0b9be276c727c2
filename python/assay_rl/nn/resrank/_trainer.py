"""Trains the encoder and the reranker together. ResRank's two stages are two such runs."""

from typing import Any

import torch
from torch import Tensor
from transformers import Trainer

from assay_rl.nn.resrank._processor import ResRankProcessor

_LOGGED = ("rank_loss", "retrieval_loss", "norm_ratio")


class ResRankTrainer(Trainer):  # type: ignore[misc]
    """Transformers' Trainer, for rows of `query`, `passages` and `labels`.

    A passage sees only those before it, so each list is shuffled whenever it is trained on. The
    log gains both losses and `norm_ratio`, as this process's means since the last entry.
    """

    def __init__(
        self, model: Any, args: Any = None, *, processing_class: ResRankProcessor, **options: Any
    ) -> None:
        options.setdefault("data_collator", processing_class)
        super().__init__(model, args, processing_class=processing_class, **options)
        self._figures: list[Tensor] = []

    def _set_signature_columns_if_needed(self) -> None:
        self._signature_columns = ["query", "passages", "labels"]

    def compute_loss(
        self, model: Any, inputs: dict[str, Tensor], return_outputs: bool = False, **_: Any
    ) -> Any:
        if "labels" not in inputs:
            raise ValueError("the rows have no labels: give each a number for each passage")
        output = model(**(_shuffle(inputs) if model.training else inputs))
        if model.training:
            self._figures.append(torch.stack([output[name] for name in _LOGGED]))
        return (output["loss"], output) if return_outputs else output["loss"]

    def log(self, logs: dict[str, float], *args: Any, **kwargs: Any) -> None:
        if "loss" in logs and self._figures:
            logs.update(zip(_LOGGED, torch.stack(self._figures).mean(0).tolist(), strict=True))
            self._figures.clear()
        super().log(logs, *args, **kwargs)


def _shuffle(batch: dict[str, Tensor]) -> dict[str, Tensor]:
    """Draws from the generator that the Trainer seeds and saves. Padding stays last."""
    lists = batch["lists"]
    order = (torch.rand(lists.shape, device=lists.device) + 2 * (lists < 0)).argsort(1)
    return {**batch, "lists": lists.gather(1, order), "labels": batch["labels"].gather(1, order)}
