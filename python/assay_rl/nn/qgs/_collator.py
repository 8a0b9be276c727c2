"""Turns searches into the tensors that `QGSModel` takes.

Ours: a search is one step. Several clicks enter the history as their mean, so that none can
inform the ranking of its own page, and a search with no click is ranked but does not enter.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from assay_rl.nn.qgs._config import QGSConfig
from assay_rl.nn.qgs._log import Result, Window

_CACHED_TEXTS = 100_000
_PADDING = {"candidate_steps": -1, "labels": -100}


class Collator:
    """The Trainer's `data_collator` for `Window`s. Its tensors are on the CPU.

    `embed` gives a list of texts' embeddings [texts, embedding_size], as a tensor or an array.
    It is not trained, nor saved with the model. Its answers are cached.
    """

    def __init__(self, config: QGSConfig, embed: Callable[[list[str]], Any]) -> None:
        self._embed = embed
        self._width: int = config.embedding_size
        self._groups = {name.casefold(): size for name, size in config.groups.items()}
        self._cache: dict[str, Tensor] = {}

    def __call__(self, windows: Sequence[Window]) -> dict[str, Tensor]:
        """Gives the keyword arguments of the model, padded on the right."""
        if not windows or not all(window.history or window.searches for window in windows):
            raise ValueError("a batch needs a window, and each window a search")
        ids: dict[str, int] = {}  # Two results with one text are one item to the model.
        rows = [self._row(window, ids) for window in windows]
        return {
            name: pad_sequence([row[name] for row in rows], True, _PADDING.get(name, 0))
            for name in rows[0]
        }

    def _row(self, window: Window, ids: dict[str, int]) -> dict[str, Tensor]:
        searches, first = [*window.history, *window.searches], len(window.history)
        used = [
            (step, result)
            for step, search in enumerate(searches)
            for result in search.results
            if result.clicked or step >= first
        ]
        results = [result for _, result in used]
        texts = [search.query for search in searches] + [result.item for result in results]
        queries, embeds = self._embeddings(texts).split([len(searches), len(results)])
        features = queries.new_tensor([self._features(result) for result in results])
        features = features.view(len(results), sum(self._groups.values()))
        numbers = [(step, each.clicked, ids.setdefault(each.item, len(ids))) for step, each in used]
        steps, labels, items = queries.new_tensor(numbers, dtype=torch.long).view(-1, 3).T
        clicked, ranked = labels == 1, steps >= first

        def clicks_mean(values: Tensor) -> Tensor:
            """Gives each step's mean over the clicks that have a value, or NaN if none has."""
            values, zeros = values[clicked], values.new_zeros(len(searches), values.shape[1])
            total = zeros.index_add(0, steps[clicked], values.nan_to_num())
            return total / zeros.index_add(0, steps[clicked], (~values.isnan()).float())

        return {
            "query_embeds": queries,
            "item_embeds": clicks_mean(embeds).nan_to_num(),
            "item_features": clicks_mean(features),
            "attention_mask": steps[clicked].bincount(minlength=len(searches)) > 0,
            "candidate_embeds": embeds[ranked],
            "candidate_features": features[ranked],
            "candidate_steps": steps[ranked],
            "candidate_ids": items[ranked],
            "labels": labels[ranked],
        }

    def _features(self, result: Result) -> list[float]:
        given = {name.casefold(): values for name, values in result.features.items()}
        for name, values in given.items():
            if self._groups.get(name) != len(values):
                raise ValueError(
                    f"{result.item[:40]!r} has {len(values)} numbers in the group {name!r}, but "
                    f"the model's feature_groups are {self._groups}"
                )
            if any(map(math.isinf, values)):
                raise ValueError(f"{result.item[:40]!r} has an infinity in the group {name!r}")
        groups = (given.get(name, [math.nan] * size) for name, size in self._groups.items())
        return [value for group in groups for value in group]

    def _embeddings(self, texts: list[str]) -> Tensor:
        # The cache is replaced, never emptied, so that threads can share a collator.
        cache = self._cache = self._cache if len(self._cache) < _CACHED_TEXTS else {}
        if new := [text for text in dict.fromkeys(texts) if text not in cache]:
            with torch.no_grad():
                vectors = torch.as_tensor(self._embed(new), device="cpu").float().clone()
            if vectors.shape != (len(new), self._width):
                raise ValueError(
                    f"embed gave the shape {list(vectors.shape)} for {len(new)} texts, but the "
                    f"model's embedding_size is {self._width}"
                )
            if not vectors.isfinite().all():
                text = new[int(vectors.isfinite().all(1).int().argmin())]
                raise ValueError(f"embed gave NaN or an infinity for {text[:40]!r}")
            cache.update(zip(new, vectors, strict=True))
        return torch.stack([cache[text] for text in texts])
