"""The sizes and constants of a QGS model."""

import math
from typing import Any

from transformers import PreTrainedConfig

_LEAST = {
    "embedding_size": 1,
    "hidden_size": 1,
    "num_hidden_layers": 1,
    "group_size": 1,
    "pool_size": 2,
}


class QGSConfig(PreTrainedConfig):  # type: ignore[misc]
    """The settings of a `QGSModel`.

    Attributes:
        embedding_size: The width of the text embeddings of queries and items.
        feature_groups: How many numbers each named group has. Tensors hold the groups side by
            side in the order of their names, which survives the sorted keys of config.json.
        hidden_size: The width of the encoder and the tower.
        num_hidden_layers: The number of recurrent layers.
        group_size: The width of a feature group's token.
        temperature: What divides the cosines of InfoNCE.
        contrastive_weight: The loss is BCE + this × InfoNCE.
        pool_size: The most clicks that serve as one another's negatives.
    """

    model_type = "assay_qgs"
    keys_to_ignore_at_inference = ["state", "next_item_embeds"]  # noqa: RUF012

    embedding_size: int = 384
    feature_groups: dict[str, int] | None = None
    hidden_size: int = 64
    num_hidden_layers: int = 2
    group_size: int = 16
    temperature: float = 0.1
    contrastive_weight: float = 1.0
    pool_size: int = 512

    def __post_init__(self, **kwargs: Any) -> None:
        sizes = [(name, getattr(self, name), least) for name, least in _LEAST.items()]
        sizes += [(f"feature_groups[{name!r}]", size, 1) for name, size in self.groups.items()]
        for name, size, least in sizes:
            if not isinstance(size, int) or size < least:
                raise ValueError(f"{name} is a whole number from {least}, not {size!r}")
        if not 0 < self.temperature < math.inf:
            raise ValueError(f"temperature is above 0, not {self.temperature!r}")
        if not 0 <= self.contrastive_weight < math.inf:
            raise ValueError(f"contrastive_weight is 0 or more, not {self.contrastive_weight!r}")
        super().__post_init__(**kwargs)

    @property
    def groups(self) -> dict[str, int]:
        """Gives `feature_groups` in the order that tensors have."""
        return dict(sorted((self.feature_groups or {}).items()))
