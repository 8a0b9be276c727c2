"""Llama's attention, with an RMS norm on each head's queries, keys and values."""

from typing import Any

from torch import Tensor, nn
from transformers import Cache
from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS
from transformers.models.llama import modeling_llama as llama

from assay_rl.nn.siamesenorm._config import SiameseNormConfig


class NormedAttention(llama.LlamaAttention):  # type: ignore[misc, unused-ignore]
    """The heads share each gain. The norms come before RoPE, and so before the cache."""

    def __init__(self, config: SiameseNormConfig, index: int) -> None:
        super().__init__(config, index)
        # Unlike PyTorch's, Llama's norm takes the half-precision input that autocast gives it here.
        self.q_norm, self.k_norm, self.v_norm = (
            llama.LlamaRMSNorm(self.head_dim, config.rms_norm_eps) for _ in range(3)
        )

    def forward(
        self,
        hidden_states: Tensor,
        position_embeddings: tuple[Tensor, Tensor],
        attention_mask: Tensor | None = None,
        cache: Cache | None = None,
        **kwargs: Any,
    ) -> tuple[Tensor, Tensor | None]:
        def heads(project: nn.Module, norm: nn.Module) -> Tensor:  # [batch, head, place, head_dim]
            return norm(project(hidden_states).unflatten(-1, (-1, self.head_dim))).transpose(1, 2)

        q, k = heads(self.q_proj, self.q_norm), heads(self.k_proj, self.k_norm)
        q, k = llama.apply_rotary_pos_emb(q, k, *position_embeddings)
        v = heads(self.v_proj, self.v_norm)
        if cache is not None:
            k, v = cache.update(k, v, self.layer_idx, kwargs=kwargs)
        attend = ALL_ATTENTION_FUNCTIONS.get_interface(
            self.config._attn_implementation, llama.eager_attention_forward
        )
        dropout = self.attention_dropout if self.training else 0.0
        mixed, weights = attend(
            self, q, k, v, attention_mask, dropout=dropout, scaling=self.scaling, **kwargs
        )
        return self.o_proj(mixed.flatten(-2)), weights
