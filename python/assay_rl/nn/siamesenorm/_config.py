"""The settings of a SiameseNorm language model."""

from dataclasses import field
from typing import Any

from huggingface_hub.dataclasses import strict
from transformers import LlamaConfig

from assay_rl.nn.siamesenorm._block import HYBRID_PRE, POST_PRE, check_form


@strict
class SiameseNormConfig(LlamaConfig):  # type: ignore[misc, unused-ignore]
    """Llama's settings, with their defaults, and three more.

    Args:
        form: "post_pre" or "hybrid_pre".
        qkv_norm: Whether attention normalises each head's queries, keys and values. By default
            it does so in "hybrid_pre" only.
        residual_dropout: The dropout rate of each attention's and MLP's output.
    """

    model_type = "siamesenorm"
    # Llama's plans know neither the second stream nor the heads' norms.
    base_model_tp_plan = None
    base_model_pp_plan = None

    form: str = POST_PRE
    qkv_norm: bool | None = None
    residual_dropout: float | int = 0.0
    # TRL reads this to load, by its path, any model that transformers itself does not ship.
    auto_map: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self, **kwargs: Any) -> None:
        if (found := kwargs.get("model_type", self.model_type)) != self.model_type:
            raise ValueError(
                f"model_type is {found!r}, and another architecture's weights do not fit "
                "SiameseNorm: give its sizes to SiameseNormConfig(...), and train from scratch"
            )
        check_form(self.form)
        if self.qkv_norm is None:
            self.qkv_norm = self.form == HYBRID_PRE
        super().__post_init__(**kwargs)
