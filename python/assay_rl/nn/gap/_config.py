"""What a saved GAP model records of itself."""

import math
from typing import Any, ClassVar

from transformers import AutoConfig, PreTrainedConfig
from transformers.configuration_utils import SubConfigSpec


class GapConfig(PreTrainedConfig):  # type: ignore[misc]
    """The wrapped `decoder`'s configuration, the subspace's `rank`, and the settings of `wrap`."""

    model_type = "assay_gap"
    sub_configs_defaults: ClassVar = {"decoder": SubConfigSpec(AutoConfig, model_type="llama")}
    # Trainer gathers the other outputs row by row.
    keys_to_ignore_at_inference: ClassVar = [
        "cache",
        "last_hidden_state",
        "latent_loss",
        "latents",
        "text_loss",
    ]

    decoder: Any = None
    rank: int = 1
    start_token_id: int = 0
    slot_token_id: int = 1
    end_token_id: int = 2
    slots: int = 36
    head: str = "gated"
    latent_weight: float = 1.0

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**kwargs)
        side_of(self.slots)
        if not 0 <= self.latent_weight < math.inf:
            raise ValueError(f"latent_weight is {self.latent_weight}: give 0 or more, as 1.0")
        tokens = [self.start_token_id, self.slot_token_id, self.end_token_id]
        known = range(self.get_text_config().vocab_size)
        if len(set(tokens)) < 3 or not all(isinstance(t, int) and t in known for t in tokens):
            raise ValueError(
                f"the start, slot and end tokens are {tokens}: give three different ids below "
                f"{len(known)}, after tokenizer.add_tokens and decoder.resize_token_embeddings"
            )

    def get_text_config(self, *args: Any, **kwargs: Any) -> PreTrainedConfig:
        return self.decoder.get_text_config(*args, **kwargs)


def side_of(slots: int) -> int:
    """Gives the side of the grid that a span's slots form."""
    if not isinstance(slots, int) or slots < 1 or math.isqrt(slots) ** 2 != slots:
        raise ValueError(f"slots is {slots}: they form a grid, so give a square, as 16 or 36")
    return math.isqrt(slots)
