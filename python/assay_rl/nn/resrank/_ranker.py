"""Scores and embeds plain texts with a ResRank model, encoding each passage once."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from assay_rl.nn.resrank._cache import VectorCache, version_of
from assay_rl.nn.resrank._model import ResRankModel
from assay_rl.nn.resrank._processor import ResRankProcessor

_BATCH = 16


class Ranker:
    """A model, its processor, and the vectors of the last `cache_size` passages, in main memory.

    The model may go on training: the vectors are dropped when the encoder's weights change. Use
    it from one thread at a time.
    """

    def __init__(
        self, model: ResRankModel, processor: ResRankProcessor, *, cache_size: int = 100_000
    ) -> None:
        self.model, self.processor, self._cache = model, processor, VectorCache(cache_size)

    @classmethod
    def from_pretrained(cls, folder: str | os.PathLike[str], **options: Any) -> "Ranker":
        """Reads a local folder. `options`, such as `dtype`, go to the model's `from_pretrained`."""
        processor = ResRankProcessor.from_pretrained(folder)
        return cls(ResRankModel.from_pretrained(folder, **options), processor)

    def embed(self, texts: Sequence[str]) -> Tensor:
        """Gives the encoder's unit vectors [texts, width] on the CPU. It adds no prefix."""
        if isinstance(texts, str):
            raise ValueError("texts is one text: put it in a list")
        if not texts:
            return torch.zeros(0, self.model.config.encoder_config.hidden_size, device="cpu")
        version = version_of(self.model.encoder), self.model.config.pooling, self.processor
        return torch.stack(self._cache.get(texts, version, self._encode))

    def score(self, query: str, passages: Sequence[str]) -> list[float]:
        """Gives each passage a score from −1 to 1, which depends on the others and their order."""
        batch, distinct = self.processor._layout([{"query": query, "passages": passages}])
        if not distinct:
            return []
        batch["passage_vectors"] = self.embed([self.processor.passage_prefix + p for p in distinct])
        with self._evaluating():
            output = self.model(**{name: t.to(self.model.device) for name, t in batch.items()})
        if not output.scores.isfinite().all():
            raise FloatingPointError("the model's scores are not finite: did its training diverge?")
        scores: list[float] = output.scores[0].tolist()
        return scores

    def rank(self, query: str, passages: Sequence[str]) -> list[tuple[int, float]]:
        """Gives each passage's index and score, best first. Ties keep the order given."""
        return sorted(enumerate(self.score(query, passages)), key=lambda hit: -hit[1])

    def _encode(self, texts: list[str]) -> Tensor:
        by_length = sorted(range(len(texts)), key=lambda i: len(texts[i]))
        vectors = []
        with self._evaluating():
            for at in range(0, len(texts), _BATCH):
                batch = [texts[i] for i in by_length[at : at + _BATCH]]
                tokens = self.processor.tokens(batch, self.processor.max_passage)
                vectors.append(self.model.encode(*(t.to(self.model.device) for t in tokens)).cpu())
        return torch.cat(vectors)[torch.tensor(by_length, device="cpu").argsort()]

    @contextlib.contextmanager
    def _evaluating(self) -> Iterator[None]:
        training = [module for module in self.model.modules() if module.training]
        try:
            for module in training:
                module.training = False
            with torch.no_grad():
                yield
        finally:
            for module in training:
                module.training = True
