"""The state of one call of `generate`: which tokens are forced, and what fills the slots."""

from collections.abc import Callable

import torch
from torch import Tensor
from transformers import LogitsProcessor

from ._config import GapConfig
from ._spans import due

# Takes the latents [B, d] that are about to be fed, and how many [B] each row has had so far.
Intervention = Callable[[Tensor, Tensor], Tensor]


class Feedback(LogitsProcessor):  # type: ignore[misc]
    """Follows each row on its own, so that some may be in a span while others write text."""

    def __init__(
        self, config: GapConfig, head: Callable[[Tensor], Tensor], intervention: Intervention | None
    ) -> None:
        self._config, self._head, self._intervention = config, head, intervention
        self._fed: list[tuple[Tensor, Tensor]] = []  # The rows in a slot [B], and latents [B, d].
        self._counts: Tensor = 0
        self.states: Tensor = None  # The last token's, [B, d].

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        """Forces the slot and end tokens where they are due, and forbids them elsewhere."""
        config = self._config
        slot, end = (each[:, -1] for each in due(input_ids[:, -config.slots - 1 :], config))
        scores = scores.masked_fill((slot | end)[:, None], -torch.inf)
        scores[:, config.slot_token_id] = torch.where(slot, 0.0, -torch.inf)
        scores[:, config.end_token_id] = torch.where(end, 0.0, -torch.inf)
        return scores

    def fill(self, tokens: Tensor, embeddings: Tensor) -> Tensor:
        """Gives the embeddings [B, d] of the newest tokens [B], with a latent for each slot."""
        slots = (tokens == self._config.slot_token_id).to(embeddings.device)
        if not slots.any():
            return embeddings
        latents = self._head(self.states).to(embeddings)
        counts = self._counts + torch.zeros_like(slots, dtype=torch.long)
        if self._intervention is not None:
            latents = self._intervention(latents, counts).to(embeddings).expand_as(embeddings)
        self._counts = counts + slots
        self._fed.append((slots, latents))
        return torch.where(slots[:, None], latents, embeddings)

    def latents(self) -> list[Tensor]:
        """Gives what each row's slots were fed, [n, d], in order."""
        if not self._fed:
            return list(self.states[:, None][:, :0])
        slots, latents = (torch.stack(each, 1) for each in zip(*self._fed, strict=True))
        return [row[fed] for row, fed in zip(latents, slots, strict=True)]
