"""Ranking at serving time, from a state of fixed size in place of the history."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from assay_rl.nn.qgs._collator import Collator
from assay_rl.nn.qgs._log import Result, Search, Window
from assay_rl.nn.qgs._model import QGSModel, QGSOutput


class Ranker:
    """Serves a trained model. `embed` must be the one that it was trained with."""

    def __init__(self, model: QGSModel, embed: Callable[[list[str]], Any]) -> None:
        self._model = model
        self._collate = Collator(model.config, embed)

    def remember(self, searches: Sequence[Search], state: Tensor | None = None) -> Tensor | None:
        """Gives a user's state after these searches, oldest first. None is no history.

        The work depends on the new searches alone, and the state given is not changed.
        """
        return self._run(Window("", searches, []), state).state if searches else state

    def rank(
        self, query: str, results: Sequence[Result], state: Tensor | None = None
    ) -> list[tuple[Result, float]]:
        """Gives the results with their chances of a click, best first. Ties keep their order."""
        search = Search(query, [replace(result, clicked=False) for result in results])
        (logits,) = self._run(Window("", [], [search]), state)["logits"]
        chances = logits.sigmoid().tolist()
        order = logits.argsort(descending=True, stable=True).tolist()
        return [(results[i], chances[i]) for i in order]

    def _run(self, window: Window, state: Tensor | None) -> QGSOutput:
        inputs = self._collate([window]) | {"labels": None, "state": state}
        device = self._model.device
        with torch.no_grad():
            output: QGSOutput = self._model(
                **{name: value.to(device) for name, value in inputs.items() if value is not None}
            )
        return output
